"""The data's items with their counts, which a result carries so that its report can look any up."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry.common import arrays
from basketry.data.dataset import Dataset
from basketry.data.labels import as_text

MOST_ITEMS, MOST_BYTES = 20_000, 600_000
KEYS, JOINT = (b"item_labels", b"item_counts"), "\x1f"
JOINT_SCALAR = arrays.text_scalar(JOINT)


def with_inventory(schema: pa.Schema, data: Dataset, excluded: np.ndarray) -> pa.Schema:
    """The commonest items, if there are too many."""
    counts = np.where(excluded, 0, data.counts)
    most = min(MOST_ITEMS, MOST_BYTES * len(counts) // max(1, data.labels.nbytes))
    kept = counts > (np.partition(counts, -most - 1)[-most - 1] if most < len(counts) else 0)
    labels = data.labels if kept.all() else arrays.take(data.labels, kept)
    texts = _joined(labels), _joined(arrays.from_numpy(counts[kept]))
    return schema.with_metadata(schema.metadata | dict(zip(KEYS, texts, strict=True)))


def _joined(values: pa.Array) -> str:
    if arrays.are_few_integers(values):
        return JOINT.join(map(str, values.to_pylist()))
    texts = as_text(values)
    if ord(JOINT) in arrays.text_parts(texts)[1]:
        texts = pc.replace_substring(texts, JOINT, " ")
    one_list = arrays.list_array(np.array([0, len(texts)], np.int32), texts)
    return str(pc.binary_join(one_list, JOINT_SCALAR)[0].as_py())


def inventory_of(schema: pa.Schema) -> dict[str, int]:
    """Empty for rows from a text file, or from a release that did not record it."""
    labels, counts = (schema.metadata.get(key, b"").decode().split(JOINT) for key in KEYS)
    return {label: int(count) for label, count in zip(labels, counts, strict=True) if count}
