"""The items that one search works with. An item's id is its place in label order."""

import functools
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.data import labels as label_rules
from basketry.data.ancestry import Ancestry
from basketry.data.dataset import Dataset, as_values


@dataclass(frozen=True)
class Alphabet:
    places: np.ndarray  # in the dataset
    keys: pa.Array
    labels: pa.Array  # as results store them
    counts: np.ndarray
    baskets: int
    ancestry: Ancestry = field(default_factory=Ancestry)  # by id
    value_scale: int | None = None
    # Where each item belongs to one segment: by id, that segment and its number of baskets.
    segments: pa.Array | None = None
    totals: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))

    def __len__(self) -> int:
        return len(self.counts)

    @classmethod
    def of(cls, data: Dataset, chosen: np.ndarray) -> "Alphabet":
        places = np.flatnonzero(chosen)
        places = places[label_rules.label_order(arrays.take(data.labels, places))]
        labels, _ = label_rules.for_results(arrays.take(data.labels, places))
        keys, extras = (
            arrays.take(data.keys, places),
            (data.ancestry.among(places), data.value_scale),
        )
        return cls(places, keys, labels, data.counts[places], data.baskets, *extras)

    def baskets_for(self, ids: np.ndarray) -> Any:
        return self.baskets if self.segments is None else self.totals[ids]

    def in_segments(self, rows: pa.RecordBatch, ids: np.ndarray) -> pa.RecordBatch:
        """Given an item of each row."""
        return (
            rows if self.segments is None else with_segments(rows, self.segments, self.totals, ids)
        )

    def with_worth(self, rows: pa.RecordBatch, units: np.ndarray | None) -> pa.RecordBatch:
        """With the column `value`, if there are values."""
        return (
            rows
            if units is None
            else rows.append_column("value", as_values(units, self.value_scale))
        )

    @functools.cached_property
    def ids(self) -> np.ndarray:
        return np.arange(len(self))

    @property
    def longest_label(self) -> int:
        is_text = pa.types.is_string(self.labels.type) and len(self)
        return int(np.diff(arrays.text_parts(self.labels)[0]).max()) if is_text else 0

    @property
    def values(self) -> np.ndarray:
        """What kernels write for each id: the label itself if it is an integer, else the id."""
        return arrays.to_numpy(self.labels) if pa.types.is_integer(self.labels.type) else self.ids

    def labelled(self, offsets: np.ndarray, values: np.ndarray) -> pa.Array:
        """A column of sets, from what a kernel wrote."""
        if pa.types.is_integer(self.labels.type):
            return arrays.list_array(offsets, arrays.from_numpy(values))
        return arrays.list_array(offsets, arrays.take(self.labels, values))


def with_segments(
    rows: pa.RecordBatch, segments: pa.Array, baskets: np.ndarray, chosen: np.ndarray
) -> pa.RecordBatch:
    """`chosen` says, by row, which of the segments it is of."""
    rows = rows.add_column(0, "segment", arrays.take(segments, chosen))
    return rows.append_column("baskets", arrays.from_numpy(baskets[chosen]))
