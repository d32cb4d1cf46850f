"""Counting given rules in a dataset."""

import numpy as np

from basketry.common import arrays
from basketry.data.dataset import Dataset
from basketry.itemsets.counting import count_sets
from basketry.runtime.run import Run

type Side = tuple[np.ndarray, np.ndarray]  # offsets from zero, into items


def whole_sets(sides: list[Side]) -> Side:
    if len(sides) == 1:
        return sides[0]
    (left_offsets, left), (right_offsets, right) = sides
    return left_offsets + right_offsets, np.insert(
        left, np.repeat(left_offsets[1:], np.diff(right_offsets)), right
    )


def count_rules(run: Run, data: Dataset, left: Side, right: Side) -> np.ndarray:
    """A row of counts each for both sides, the antecedent and the consequent."""
    offsets, places = zip(whole_sets([left, right]), left, right, strict=True)
    lengths = np.concatenate(list(map(np.diff, offsets)))
    return count_sets(
        run, data, arrays.offsets_of(lengths, np.int64), np.concatenate(places)
    ).reshape(3, -1)
