"""The data's items with their counts, which a result carries so that its report can look any up."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry.common import arrays
from basketry.data.dataset import Dataset
from basketry.data.labels import as_text

MOST_ITEMS, MOST_BYTES = 20_000, 600_000
KEYS, JOINT = (b"item_labels", b"item_counts"), "\x1f"


def with_inventory(schema: pa.Schema, data: Dataset, excluded: np.ndarray) -> pa.Schema:
    """The commonest items, if there are too many."""
    counts = np.where(excluded, 0, data.counts)
    most = min(MOST_ITEMS, MOST_BYTES * len(counts) // max(1, data.labels.nbytes))
    kept = counts > (np.partition(counts, -most - 1)[-most - 1] if most < len(counts) else 0)
    labels = as_text(data.labels if kept.all() else arrays.take(data.labels, kept))
    if ord(JOINT) in arrays.text_parts(labels)[1]:
        labels = pc.replace_substring(labels, JOINT, " ")
    ends, joint = np.array([0, len(labels)], np.int32), arrays.text_scalar(JOINT)
    columns = labels, arrays.from_numpy(counts[kept]).cast(pa.string())
    texts = (pc.binary_join(arrays.list_array(ends, own), joint)[0].as_py() for own in columns)
    return schema.with_metadata(schema.metadata | dict(zip(KEYS, texts, strict=True)))


def inventory_of(schema: pa.Schema) -> dict[str, int]:
    """Empty for rows from a text file, or from a release that did not record it."""
    labels, counts = (schema.metadata.get(key, b"").decode().split(JOINT) for key in KEYS)
    return {label: int(count) for label, count in zip(labels, counts, strict=True) if count}
