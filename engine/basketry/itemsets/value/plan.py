"""The plan of the miner by value: order the items by their bounds, and search groups of leaders."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from basketry.common import arrays
from basketry.common.errors import TooManyResults
from basketry.common.wording import named, size_in_words
from basketry.data.alphabet import Alphabet
from basketry.data.dataset import Dataset
from basketry.itemsets.auto.plan import ranked
from basketry.itemsets.chunks import PlainSets
from basketry.itemsets.filters import Filter
from basketry.itemsets.groups import plan_groups, shuffle
from basketry.itemsets.kernels.ancestry import Family
from basketry.itemsets.kernels.blocks import Block
from basketry.itemsets.query import Extent, Found, OverBudget, Query
from basketry.itemsets.rows import Coding, Rows
from basketry.itemsets.value.kernels import Level, ValueSearch, search_by_value
from basketry.itemsets.value.worth import item_figures
from basketry.native.kernels.memory import Arena, Buffer, Stop, padded
from basketry.runtime.run import Run
from basketry_workers import Context, Handle, Outcome

LOWEST = -(2**62)
BYTES_PER_ENTRY = 16  # the code, the value, and its place in an occurrence list
FIRST_ITEMS, GROWTH = 32, 8
TOP_BATCH = 256  # sets, after which the threshold may rise
DEPTH_COST = 3  # of a search below a leader, in times the gathering of its rows


class Job(NamedTuple):
    """By position, the most promising first: ids, and a row each of counts, values and bounds."""

    items: np.ndarray
    figures: np.ndarray
    ancestors: tuple[np.ndarray, np.ndarray]
    wanted: Filter | None
    top: int
    longest: int


class ByValue:
    """With `top`, the threshold rises as sets are found, so some below the last are listed."""

    def __init__(
        self,
        run: Run,
        data: Dataset,
        alphabet: Alphabet,
        query: Query,
        wanted: Filter | None,
        least: int,
        top: int,
    ) -> None:
        self.run, self.data, self.alphabet, self.query = run, data, alphabet, query
        self.wanted, self.least, self.top = wanted, least, top
        self.precedence, self.visited = np.zeros(0, np.int32), 0

    def mine(self) -> Iterator[Outcome]:
        keys = self.alphabet.keys
        figures = item_figures(self.run, self.data, keys, arrays.take(keys, self.query.required))
        order = np.argsort(-figures[2], kind="stable")
        order = order[figures[0][order] >= self.query.min_count]
        items = FIRST_ITEMS + self.query.min_length
        # The best sets of the best items give a threshold that rules out most of the others.
        while self.top and items < len(order):
            known = self.least
            for _ in self._search(np.union1d(order[:items], self.query.required), figures):
                pass
            items = len(order) if self.least > known else items * GROWTH
        yield from self._search(np.sort(order), figures)

    def _search(self, ids: np.ndarray, figures: np.ndarray) -> Iterator[Outcome]:
        run, keys = self.run, self.alphabet.keys
        ids = ids[(figures[2][ids] >= self.least) & (figures[0][ids] >= self.query.min_count)]
        ids = ids[np.argsort(-figures[2][ids], kind="stable")].astype(np.int32)
        if not len(ids):
            return
        entries, leaders = int(figures[0][ids].sum()) + self.data.baskets, range(len(ids))
        is_shared = run.pool.shares_memory and BYTES_PER_ENTRY * entries <= run.store.room
        coding = Coding(
            arrays.take(keys, ids), arrays.take(keys, self.query.required), has_values=True
        )
        pieces, volumes = ranked(run, self.data, coding, leaders if is_shared else None)
        if 2 * BYTES_PER_ENTRY * volumes.max() > (room := max(run.room, run.task_bytes)):
            raise TooManyResults(
                f"The baskets of one item outgrow the {size_in_words(room)} of memory that is free "
                f"for a search by value. Raise {named('memory')}."
            )
        groups = plan_groups(run, leaders, 3 * volumes, DEPTH_COST * volumes, not is_shared)
        supplied = (
            ((group, pieces) for group in groups)
            if is_shared
            else shuffle(run, pieces, groups, False)
        )
        ancestors, longest = (
            self.alphabet.ancestry.lists(len(keys)),
            min(self.data.longest, len(ids)),
        )
        job = run.pool.share(
            Job(
                ids,
                np.ascontiguousarray(figures[:, ids]),
                ancestors,
                self.wanted,
                self.top,
                longest,
            )
        )
        calls = (
            (job, self.query, self.least, own, group.leaders, part, group.parts)
            for group, own in supplied
            for part in range(group.parts)
        )
        best = np.zeros(0, np.int64)
        for outcome in run.map("search", search_group, calls, 2, sum(g.parts for g in groups)):
            found, nodes, own_best = outcome.value
            run.figures["nodes"], self.visited = run.figures["nodes"] + nodes, self.visited + nodes
            if self.visited > self.query.most_nodes:
                raise OverBudget
            best, self.least = _raised(best, own_best, self.top, self.least)
            yield outcome._replace(value=found)


def _raised(best: np.ndarray, new: np.ndarray, top: int, least: int) -> tuple[np.ndarray, int]:
    """The `top` highest values so far, and the threshold that they give."""
    if not top or len(best := np.concatenate([best, new])) < top:
        return best, least
    best = np.partition(best, -top)[-top:]
    return best, max(least, int(best[0]))


def search_group(
    context: Context,
    shared: Handle,
    query: Query,
    least: int,
    pieces: list[Handle],
    leaders: range,
    part: int,
    parts: int,
) -> tuple[Found, int, np.ndarray]:
    job: Job = shared.get()
    loaded = [piece.get() for piece in pieces]
    if isinstance(loaded[0], Rows):
        loaded = [Rows.joined(loaded).for_search(leaders)]
    blocks = Block.array([indexed.block() for indexed in loaded])
    search = _new_search(context, job, query, blocks, leaders)
    search.min_value, search.part, search.parts = least, part, parts
    spare, extents, best, has_more = Block.array([], job.longest + 1), [], np.zeros(0, np.int64), 1
    while has_more:
        has_more = search_by_value(search, spare)
        counts, values, lengths = (
            search.figures.view(np.int64, 3 * search.rows).reshape(-1, 3).T.copy()
        )
        sets = PlainSets(
            arrays.offsets_of(lengths), search.ids.copy(np.int64, search.entries), counts, values
        )
        sets = job.wanted.apply(sets) if job.wanted else sets
        assert sets.values is not None
        best, search.min_value = _raised(best, sets.values, job.top, search.min_value)
        if len((sets := sets.only(sets.values >= search.min_value)).counts):
            extents.append(Extent(len(sets.counts), len(sets.items), 0, 0))
            if sum(extent.rows for extent in extents) > query.limit:
                raise query.refusal()
            context.keep(sets)
    return Found(extents, {}, best[:0], []), search.visited, best


def _new_search(
    context: Context, job: Job, query: Query, blocks: object, leaders: range
) -> ValueSearch:
    (counts, values, hopes), codes = job.figures, len(job.items) + 1
    root = Level(items=job.items, counts=counts, values=values, hopes=hopes, blocks=blocks)
    root.next, root.last = leaders.start, leaders.stop
    return ValueSearch(
        min_count=query.min_count,
        min_length=query.min_length,
        max_length=query.max_length,
        family=Family(starts=job.ancestors[0], ancestors=job.ancestors[1]),
        stop=Stop(context),
        arena=Arena(),
        levels=Level.array([root], job.longest + 2),
        path=padded(job.longest, np.int32),
        most_visited=query.most_nodes,
        bounds=np.zeros(codes, np.int64),
        tally=np.zeros(codes, np.int32),
        recode=np.zeros(codes, np.int32),
        seen=padded(codes, np.int32),
        kept=padded(codes, np.int32),
        figures=Buffer(for_output=True),
        ids=Buffer(for_output=True),
        batch_rows=min(query.chunk_rows, max(TOP_BATCH, job.top) if job.top else query.chunk_rows),
    )
