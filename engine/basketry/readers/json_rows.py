"""JSON Lines, with an object or a list of items on each line."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import pyarrow as pa

from basketry.errors import BasketryError
from basketry.readers.delimited import text_of
from basketry.readers.plan import Ledger, Planning
from basketry.readers.python import table_from_records
from basketry.readers.tables import Tables
from basketry.readers.text import Block, Head, TextPiece, text_pieces

LIST_COLUMN = "items"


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
            return json.loads(stream.read().decode(head.encoding).removeprefix("\ufeff"))
    except ValueError as error:
        raise BasketryError(f"{head.file.name} is not JSON: {error}.") from None


def parse(block: Block) -> pa.Table:
    """With Arrow where each field keeps one type; else with Python, which names faults."""
    import pyarrow.json

    rows = block.data[: block.size]
    if rows.lstrip().startswith(b"["):
        rows = re.sub(rb"(?m)^[ \t]*\[.*\]", rb'{"%s":\g<0>}' % LIST_COLUMN.encode(), rows)
    try:
        options = pyarrow.json.ReadOptions(use_threads=False, block_size=len(rows) + 1)
        return pyarrow.json.read_json(pa.BufferReader(rows), options)
    except pa.ArrowInvalid:
        return table_from_records(list(_records(block)))


def _records(block: Block) -> Iterator[dict[str, Any]]:
    for line in re.finditer(rb"\S.*", block.data[: block.size]):
        try:
            record = json.loads(line[0])
        except ValueError as error:
            raise block.fault(line.start(), f"this is not JSON ({error}).") from None
        if not isinstance(record, dict | list):
            raise block.fault(line.start(), "each line must be a JSON object or list.")
        yield record if isinstance(record, dict) else {LIST_COLUMN: record}


class JsonRows(NamedTuple):
    piece: TextPiece
    columns: list[str]

    def tables(self, ledger: Ledger) -> Iterator[pa.Table]:
        for block in self.piece.blocks(ledger):
            if block.data[: block.size].strip():
                table = parse(block)
                for name in set(self.columns) - set(table.column_names):
                    table = table.append_column(name, pa.nulls(len(table), pa.string()))
                yield table.select(self.columns)


def read_json_lines(name: str, heads: list[Head], planning: Planning) -> Tables:
    texts = [text_of(head, planning, ",", is_quoted=False) for head in heads]

    def pieces(columns: list[str]) -> Iterator[JsonRows]:
        return (JsonRows(piece, columns) for piece in text_pieces(texts, planning))

    sample = parse(Block.of(texts[0], heads[0].text.encode()))
    return Tables(name, sample, pieces, f"JSON Lines, {texts[0].encoding}")
