"""The columns of results, and the metadata that says how they were made."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from basketry import arrays, measures
from basketry.errors import BasketryError

FORMAT = 1
SIDES = ("antecedent", "consequent")
RULE_COUNTS = ("count", "antecedent_count", "consequent_count")


def itemset_batch(items: pa.Array, counts: np.ndarray, baskets: int) -> pa.RecordBatch:
    supports = np.divide(counts, max(1, baskets), out=arrays.empty(len(counts), float))
    columns = [items, arrays.from_numpy(counts), arrays.from_numpy(supports)]
    return pa.RecordBatch.from_arrays(columns, ["items", "count", "support"])


def rule_batch(
    sides: Sequence[pa.Array], counts: measures.Counts, names: Sequence[str]
) -> pa.RecordBatch:
    numbers = map(arrays.from_numpy, [*counts[:3], *measures.compute(counts, names)])
    return pa.RecordBatch.from_arrays([*sides, *numbers], [*SIDES, *RULE_COUNTS, *names])


def itemset_schema(label_type: pa.DataType) -> pa.Schema:
    return pa.schema({"items": pa.list_(label_type), "count": pa.int64(), "support": pa.float64()})


def rule_schema(label_type: pa.DataType, names: Sequence[str]) -> pa.Schema:
    columns = dict.fromkeys(SIDES, pa.list_(label_type)) | dict.fromkeys(RULE_COUNTS, pa.int64())
    return pa.schema(columns | dict.fromkeys(names, pa.float64()))


def set_columns(schema: pa.Schema) -> list[str]:
    return [field.name for field in schema if pa.types.is_list(field.type)]


def with_origin(schema: pa.Schema, baskets: int, origin: dict[str, Any]) -> pa.Schema:
    described = json.dumps({**origin, "format": FORMAT}, default=str)
    return schema.with_metadata({"baskets": str(baskets), "basketry": described})


def origin_of(schema: pa.Schema) -> dict[str, Any]:
    origin: dict[str, Any] = json.loads((schema.metadata or {}).get(b"basketry", "{}"))
    if origin.get("format", FORMAT) > FORMAT:
        raise BasketryError(
            f"This result has format {origin['format']}, from basketry {origin.get('version')}; "
            f"this version reads up to format {FORMAT}. Upgrade basketry."
        )
    return origin


def shown_origin(schema: pa.Schema) -> dict[str, Any]:
    """What is true of the rows' counts. After a recount, that leaves out how they were mined."""
    origin = origin_of(schema)
    if "recounted_on" not in origin:
        return origin
    mined = {
        "mined_from": origin.get("source") or "other baskets",
        "version": origin.get("version"),
    }
    return mined | dict(origin.get("recounted", {}))


def ranking_of(schema: pa.Schema) -> str:
    """The column by which the best rows are shown."""
    by = origin_of(schema).get("options", {}).get("by", "leverage")
    return str(by) if by in schema.names else "count"


def baskets_of(schema: pa.Schema) -> int:
    return int(schema.metadata[b"baskets"])
