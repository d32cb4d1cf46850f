"""The text formats of SPMF and Weka, which describe their items before the data."""

import functools
import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from basketry import arrays
from basketry.data.labels import clean
from basketry.data.spellings import Spelling
from basketry.errors import BasketryError
from basketry.readers.delimited import Parsed, describe, table_of, text_of
from basketry.readers.labelling import Labelling
from basketry.readers.lines import Lines
from basketry.readers.plan import Ledger, Plan, Planning
from basketry.readers.tables import Tables, check_same_columns
from basketry.readers.text import Block, Head, Shipped, Text, TextPiece, text_pieces

ATTRIBUTE = re.compile(
    r"""(?im)^\s*@attribute\s+(?:'((?:\\.|[^'])*)'|"([^"]*)"|([^\s{]+))\s*(\S)"""
)


def is_spmf(head: Head) -> bool:
    return re.search(r"(?m)^@(ITEM=|CONVERTED_FROM)", head.text) is not None


def is_arff(head: Head) -> bool:
    return re.search(r"(?im)^\s*@relation\b", head.text) is not None and bool(
        ATTRIBUTE.search(head.text)
    )


def read_spmf(heads: list[Head], labelling: Labelling, planning: Planning) -> Plan:
    texts = [text_of(head, planning, " ", is_quoted=False) for head in heads]
    named = [pair for head in heads for pair in re.findall(r"(?m)^@ITEM=(\d+)=(.*)", head.text)]
    codes, names = (arrays.texts([pair[side] for pair in named]) for side in (0, 1))
    parts = (Lines(piece, labelling, comments=b"@#%") for piece in text_pieces(texts, planning))
    spellings = [Spelling(codes, clean(names), np.ones(len(named), np.int64))] if named else []
    return Plan(parts, f"lines (SPMF, {describe(texts)})", spellings=spellings)


class Uncommented:
    def __init__(self, piece: TextPiece) -> None:
        self.piece = piece

    def blocks(self, ledger: Ledger) -> Iterator[Block]:
        for block in self.piece.blocks(ledger):
            rows = block.data[: block.size]
            rows = re.sub(rb"(?m)^%.*", b"", rows) if b"%" in rows else rows
            rows = re.sub(rb"(?m)(^|,)[ \t]+'", rb"\1'", rows) if b" '" in rows else rows
            yield Block.of(block.text, re.sub(rb"(?m)^\s*\n", b"", rows), block.line)


def read_arff(
    name: str, heads: list[Head], labelling: Labelling, planning: Planning
) -> Tables | Plan:
    texts, rows = zip(*(_arff_text(head, planning) for head in heads), strict=True)
    for text in texts:
        check_same_columns(name, texts[0].columns, text.file.name, text.columns)
    columns, how = list(texts[0].columns), f"ARFF, {texts[0].encoding}"
    nominal = [
        n
        for n, found in zip(columns, ATTRIBUTE.findall(heads[0].text), strict=True)
        if found[3] == "{"
    ]
    if re.search(r"(?m)^\s*\{", rows[0]):
        meaning = functools.partial(_sparse_items, columns, set(nominal))
        parts = (
            Lines(piece, labelling, 0, b"%", meaning) for piece in text_pieces(texts, planning)
        )
        return Plan(parts, f"lines (sparse {how})")
    quote = '"' if re.search(r'(?m)(^|,)\s*"', rows[0]) else "'"

    def pieces(wanted: list[str]) -> Iterator[Parsed]:
        return (Parsed(Uncommented(piece), wanted, quote) for piece in text_pieces(texts, planning))

    first = Parsed(Uncommented(Shipped(Block.of(texts[0], rows[0].encode()), 0, 0)), columns, quote)
    sample = next(first.tables(Ledger()), table_of([], columns, columns))
    return Tables(
        name, sample, pieces, how, True, layout="table", missing=("?",), categories=nominal
    )


def _arff_text(head: Head, planning: Planning) -> tuple[Text, str]:
    data = re.search(r"(?im)^\s*@data\b.*\n?", head.text)
    if not data:
        raise BasketryError(f"{head.file.name} has no @data line.")
    columns = [
        "".join(found[:3]).replace("\\", "").strip() for found in ATTRIBUTE.findall(head.text)
    ]
    preamble = head.text.count("\n", 0, data.end())
    return text_of(
        head, planning, ",", preamble=preamble, columns=columns, is_quoted=False
    ), head.text[data.end() :]


def _sparse_items(columns: list[str], nominal: set[str], fields: pa.Array) -> pa.Array:
    """`{3 red, 7 2}` holds the item `colour=red`, and the item that column 7 counts."""
    items = []
    for field in fields.to_pylist():
        number, _, value = field.strip("{} \t").partition(" ")
        value = value.strip(" '\"")
        if number and not (number.isdigit() and int(number) < len(columns) and value):
            raise BasketryError(
                f"{field!r} is not a column's number and a value, as sparse ARFF needs."
            )
        name = columns[int(number)] if number and value != "?" else ""
        items.append(f"{name}={value}" if name in nominal else name if value.strip("0.") else "")
    return arrays.texts(items)
