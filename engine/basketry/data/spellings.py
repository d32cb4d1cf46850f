"""Showing each item by the way it was written most often."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry import arrays


class Spelling(NamedTuple):
    """How often the item with each key was written in each way."""

    keys: pa.Array
    shown: pa.Array
    counts: np.ndarray

    @classmethod
    def merged(cls, parts: Sequence["Spelling"]) -> "Spelling":
        key_codes, keys = arrays.encode(pa.concat_arrays([p.keys.cast(pa.string()) for p in parts]))
        shown_codes, shown = arrays.encode(pa.concat_arrays([p.shown for p in parts]))
        known = (key_codes >= 0) & (shown_codes >= 0)
        pairs, key_codes, shown_codes = arrays.encode_pairs(key_codes[known], shown_codes[known])
        counts = np.bincount(pairs, np.concatenate([p.counts for p in parts])[known])
        return cls(arrays.take(keys, key_codes), arrays.take(shown, shown_codes), counts)

    def labels_for(self, keys: pa.Array) -> pa.Array:
        """Ties go to the first in order. Keys that share a label are told apart in brackets."""
        text = keys.cast(pa.string())
        order = np.lexsort((arrays.to_numpy(pc.rank(self.shown)), -self.counts))
        commonest = pc.index_in(text, value_set=arrays.take(self.keys, order))
        labels = pc.coalesce(arrays.take(self.shown, order).take(commonest), text)
        if labels.equals(text):
            return keys
        while len((encoded := arrays.encode(labels))[1]) < len(labels):
            is_shared = arrays.from_numpy(np.bincount(encoded[0])[encoded[0]] > 1)
            opening, closing, nothing = arrays.texts([" (", ")", ""])
            told_apart = pc.binary_join_element_wise(labels, opening, text, closing, nothing)
            labels = pc.if_else(is_shared, told_apart, labels)
        return labels
