"""Findings: the best significant rules, less those that only repeat an earlier one."""

from dataclasses import fields, replace
from typing import Any

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.common.options import FindingOptions, RuleOptions
from basketry.common.wording import counted, named, typed
from basketry.data.dataset import Dataset
from basketry.data.shard import CUSTOMER
from basketry.itemsets.top import Hopeless, best_of
from basketry.output.question import pour
from basketry.output.sinks import Memory, Sink
from basketry.questions.distinct import Distinct
from basketry.questions.next import pairs_of_visits
from basketry.rules.kernels.splitting import ANTECEDENT, CONSEQUENT
from basketry.rules.listing import list_rules
from basketry.rules.question import RuleQuestion
from basketry.rules.schema import RULES
from basketry.rules.top import RuleGoal
from basketry.runtime.run import Run

RULES_PER_FINDING, MORE_RULES = 50, 4

CONDITIONS = (
    "antecedent",
    "consequent",
    "exclude",
    "min_support",
    "min_count",
    "min_confidence",
    "min_lift",
)


class FindingQuestion(RuleQuestion):
    def __init__(self, run: Run, data: Dataset, options: FindingOptions) -> None:
        asked = {field.name: getattr(options, field.name) for field in fields(options)}
        self._next = {"next": {"new_only": asked.pop("new_only")}}
        if CUSTOMER in data.columns or options.new_only:
            data = pairs_of_visits(run, data, options.new_only)
        super().__init__(run, data, RuleOptions(**asked, max_consequent=1))
        self._top, self._given = options.top, options.given()
        # Where one side is named, only the other's items count as shared.
        self._shared = [0] if options.consequent else [1] if options.antecedent else [0, 1]

    @staticmethod
    def needing_threshold(options: Any) -> None:
        return None

    def about(self) -> dict[str, Any]:
        return (
            super().about()
            | {"noun": "finding", "in_order": True, "as_sentences": True}
            | (self._next if self.data.visits else {})
        )

    def answer(self, sink: Sink) -> int:
        schema = sink.schema if self.data.segments else self.schema
        distinct = Distinct(self.run, self.data, schema, self._shared, self._top)
        if self.data.segments:
            (rules := Memory()).start(sink.schema, sink.room)
            list_rules(self.space, rules)
            distinct.choose(rules.table())
        else:
            self._choose_in_turns(distinct)
        return pour(sink, distinct.chosen, RULES, self.options.limit)

    def _choose_in_turns(self, distinct: Distinct) -> None:
        """Each turn takes the best rules of the items that are still free."""
        sides, wanted = self.space.sides.copy(), RULES_PER_FINDING * min(self._top, 100)
        highest = np.inf
        while (before := len(distinct.chosen)) < self._top:
            rules = self._best_rules(sides, wanted)
            leverages = arrays.to_numpy(rules["leverage"])
            # Rules that tie with the last may have been cut off, so they wait for the next turn.
            lowest = leverages[-1] if len(rules) == wanted else -np.inf
            new = arrays.take(rules, (leverages > lowest) & (leverages <= highest))
            distinct.choose(new)
            if len(rules) < wanted:
                break
            for side in self._shared:
                sides[distinct.used_places()] &= ~np.uint8((ANTECEDENT, CONSEQUENT)[side])
            wanted, highest = wanted * (1 if len(distinct.chosen) > before else MORE_RULES), lowest

    def _best_rules(self, sides: np.ndarray, wanted: int) -> pa.Table:
        try:
            return best_of(RuleGoal(replace(self.space, sides=sides)), wanted, self.options.limit)
        except Hopeless:
            if self.space.max_length == 2:
                raise
            raise Hopeless(
                "Too many combinations of items would have to be tried. Add "
                f"{typed(max_antecedent=1)}, and only pairs are. To search on, perhaps for hours, "
                f"give a high {named('limit')}."
            ) from None

    def _failed_test(self) -> str:
        if given := [named(name) for name in CONDITIONS if name in self._given]:
            return (
                f"No findings: of the rules that meet {' and '.join(given)}, none holds more often "
                "than chance could explain. Others may."
            )
        return (
            f"No findings: in {counted(self.data.baskets, 'basket')}, no items go together more "
            "often than chance could explain, given how many combinations there are. More baskets, "
            f"or fewer items, as with categories from {named('names')}, may show some."
        )
