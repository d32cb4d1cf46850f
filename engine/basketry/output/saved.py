"""Reading a saved result back."""

import os
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from basketry import arrays, measures
from basketry.errors import BasketryError
from basketry.options import EXTRA_MEASURES, USUAL_MEASURES
from basketry.output.files import ending_of, is_folder
from basketry.output.schema import RULE_COUNTS, SIDES, origin_of, rule_schema, with_origin
from basketry.reading.files import File, find_files
from basketry.reading.flow import Ledger
from basketry.reading.formats import json
from basketry.reading.formats.text import Stream, Text
from basketry.wording import is_uri, without_secrets

SETS = ("items", *SIDES)
BLOCK_BYTES = 1 << 24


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
    table = _with_measures_again(table, baskets)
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
            return _from_json_lines(file)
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
    """Each cell is a JSON list."""
    if not len(cells):
        return pa.chunked_array([], pa.list_(pa.string()))
    structure = _structure("items", json.structure_of(cells[:1]))
    return json.parse(cells, json.typed_as("v", structure))[0]


def _structure(name: str, found: Any) -> Any:
    if name in SETS:
        return ["VARCHAR" if found == ["VARCHAR"] else "BIGINT"]
    return "BIGINT" if name in RULE_COUNTS else "DOUBLE"


def _from_json_lines(file: File) -> pa.Table:
    """An empty file has no row to tell its kind, and opens as no rules."""
    tables, structure = [], dict[str, Any]()
    for block in Stream(Text(file, "utf-8"), BLOCK_BYTES).read(Ledger()):
        rows = json.lines_of(block)
        structure = structure or {n: _structure(n, s) for n, s in json.keys_in(rows[:1]).items()}
        if structure:
            tables.append(json.parse(rows, f"unnest({json.typed_as('v', structure)})"))
    return (
        pa.concat_tables(tables)
        if tables
        else pa.Table.from_batches([], rule_schema(pa.string(), USUAL_MEASURES))
    )


def _with_measures_again(table: pa.Table, baskets: int) -> pa.Table:
    """JSON has one word for infinite and for undefined, but the counts tell which it was."""
    for at, name in enumerate(table.column_names):
        if table[name].null_count and name in (*USUAL_MEASURES, *EXTRA_MEASURES):
            both, left, right = (arrays.to_numpy(table[n]) for n in RULE_COUNTS)
            counts = measures.Counts(both, left, right, max(1, baskets))
            again = arrays.from_numpy(measures.compute(counts, [name])[0])
            table = table.set_column(at, name, pc.coalesce(arrays.whole(table[name]), again))
    return table
