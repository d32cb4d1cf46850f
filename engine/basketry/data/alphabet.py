"""The items that one search works with. An item's id is its position in label order."""

import functools
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.data import labels as label_rules
from basketry.data.ancestry import Ancestry
from basketry.data.dataset import Dataset, Segments, as_values

MOST_SPELLED = 1 << 17


@dataclass(frozen=True)
class Alphabet:
    places: np.ndarray  # in the dataset
    keys: pa.Array
    labels: pa.Array  # as results store them
    counts: np.ndarray
    baskets: int
    ancestry: Ancestry = field(default_factory=Ancestry)  # by id
    value_scale: int | None = None
    segments: Segments | None = None  # that are searched jointly; ids are in their order first
    as_dictionary: bool = False  # whether columns of sets hold ids, with the labels beside them

    def __len__(self) -> int:
        return len(self.counts)

    @classmethod
    def of(cls, data: Dataset, chosen: np.ndarray) -> Alphabet:
        places = np.flatnonzero(chosen)
        if not data.segments:
            places = places[label_rules.label_order(arrays.take(data.labels, places))]
        keys = arrays.take(data.keys, places)
        own = keys if data.labels is data.keys else arrays.take(data.labels, places)
        labels, _ = label_rules.for_results(own)
        extras = data.ancestry.among(places), data.value_scale, data.segments
        return cls(places, keys, labels, data.counts[places], data.baskets, *extras)

    @functools.cached_property
    def segment_of(self) -> np.ndarray:
        """By id; empty if there are no segments."""
        return self.segments.of_item[self.places] if self.segments else np.zeros(0, np.int64)

    @functools.cached_property
    def totals(self) -> np.ndarray:
        """By id, the baskets of its segment."""
        return self.segments.baskets[self.segment_of] if self.segments else self.segment_of

    def baskets_for(self, ids: np.ndarray) -> Any:
        return self.totals[ids] if self.segments else self.baskets

    def in_segments(self, rows: pa.RecordBatch, ids: np.ndarray) -> pa.RecordBatch:
        """Given an item of each row."""
        if not self.segments:
            return rows
        return with_segments(
            rows, self.segments.labels, self.segments.baskets, self.segment_of[ids]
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

    def for_encoder(self, encoder: Any) -> Alphabet:
        """An encoder of text gets ids and the labels, so that it formats each label once."""
        takes = getattr(encoder, "takes_dictionaries", False) and len(self) <= MOST_SPELLED
        return replace(self, as_dictionary=True) if takes else self

    @property
    def _has_own_values(self) -> bool:
        return pa.types.is_integer(self.labels.type) and not self.as_dictionary

    @property
    def values(self) -> np.ndarray:
        """What kernels write for each id: the label itself if it is an integer, else the id."""
        return arrays.to_numpy(self.labels) if self._has_own_values else self.ids

    def labelled(self, offsets: np.ndarray, values: np.ndarray) -> pa.Array:
        """A column of sets, from what a kernel wrote."""
        if self._has_own_values:
            return arrays.list_array(offsets, arrays.from_numpy(values))
        if self.as_dictionary:
            items = pa.DictionaryArray.from_arrays(
                arrays.from_numpy(values), self.labels, safe=False
            )
            return arrays.list_array(offsets, items)
        return arrays.list_array(offsets, arrays.take(self.labels, values))


def with_segments(
    rows: pa.RecordBatch, segments: pa.Array, baskets: np.ndarray, chosen: np.ndarray
) -> pa.RecordBatch:
    """`chosen` says, by row, which of the segments it is of."""
    rows = rows.add_column(0, "segment", arrays.take(segments, chosen))
    return rows.append_column("baskets", arrays.from_numpy(baskets[chosen]))
