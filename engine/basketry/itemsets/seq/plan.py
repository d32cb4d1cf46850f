"""Meo's Seq. One worker runs the paper's algorithm; several share out the leaders' trees."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from basketry.data.alphabet import Alphabet
from basketry.data.dataset import Dataset
from basketry.itemsets.groups import most_entries, plan_groups
from basketry.itemsets.query import Found, Query, Report
from basketry.itemsets.refusals import outgrown
from basketry.itemsets.rows import Coding, Rows
from basketry.itemsets.seq.kernels import subsets as kernels
from basketry.itemsets.seq.kernels.sequence_trees import Sequences, find_sequences, store_trees
from basketry.native.kernels.memory import Buffer, Stop, padded
from basketry.native.language import INT_LANES
from basketry.native.struct import layout
from basketry.runtime.batching import evenly
from basketry.runtime.run import Run
from basketry_workers import Context, Handle, Outcome

BYTES_PER_NODE = 240  # of a T> tree, at the moment when its tables double


@dataclass(frozen=True)
class Trees:
    """The T< trees of a group of leaders. On disk, their numbers take as few bytes as they can."""

    trees: np.ndarray
    offsets: np.ndarray

    @property
    def nbytes(self) -> int:
        return self.trees.nbytes + self.offsets.nbytes

    def __reduce__(self) -> tuple[Any, ...]:
        return Trees, (
            self.trees.astype(np.min_scalar_type(self.trees.max(initial=0))),
            self.offsets,
        )


class Task(NamedTuple):
    ids: np.ndarray
    query: Query
    longest: int
    room: int
    tree_by_tree: bool


class Seq:
    def __init__(self, run: Run, data: Dataset, alphabet: Alphabet, query: Query) -> None:
        self.run, self.data, self.alphabet, self.query = run, data, alphabet, query
        self.precedence = alphabet.ids[::-1].astype(np.int32)

    def mine(self) -> Iterator[Outcome]:
        run, data = self.run, self.data
        every_item, everything = Coding.of_everything(data)
        id_by_place = np.full(len(data.keys), -1, np.int32)
        id_by_place[self.alphabet.places] = self.alphabet.ids
        ids = np.concatenate([[-1], id_by_place[everything.places]]).astype(np.int32)
        groups = self._groups(everything)
        coding = run.pool.share(every_item)
        batches = max(
            run.pool.workers, math.ceil(2 * (data.entries + data.baskets) / most_entries(run))
        )
        runs: list[list[Handle]] = [[] for _ in groups]
        for outcome in run.map(
            "first step", first_step, [(s, coding, groups) for s in evenly(data.shards, batches)]
        ):
            run.figures["tree_nodes"] += outcome.value
            run.figures["tree_bytes"] += sum(trees.nbytes for trees in outcome.kept)
            for own, trees in zip(runs, outcome.kept, strict=True):
                own.append(trees)
        tree_by_tree = run.pool.workers > 1
        room = run.task_bytes if tree_by_tree else max(run.task_bytes, run.room // 2)
        task = run.pool.share(Task(ids, self.query, data.longest, room, tree_by_tree))
        work = list(zip(groups, runs, strict=True))
        calls = [(task, [group]) for group in work] if tree_by_tree else [(task, work)]
        for outcome in run.map("second step", second_step, calls):
            found, figures = outcome.value
            run.figures.update(figures)
            yield outcome._replace(value=found)

    def _groups(self, everything: Alphabet) -> list[range]:
        """Ranges of codes, the last leaders first."""
        data, counts = self.data, everything.counts[::-1]
        squares = sum(length**2 * baskets for length, baskets in data.lengths.items())
        if data.longest**2 * 2 > self.run.room:
            raise outgrown("seq", self.run.room)
        after = np.cumsum(counts) * (squares / max(1, data.entries) ** 2)  # items after each leader
        volumes = counts * (after + 4)
        planned = plan_groups(self.run, range(len(counts)), volumes, volumes * after, True)
        return [
            range(len(counts) + 1 - g.leaders.stop, len(counts) + 1 - g.leaders.start)
            for g in planned
        ]


def new_sequences(context: Context, codes: int) -> Sequences:
    buffers = {name: Buffer(for_output=True) for name in ("places", "cursors", "trees")}
    return Sequences(starts=np.empty(codes + 3, np.int32), stop=Stop(context), **buffers)


def first_step(context: Context, shards: list[Handle], coding: Handle, groups: list[range]) -> int:
    """Keep each group's trees, which may be swapped to disk; return their number of nodes."""
    rows = Rows.joined([Rows.of(shard.get(), coding.get())[0] for shard in shards])
    job = new_sequences(context, rows.highest)
    job.transactions, job.length = rows.codes, rows.size
    job.transactions -= job.transactions == 0  # each has the weight 1
    find_sequences(job, rows.highest)
    for group in groups:
        job.size, offsets = 0, np.zeros(len(group) + 1, np.int64)
        store_trees(job, group.start, offsets[1:])
        trees = job.trees.copy(np.int32, job.size + INT_LANES)
        trees[job.size :] = 0
        context.keep(Trees(trees, offsets))
    return job.nodes


def second_step(
    context: Context, shared: Handle, work: list[tuple[range, list[Handle]]]
) -> tuple[Found, Counter[str]]:
    ids, query, longest, room, tree_by_tree = shared.get()
    report, job = Report(context, query, longest), new_sequences(context, len(ids))
    names = "parents", "codes", "depths", "signatures", "leaves", "edges", "prune_list"
    sets = kernels.Itemsets(
        ids=ids.copy(),
        roots=np.zeros(len(ids), np.int32),
        nodes=1,
        most_nodes=min(room // BYTES_PER_NODE, 2**30),
        sequence=padded(longest, np.int32),
        batch=kernels.Batch(**{name: Buffer() for name in layout(kernels.Batch)}),
        path=padded(longest, np.int32),
        out=report.collector,
        **{name: Buffer() for name in names},
    )
    for group, handles in work:
        swapped = (handle.get() for handle in handles)
        runs = [
            kernels.Run(trees=t.trees.astype(np.int32, copy=False), offsets=t.offsets)
            for t in swapped
        ]
        arguments = sets, kernels.Run.array(runs), group.start, group.stop, job
        if tree_by_tree:
            alone = kernels.Alone(
                ids=ids, tally=np.zeros(len(ids), np.int32), transactions=Buffer()
            )
            alone.seen, alone.large = padded(len(ids), np.int32), padded(len(ids), np.int32)
            status = kernels.mine_trees_alone(*arguments, alone)
        else:
            status = kernels.second_step(*arguments)
        if status == kernels.OUTGROWN:
            raise outgrown("seq", room)
    return report.finish(), Counter(itemset_nodes=sets.created, pruned_nodes=sets.pruned)
