"""The one search for the best K itemsets or rules.

The K-th row so far, the measure and the constraints give each length a least count, below which no
set can matter. The search examines the sets from the commonest down, in rounds that grow, until
every length is covered down to its least count. Where that is too much work, it takes the lengths
one at a time, since short rows win ties and may raise the bar. If that fails too, the last length
that it finished is a `max_length` with which the same steps give an answer.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.common.errors import OverLimit, TooManyResults
from basketry.common.options import Usual
from basketry.common.wording import if_given, named, typed
from basketry.data.dataset import Dataset
from basketry.itemsets.auto.plan import Auto
from basketry.itemsets.chunks import chunks_of
from basketry.itemsets.kernels.families import BANDS, BEST, least_of_band
from basketry.itemsets.query import MOST_INDEXED, UNLIMITED, Chunk, Miner, OverBudget, most_indexed
from basketry.output.ordering import Bar, best_by_segment, sizes_of
from basketry.output.sinks import Best, Memory, Sink
from basketry.runtime.run import Run

# Work is counted in sets listed. This much takes a few seconds.
ALLOWANCE, NODES_PER_SET = 6_000_000, 6
QUICK_LOOK = 1 / 8  # of that, for a search that only serves a note
FIRST_ITEMS, GROWTH = 64, 8
# A round may list this many times the sets that it was planned for, and a few more, as ties.
OVERSHOOT, FEW_TIES = 4, 20_000
FEW_SETS = 250_000  # where the count bounds nothing, so many are examined at once


class Hopeless(TooManyResults):
    """`found` are the best rows of the part that was searched."""

    found: pa.Table


@dataclass
class Meter:
    left: float
    counts_all: bool = True  # or only the sets

    def most(self, steps_per_set: int) -> int:
        return int(max(0, self.left) * steps_per_set) if self.counts_all else UNLIMITED

    def charge(self, sets: float, other_work: float = 0) -> None:
        self.left -= sets + other_work * self.counts_all
        if self.left < 0:
            raise OverBudget


class Goal(Protocol):
    run: Run
    data: Dataset
    schema: pa.Schema
    ranked_by: str
    first_rank: int  # the least number of sets for the first round
    follows_count: bool  # whether the best rows tend to come from the commonest sets

    @property
    def lengths(self) -> range:
        """That rows may have."""

    def least_counts(self, bar: Bar | None) -> np.ndarray:
        """For each of the lengths: below this count, no set gives a row that reaches the bar."""

    def ranking(self, min_count: int, lengths: range) -> Auto | None:
        """A miner of the sets that give rows, or None if its threshold cannot move."""

    def examine(self, best: Best, min_count: int, lengths: range, most: int, meter: Meter) -> None:
        """Give `best` the rows of these sets. Raises `OverLimit` if there are more than `most`."""


@dataclass
class TopSearch:
    goal: Goal
    top: int
    rows: pa.Table
    bar: Bar | None
    covered: np.ndarray  # for each of the lengths: all sets down to this count are examined

    def finish(self, longest: int, meter: Meter) -> bool:
        """Whether all lengths up to one could be covered."""
        try:
            self._rounds(longest - self.goal.lengths.start + 1, meter)
        except OverBudget:
            self.goal.run.pool.cancel()
            return False
        return True

    def _rounds(self, size: int, meter: Meter) -> None:
        goal, shortest = self.goal, self.goal.lengths.start
        rank, items = max(goal.first_rank, self.top), FIRST_ITEMS if goal.follows_count else None
        is_first = True
        while True:
            needed = goal.least_counts(self.bar)
            if not len(open_ := np.flatnonzero((self.covered > needed)[:size])):
                return
            lengths = range(shortest + int(open_[0]), shortest + int(open_[-1]) + 1)
            least, highest = int(needed[open_].min()), int(self.covered[open_].max())
            if is_first and not items and self._examine(least, lengths, FEW_SETS, meter):
                return
            is_first, floor = False, max(least, _count_of_item(goal.data, items))
            if not (miner := goal.ranking(floor, lengths)):
                if not self._examine(least, lengths, UNLIMITED, meter):
                    raise OverBudget
                continue
            sets, thresholds = _count_of_rank(miner, rank, meter)
            if sets < rank:  # those of commoner items are too few, so take in rarer ones
                items = items and items * GROWTH
                if sets < self.top and floor > least:
                    continue
            thresholds |= {int(n) for n in needed[open_] if min(thresholds) < n < max(thresholds)}
            most, news = OVERSHOOT * rank + FEW_TIES, sorted(n for n in thresholds if n < highest)
            is_examined = any(self._examine(n, lengths, most, meter) for n in news)
            if sets >= rank or (news and not is_examined):
                rank = max(rank + 1, int(min(rank * GROWTH, meter.left / 2)))
                meter.charge(1 + rank / GROWTH**2)

    def _examine(self, min_count: int, lengths: range, most: int, meter: Meter) -> bool:
        """False if there are more sets than `most`."""
        goal, sizes, most = self.goal, sizes_of(self.rows), int(min(most, meter.left))
        best = Best(self.top, goal.ranked_by, self.bar)
        best.start(goal.schema, goal.run.room)
        is_outside = (sizes < lengths.start) | (sizes >= lengths.stop)
        is_outside |= arrays.to_numpy(self.rows["count"]) < min_count
        for batch in arrays.take(self.rows, is_outside).to_batches():  # the others are found again
            best.accept(batch)
        try:
            goal.examine(best, min_count, lengths, most, meter)
        except OverLimit:
            goal.run.pool.cancel()
            meter.charge(1 + most / 2)
            return False
        self.rows, self.bar = best.table(), best.bar
        own = slice(lengths.start - goal.lengths.start, lengths.stop - goal.lengths.start)
        self.covered = self.covered.copy()
        self.covered[own] = np.minimum(self.covered[own], min_count)
        return True


def metered(miner: Miner, meter: Meter) -> list[Chunk]:
    miner.query = replace(miner.query, most_nodes=meter.most(NODES_PER_SET))
    chunks = list(chunks_of(miner))
    nodes = getattr(miner, "visited", 0)
    meter.charge(sum(chunk.extent.rows for chunk in chunks), nodes / NODES_PER_SET)
    return chunks


def _count_of_item(data: Dataset, rank: int | None) -> int:
    if rank is None or rank >= len(data.counts):
        return 0
    return int(np.partition(data.counts, -rank)[-rank])


def _count_of_rank(miner: Auto, rank: int, meter: Meter) -> tuple[int, set[int]]:
    """How many sets reach the miner's threshold, up to `rank`, and thresholds that give so many.

    Those are the miner's own, or else the highest that `rank` sets reach and the next above it.
    """
    floor, total = miner.query.min_count, np.zeros(BANDS, np.int64)
    miner.query = replace(miner.query, mode=BEST, rank=rank, most_nodes=meter.most(NODES_PER_SET))
    thresholds = {floor}
    for outcome in miner.mine():
        total += outcome.value.histogram
        if band := np.count_nonzero(np.cumsum(total[::-1]) >= rank):
            thresholds = {max(floor, least_of_band(int(band) - 1)), least_of_band(int(band))}
            miner.query = replace(miner.query, min_count=max(thresholds))
    meter.charge(0, miner.visited / NODES_PER_SET)
    return min(rank, int(total.sum())), thresholds


def best_of(goal: Goal, top: int, limit: int, bar: Bar | None = None, share: float = 1) -> pa.Table:
    """The best rows that reach the bar, in order. With less than all its `share`, it tries once."""
    lengths, allowance = goal.lengths, share * ALLOWANCE + 2 * OVERSHOOT * top
    nothing = pa.Table.from_batches([], goal.schema)
    start = TopSearch(goal, top, nothing, bar, np.full(len(lengths), UNLIMITED))
    if (wide := replace(start)).finish(lengths.stop - 1, Meter(allowance)):
        return wide.rows
    most, finished = most_indexed(limit), None
    meter, narrow = Meter(allowance), replace(start)
    for longest in lengths if share == 1 else ():
        # Pairs are few enough to be always worth waiting for.
        if not narrow.finish(longest, Meter(most, False) if longest <= 2 else meter):
            break
        finished = longest
        if (rest := replace(narrow)).finish(lengths.stop - 1, Meter(allowance / len(lengths) / 2)):
            return rest.rows
    if not isinstance(limit, Usual) and share == 1:
        wide.bar = min(filter(None, [wide.bar, narrow.bar]), default=None)
        if wide.finish(lengths.stop - 1, Meter(2 * most, False)):
            return wide.rows
    refusal = Hopeless(_advice(goal, top, finished, most if not isinstance(limit, Usual) else 0))
    refusal.found = wide.rows
    raise refusal


def best_of_segments(listing: Callable[[Sink], int], sink: Sink, by: str, top: int) -> pa.Table:
    """For segments that are searched jointly: all their rows are listed, in the sink's schema."""
    (rows := Memory()).start(sink.schema, sink.room)
    listing(rows)
    return best_by_segment(rows.table(), by, top)


def _advice(goal: Goal, top: int, longest: int | None, passed: int) -> str:
    if longest:
        fix = f"Add {typed(max_length=longest)}, and it answers in seconds."
    elif (size := _affordable_size(goal.data, goal.lengths.start)) >= min(goal.data.lengths):
        fix = f"Add {typed(max_basket_size=size)}, which leaves out the baskets that cause this."
    else:
        fix = f"All the baskets are too long for that, so {named('exclude')} some items."
    others = "".join(
        if_given(name, f" A {way} {named(name)} helps too.")
        for name, way in (
            ("min_support", "higher"),
            ("min_count", "higher"),
            ("min_length", "lower"),
        )
    )
    if passed:
        cause = f"more than {passed:,} itemsets. {{}} To go on, raise {named('limit')}."
    else:
        cause = f"too many itemsets. {{}} To search on, perhaps for hours, give {named('limit')}."
    return f"The best {top:,} cannot be told from the rest without trying " + cause.format(
        fix + others
    )


def _affordable_size(data: Dataset, longest: int) -> int:
    """Baskets up to this size hold few enough short sets to try them all."""
    sets, size = 0, 1
    for own, baskets in sorted(data.lengths.items()):
        sets += baskets * sum(math.comb(own, k) for k in range(1, min(own, longest) + 1))
        if sets > (MOST_INDEXED if longest <= 2 else ALLOWANCE) // GROWTH:
            return max(size, min(own - 1, longest))
        size = own
    return size
