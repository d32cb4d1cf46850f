"""Reading a saved result back."""

import json
import os
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry import arrays
from basketry.errors import BasketryError
from basketry.output.files import ending_of, is_folder
from basketry.output.schema import RULE_COUNTS, SIDES, origin_of, with_origin
from basketry.readers.files import find_files
from basketry.wording import is_uri, without_secrets

SETS = ("items", *SIDES)


class Streamed(NamedTuple):
    """Rows that a run wrote to a file, and did not keep."""

    target: str
    schema: pa.Schema
    size: int

    @classmethod
    def to(cls, target: str, schema: pa.Schema, size: int) -> "Streamed":
        absolute = os.path.join(os.getcwd(), os.path.expanduser(target))
        return cls(target if is_uri(target) else absolute, schema, size)

    def read(self) -> pa.Table:
        if not self.size:
            return pa.Table.from_batches([], self.schema)
        table = read_saved(self.target)
        origin = origin_of(table.schema)  # text formats keep none
        if len(table) != self.size or ("version" in origin and origin != origin_of(self.schema)):
            raise BasketryError(
                f"{without_secrets(self.target)} has been replaced since this result was written "
                "to it. Open its new rows with basketry.load."
            )
        return table.replace_schema_metadata(self.schema.metadata)


def read_saved(target: str) -> pa.Table:
    if is_folder(target) or os.path.isdir(target):
        from basketry.output.folder import read_parts

        table = read_parts(target)
    else:
        table = _read_file(target)
    names = set(table.column_names)
    if not ({"items", "count", "support"} <= names or {*SIDES, *RULE_COUNTS, "support"} <= names):
        raise BasketryError(
            f"{without_secrets(target)} is not a result of basketry: columns are missing."
        )
    origin_of(table.schema)
    fields = [
        f.with_type(pa.list_(_plain(f.type.value_type))) if f.name in SETS else f
        for f in table.schema
    ]
    table = table.cast(pa.schema(fields, table.schema.metadata))
    if b"baskets" in (table.schema.metadata or {}):
        return table
    counts, supports = (arrays.to_numpy(table[name]) for name in ("count", "support"))
    baskets = round(counts.sum() / supports.sum()) if counts.any() else 0
    return table.replace_schema_metadata(with_origin(table.schema, baskets, {}).metadata)


def _plain(kind: pa.DataType) -> pa.DataType:
    return pa.int64() if pa.types.is_integer(kind) else pa.string()


def _read_file(target: str) -> pa.Table:
    ending, file = ending_of(target), find_files(target)[0]
    with file.open() as stored:
        if ending == ".parquet":
            import pyarrow.parquet

            return pyarrow.parquet.ParquetFile(stored).read()
        if ending == ".arrow":
            return pa.ipc.open_file(stored).read_all()
        if ending == ".csv":
            return _from_csv(stored)
        if ending in (".jsonl", ".ndjson"):
            return _from_json_lines(stored)
    raise BasketryError(
        f"{file.name} cannot be loaded. Save results as .parquet, .arrow, .csv or .jsonl."
    )


def _from_csv(stored: pa.NativeFile) -> pa.Table:
    import pyarrow.csv

    table = pyarrow.csv.read_csv(
        stored, convert_options=pyarrow.csv.ConvertOptions(null_values=[""])
    )
    if "support" not in table.column_names:
        return table
    columns = {
        name: _sets(column) if name in SETS else column.cast(_number_type(name))
        for name, column in zip(table.column_names, table.columns, strict=True)
    }
    return pa.table(columns)


def _number_type(name: str) -> pa.DataType:
    return pa.int64() if name in RULE_COUNTS else pa.float64()


def _sets(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Each cell is a JSON list, so Arrow can parse them as the lines `{"items": cell}`."""
    if not len(cells):
        return pa.chunked_array([], pa.list_(pa.string()))
    opening, closing, nothing = arrays.texts(['{"items":', "}\n", ""])
    lines = pc.binary_join_element_wise(opening, cells.cast(pa.string()), closing, nothing)
    text = b"".join(data[: ends[-1]].data for ends, data in map(arrays.text_parts, lines.chunks))
    return _from_json_lines(pa.BufferReader(text))["items"]


def _from_json_lines(stored: pa.NativeFile) -> pa.Table:
    """Labels that look like dates stay text, and a missing conviction is infinite."""
    import pyarrow.json

    start = stored.read_at(1 << 24, 0).partition(b"\n")[0]
    try:
        first = dict(json.loads(start))
    except (ValueError, TypeError):
        raise BasketryError("The file has no row that tells what kind of result it is.") from None
    types = {n: pa.array([v]).type if n in SETS else _number_type(n) for n, v in first.items()}
    stored.seek(0)
    table = pyarrow.json.read_json(
        stored, parse_options=pyarrow.json.ParseOptions(pa.schema(types))
    )
    for name in {"conviction", "odds_ratio"} & set(table.column_names):
        filled = arrays.from_numpy(arrays.to_numpy(table[name], np.inf))
        table = table.set_column(table.column_names.index(name), name, filled)
    return table
