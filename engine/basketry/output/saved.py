"""Reading a saved result back."""

import contextlib
import math
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from basketry.common import arrays
from basketry.common.errors import BasketryError
from basketry.common.uris import is_uri, without_secrets
from basketry.common.wording import listed, named
from basketry.data.labels import as_integers_if_all_are
from basketry.output.flat import SIZE
from basketry.output.formats.loading import read_parquet, too_large_to_load
from basketry.output.ordering import IDS
from basketry.output.origin import SETS, baskets_of, origin_of, with_origin, without_marks
from basketry.output.question import Kind
from basketry.output.targets import ending_of, is_folder
from basketry.reading.files import File, find_files
from basketry.reading.flow import Ledger
from basketry.reading.formats import json
from basketry.reading.formats.text import Stream, Text

TEXT_ENDINGS = ".csv", ".jsonl", ".ndjson"
BLOCK_BYTES = 1 << 24
FILE_BYTES_PER_BYTE = {".csv": 0.7}  # parsing it takes more than its rows do


class Streamed(NamedTuple):
    """Rows that a run wrote to a file, and did not keep."""

    target: str
    schema: pa.Schema
    size: int
    stamp: Any = None  # of a text file, which does not record its run

    @classmethod
    def to(cls, target: str, schema: pa.Schema, size: int) -> Streamed:
        absolute = os.path.join(os.getcwd(), os.path.expanduser(target))
        target = target if is_uri(target) else absolute
        return cls(target, schema, size, _stamp_of(target))

    def read(self, kind: Kind) -> pa.Table:
        if not self.size:
            return pa.Table.from_batches([], self.schema)
        _, table = read_saved(self.target, [kind])
        origin = origin_of(table.schema)
        is_other = "version" in origin and origin != origin_of(self.schema)
        if is_other or len(table) != self.size or self.stamp not in (None, _stamp_of(self.target)):
            raise BasketryError(
                f"{without_secrets(self.target)} has been replaced since this result was written "
                "to it. Open its new rows with basketry.load."
            )
        return table.cast(self.schema)  # in a text file, labels may have looked like numbers


def _stamp_of(target: str) -> Any:
    if is_folder(target) or ending_of(target) not in TEXT_ENDINGS:
        return None
    with contextlib.suppress(BasketryError):  # as where one may write, but not list
        return [(file.size, file.modified) for file in find_files(target)]
    return None


def read_saved(target: str, kinds: Sequence[Kind], room: float = math.inf) -> tuple[Kind, pa.Table]:
    """A file that does not record its kind has the first that its columns fit."""
    from basketry.output.formats import folder

    if is_folder(target) or folder.is_there(target):
        table = folder.read_parts(target, room)
    else:
        table = _read_file(target, kinds, room)
    return as_result(target, table, kinds)


def as_result(target: str, table: pa.Table, kinds: Sequence[Kind]) -> tuple[Kind, pa.Table]:
    """With the types and the metadata of its kind."""
    table, marked = without_marks(table)
    origin = origin_of(table.schema) | marked
    possible = [kind for kind in kinds if kind.name == origin.get("kind", kind.name)]
    if not possible:
        raise BasketryError(
            f"{without_secrets(target)} holds {origin['kind']}, not {kinds[0].name}."
        )
    kind = _kind_of(target, table.column_names, possible)
    fields = [_with_plain_type(field, kind) for field in table.schema]
    try:
        table = table.cast(pa.schema(fields, table.schema.metadata))
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise BasketryError(f"{without_secrets(target)} is not a result: {error}") from None
    if blank := [f.name for f in fields if table[f.name].null_count and f.type != pa.float64()]:
        raise BasketryError(f"{without_secrets(target)} has blanks in {listed(blank)}.")
    is_recorded = b"baskets" in (table.schema.metadata or {})
    baskets = baskets_of(table.schema) if is_recorded else kind.baskets_behind(table)
    about = kind.about(origin.get("options", {}).get("by", kind.ranked_by)) | origin
    about["ranked_by"] = kind.ranking_among(table.column_names, about["ranked_by"])
    table = table.replace_schema_metadata(with_origin(table.schema, baskets, about).metadata)
    return kind, kind.restore(table) if kind.restore else table


def _kind_of(target: str, names: Sequence[str], kinds: Sequence[Kind]) -> Kind:
    if any(name + SIZE in names for name in SETS):
        raise BasketryError(
            f"{without_secrets(target)} is {named('flat')}, which is for other programs. "
            "To load a result again, save it without that."
        )
    lacking = []
    for kind in kinds:
        needed = {field.name for field in kind.schema if not pa.types.is_floating(field.type)}
        needed |= {"support"} & set(kind.schema.names)
        if needed <= set(names):
            return kind
        lacking.append(sorted(needed - set(names)))
    fewest = min(lacking, key=len)
    raise BasketryError(
        f"{without_secrets(target)} is not a result of basketry: columns are missing: "
        f"{listed(fewest)}."
    )


def _with_plain_type(field: pa.Field, kind: Kind) -> pa.Field:
    """Labels and values may be whole numbers; other columns have one type."""
    is_set = hasattr(field.type, "value_type") and not pa.types.is_dictionary(field.type)
    is_integer = pa.types.is_integer(getattr(field.type, "value_type", field.type))
    if is_set or field.name in IDS:
        label = pa.int64() if is_integer else pa.string()
        return field.with_type(pa.list_(label) if is_set else label)
    is_whole = field.name == "value" and is_integer
    return field.with_type(pa.int64() if is_whole else _type_of(field.name, kind))


def _read_file(target: str, kinds: Sequence[Kind], room: float) -> pa.Table:
    ending, (file, *others) = ending_of(target), find_files(target)
    if others:
        raise BasketryError(
            f"{without_secrets(target)} names {len(others) + 1} files. Give one result at a time."
        )
    with file.open() as stored:
        if ending == ".parquet":
            return read_parquet(stored, room)
        if file.size > room * FILE_BYTES_PER_BYTE.get(ending, 1):
            raise too_large_to_load()
        if ending == ".arrow":
            return pa.ipc.open_file(stored).read_all()
        if ending == ".csv":
            return _from_csv(file.name, stored, kinds)
        if ending in (".jsonl", ".ndjson"):
            return _from_json_lines(file, kinds)
    raise BasketryError(
        f"{file.name} cannot be loaded. Save results as .parquet, .arrow, .csv or .jsonl."
    )


def _type_of(name: str, kind: Kind) -> pa.DataType:
    """A column that not every result of the kind has is a label, a set or a figure."""
    if name.endswith("_label") or name in ("segment", "next"):
        return pa.string()
    if name in (*SETS, "baskets"):
        return pa.int64() if name == "baskets" else pa.list_(pa.string())
    return kind.schema.field(name).type if name in kind.schema.names else pa.float64()


def _structure(kind: pa.DataType, found: Any) -> Any:
    """For DuckDB, given what it found in the first row."""
    if pa.types.is_list(kind):
        return ["VARCHAR" if found == ["VARCHAR"] else "BIGINT"]
    if pa.types.is_string(kind):
        return "VARCHAR" if found == "VARCHAR" else "BIGINT"
    return "BIGINT" if pa.types.is_integer(kind) or found in ("BIGINT", "UBIGINT") else "DOUBLE"


def _from_csv(name: str, stored: pa.NativeFile, kinds: Sequence[Kind]) -> pa.Table:
    """A set is a JSON list."""
    import pyarrow.csv

    def typed(cells: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray:
        if not len(cells):
            return pa.chunked_array([], kind)
        if pa.types.is_string(kind):
            return pc.replace_substring_regex(cells, "^'", "")  # the guard against formulas
        if not pa.types.is_list(kind):
            return cells.cast(kind)
        structure = _structure(kind, json.structure_of(cells[:1]))
        return json.parse(cells, json.typed_as("v", structure))[0]

    texts = {
        f"{side}{end}": pa.string() for k in kinds for side in k.sides for end in ("", "_label")
    }
    table = pyarrow.csv.read_csv(
        stored,
        parse_options=pyarrow.csv.ParseOptions(newlines_in_values=True),
        convert_options=pyarrow.csv.ConvertOptions(
            null_values=[""], column_types=texts | {"segment": pa.string()}
        ),
    )
    kind = _kind_of(name, table.column_names, kinds)
    columns = {n: typed(table[n], _type_of(n, kind)) for n in table.column_names}
    items = {side: as_integers_if_all_are(arrays.whole(columns[side])) for side in kind.sides}
    are_integers = all(pa.types.is_integer(own.type) for own in items.values())
    if "segment" in columns:
        columns["segment"] = as_integers_if_all_are(arrays.whole(columns["segment"]))
    if "value" in columns and pa.types.is_integer(table["value"].type):
        columns["value"] = table["value"]
    return pa.table(columns | (items if are_integers else {}))


def _from_json_lines(file: File, kinds: Sequence[Kind]) -> pa.Table:
    """An empty file has no row to tell its kind."""
    tables, structure = [], dict[str, Any]()
    for rows in map(json.lines_of, Stream(Text(file, "utf-8"), BLOCK_BYTES).read(Ledger())):
        if len(rows) and not structure:
            kind = _kind_of(file.name, list(keys := json.keys_in(rows[:1])), kinds)
            structure = {name: _structure(_type_of(name, kind), own) for name, own in keys.items()}
        if structure:
            tables.append(json.parse(rows, f"unnest({json.typed_as('v', structure)})"))
    return pa.concat_tables(tables) if tables else pa.Table.from_batches([], kinds[0].schema)
