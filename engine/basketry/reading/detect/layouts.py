"""Choosing a table's layout where its first rows leave no doubt, and else saying what to add."""

import re
from typing import Any

from basketry.errors import BasketryError
from basketry.options import Reading
from basketry.reading.detect import first_rows, reports
from basketry.reading.detect.first_rows import HEADINGS, NUMBER
from basketry.reading.detect.notations import NO_VALUE
from basketry.reading.detect.samples import BASKET_NAME, Sample
from basketry.reading.detect.separators import joint_in
from basketry.reading.layouts.onehot import NO, YES
from basketry.wording import choices, folded, listed, typed

MOST_COLUMNS = 50  # to choose keys and items among
Way = tuple[int, dict[str, Any], str]  # how likely it is, the options, and when they are right


def is_plainly_long(
    sample: Sample, columns: list[str], basket: list[str], options: Reading
) -> bool:
    if options.layout or options.item:
        return options.layout in (None, "long")
    if len(sample.lists(columns)) == 1 or (len(columns) == 1 and (basket or options.split)):
        return True
    return not basket and {"basket", "item"} <= set(map(folded, columns))


def other_layout(sample: Sample, columns: list[str], basket: list[str], options: Reading) -> str:
    source = sample.source
    if options.split and not source.has_header:
        return "lines"
    key = None if basket else sample.id_column(columns)
    flags = [name for name in columns if name != key and name not in source.index]
    if source.has_header and any(map(sample.filled, flags)):
        odd = [(name, cell) for name in flags for cell in sample.other_than_flags(name)]
        if not odd:
            return "onehot"
        if len(flags) > 1 and 10 * len(odd) < len(sample.rows) and not options.bins:
            name, cell = odd[0]
            is_number = bool(NUMBER.fullmatch(cell))
            ways = {
                typed(layout="onehot", **{} if is_number else {"missing": cell}): (
                    "that is a quantity" if is_number else "that means no value"
                ),
                typed(layout="table"): "each row is a record, to be read as column=value",
            }
            problem = f"{source.name} looks one-hot, but the column {name!r} holds {cell!r}."
            raise BasketryError(problem + choices(ways.items()))
    if options.bins:
        return "table"
    raise _in_doubt(sample, columns, basket)


def long_columns(
    sample: Sample, columns: list[str], basket: list[str], item: str | None, split: str | None
) -> tuple[list[str], str]:
    lists, by_name = sample.lists(columns), {folded(name): name for name in columns}
    item = item or next(iter(lists or (columns if len(columns) == 1 else [])), by_name.get("item"))
    if item and not (basket or split or item in lists) and "basket" in by_name:
        basket = [by_name["basket"]]
    if item is None or not (basket or split or item in lists):
        raise _in_doubt(sample, columns, basket, item)
    if item in basket:
        raise BasketryError(f"The column {item!r} cannot hold both the baskets and the items.")
    return basket, item


def _in_doubt(
    sample: Sample, columns: list[str], basket: list[str], item: str | None = None
) -> BasketryError:
    source, shown = sample.source, columns[:MOST_COLUMNS]
    ways = [*_split_ways(sample, [item] if item else shown), *_ways_as_lines(sample, columns)]
    if len(source.columns) > 1 and shown:
        ways += _long_ways(sample, shown, basket, item)
        ways += _ways_by_header(sample, columns) if source.has_header else []
    ways.sort(key=lambda way: -way[0])
    has = f"has the columns {listed(source.columns)}" if source.has_header else "has no header"
    advice = choices((typed(**options), case) for _, options, case in ways)
    return BasketryError(f"{source.name} {has}, and its layout is in doubt.{advice}")


def _split_ways(sample: Sample, columns: list[str]) -> list[Way]:
    ways, header = [], {} if sample.source.has_header else {"header": False}
    for name in columns:
        cells = sample.filled(name)
        is_decimal = all(re.fullmatch(r"[-\d.]+(,\d\d?)?", cell) for cell in cells)
        if not is_decimal and not (sample.is_measure(name) and not sample.is_numeric(name)):
            joint = joint_in(cells)
            is_likely = joint != " " and (
                len(sample.source.columns) < 4 or 2 * len(set(cells)) > len(cells)
            )
            way = (
                5 if is_likely else 2,
                {"item": name, "split": joint, **header},
                f"each cell of {name!r} is a basket",
            )
            ways += [way] if joint else []
    return ways


def _long_ways(
    sample: Sample, columns: list[str], basket: list[str], item: str | None
) -> list[Way]:
    key = basket or sample.likely_key([name for name in columns if name != item] or columns)
    if not (rest := [name for name in columns if name not in key]):
        return []
    keys = list(zip(*map(sample.cells, key), strict=True))
    options: dict[str, Any] = {"basket": key if len(key) > 1 else key[0]}
    options["item"] = item or sample.likely_item(rest, key)
    if 4 * keys.count(("",)) > len(keys) and keys[0] != ("",):
        options["fill"] = key[0]
    repeats, is_named = len(set(keys)) < len(keys), bool(basket or BASKET_NAME.search(key[0]))
    is_fine = 10 * len(set(keys)) > len(keys) or len(key) > 1
    likelihood = 6 if repeats and is_named else 3 if is_named or (repeats and is_fine) else 1
    is_offered = repeats or is_named or len(columns) == 2 or len(key) > 1
    is_headings = len(columns) > 2 and all(map(HEADINGS.fullmatch, columns))
    return [(likelihood, options, "each row is one item of an order")] * (
        is_offered and not is_headings
    )


def _ways_by_header(sample: Sample, columns: list[str]) -> list[Way]:
    ways: list[Way] = [(2, {"layout": "table"}, "each row is a record, to be read as column=value")]
    cells = [cell.lower() for name in columns[1:] for cell in sample.cells(name)]
    if all(NUMBER.fullmatch(cell) or cell in ("", *YES, *NO) for cell in set(cells)):
        key, is_sparse = (
            sample.id_column(columns),
            4 * sum(c in ("", *NO) for c in cells) > len(cells),
        )
        flags = [name for name in columns if name != key]
        options = {"layout": "onehot"} | reports.without_totals(sample, flags, key)
        ways.append((7 if is_sparse else 1, options, "each column is an item"))
    return ways


def _ways_as_lines(sample: Sample, columns: list[str]) -> list[Way]:
    source, rows = sample.source, list(zip(*map(sample.cells, columns), strict=True))
    is_text = bool(columns) and columns[0] in source.untyped
    options: dict[str, Any] = {"layout": "lines"} | (
        {"header": source.has_header} if is_text else {}
    )
    padding = [row[-1] for row in rows if row[-1].lower() in NO_VALUE]
    if 4 * len(padding) > len(rows):
        options["missing"] = padding[0]
        rows = [tuple("" if cell == padding[0] else cell for cell in row) for row in rows]
    firsts, keys = [row[0] for row in rows], first_rows.leading_counters(rows)
    is_named = len(set(firsts)) == len(firsts) and set(firsts).isdisjoint(
        c for row in rows for c in row[1:]
    )
    if not keys and len(columns) > 1 and is_named and not any(" " in first for first in firsts):
        keys = int(all(map(NUMBER.search, firsts)) or len(rows) >= first_rows.ENOUGH_ROWS)
    items = [row[keys:] for row in rows]
    is_numbered = len(columns) > 2 and all(map(HEADINGS.fullmatch, columns[1:]))
    is_ragged = len({sum(map(bool, row)) for row in items}) > 1 and not source.has_header
    likelihood = 8 if first_rows.is_padded(items) or is_numbered else 4 if is_ragged else 1
    dropped = {"drop": columns[:keys] if keys > 1 else columns[0]} if keys else {}
    ways: list[Way] = [(likelihood, options | dropped, "each row is a basket, one item a cell")]
    if keys and not source.has_header:
        ways.append((0, options, "the first field is an item too"))
    if is_text and source.has_header:
        ways.append((0, {"layout": "lines", "header": False}, "the first row is a basket too"))
    return ways
