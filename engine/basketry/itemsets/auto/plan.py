"""The `auto` miner's plan: rank the items, group the leaders, and search each group."""

import itertools
from collections.abc import Generator, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from basketry.common import arrays
from basketry.data.alphabet import Alphabet
from basketry.data.dataset import MOST_ITEMS, Dataset
from basketry.itemsets.auto import guesses
from basketry.itemsets.auto.merging import merged_counts
from basketry.itemsets.auto.tasks import (
    Branch,
    Searcher,
    count_within,
    open_branch,
    rank_shards,
    search_at_once,
    search_group,
    search_shuffled,
)
from basketry.itemsets.groups import Group, plan_groups, shuffle
from basketry.itemsets.kernels.families import ALL, BEST, COUNT, LIST, NEVER
from basketry.itemsets.query import (
    UNLIMITED,
    OverBudget,
    Query,
    count_by_length,
    no_ids,
    no_numbers,
)
from basketry.itemsets.rows import Coding
from basketry.runtime.batching import evenly
from basketry.runtime.run import Run
from basketry.runtime.summing import summed
from basketry_workers import Brief, Handle, Outcome, Wide
from basketry_workers.pool import WINDOW_PER_WORKER

INDEXED_BYTES_PER_ENTRY = 8  # the code, and its place in an occurrence list
SHARED_WINDOW = 12  # tasks in flight for each worker, where they need no rows of their own
MANY_ITEMS = 100_000
FEW_GATHERED = 1 << 18  # entries; a search with so few starts without a plan
MANY_SETS = 1 << 24  # fewer are listed, or refused, within a second or two
LOOK_UP_COST = 40  # in gathered entries, for each set that is found

type Supply = Iterable[tuple[Group, list[Handle]]]


class Auto:
    def __init__(self, run: Run, data: Dataset, alphabet: Alphabet, query: Query) -> None:
        self.run, self.data, self.alphabet, self.query = run, data, alphabet, query
        # The rarest item of a set leads it, so that a leader's baskets are few. Items that every
        # set must hold go last, so that they alone need to lead.
        tier = np.zeros(len(alphabet), np.int64)
        tier[query.focus], tier[query.required], tier[query.barred] = 1, 1, 2
        if alphabet.segments:
            self.query = _by_floors(query, alphabet, leads=tier == bool(len(query.focus)))
            tier[query.last] = 1
        keys = np.sort((tier << 31 | NEVER - alphabet.counts) * MOST_ITEMS + alphabet.ids)
        self.order = (keys & MOST_ITEMS - 1).astype(np.int32)
        if alphabet.segments:
            self.order = self.order[np.argsort(alphabet.segment_of[self.order], kind="stable")]
        self.precedence = np.empty_like(self.order)
        self.precedence[self.order] = alphabet.ids
        self.visited = 0

    def mine(self) -> Iterator[Outcome]:
        query, nothing = self.query, no_numbers()
        stop = len(self.order) - len(query.barred)
        leaders = range(stop - len(query.focus) if len(query.focus) else 0, stop)
        counts = self.alphabet.counts[self.order].astype(np.int32)
        longest = min(self.data.longest, len(self.order))
        ancestors = self.alphabet.ancestry.lists(len(self.order))
        root = Branch(nothing, nothing, self.order, counts, leaders, longest, ancestors)
        if len(query.required) > longest or not leaders:
            return
        self._refuse_by_counting()
        if len(query.required):
            # The required items but one are the path so far, and that one is the only leader.
            others = np.s_[stop - len(query.required) : stop - 1]
            items, counts = np.delete(root.items, others), np.delete(counts, others)
            leaders = range(others.start + 1)
            yield from self._descend(
                Branch(root.items[others], nothing, items, counts, leaders, longest, ancestors)
            )
        else:
            yield from self._search(root)

    def _refuse_by_counting(self) -> None:
        """Where the sets are likely to pass the limit: counting is quick, and takes no room."""
        query = self.query
        is_plain = query.kind == ALL and not (query.visit or self.alphabet.segments)
        is_listing = is_plain and query.mode == LIST and MANY_SETS <= query.limit < UNLIMITED
        if is_listing and guesses.seems_to_have(query.limit, self.alphabet, query):
            counting = replace(query, mode=COUNT, rank=query.limit)
            counts = count_by_length(Auto(self.run, self.data, self.alphabet, counting))
            if counts.total() > query.limit:
                raise query.refusal()

    def counts_within(self, items: np.ndarray, required: np.ndarray) -> np.ndarray:
        """The items' counts in the baskets that hold all the required ones."""
        coding = self._coding(items, required)
        return summed(self.run, "rank", count_within, self.data.shards, coding)

    def _coding(self, items: np.ndarray, required: np.ndarray) -> Coding:
        keys = self.alphabet.keys
        return Coding(arrays.take(keys, items), arrays.take(keys, required), self.query.whole)

    def _search(self, branch: Branch) -> Iterator[Outcome]:
        """On rows that all tasks share, else on merged counts, and else on shuffled rows."""
        run, data, leaders = self.run, self.data, branch.leaders
        entries = int(branch.counts.sum()) + data.baskets + len(branch.items) * len(data.shards)
        if run.pool.shares_memory and INDEXED_BYTES_PER_ENTRY * entries <= run.store.room:
            pieces, volumes = ranked(run, data, self._coding(branch.items, branch.path), leaders)
            if volumes.sum() < FEW_GATHERED and not self.query.visit:
                leaders = yield from self._search_at_once(branch, pieces)
            if leaders:
                groups = plan_groups(run, leaders, volumes, self._costs(branch), False)
                yield from self._search_groups(branch, groups, ((own, pieces) for own in groups))
        elif known := merged_counts(self, branch):
            groups = plan_groups(run, leaders, 0 * known.led, LOOK_UP_COST * known.led, False)
            counted = [run.pool.share(known)]
            del known  # a cluster has its own copy
            yield from self._search_groups(branch, groups, ((own, counted) for own in groups))
        else:
            pieces, volumes = ranked(run, data, self._coding(branch.items, branch.path), None)
            costs = self._costs(branch)
            groups = plan_groups(run, leaders, volumes, costs, True, run.pool.crew)
            supplied = shuffle(run, pieces, groups, self.query.whole)
            yield from self._search_groups(
                branch, groups, supplied, run.pool.share(volumes + costs)
            )

    def _costs(self, branch: Branch) -> np.ndarray:
        return guesses.search_costs(branch.counts, self.data.baskets, self.query)

    def _search_at_once(
        self, branch: Branch, pieces: list[Handle]
    ) -> Generator[Outcome, None, range]:
        """In this thread. Returns the leaders that are left, which need a plan after all."""
        (outcome,) = self.run.map("search", search_at_once, [Brief((branch, self.query, pieces))])
        if outcome.value is None:
            return branch.leaders
        found, nodes, left = outcome.value
        self._count(nodes)
        yield outcome._replace(value=found)
        return left

    def _count(self, nodes: int) -> None:
        self.run.figures["nodes"] += nodes
        if self.visited + nodes > self.query.most_nodes:
            raise OverBudget
        self.visited += nodes

    def _search_groups(
        self, branch: Branch, groups: list[Group], supplied: Supply, costs: Handle | None = None
    ) -> Iterator[Outcome]:
        """`costs` are given, by leader, if the rows were shuffled."""
        run, shared = self.run, self.run.pool.share(branch)
        task, tasks = search_shuffled if costs else search_group, sum(g.parts for g in groups)
        # While one task lasts, the others go on. Counting keeps nothing, so all of its may.
        window = WINDOW_PER_WORKER if costs or self.query.mode == BEST else SHARED_WINDOW
        depth = tasks if self.query.mode == COUNT else window
        for is_too_big, some in itertools.groupby(supplied, lambda pair: pair[0].is_too_big):
            if is_too_big:
                for group, _ in some:
                    yield from self._descend(branch._replace(leaders=range(group.leaders.stop)))
                continue
            for outcome in run.map("search", task, self._calls(shared, some, costs), depth, tasks):
                found, nodes = outcome.value
                self._count(nodes)
                yield outcome._replace(value=found)

    def _calls(
        self, branch: Handle, supplied: Supply, costs: Handle | None
    ) -> Iterator[tuple[Any, ...]]:
        idle: list[Searcher] = []
        for group, pieces in supplied:
            for part in range(group.parts):
                call = branch, self.query, pieces, group.leaders, part, group.parts
                yield Wide((*call, costs)) if costs else (*call, idle)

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


def _by_floors(query: Query, alphabet: Alphabet, leads: np.ndarray) -> Query:
    """Among segments, leaders are no one range, so each other item gets a count out of reach."""
    assert alphabet.segments
    floors = np.maximum(alphabet.segments.floors[alphabet.segment_of], min(query.min_count, NEVER))
    floors, limit = np.where(leads, floors, NEVER), min(query.limit, alphabet.segments.most_sets)
    return replace(query, floors=floors, focus=no_ids(), barred=no_ids(), limit=limit)


def ranked(
    run: Run, data: Dataset, coding: Coding, leaders: range | None
) -> tuple[list[Handle], np.ndarray]:
    """Each shard's rows, indexed if the leaders are given; and by code, the entries to gather."""
    pool, shards, shared = run.pool, data.shards, run.pool.share(coding)
    batches = evenly(shards, len(shards) // pool.crew + 1) if pool.crew > 1 else zip(shards)
    depth = 1 if len(coding.keys) > MANY_ITEMS else WINDOW_PER_WORKER  # each brings its volumes
    pieces, volumes = [], np.zeros(len(coding.keys), np.int64)
    call = Brief if len(shards) == 1 else Wide
    calls = [call((own, shared, leaders)) for own in batches]
    for outcome in run.map("rank", rank_shards, calls, depth):
        pieces += outcome.kept
        volumes += outcome.value
    return pieces, volumes
