"""Partners: `auto` counts the items in each item's baskets, and only the best few are kept."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from basketry.common import arrays
from basketry.common.options import PartnerOptions
from basketry.common.wording import LISTED, counted, note, typed
from basketry.data import labels as label_rules
from basketry.data.alphabet import Alphabet
from basketry.data.dataset import Dataset
from basketry.data.lookup import find_items
from basketry.itemsets.auto.plan import Auto
from basketry.itemsets.kernels.families import CLOSED
from basketry.itemsets.query import Query, no_ids
from basketry.output.question import Question, deliver
from basketry.output.sinks import Sink, rows_at_a_time
from basketry.questions.partners import kernels
from basketry.questions.partners.kernels import (
    APART,
    BY_COUNT,
    BY_LEVERAGE,
    BY_LIFT,
)
from basketry.questions.partners.schema import PARTNERS, partner_schema
from basketry.questions.partners.tasks import Chooser, Rows
from basketry.runtime.run import Run
from basketry_workers import Outcome

USUAL_COUNT = 2
ORDERS = {"leverage": BY_LEVERAGE, "lift": BY_LIFT, "count": BY_COUNT, "confidence": BY_COUNT}


class PartnerQuestion(Question):
    kind, kernels = PARTNERS, (kernels.__name__,)

    def __init__(self, run: Run, data: Dataset, options: PartnerOptions) -> None:
        self.run, self.data, self.options, self.ranked_by = run, data, options, options.by
        usual = 1 if options.min_count else USUAL_COUNT
        self.floor = 1 if options.apart else max(usual, data.least_count(options))
        self._has_codes = "label" in data.reading
        self._codes = data.keys
        if data.segments:
            self._codes = arrays.take(data.segments.source.keys, data.segments.places)
        shown = self._codes if self._has_codes else data.labels
        self.schema = partner_schema(shown.type, self._has_codes)
        self._allowed = ~find_items(data, "exclude", options.exclude)
        self._wanted = find_items(data, "of", options.of) & self._allowed
        self._reasons: list[str] = []

    def about(self) -> dict[str, Any]:
        thresholds = {"thresholds": {} if self.options.apart else {"min_count": self.floor}}
        codes = (
            {"integer_labels": label_rules.for_results(self.data.keys)[1]}
            if self._has_codes
            else {}
        )
        return thresholds | codes | {"algorithm": "auto"}  # whichever was asked for

    def answer(self, sink: Sink) -> int:
        data, options = self.data, self.options
        self.run.details["algorithm"] = "auto"
        alphabet = Alphabet.of(data, self._allowed & data.frequent(self.floor))
        focus = np.flatnonzero(self._wanted[alphabet.places]) if options.of else no_ids()
        for place in np.flatnonzero(self._wanted & (data.counts < self.floor))[:LISTED]:
            self._explain(int(place), 0)
        if options.of and not len(focus):
            return 0
        return self._search(alphabet, focus, sink)

    def _search(self, alphabet: Alphabet, focus: np.ndarray, sink: Sink) -> int:
        run, options, codes = self.run, self.options, None
        if self._has_codes:
            codes = label_rules.for_results(arrays.take(self._codes, alphabet.places))[0]
        chooser = Chooser(
            run.pool.share(Rows(alphabet, codes, self.schema, sink.encoder)),
            APART if options.apart else ORDERS[options.by],
            max(1, min(options.top, len(alphabet))),
            rows_at_a_time(run.task_bytes, alphabet.longest_label, 4),
            bool(options.of),
        )
        # As for closed sets, an item is counted with all others, and not only with earlier ones.
        query = Query(self.floor, CLOSED, max_length=1, visit=chooser, focus=focus)
        outcomes = self._counted(Auto(run, self.data, alphabet, query))
        rows = deliver(run, outcomes, sink, PARTNERS, options.limit)
        if rows and self._reasons and not run.is_quiet:
            note(" ".join(self._reasons))
        return rows

    def _counted(self, miner: Auto) -> Iterator[Outcome]:
        for outcome in miner.mine():
            for item, others in outcome.value.remarks[: max(0, LISTED - len(self._reasons))]:
                self._explain(int(miner.alphabet.places[item]), others)
            yield outcome._replace(value=sum(extent.rows for extent in outcome.value.extents))

    def _explain(self, place: int, others: int) -> None:
        """`others` are the items that it is with often enough."""
        count, (label,) = (
            int(self.data.counts[place]),
            label_rules.to_python(self.data.labels[place : place + 1]),
        )
        if self.options.apart:
            reason = "no item is with it less often than chance would give"
        elif count == self.data.baskets:
            reason = "it is in every basket"
        elif others:
            reason = "no item that it is often with is so more often than chance would give"
        elif self.floor == 1:
            reason = "it is always alone"
        else:
            reason = (
                f"it is in {counted(count, 'basket')}, and with no item in {self.floor:,} or more"
            )
        self._reasons.append(f"{label!r} has no partner: {reason}.")

    def why_empty(self) -> str:
        if self._reasons or self.options.of:
            return " ".join(self._reasons) or "The items whose partners are sought are excluded."
        if self.options.apart:
            return "No two items are together less often than chance would give."
        often = f"in {self.floor:,} baskets or more, and " * (self.floor > 1)
        fewer = (
            f" Try {typed(min_count=1)}." if self.floor > 1 and not self.options.min_support else ""
        )
        return f"No two items are together {often}more often than chance would give.{fewer}"
