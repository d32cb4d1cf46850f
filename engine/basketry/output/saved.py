"""Reading a saved result back."""

import json
import os

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry import arrays
from basketry.errors import BasketryError
from basketry.output.files import ending_of, is_folder
from basketry.output.schema import RULE_COUNTS, SIDES, origin_of, with_origin
from basketry.readers.files import find_files
from basketry.wording import without_secrets

SETS = ("items", *SIDES)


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
    baskets = round(counts.sum() / supports.sum()) if len(table) else 0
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
    for at, name in enumerate(table.column_names):
        if name not in SETS:
            column = (
                table[name].cast(pa.int64() if name in RULE_COUNTS else pa.float64())
                if "support" in table.column_names
                else table[name]
            )
        elif len(table) and "support" in table.column_names:
            opening, closing, nothing = arrays.texts(['{"set":', "}\n", ""]).cast(pa.large_string())
            lines = pc.binary_join_element_wise(
                opening, table[name].cast(pa.large_string()), closing, nothing
            )
            lines = arrays.whole(lines)
            size = np.frombuffer(lines.buffers()[1], np.int64)[len(lines)]
            column = _from_json_lines(pa.BufferReader(lines.buffers()[2][:size]), "set")["set"]
        else:
            column = pa.nulls(len(table), pa.list_(pa.string()))
        table = table.set_column(at, name, column)
    return table


def _from_json_lines(stored: pa.NativeFile, *sets: str) -> pa.Table:
    """Labels that look like dates stay text, and a missing conviction is infinite."""
    import pyarrow.json

    start = stored.read_at(1 << 24, 0).partition(b"\n")[0]
    try:
        first = dict(json.loads(start))
    except (ValueError, TypeError):
        raise BasketryError("The file has no row that tells what kind of result it is.") from None
    types = {
        n: pa.array([v]).type
        if n in (*SETS, *sets)
        else pa.int64()
        if n in RULE_COUNTS
        else pa.float64()
        for n, v in first.items()
    }
    stored.seek(0)
    table = pyarrow.json.read_json(
        stored, parse_options=pyarrow.json.ParseOptions(pa.schema(types))
    )
    for name in {"conviction", "odds_ratio"} & set(table.column_names):
        filled = arrays.from_numpy(arrays.to_numpy(table[name], np.inf))
        table = table.set_column(table.column_names.index(name), name, filled)
    return table
