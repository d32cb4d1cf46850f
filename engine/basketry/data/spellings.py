"""Showing each item by the way it was written most often."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry import arrays


class Spellings:
    def __init__(self) -> None:
        self.keys = self.shown = arrays.texts([])
        self.counts: np.ndarray = np.zeros(0)

    def add(self, keys: pa.Array, shown: pa.Array, counts: np.ndarray) -> None:
        known = arrays.to_numpy(pc.and_(keys.is_valid(), shown.is_valid()))
        key_codes, keys = arrays.encode(
            pa.concat_arrays([self.keys, arrays.take(keys.cast(pa.string()), known)])
        )
        shown_codes, shown = arrays.encode(
            pa.concat_arrays([self.shown, arrays.take(shown, known)])
        )
        pairs, used = arrays.encode(
            arrays.from_numpy(key_codes.astype(np.int64) * len(shown) + shown_codes)
        )
        key_codes, shown_codes = np.divmod(arrays.to_numpy(used), max(1, len(shown)))
        self.keys, self.shown = arrays.take(keys, key_codes), arrays.take(shown, shown_codes)
        self.counts = np.bincount(pairs, np.concatenate([self.counts, counts[known]]))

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
