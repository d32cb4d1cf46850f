"""The items that one search works with. An item's id is its place in label order."""

import functools
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.data import labels as label_rules
from basketry.data.dataset import Dataset


@dataclass(frozen=True)
class Alphabet:
    places: np.ndarray  # in the dataset
    keys: pa.Array
    labels: pa.Array  # as results store them
    counts: np.ndarray
    baskets: int

    def __len__(self) -> int:
        return len(self.counts)

    @classmethod
    def of(cls, data: Dataset, chosen: np.ndarray) -> "Alphabet":
        places = np.flatnonzero(chosen)
        places = places[label_rules.label_order(arrays.take(data.labels, places))]
        labels, _ = label_rules.for_results(arrays.take(data.labels, places))
        return cls(
            places, arrays.take(data.keys, places), labels, data.counts[places], data.baskets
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
