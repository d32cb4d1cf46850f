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
from basketry.itemsets.query import most_indexed
from basketry.output.sinks import Batches, Sink
from basketry.rules.kernels.splitting import ANTECEDENT, CONSEQUENT
from basketry.rules.schema import SIDES
from basketry.rules.space import NO_TESTS, RuleSpace


def suits(space: RuleSpace) -> bool:
    """Whether screening can save work: one consequent saves sets if the search starts from it."""
    options = space.options
    is_limited = options.max_antecedent or options.max_length  # then the rows' order could change
    return (
        space.sides.max(initial=0) < ANTECEDENT | CONSEQUENT
        and space.most_items(CONSEQUENT) > 1
        and options.min_confidence > 0
        and not (is_limited or space.data.itemsets)
        and space.run.options.algorithm == "auto"
        and (space.sides[space.focus(space.floor)[1]] == CONSEQUENT).any()
    )


def screened(space: RuleSpace, listing: Callable[[RuleSpace, Sink], int]) -> RuleSpace:
    """Unless there are further tests, the rules found here count towards the limit."""
    limit = space.options.limit
    if any(getattr(space.options, name) != own for name, own in NO_TESTS.items()):
        limit = most_indexed(limit)  # a set gives one rule at the most
    simple = space.changed(max_consequent=1, measures=(), limit=limit, **NO_TESTS)
    listing(simple, used := Used(space))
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
