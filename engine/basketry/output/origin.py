"""The metadata that says what a result is, and how it was made."""

import json
from typing import Any

import pyarrow as pa

from basketry.common import arrays
from basketry.common.errors import BasketryError

FORMAT = 1
SETS = "items", "antecedent", "consequent"
# After a recount.
STILL_TRUE = "kind", "noun", "next", "codes", "integer_labels", "sorted_by", "own_order"
NEXT_MARKS = "bought", "added"  # without `new_only`, and with it


def set_columns(schema: pa.Schema) -> list[str]:
    return [field.name for field in schema if pa.types.is_list(field.type)]


def with_origin(schema: pa.Schema, baskets: int, origin: dict[str, Any]) -> pa.Schema:
    described = json.dumps({**origin, "format": FORMAT}, default=str)
    own = {b"baskets": str(baskets), b"basketry": described}
    return schema.with_metadata((schema.metadata or {}) | own)


def changed_origin(table: pa.Table, **changes: Any) -> pa.Table:
    described = json.dumps(origin_of(table.schema) | changes)
    return table.replace_schema_metadata((table.schema.metadata or {}) | {b"basketry": described})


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
    return (
        mined
        | {name: origin[name] for name in STILL_TRUE if name in origin}
        | dict(origin.get("recounted", {}))
    )


def integers_in(origin: dict[str, Any]) -> dict[str, int]:
    """The labels that are stored as text beside other texts, but stand for integers."""
    return {str(number): number for number in origin.get("integer_labels", [])}


def marks_of(schema: pa.Schema) -> dict[str, str]:
    """Constant columns that keep what rows mean where there is no metadata, as in text."""
    following = origin_of(schema).get("next")
    return {"next": NEXT_MARKS[following["new_only"]]} if following else {}


def with_marks(table: pa.Table) -> pa.Table:
    for name, mark in marks_of(table.schema).items():
        table = table.append_column(name, pa.repeat(arrays.text_scalar(mark), len(table)))
    return table


def without_marks(table: pa.Table) -> tuple[pa.Table, dict[str, Any]]:
    """A text file's rows, and what their marks say of their origin."""
    if "next" not in table.column_names:
        return table, {}
    if not len(table):
        return table.drop_columns("next"), {}
    following = {"new_only": NEXT_MARKS[True] in table["next"][:1].to_pylist()}
    return table.drop_columns("next"), {"next": following, "as_sentences": True}


def ranking_of(schema: pa.Schema) -> str:
    """The column by which the best rows are shown."""
    return str(origin_of(schema)["ranked_by"])


def baskets_of(schema: pa.Schema) -> int:
    return int(schema.metadata[b"baskets"])
