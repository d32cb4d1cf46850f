"""Choosing a table's layout where its first rows leave no doubt, and else saying what to add."""

import re
from typing import Any

from basketry.errors import BasketryError
from basketry.options import Reading
from basketry.readers.cells import ID_NAME, is_list
from basketry.readers.first_rows import HEADINGS, NUMBER, SEPARATORS, folded
from basketry.readers.layouts import NO, YES, flag_of
from basketry.readers.tables import Tables
from basketry.wording import listed, typed

BASKET_NAME = re.compile(
    r"basket|order|invoice|transaction|receipt|bill|cart|session|visit|^tid$", re.I
)
PERSON_NAME = re.compile(r"member|customer|user|client", re.I)
ITEM_NAME = re.compile(r"descr|item|product|article|sku|stock", re.I)
SAMPLE_ROWS, SAMPLE_CELLS = 200, 200_000


def _texts(source: Tables, name: str) -> list[str]:
    rows = max(10, min(SAMPLE_ROWS, SAMPLE_CELLS // source.sample.num_columns))
    values: list[Any] = source.sample.column(source.sample.schema.get_all_field_indices(name)[0])[
        :rows
    ].to_pylist()
    return [text for value in values if value is not None and (text := str(value).strip().lower())]


def _is_flags(source: Tables, name: str) -> bool:
    """Without the letters and words that a table's categories may be as well."""
    return set(_texts(source, name)) <= {*YES[:4], *NO[:4], "nan", "n/a", "x"}


def _is_named_like_a_key(name: str) -> bool:
    return bool(ID_NAME.search(name) or BASKET_NAME.fullmatch(name.rstrip("s")))


def id_column(source: Tables, columns: list[str]) -> str | None:
    """The column of a one-hot table that names its rows."""
    for name in columns[:1] + [name for name in columns[1:] if _is_named_like_a_key(name)]:
        values = _texts(source, name)
        if len(set(values)) < len(values) or len(columns) < 2 or not values:
            continue
        if _is_named_like_a_key(name):
            return name
        try:
            flag_of(name, values[-1])
        except BasketryError:
            return name
        others_are_flags = all(_is_flags(source, other) for other in columns if other != name)
        if len(values) > (3 if others_are_flags else 20) and all(map(str.isdigit, values)):
            return name
    return None


def writes_absence(source: Tables, columns: list[str]) -> bool:
    return any(set(_texts(source, name)) & set(NO) for name in columns)


def certain_layout(source: Tables, columns: list[str], basket: list[str], options: Reading) -> str:
    lists = [name for name in source.sample.schema if name.name in columns and is_list(name.type)]
    if len(lists) == 1 or (len(columns) == 1 and (basket or options.split)):
        return "long"
    if not basket and {"basket", "item"} <= set(map(folded, columns)):
        return "long"
    if options.split and not source.has_header:
        return "lines"
    key = None if basket else id_column(source, columns)
    flags = [name for name in columns if name != key and name not in source.index]
    if (
        source.has_header
        and flags
        and all(_is_flags(source, name) for name in flags)
        and any(_texts(source, name) for name in flags)
    ):
        return "onehot"
    if "bins" in options.given():
        return "table"
    raise _in_doubt(source, columns, basket)


def long_columns(
    source: Tables, columns: list[str], basket: list[str], item: str | None, split: str | None
) -> tuple[list[str], str]:
    lists = [
        field.name
        for field in source.sample.schema
        if field.name in columns and is_list(field.type)
    ]
    by_name = {folded(name): name for name in columns}
    item = item or next(iter(lists or (columns if len(columns) == 1 else [])), by_name.get("item"))
    if item and not (basket or split or item in lists) and "basket" in by_name:
        basket = [by_name["basket"]]
    if item is None or not (basket or split or item in lists):
        raise _in_doubt(source, columns, basket, item)
    if item in basket:
        raise BasketryError(f"The column {item!r} cannot hold both the baskets and the items.")
    if not split and item not in lists and len(basket) == 1 and (joint := _joint(source, item)):
        keys = _texts(source, basket[0])
        if len(set(keys)) == len(keys) > 1:
            raise BasketryError(
                f"Each basket of {source.name} has one row, and {item!r} holds {joint!r}. "
                f"Add {typed(split=joint)} to take each part as an item."
            )
    return basket, item


def _joint(source: Tables, name: str) -> str | None:
    """What parts the items, if a column's cells look like whole baskets."""
    values = _texts(source, name)
    joint = max(SEPARATORS, key=lambda joint: sum(joint in value for value in values))
    parts = [part.strip() for value in set(values) for part in value.split(joint)]
    is_common = 3 * sum(joint in value for value in values) > len(values)
    recur = len(values) < 20 or 3 * len(set(parts)) < 2 * len(parts)
    return joint if is_common and recur and not all(map(NUMBER.fullmatch, values)) else None


def _in_doubt(
    source: Tables, columns: list[str], basket: list[str], item: str | None = None
) -> BasketryError:
    shown = columns[:50]
    header = {} if source.has_header else {"header": False}
    ways = {
        typed(item=name, split=joint, **header): f"each cell of {name!r} is a basket"
        for name in ([item] if item else shown)
        if (joint := _joint(source, name))
    }
    if len(source.columns) > 1:
        keys = basket or _likely_keys(shown)
        rest = [name for name in shown if name not in keys] or source.columns
        item = item or next(
            (
                name
                for name in rest
                if ITEM_NAME.search(name)
                and not ID_NAME.search(name)
                and not name.lower().endswith("code")
            ),
            None,
        )
        item = item or next(filter(ITEM_NAME.search, rest), rest[0] if len(rest) == 1 else rest[-1])
        rows = list(zip(*(_texts(source, name) for name in keys), strict=False))
        if not all(map(HEADINGS.fullmatch, shown)) and (
            basket
            or len(set(rows)) < len(rows)
            or len(shown) == 2
            or BASKET_NAME.search(keys[0])
            or len(keys) > 1
        ):
            ways[typed(basket=keys if len(keys) > 1 else keys[0], item=item)] = (
                "each row is one item of an order"
            )
        if source.has_header:
            ways[typed(layout="table")] = "each row is a record, to be read as column=value"
            if all(
                NUMBER.fullmatch(v) or v in YES + NO
                for name in shown[1:]
                for v in _texts(source, name)
            ):
                ways[typed(layout="onehot")] = "each column is an item"
    ways |= _ways_as_lines(source, shown)
    lines = "".join(f"\n  {flags}  if {meaning}" for flags, meaning in ways.items())
    columns_are = (
        f"has the columns {listed(source.columns)}" if source.has_header else "has no header"
    )
    return BasketryError(f"{source.name} {columns_are}, and its layout is in doubt. Add{lines}")


def _likely_keys(columns: list[str]) -> list[str]:
    orders = [name for name in columns if BASKET_NAME.search(name) and "date" not in name.lower()]
    people = list(filter(PERSON_NAME.search, columns))
    dates = [n for n in columns if "date" in n.lower()]
    return orders[:1] or (people[:1] + dates[:1] if people else columns[:1])


def _ways_as_lines(source: Tables, columns: list[str]) -> dict[str, str]:
    options: dict[str, Any] = {"layout": "lines"}
    if source.is_untyped:
        options["header"] = source.has_header
    numeric = [all(map(NUMBER.search, _texts(source, name))) for name in columns[:2]]
    if numeric == [True, False] and not any(" " in text for text in _texts(source, columns[0])):
        options["drop"] = columns[0]
    ways = {typed(**options): "each row is a basket, one item a cell"}
    if source.is_untyped and source.has_header:
        ways[typed(layout="lines", header=False)] = "the first row is a basket too"
    return ways
