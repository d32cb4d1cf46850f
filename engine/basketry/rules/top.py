"""Rules as the goal of the search for the top."""

import functools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.itemsets.auto.plan import Auto
from basketry.itemsets.chunks import PlainSets, bundles, expand
from basketry.itemsets.query import UNLIMITED, OverBudget
from basketry.itemsets.top import Meter, metered
from basketry.itemsets.value.worth import with_values
from basketry.output.ordering import Bar, sizes_of
from basketry.output.sinks import Best
from basketry.rules.bounds import Bounds, badness_of, first_count
from basketry.rules.kernels.splitting import LONGEST_RULE, RuleSearch, find_rules
from basketry.rules.measures import Counts
from basketry.rules.schema import SIDES
from basketry.rules.space import SETS_PER_TASK, RuleSpace
from basketry.rules.tasks import BARRED, RulePlan, columns_of, labelled, new_search, values_of
from basketry_workers import Context, Handle

BOUNDED_BY_COUNT = ("count", "support", "leverage", "fisher_p")
# For the work of listing and indexing one set, so many splits are tried; a rule costs a few.
TRIES_PER_SET, TRIES_PER_RULE = 24, 4
FOCUSED_ENTRY, BASKETS_PER_SET = 0.1, 100_000  # what an item of such a set costs, in sets
FIRST_BATCH = 1 << 11  # rules, so that there is soon a bar


class RuleGoal:
    first_rank = 256
    ranked_by: str

    def __init__(self, space: RuleSpace, below_confidence: float = math.inf) -> None:
        self.space, self.run, self.data, self.schema = space, space.run, space.data, space.schema
        self.ranked_by, self.bounds = space.options.by, Bounds.of(space, below_confidence)
        self.follows_count = self.ranked_by in BOUNDED_BY_COUNT
        self.lengths = range(
            max(2, space.options.min_length),
            min(space.max_length, self.data.longest, LONGEST_RULE) + 1,
        )
        self._highest = int(self.data.counts[space.sides != 0].max(initial=0))
        self._floors = np.array([self._least_significant(n) for n in self.lengths], np.int64)

    def _least_significant(self, length: int) -> int:
        if not len(levels := self.space.log_levels):
            return self.space.floor
        if levels[0, length] == -math.inf:  # no rule has this length
            return UNLIMITED
        test = functools.partial(self.bounds.may_be_significant, log_level=levels[0, length])
        return first_count(test, self.space.floor, self._highest)

    def least_counts(self, bar: Bar | None) -> np.ndarray:
        def least(size: int) -> int:
            test = functools.partial(self.bounds.may_reach, bar, sizes=size)
            return first_count(test, int(self._floors.min(initial=UNLIMITED)), self._highest)

        is_short = np.array(self.lengths) <= (bar.size if bar else UNLIMITED)
        return np.maximum(self._floors, np.where(is_short, least(0), least(UNLIMITED)))

    def ranking(self, min_count: int, lengths: range) -> Auto | None:
        miner = self.space.miner("auto", min_count, range(2, lengths.stop), UNLIMITED)
        return miner if isinstance(miner, Auto) else None

    def examine(self, best: Best, min_count: int, lengths: range, most: int, meter: Meter) -> None:
        run = self.run
        most += int(np.count_nonzero(self.data.counts >= min_count))  # single items give no rules
        miner = self.space.miner(run.options.algorithm, min_count, range(1, lengths.stop), most)
        chunks = metered(miner, meter)
        if len(miner.query.focus):  # the other sides' counts take a pass over bit columns
            entries = sum(chunk.extent.entries for chunk in chunks)
            meter.charge(0, entries * (FOCUSED_ENTRY + min_count / BASKETS_PER_SET))
        plan = self.space.plan(miner, chunks, iter, UNLIMITED)
        chunks = list(with_values(run, self.data, miner.alphabet, chunks))
        shared = run.pool.share((plan, self.bounds, lengths, self.schema, best.top, run.room))
        tasks = [[chunk.handle for chunk in some] for some in bundles(chunks, SETS_PER_TASK)]
        calls = ((shared, own, best.bar, meter.most(TRIES_PER_SET)) for own in tasks)
        for outcome in run.map("rules", best_rules, calls, 2, len(tasks)):
            meter.charge(0, outcome.value / TRIES_PER_SET)
            for batch in outcome.kept:
                best.take(batch)
            if not best.bar and best.held >= best.top:
                best.table()


def best_rules(
    context: Context, shared: Handle, chunks: list[Handle], bar: Bar | None, most_tries: int
) -> int:
    """Keep the best rules of some sets, and return the work done."""
    plan, bounds, lengths, schema, top, room = shared.get()
    search, best = new_search(context, plan), Best(top, bounds.by, bar)
    best.start(schema, room)
    search.most_tries, search.batch_rows = most_tries, min(FIRST_BATCH, plan.batch_rows)
    for chunk in chunks:
        sets = expand(chunk.get(), plan.alphabet.ids)
        for sides, counts in _batches(search, sets, lengths, plan, bounds, best):
            values = values_of(search, sets)
            badness = (
                _badness_by_value(plan, values)
                if bounds.by == "value"
                else badness_of(counts, bounds.by)
            )
            if len(kept := _reaching(best.bar, bounds, sides, counts, badness)):
                both, left, right = (column[kept] for column in counts[:3])
                own = [arrays.take(side, kept) for side in sides]
                best.accept(
                    labelled(
                        plan,
                        own,
                        Counts(both, left, right, counts.total),
                        None if values is None else values[kept],
                    )
                )
    for batch in best.table().to_batches():
        context.keep(batch)
    return search.tries


def _batches(
    search: RuleSearch, sets: PlainSets, lengths: range, plan: RulePlan, bounds: Bounds, best: Best
) -> Iterator[tuple[list[pa.Array], Counts]]:
    """Whenever the bar has risen, the sets that are left are bounded anew."""
    row, given, sizes = 0, sets.for_kernel(), np.diff(sets.offsets)
    known: Any = ()
    while row < len(sizes):
        if best.bar != known:
            known, least = best.bar, bounds.least_confidences(best.bar, sets.counts, sizes)
            is_barred = sizes < lengths.start
            if known and bounds.by == "value":
                is_barred |= ~known.is_reached_by(
                    _badness_by_value(plan, sets.values), sets.counts, sizes
                )
            search.least_confidences = np.where(is_barred, BARRED, least)
        try:
            row = find_rules(search, given, row)
        except OverflowError:
            raise OverBudget from None
        search.tries += TRIES_PER_RULE * search.rules
        search.batch_rows = min(2 * search.batch_rows, plan.batch_rows)
        if search.rules:
            yield columns_of(search, given, plan)


def _badness_by_value(plan: RulePlan, units: Any) -> np.ndarray:
    return -(units / plan.alphabet.value_scale)


def _reaching(
    bar: Bar | None, bounds: Bounds, sides: list[pa.Array], counts: Counts, badness: np.ndarray
) -> np.ndarray:
    kept = counts.both / counts.left < bounds.below_confidence
    if bar:
        sizes = sizes_of(pa.Table.from_arrays(sides, SIDES))
        kept &= bar.is_reached_by(np.where(np.isnan(badness), np.inf, badness), counts.both, sizes)
    return np.flatnonzero(kept)
