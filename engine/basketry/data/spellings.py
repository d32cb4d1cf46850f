"""Showing each item by the way it was written most often."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry.common import arrays
from basketry.data.labels import as_text
from basketry.data.tally import Tally


def labels_for(keys: pa.Array, spellings: Tally) -> pa.Array:
    """Ties go to the first in order. Keys that share a label are told apart in brackets."""
    if not len(spellings.counts):
        return keys
    text = as_text(keys)
    order = np.lexsort((arrays.to_numpy(pc.rank(spellings.details)), -spellings.counts))
    commonest = pc.index_in(text, value_set=arrays.take(as_text(spellings.values), order))
    labels = pc.coalesce(
        arrays.take(spellings.details, order).take(commonest), keys.cast(pa.string())
    )
    if labels.equals(keys.cast(pa.string())):
        return keys
    while len((encoded := arrays.encode(labels))[1]) < len(labels):
        is_shared = arrays.from_numpy(np.bincount(encoded[0])[encoded[0]] > 1)
        opening, closing, nothing = arrays.texts([" (", ")", ""])
        told_apart = pc.binary_join_element_wise(labels, opening, text, closing, nothing)
        labels = pc.if_else(is_shared, told_apart, labels)
    return labels
