"""The `auto` miner's plan: rank the items, group the leaders, and search each group."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from basketry.common import arrays
from basketry.data.alphabet import Alphabet
from basketry.data.dataset import Dataset
from basketry.itemsets.auto.tasks import Branch, count_within, open_branch, rank_shard, search_group
from basketry.itemsets.groups import Group, plan_groups, shuffle
from basketry.itemsets.kernels.families import COUNT
from basketry.itemsets.query import Query
from basketry.itemsets.rows import Coding
from basketry.runtime.run import Run
from basketry_workers import Handle, Outcome

INDEXED_BYTES_PER_ENTRY = 8  # the code, and its place in an occurrence list
DEEPEST_ESTIMATE = 30
NODE_COST = 4  # in gathered entries


class Auto:
    def __init__(self, run: Run, data: Dataset, alphabet: Alphabet, query: Query) -> None:
        self.run, self.data, self.alphabet, self.query = run, data, alphabet, query
        # The rarest item of a set leads it, so that a leader's baskets are few. Items that every
        # set must hold go last, so that they alone need to lead.
        tier = np.zeros(len(alphabet), np.int8)
        tier[query.focus], tier[query.required], tier[query.barred] = 1, 1, 2
        self.order = np.lexsort((-alphabet.counts, tier)).astype(np.int32)
        self.precedence = np.empty_like(self.order)
        self.precedence[self.order] = alphabet.ids

    def mine(self) -> Iterator[Outcome]:
        query, nothing = self.query, np.zeros(0, np.int32)
        stop = len(self.order) - len(query.barred)
        leaders = range(stop - len(query.focus) if len(query.focus) else 0, stop)
        counts = self.alphabet.counts[self.order].astype(np.int32)
        longest = min(self.data.longest, len(self.order))
        root = Branch(nothing, nothing, self.order, counts, leaders, longest)
        if len(query.required) > longest or not leaders:
            return
        if len(query.required):
            # The required items but one are the path so far, and that one is the only leader.
            others = np.s_[stop - len(query.required) : stop - 1]
            items, counts = np.delete(root.items, others), np.delete(counts, others)
            leaders = range(others.start + 1)
            yield from self._descend(
                Branch(root.items[others], nothing, items, counts, leaders, longest)
            )
        else:
            yield from self._search(root)

    def counts_within(self, items: np.ndarray, required: np.ndarray) -> np.ndarray:
        """The items' counts in the baskets that hold all the required ones."""
        coding, counts = self._coding(items, required), np.zeros(len(items), np.int64)
        for outcome in self.run.map("rank", count_within, [(s, coding) for s in self.data.shards]):
            counts += outcome.value
        return counts

    def _coding(self, items: np.ndarray, required: np.ndarray) -> Handle:
        keys = self.alphabet.keys
        coding = Coding(arrays.take(keys, items), arrays.take(keys, required), self.query.whole)
        return self.run.pool.share(coding)

    def _search(self, branch: Branch) -> Iterator[Outcome]:
        run, data = self.run, self.data
        entries = int(branch.counts.sum()) + data.baskets + len(branch.items) * len(data.shards)
        fits = INDEXED_BYTES_PER_ENTRY * entries <= run.store.room
        is_shuffled = not (fits and run.pool.shares_memory)
        coding = self._coding(branch.items, branch.path)
        calls = [(shard, coding, None if is_shuffled else branch.leaders) for shard in data.shards]
        pieces, volumes = [], np.zeros(len(branch.items), np.int64)
        for outcome in run.map("rank", rank_shard, calls):
            pieces += outcome.kept
            volumes += outcome.value
        groups = plan_groups(run, branch.leaders, volumes, self._costs(branch), is_shuffled)
        supplied: Iterable[tuple[Group, list[Handle]]] = ((group, pieces) for group in groups)
        if is_shuffled:
            supplied = shuffle(run, pieces, groups, self.query.whole)
        shared, done, tasks = run.pool.share(branch), 0, sum(group.parts for group in groups)
        for is_too_big, some in itertools.groupby(supplied, lambda pair: pair[0].is_too_big):
            if is_too_big:
                for group, _ in some:
                    yield from self._descend(branch._replace(leaders=range(group.leaders.stop)))
                continue
            # Counting keeps nothing, so all its tasks may wait in line, and none ever idles.
            window = len(groups) * run.pool.workers if self.query.mode == COUNT else None
            for outcome in run.map("search", search_group, self._calls(shared, some), window):
                found, nodes = outcome.value
                run.figures["nodes"] += nodes
                done += 1
                run.progress.update("search", done, tasks)
                yield outcome._replace(value=found)

    def _calls(
        self, branch: Handle, supplied: Iterable[tuple[Group, list[Handle]]]
    ) -> Iterator[tuple[Any, ...]]:
        for group, pieces in supplied:
            for part in range(group.parts):
                yield branch, self.query, pieces, group.leaders, part, group.parts

    def _descend(self, branch: Branch) -> Iterator[Outcome]:
        """Split the branch's last leader by its second item: its children become the leaders."""
        leader = branch.leaders[-1]
        tally = self.counts_within(branch.items, np.append(branch.path, branch.items[leader]))
        counts = branch.counts.copy()
        counts[leader] = tally[leader]
        if counts[leader] < self.query.min_count:
            return
        if not self.query.whole:
            tally[leader:] = 0
        call = branch._replace(counts=counts), self.query, tally
        for outcome in self.run.map("search", open_branch, [call]):
            found, child = outcome.value
            yield outcome._replace(value=found)
            if child:
                yield from self._search(child)

    def _costs(self, branch: Branch) -> np.ndarray:
        """By leader, a guess at the nodes below it, were items independent."""
        shares = np.sort(branch.counts)[::-1][:DEEPEST_ESTIMATE] / self.data.baskets
        needed = self.query.min_count / np.cumprod(shares)
        before = np.arange(len(branch.items))
        depths = np.minimum(np.searchsorted(needed, branch.counts, "right"), before)
        depths = np.minimum(depths, min(self.query.max_length, DEEPEST_ESTIMATE) - 1)
        return NODE_COST * 2.0**depths * np.minimum(before, branch.counts)
