"""What a table's first rows say of its columns: which name baskets, and which hold items."""

import functools
import itertools
import re

import pyarrow as pa

from basketry.data.labels import as_text
from basketry.reading.columns import is_list, labelled
from basketry.reading.detect.first_rows import ENOUGH_ROWS, NUMBER
from basketry.reading.layouts.onehot import NO, YES
from basketry.reading.tables import Tables

ID_NAME = re.compile(
    r"(?i:^(unnamed.*|index|tid|key|row labels)$|(^|[\W_])(id|no|nr|number)$)|[a-z](Id|ID|No)$"
)
BASKET_NAME = re.compile(
    r"(?i)basket|order|invoice|transaction|receipt|bill(?!ing)|cart|session|visit|^tid$"
)
PERSON_NAME = re.compile(r"(?i)member|customer|user|client|household")
ITEM_NAME = re.compile(r"(?i)descr|item|product|article|sku|stock|title")
QUANTITY_NAME = re.compile(r"(?i)qty|quantit|menge|anzahl|cantidad|^units$")
MEASURE_NAME = re.compile(
    rf"{QUANTITY_NAME.pattern}|price|amount|total|cost|value|rating|score|plays|count$|weight"
)
WHEN = re.compile(r"\d{1,4}[-./]\d\d?[-./]\d{2,4}|\d\d?:\d\d")
# Without the letters and words that a table's categories may be as well.
PLAIN_FLAGS = {*YES[:4], *NO[:4], "nan", "n/a", "x", ""}
MOST_CELLS = 200_000


def is_named_like_a_key(name: str) -> bool:
    return bool(ID_NAME.search(name) or BASKET_NAME.fullmatch(name.rstrip("s")))


class Sample:
    def __init__(self, source: Tables, missing: tuple[str, ...]) -> None:
        self.source, self.missing = source, missing
        self.rows = source.sample[: max(10, MOST_CELLS // max(1, source.sample.num_columns))]
        self.cells = functools.cache(self._cells)

    def _cells(self, name: str) -> list[str]:
        """By row, as text; blank for what is missing or nested."""
        column = self.rows.select(self.rows.schema.get_all_field_indices(name)[:1])
        if pa.types.is_nested(column[name].type):
            return [""] * len(column)
        codes, labels = labelled(column, name, self.missing)
        texts = as_text(labels).to_pylist()
        return [texts[code] or "" for code in codes.tolist()]

    def filled(self, name: str) -> list[str]:
        return list(filter(None, self.cells(name)))

    def lists(self, columns: list[str]) -> list[str]:
        return [f.name for f in self.rows.schema if f.name in columns and is_list(f.type)]

    def other_than_flags(self, name: str) -> list[str]:
        others = {cell for cell in set(self.cells(name)) if cell.lower() not in PLAIN_FLAGS}
        return list(filter(others.__contains__, self.cells(name))) if others else []

    def is_numeric(self, name: str) -> bool:
        return bool(self.filled(name)) and all(map(NUMBER.fullmatch, set(self.filled(name))))

    def id_column(self, columns: list[str]) -> str | None:
        """The column of a one-hot table that names its rows."""
        for name in columns[:1] + list(filter(is_named_like_a_key, columns[1:])):
            cells = self.filled(name)
            if len(columns) < 2 or not cells or len(set(cells)) < len(cells):
                continue
            is_words = not NUMBER.fullmatch(cells[-1]) and cells[-1].lower() not in YES + NO
            are_others_flags = not any(self.other_than_flags(n) for n in columns if n != name)
            is_counting = len(cells) > (3 if are_others_flags else ENOUGH_ROWS)
            if is_named_like_a_key(name) or is_words or (is_counting and "".join(cells).isdigit()):
                return name
        return None

    def is_time(self, name: str) -> bool:
        return bool(self.filled(name)) and all(map(WHEN.match, self.filled(name)))

    def is_measure(self, name: str) -> bool:
        """A quantity, price or time, by its name or by its values."""
        cells = self.filled(name)
        if not self.is_numeric(name):
            return self.is_time(name)
        is_small = max(map(len, cells)) < 3 and 3 * cells.count("1") > len(cells) >= ENOUGH_ROWS
        is_unnamed = not any(p.search(name) for p in (ID_NAME, BASKET_NAME, PERSON_NAME, ITEM_NAME))
        return bool(
            MEASURE_NAME.search(name) or not "".join(cells).isdigit() or (is_small and is_unnamed)
        )

    def likely_key(self, columns: list[str]) -> list[str]:
        """An order's number repeats, mostly in a run of rows; a line's own number does not."""

        def merit(name: str) -> tuple[bool | int, ...]:
            cells = self.filled(name)
            distinct, runs = len(set(cells)), len(list(itertools.groupby(cells)))
            is_sorted = cells == sorted(cells, key=lambda cell: (len(cell), cell))
            is_own = distinct == len(self.rows) and (
                is_sorted or bool(re.search("(?i)line|detail", name))
            )
            is_usable = not is_own and distinct > 1 and not self.is_measure(name)
            is_in_runs = runs == distinct < len(self.rows)
            is_fine = 50 * distinct > len(cells) or bool(ID_NAME.search(name))
            names = bool(BASKET_NAME.search(name)) and is_fine, bool(PERSON_NAME.search(name))
            return (
                is_usable,
                names[0],
                is_in_runs and is_fine,
                names[1],
                is_in_runs and len(cells) == len(self.rows),
                distinct * is_in_runs,
                bool(ID_NAME.search(name)),
            )

        key = max(columns, key=merit)
        dates = [name for name in columns if "date" in name.lower()]
        return (
            [key, *dates[:1]] if PERSON_NAME.search(key) and not BASKET_NAME.search(key) else [key]
        )

    def likely_item(self, columns: list[str], key: list[str]) -> str:
        """Items differ within a basket and come again in others, and are many."""
        baskets = list(zip(*map(self.cells, key), strict=True))

        def is_usable(name: str) -> bool:
            cells = self.cells(name)
            pairs = {pair for pair in zip(baskets, cells, strict=True) if pair[1]}
            is_varied = len(pairs) > 0.7 * len(cells)
            is_named = ITEM_NAME.search(name) and len(cells) < ENOUGH_ROWS
            is_recurring = len(set(cells)) < len(cells) or bool(is_named)
            return is_varied and is_recurring and not self.is_measure(name)

        usable = (
            list(filter(is_usable, columns))
            or [n for n in columns if not self.is_measure(n)]
            or columns
        )
        most = max(len(set(self.cells(name))) for name in usable)

        def merit(name: str) -> tuple[bool, ...]:
            is_code = bool(ID_NAME.search(name)) or name.lower().endswith("code")
            is_fine = len(set(self.cells(name))) > 0.7 * most
            return (
                is_fine and bool(ITEM_NAME.search(name)),
                is_fine,
                not self.is_numeric(name),
                not is_code,
            )

        return max(usable, key=merit)
