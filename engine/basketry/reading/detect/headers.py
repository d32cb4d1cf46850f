"""Whether a first row is surely the header, where options would allow it to be data."""

import re
from collections.abc import Sequence

from basketry.reading.detect.first_rows import (
    ENOUGH_ROWS,
    FEW_ROWS,
    FLAGS,
    HEADER_ROWS,
    HEADINGS,
    NUMBER,
    is_numbering,
    looks_like_header,
)
from basketry.reading.formats.delimited import Row
from basketry.reading.layouts.onehot import NO, YES

MARKS = {"", *YES, *NO}
WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")  # also in `CustomerName`
HEADING_WORD = re.compile(rf"{HEADINGS.pattern}|customer|user|member|invoice|name|sku|code")


def _columns(rows: Sequence[Row]) -> list[tuple[str, list[str]]]:
    """Each cell of the first row, and the filled ones below it. Joined files repeat a header."""
    first = rows[0].cells
    later = ([row.cells[0].lstrip("\ufeff"), *row.cells[1:]] for row in rows[1:HEADER_ROWS])
    body = [cells for cells in later if cells != first]
    return [
        (name, [cells[at] for cells in body if cells[at:] and cells[at]])
        for at, name in enumerate(first)
    ]


def _words(*cells: str) -> set[str]:
    return {word.lower() for word in WORD.findall(" ".join(cells))}


def _have_digits(cells: list[str]) -> bool:
    return 2 * sum(bool(NUMBER.search(cell)) for cell in cells) > len(cells)


def stands_out(rows: Sequence[Row]) -> bool:
    """Whether the first row has usual headings, a word above digits, or names like V1 and V2."""
    names, columns = rows[0].cells, _columns(rows)
    if any(not NUMBER.search(name) and _have_digits(below) for name, below in columns):
        return True
    if is_numbering(names) and not NUMBER.fullmatch(names[0]):
        return not any(is_numbering([*names, cell]) for _, below in columns for cell in below)
    words = [word for name, below in columns for word in _words(name) - _words(*below)]
    usual = list(filter(HEADING_WORD.fullmatch, words))
    return len(usual) > 1 or "id" in usual or any(HEADING_WORD.fullmatch(n.lower()) for n in names)


def may_be_record(rows: Sequence[Row]) -> bool:
    """Whether the first row has measurements, or cells that come again in their columns."""
    columns = [(name, below) for name, below in _columns(rows) if name]
    again = sum(name in below for name, below in columns)
    if 2 * again > len(columns):
        return True
    measures = any(NUMBER.fullmatch(name) and _have_digits(below) for name, below in columns)
    heads_categories = any(
        len(below) >= max(ENOUGH_ROWS, FEW_ROWS * len(set(below)))
        and not (name in below or NUMBER.fullmatch(name))
        for name, below in columns
    )
    is_like_record = again or (measures and not looks_like_header(rows))
    return bool(is_like_record) and not (heads_categories or stands_out(rows))


def may_number_columns(rows: Sequence[Row]) -> bool:
    """Whether the first row counts from 0, as pandas names columns, and the keys below do not."""
    names, keys = rows[0].cells, {row.cells[0] for row in rows[1:]}
    return names == list(map(str, range(max(2, len(names))))) and keys.isdisjoint("01")


def starts_with_flags(rows: Sequence[Row], key: set[int]) -> bool | None:
    """Whether a one-hot table's first row is a basket; None if it may also name the items."""
    first, *body = ([cell.lower() for cell in row.cells] for row in rows[:HEADER_ROWS])
    if not key and len(first) > 2 and not (first[0] in MARKS or NUMBER.fullmatch(first[0])):
        key = {0}
    if any(HEADINGS.fullmatch(name) for at, name in enumerate(first) if at in key):
        return False
    own = [cell for at, cell in enumerate(first) if cell and at not in key]
    below = {cell for cells in body for at, cell in enumerate(cells) if at not in key}
    if own == ["0", "1"] and len(first) <= len(key) + 3:  # as pandas numbers two columns
        return None
    if FLAGS.issuperset(first):
        return True
    if MARKS.issuperset(own) and not below.isdisjoint(own):
        return below.issuperset(own) or None
    is_repeated = len(set(own)) < len(own) or below.issuperset(own)
    return None if own and is_repeated and all(map(NUMBER.fullmatch, own)) else False
