"""Findings: the best significant rules, less those that only repeat an earlier one."""

from dataclasses import fields, replace
from typing import Any

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.common.options import FindingOptions, RuleOptions
from basketry.common.wording import counted, named, typed
from basketry.data import labels as label_rules
from basketry.data.dataset import Dataset
from basketry.data.shard import CUSTOMER
from basketry.itemsets.counting import count_sets
from basketry.itemsets.top import Hopeless, best_of
from basketry.output.question import pour
from basketry.output.sinks import Sink
from basketry.questions.next import pairs_of_visits
from basketry.rules.kernels.splitting import ANTECEDENT, CONSEQUENT
from basketry.rules.question import RuleQuestion
from basketry.rules.schema import RULES, SIDES
from basketry.rules.top import RuleGoal
from basketry.runtime.run import Run

SAME_BASKETS = 0.8  # the Jaccard index from which two rules hold in nearly the same baskets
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


class Candidate:
    def __init__(self, rules: pa.Table, row: int, count: int, sides: list[list[int]]) -> None:
        self.rules, self.row, self.count, self.sides = rules, row, count, sides
        self.items = frozenset(sides[0] + sides[1])  # places in the dataset
        self.unlike = 0  # it is known to differ from so many of the first findings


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
        self._copies = 2 if data.visits else 1  # of each item
        self._found: list[Candidate] = []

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
        """Each turn takes the best rules of the items that are still free."""
        top, sides = self._top, self.space.sides.copy()
        wanted, highest = RULES_PER_FINDING * min(top, 100), np.inf
        while len(self._found) < top:
            rules = self._best_rules(sides, wanted)
            leverages = arrays.to_numpy(rules["leverage"])
            # Rules that tie with the last may have been cut off, so they wait for the next turn.
            lowest = leverages[-1] if len(rules) == wanted else -np.inf
            order = np.lexsort((-arrays.to_numpy(rules["confidence"]), -leverages))
            order = order[(leverages[order] > lowest) & (leverages[order] <= highest)]
            before = len(self._found)
            self._choose(self._candidates(arrays.take(rules, order)))
            if len(rules) < wanted:
                break
            for side in self._shared:
                used = [item for found in self._found for item in self._items_of(found)]
                sides.reshape(-1, self._copies)[used] &= ~np.uint8((ANTECEDENT, CONSEQUENT)[side])
            wanted, highest = wanted * (1 if len(self._found) > before else MORE_RULES), lowest
        rows = [found.rules[found.row : found.row + 1] for found in self._found]
        table = pa.concat_tables([pa.Table.from_batches([], self.schema), *rows]).combine_chunks()
        return pour(sink, table, RULES, self.options.limit)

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

    def _candidates(self, rules: pa.Table) -> list[Candidate]:
        labels, sides = label_rules.for_results((self.data.visits or self.data).labels)[0], []
        for at, (offsets, items) in enumerate(arrays.list_parts(rules[side]) for side in SIDES):
            places = arrays.from_numpy(
                arrays.positions_in(items, labels) * self._copies + at % self._copies
            )
            sides.append(arrays.list_array(offsets, places).to_pylist())
        rows = enumerate(zip(rules["count"].to_pylist(), *sides, strict=True))
        return [Candidate(rules, row, count, own) for row, (count, *own) in rows]

    def _items_of(self, candidate: Candidate) -> list[int]:
        return [item // self._copies for side in self._shared for item in candidate.sides[side]]

    def _choose(self, candidates: list[Candidate]) -> None:
        """Picks go by their items alone; one pass over the baskets then checks them all."""
        while picks := self._with_free_items(candidates):
            earlier = self._found + picks
            pairs = [
                (p, e)
                for at, p in enumerate(picks)
                for e in earlier[p.unlike : len(self._found) + at]
            ]
            alike = self._alike(pairs)
            for pick in picks:
                if pick in alike:
                    break
                self._found.append(pick)
            if not alike:
                return
            # Where one repeats an earlier finding, more do, so all that are left are checked.
            used = {item for found in self._found for item in self._items_of(found)}
            candidates = [own for own in candidates if used.isdisjoint(self._items_of(own))]
            alike = self._alike([(c, e) for c in candidates for e in self._found[c.unlike :]])
            candidates = [own for own in candidates if own not in alike]
            for own in candidates:
                own.unlike = len(self._found)

    def _with_free_items(self, candidates: list[Candidate]) -> list[Candidate]:
        used, picks = (
            {item for found in self._found for item in self._items_of(found)},
            list[Candidate](),
        )
        for own in candidates:
            if len(self._found) + len(picks) < self._top and used.isdisjoint(self._items_of(own)):
                picks.append(own)
                used.update(self._items_of(own))
        return picks

    def _alike(self, pairs: list[tuple[Candidate, Candidate]]) -> set[Candidate]:
        """The first of each pair whose two rules hold in nearly the same baskets."""
        pairs = [
            (a, b)
            for a, b in pairs
            if min(a.count, b.count) >= SAME_BASKETS * max(a.count, b.count)
        ]
        sets = [a.items | b.items for a, b in pairs]
        offsets = arrays.offsets_of(np.array(list(map(len, sets)), np.int64), np.int64)
        places = np.array([item for own in sets for item in own], np.int64)
        counts = count_sets(self.run, self.data, offsets, places).tolist()
        return {
            a
            for (a, b), both in zip(pairs, counts, strict=True)
            if both >= SAME_BASKETS * (a.count + b.count - both)
        }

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
