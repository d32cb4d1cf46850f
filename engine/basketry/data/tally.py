"""How often values occur, and the one way in which the tallies of many tasks are added up."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.data import labels as label_rules

LEAST_WAITING = 100_000
MANY = 200_000  # beyond this, waiting values cost more in memory than merging costs in time


class Tally(NamedTuple):
    """Labels with their counts; with `details`, pairs of a label and a text."""

    values: pa.Array
    counts: np.ndarray
    details: pa.Array | None = None

    @classmethod
    def of(cls, codes: np.ndarray, values: pa.Array) -> Tally:
        return cls(values, np.bincount(codes, minlength=len(values)))

    @classmethod
    def merged(cls, parts: Sequence[Tally]) -> Tally:
        """Each value or pair once, and none that is missing or unused."""
        if not parts:
            return cls(label_rules.from_python([]), np.zeros(0, np.int64))
        counts = np.concatenate([part.counts for part in parts])
        values = label_rules.blank_out(label_rules.joined([p.values for p in parts]), counts == 0)
        (codes, values), details = label_rules.encode(values), None
        if parts[0].details is not None:
            seconds, details = arrays.encode(pa.concat_arrays([part.details for part in parts]))
            known = (codes >= 0) & (seconds >= 0)
            codes, firsts, seconds = arrays.encode_pairs(codes[known], seconds[known])
            values, details = arrays.take(values, firsts), arrays.take(details, seconds)
            counts = counts[known]
        totals = np.zeros(len(values) + 1, np.int64)  # the last is for what is missing
        np.add.at(totals, codes, counts.astype(np.int64, copy=False))
        return cls(values, totals[:-1], details)

    def commonest(self, top: int) -> list[label_rules.Label]:
        order = np.argsort(-self.counts, kind="stable")[:top]
        return label_rules.to_python(arrays.take(self.values, order))


class Total:
    """Merges only once the waiting values rival the merged ones, so that its time is linear."""

    def __init__(self) -> None:
        self._parts: list[Tally] = []
        self._waiting = self.distinct = 0

    def add(self, part: Tally) -> None:
        self._parts.append(part)
        self._waiting += len(part.counts)
        if self._waiting > min(4 * self.distinct, max(MANY, self.distinct // 4)) + LEAST_WAITING:
            self.merged()

    def merged(self) -> Tally:
        total = Tally.merged(self._parts)
        self._parts, self._waiting, self.distinct = self._parts and [total], 0, len(total.counts)
        return total

    @property
    def nbytes(self) -> int:
        return sum(part.values.nbytes + part.counts.nbytes for part in self._parts)

    @property
    def merged_bytes(self) -> int:
        return int(self._parts[0].values.nbytes) if self.distinct else 0

    def first_values(self, size: int) -> pa.Array:
        return self._parts[0].values[:size]
