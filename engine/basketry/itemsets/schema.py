"""The columns of itemsets."""

from typing import Any

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.common.wording import typed
from basketry.data.dataset import Dataset
from basketry.itemsets.kernels.expand import write_supports
from basketry.output.question import Kind


def itemset_schema(label_type: pa.DataType) -> pa.Schema:
    return pa.schema({"items": pa.list_(label_type), "count": pa.int64(), "support": pa.float64()})


def with_value(schema: pa.Schema, data: Dataset) -> pa.Schema:
    return schema.append(pa.field("value", data.value_type)) if data.value_scale else schema


def itemset_batch(items: pa.Array, counts: np.ndarray, baskets: Any) -> pa.RecordBatch:
    totals, supports = np.maximum(1, baskets).ravel(), arrays.empty(len(counts), float)
    write_supports(counts, totals, supports)
    columns = [items, arrays.from_numpy(counts), arrays.from_numpy(supports)]
    return pa.RecordBatch.from_arrays(columns, ["items", "count", "support"])


ITEMSETS = Kind(
    "itemsets",
    "itemset",
    itemset_schema(pa.string()),
    "count",
    (typed(max_length=3), typed(kind="closed")),
)
