"""JSON Lines, with an object or a list of items on each line."""

import contextlib
import functools
import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry import arrays
from basketry.data.labels import LARGEST_EXACT_FLOAT, as_text
from basketry.errors import BasketryError
from basketry.readers.cells import is_list, is_text
from basketry.readers.delimited import text_of
from basketry.readers.plan import Ledger, Planning, Replan
from basketry.readers.python import table_from_records
from basketry.readers.tables import Tables
from basketry.readers.text import Block, Head, TextPiece, text_pieces
from basketry_workers import Context

LIST_COLUMN = "items"
LATE_KEYS = ("late keys",)


def is_json(head: Head) -> bool:
    if head.file.ending in (".json", ".jsonl", ".ndjson"):
        return True
    return re.match(r'\s*(\{\s*"[^"]*"\s*:|\[\s*("[^"]*"|\d+)\s*[,\]])', head.text) is not None


def is_one_array(head: Head) -> bool:
    return re.match(r"\s*\[\s*[\[{]", head.text) is not None


def read_array(head: Head) -> Any:
    """A file that is one JSON array, which has to be read whole."""
    try:
        with head.file.stream() as stream:
            text = stream.read().decode(head.encoding).removeprefix("\ufeff")
        return json.loads(text, parse_int=_integer)
    except ValueError as error:
        raise BasketryError(f"{head.file.name} is not JSON: {error}.") from None


def parse(block: Block) -> pa.Table:
    """With Arrow where it is exact; else with Python, which also names faults."""
    import pyarrow.json

    rows = block.data[: block.size]
    if rows.lstrip().startswith(b"["):
        rows = re.sub(rb"(?m)^[ \t]*\[.*\]", rb'{"%s":\g<0>}' % LIST_COLUMN.encode(), rows)
    read = functools.partial(
        pyarrow.json.read_json,
        read_options=pyarrow.json.ReadOptions(use_threads=False, block_size=len(rows) + 1),
    )
    table = None
    with contextlib.suppress(pa.ArrowInvalid):
        table = read(pa.BufferReader(rows))
    if table is None or any(map(_may_be_rounded, table.columns)):
        table = table_from_records(list(_records(block)))
        return pa.table({name: _unmixed(arrays.whole(table[name])) for name in table.column_names})
    schema = pa.schema([field.with_type(_as_written(field.type)) for field in table.schema])
    if schema == table.schema:
        return table
    return read(pa.BufferReader(rows), parse_options=pyarrow.json.ParseOptions(schema))


def _may_be_rounded(column: pa.ChunkedArray) -> bool:
    """Arrow makes floats of integers that are very long, or stand among fractions."""
    values = pc.list_flatten(column) if is_list(column.type) else column
    if not pa.types.is_floating(values.type):
        return False
    return bool(np.abs(arrays.to_numpy(values)).max(initial=0) >= LARGEST_EXACT_FLOAT)


def _integer(digits: str) -> int | str:
    return int(digits) if len(digits) < 21 and abs(int(digits)) < 2**63 else digits


def _as_written(kind: pa.DataType) -> pa.DataType:
    """Arrow takes text that looks like a date for a timestamp."""
    if is_list(kind):
        return pa.list_(_as_written(kind.value_type))
    return pa.string() if pa.types.is_timestamp(kind) else kind


def _unmixed(column: pa.Array) -> pa.Array:
    """Integers among text are text, as they would be if they stood in different blocks."""
    if is_list(column.type):
        offsets, items = arrays.list_parts(column)
        return arrays.list_array(offsets, _unmixed(items))
    return as_text(column) if is_text(column.type) else column


def _records(block: Block) -> Iterator[dict[str, Any]]:
    for line in re.finditer(rb"\S.*", block.data[: block.size]):
        try:
            record = json.loads(line[0], parse_int=_integer)
        except ValueError as error:
            raise block.fault(line.start(), f"this is not JSON ({error}).") from None
        if not isinstance(record, dict | list):
            raise block.fault(line.start(), "each line must be a JSON object or list.")
        yield record if isinstance(record, dict) else {LIST_COLUMN: record}


class JsonRows(NamedTuple):
    piece: TextPiece
    columns: list[str]
    known: list[str] | None  # the keys planned with, if another would change the baskets

    def tables(self, ledger: Ledger) -> Iterator[pa.Table]:
        for table in _tables(self.piece, ledger):
            if self.known is not None and set(table.column_names).difference(self.known):
                raise Replan(LATE_KEYS)
            for name in set(self.columns) - set(table.column_names):
                table = table.append_column(name, pa.nulls(len(table), pa.string()))
            yield table.select(self.columns)


def _tables(piece: TextPiece, ledger: Ledger) -> Iterator[pa.Table]:
    return (parse(block) for block in piece.blocks(ledger) if block.data[: block.size].strip())


def survey_keys(_context: Context, piece: TextPiece) -> tuple[Ledger, list[pa.Field]]:
    ledger = Ledger()
    return ledger, [field for table in _tables(piece, ledger) for field in table.schema]


def read_json_lines(name: str, heads: list[Head], planning: Planning) -> Tables:
    texts = [text_of(head, planning, ",", is_quoted=False) for head in heads]
    sample = parse(Block.of(texts[0], heads[0].text.encode()))
    if LATE_KEYS in planning.facts:
        outcomes = planning.scan(survey_keys, ((piece,) for piece in text_pieces(texts, planning)))
        types = {field.name: field.type for outcome, _ in outcomes for field in outcome.value[1]}
        columns = {key: pa.nulls(len(sample), kind) for key, kind in types.items()}
        sample = pa.table(columns | dict(zip(sample.column_names, sample.columns, strict=True)))
    known = None if planning.options.item else sample.column_names

    def pieces(columns: list[str]) -> Iterator[JsonRows]:
        return (JsonRows(piece, columns, known) for piece in text_pieces(texts, planning))

    return Tables(name, sample, pieces, f"JSON Lines, {texts[0].encoding}")
