"""The ways in which a table could be read, for when its layout is in doubt."""

import re
from collections.abc import Iterator
from typing import Any

from basketry.common.errors import BasketryError
from basketry.common.wording import choices, listed, typed
from basketry.reading.detect import first_rows, reports
from basketry.reading.detect.first_rows import ENOUGH_ROWS, HEADINGS, NUMBER, Cells
from basketry.reading.detect.notations import NO_VALUE
from basketry.reading.detect.samples import BASKET_NAME, Sample
from basketry.reading.detect.separators import joint_in
from basketry.reading.layouts.onehot import NO, YES
from basketry.reading.layouts.splitting import PRINTED

MOST_COLUMNS = 50  # to choose keys and items among
# What speaks for a way, from the strongest sign to none.
LISTED, PADDED, SPARSE, NAMED_KEY, JOINED, RAGGED, SMALL, SOME_KEY, RECORDS, POSSIBLE = range(10)
AS_IT_IS = POSSIBLE + 1
type Way = tuple[int, dict[str, Any], str]  # that sign, the options, and when they are right


def in_doubt(
    sample: Sample, columns: list[str], basket: list[str], item: str | None = None
) -> BasketryError:
    source, some = sample.source, columns[:MOST_COLUMNS]
    ways = [*_as_cells(sample, [item] if item else some), *_as_lines(sample, columns)]
    if len(source.columns) > 1:
        ways += _as_long(sample, some, basket, item)
    if len(source.columns) > 1 and source.has_header:
        ways.append((RECORDS, {"layout": "table"}, "each row is a record, read as column=value"))
        ways += _as_onehot(sample, columns)
    ways.sort(key=lambda way: way[0])
    has = f"has the columns {listed(source.columns)}" if source.has_header else "has no header"
    advice = choices((typed(**options), case) for _, options, case in ways)
    return BasketryError(f"{source.name} {has}, and its layout is in doubt.{advice}")


def _as_cells(sample: Sample, columns: list[str]) -> Iterator[Way]:
    header = {} if sample.source.has_header else {"header": False}
    for name in columns:
        cells = sample.filled(name)
        is_decimal = all(re.fullmatch(r"[-\d.]+(,\d\d?)?", cell) for cell in cells)
        if not (is_decimal or sample.is_time(name)) and (joint := joint_in(cells)):
            is_main = len(sample.source.columns) < 4 or 2 * len(set(cells)) > len(cells)
            options = {"item": name, "split": joint, **header}
            sign = JOINED if is_main and joint != " " else RECORDS
            if len(columns) < 4 and all(re.fullmatch(PRINTED, cell) for cell in cells):
                sign = LISTED
            yield sign, options, f"each cell of {name!r} is a basket"


def _as_long(
    sample: Sample, columns: list[str], basket: list[str], item: str | None
) -> Iterator[Way]:
    candidates = [name for name in columns if name != item]
    key = basket or (sample.likely_key(candidates) if candidates else [])
    rest = [name for name in columns if name not in key]
    if not (key and rest) or (len(columns) > 2 and all(map(HEADINGS.fullmatch, columns))):
        return
    keys = list(zip(*map(sample.cells, key), strict=True))
    options = {
        "basket": key if len(key) > 1 else key[0],
        "item": item or sample.likely_item(rest, key),
    }
    if 4 * keys.count(("",)) > len(keys) and keys[0] != ("",):
        options["fill"] = key[0]
    repeats, is_named = len(set(keys)) < len(keys), basket or BASKET_NAME.search(key[0])
    sign = POSSIBLE
    if is_named:
        sign = NAMED_KEY if repeats else SOME_KEY
    elif repeats and (10 * len(set(keys)) > len(keys) or len(key) > 1):
        sign = SOME_KEY
    if repeats or is_named or len(columns) == 2 or len(key) > 1:
        yield sign, options, "each row is one item of an order"


def _as_onehot(sample: Sample, columns: list[str]) -> Iterator[Way]:
    def is_quantity(cell: str) -> bool:
        return bool(NUMBER.fullmatch(cell)) or cell.lower() in ("", *YES, *NO)

    key = sample.id_column(columns)
    words = [n for n in columns if n != key and not all(map(is_quantity, set(sample.cells(n))))]
    items = [name for name in columns if name != key and name not in words]
    if items and 5 * len(words) < len(columns):
        cells = [cell.lower() for name in items for cell in sample.cells(name)]
        is_sparse = 4 * sum(cell in ("", *NO) for cell in cells) > len(cells)
        options: dict[str, Any] = {"layout": "onehot"} | reports.without_totals(sample, items, key)
        if words:
            options["drop"] = [*words, *filter(None, [options.get("drop")])]
        is_small = not words and "0" in cells and all(len(cell) < 2 for cell in cells)
        yield (
            SPARSE if is_sparse else SMALL if is_small else POSSIBLE,
            options,
            "each column is an item",
        )


def _as_lines(sample: Sample, columns: list[str]) -> Iterator[Way]:
    source, rows = sample.source, list(zip(*map(sample.cells, columns), strict=True))
    is_text = any(name in source.untyped for name in columns)
    options: dict[str, Any] = {"layout": "lines"}
    if is_text:
        options["header"] = source.has_header
    padding = [row[-1] for row in rows if row[-1].lower() in NO_VALUE]
    if 4 * len(padding) > len(rows):
        options["missing"] = padding[0]
        rows = [tuple("" if cell == padding[0] else cell for cell in row) for row in rows]
    keys = first_rows.leading_counters(rows) or (1 if len(columns) > 1 and _are_named(rows) else 0)
    items, sign = [row[keys:] for row in rows], POSSIBLE
    if first_rows.is_padded(items) or (
        len(columns) > 2 and all(map(HEADINGS.fullmatch, columns[1:]))
    ):
        sign = PADDED
    elif len({sum(map(bool, row)) for row in items}) > 1 and not source.has_header:
        sign = RAGGED
    dropped = {"drop": columns[:keys] if keys > 1 else columns[0]} if keys else {}
    yield sign, options | dropped, "each row is a basket, one item a cell"
    if keys and not source.has_header:
        yield AS_IT_IS, options, "the first field is an item too"
    if is_text and source.has_header:
        yield AS_IT_IS, {"layout": "lines", "header": False}, "the first row is a basket too"


def _are_named(rows: Cells) -> bool:
    """Whether each row starts with one word of its own."""
    firsts = {row[0] for row in rows if " " not in row[0]}
    is_own = len(firsts) == len(rows) and firsts.isdisjoint(c for row in rows for c in row[1:])
    return is_own and (all(map(NUMBER.search, firsts)) or len(rows) >= ENOUGH_ROWS)
