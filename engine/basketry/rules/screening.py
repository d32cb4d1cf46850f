"""Ruling items out before a long search for rules whose sides have no item in common.

Each item of a confident rule is also in a confident rule with one consequent, and those take far
fewer sets to find.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.data.labels import for_results
from basketry.output.sinks import Batches, Sink
from basketry.rules.kernels.splitting import ANTECEDENT, CONSEQUENT
from basketry.rules.schema import SIDES
from basketry.rules.space import RuleSpace


def suits(space: RuleSpace) -> bool:
    """Under a limit on length, leaving items out could change the order of the rows."""
    options = space.options
    return (
        space.sides.max(initial=0) < ANTECEDENT | CONSEQUENT
        and space.most_items(CONSEQUENT) > 1
        and options.min_confidence > 0
        and not (options.max_antecedent or options.max_length or space.data.itemsets)
        and space.run.options.algorithm == "auto"
    )


def screened(space: RuleSpace, listing: Callable[[RuleSpace, Sink], int]) -> RuleSpace:
    options = replace(
        space.options,
        max_consequent=1,
        min_length=1,
        min_lift=None,
        significance=None,
        non_redundant=False,
        limit=space.most_sets,  # each has one rule at the most
    )
    listing(replace(space, options=options, log_levels=space.log_levels[:0]), used := Used(space))
    return replace(space, screened=used.items)


class Used(Sink):
    """Marks the items of the rules that it is given."""

    def __init__(self, space: RuleSpace) -> None:
        self.encoder, self.items = _labels_of_each, np.zeros(len(space.sides), bool)
        self._sides, self._labels = space.sides, for_results(space.data.labels)[0]

    def accept(self, payload: pa.RecordBatch) -> None:
        for side, labels in zip((ANTECEDENT, CONSEQUENT), payload.columns, strict=True):
            is_there = arrays.positions_in(self._labels, labels.values) >= 0
            self.items |= is_there & (self._sides == side)


def _labels_of_each(batches: Batches) -> Batches:
    """One row, with each side's labels once."""
    for batch in batches:
        sides = (batch[side].flatten().unique() for side in SIDES)
        lists = [arrays.list_array(np.array([0, len(own)], np.int32), own) for own in sides]
        yield pa.RecordBatch.from_arrays(lists, SIDES)
