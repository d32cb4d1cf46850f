"""Running a reader's plan: parts become shards, and rows of one basket are brought together."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from basketry import arrays
from basketry.data.dataset import Dataset, ItemCounts
from basketry.data.labels import refuse_twins
from basketry.data.spellings import Spelling
from basketry.data.totals import Total
from basketry.driver.describe import case_twins
from basketry.driver.regroup import Sizes, keep_final, key_span, regroup
from basketry.errors import BasketryError
from basketry.options import Reading
from basketry.readers.plan import BY_WHERE, Ledger, Part, Plan, Planning, Replan
from basketry.readers.sources import Files, plan_reading
from basketry.runtime.run import Run
from basketry.wording import counted, note
from basketry_workers import Context, Handle


def load(run: Run, source: Any, options: Reading, bins: Any = None) -> Dataset:
    """`bins` are the edges that a table's columns had in earlier data."""
    planning = Planning(run, options, known_bins=bins or {})
    while True:
        try:
            return _Loading(planning, plan_reading(source, planning)).finish(source)
        except Replan as replan:
            fact, value = replan.args
            if fact in planning.facts:
                raise BasketryError(
                    f"{value} changed or vanished while it was being read."
                ) from None
            planning.facts[fact] = value
            run.pool.cancel()


class _Loading:
    def __init__(self, planning: Planning, plan: Plan) -> None:
        self.planning, self.plan, options = planning, plan, planning.options
        self.sizes = options.min_basket_size or 0, options.max_basket_size or math.inf
        self.data = Dataset(bins=plan.bins, ignores_case=options.ignore_case)
        self.skipped: Counter[str] = Counter()
        self.left_out = 0
        self.spellings = Total(
            Spelling(arrays.texts([]), arrays.texts([]), np.zeros(0)), Spelling.merged
        )

    def finish(self, source: Any) -> Dataset:
        data, plan = self.data, self.plan
        items = Total(ItemCounts(data.keys, data.counts), ItemCounts.merged)
        for handle, (summary, left_out) in self._shards():
            data.add(handle, summary.lengths)
            items.add(summary.items)
            self.left_out += left_out
        data.keys, data.counts = items.merged()
        refuse_twins(data.keys)
        spellings, data.passes = self.spellings.merged(), self.planning.passes
        data.labels = spellings.labels_for(data.keys) if len(spellings.counts) else data.keys
        name = source.name if isinstance(source, Files) else "the data"
        if isinstance(source, Files) and not (
            data.baskets or self.skipped[BY_WHERE] or self.left_out
        ):
            raise BasketryError(f"{name} holds no baskets, read as {plan.how}.")
        reasons = ", ".join(f"{rows:,} {why}" for why, rows in self.skipped.items() if rows)
        facts = [counted(data.baskets, "basket"), counted(len(data.keys), "item")]
        facts.append(
            f"{counted(self.skipped.total(), 'row')} skipped{f' ({reasons})' if reasons else ''}"
        )
        remarks = (
            [f"{counted(self.left_out, 'basket')} left out for their size"] if self.left_out else []
        )
        if plan.how or remarks:
            told = "; ".join([", ".join(facts), *plan.remarks, *remarks])
            data.description = f"Read {name} as {plan.how or 'lists'}: {told}."
            note(" ".join([data.description, *case_twins(data)]))
        return data

    def _shards(self) -> Iterator[tuple[Handle, Any]]:
        plan, scattered, spans, doubts = self.plan, [], [], dict[str, str | None]()
        for spelling in plan.spellings:
            self.spellings.add(spelling)
        calls = ((part, None if plan.is_scattered else self.sizes) for part in plan.parts)
        for outcome, ledger in self.planning.scan(read_part, calls):
            self.skipped.update(ledger.skipped)
            for spelling in ledger.spellings:
                self.spellings.add(spelling)
            for column, doubt in ledger.doubts.items():
                doubts[column] = doubt and doubts.get(column, doubt)
            if plan.is_scattered:
                scattered += outcome.kept
                spans += outcome.value[1]
            else:
                yield from zip(outcome.kept, outcome.value[1], strict=True)
        if doubt := next(filter(None, doubts.values()), None):
            raise BasketryError(doubt)
        if scattered:
            yield from regroup(self.planning, scattered, spans, self.sizes)


def read_part(context: Context, part: Part, sizes: Sizes | None) -> tuple[Ledger, list[Any]]:
    """Without `sizes`, the shards are not final: they may hold only part of a basket."""
    ledger, summaries = Ledger(), list[Any]()
    for shard in part.shards(ledger):
        context.raise_if_stopped()
        if sizes:
            summaries.append(keep_final(context, shard, sizes))
        else:
            summaries.append(key_span(shard))
            context.keep(shard)
    return ledger, summaries
