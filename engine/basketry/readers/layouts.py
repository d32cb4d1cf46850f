"""Turning a table's rows into baskets, in each layout."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
import pyarrow as pa

from basketry import arrays
from basketry.data import labels as label_rules
from basketry.data.labels import as_text
from basketry.data.shard import Shard
from basketry.data.spellings import Spelling
from basketry.errors import BasketryError
from basketry.readers.cells import Cells, cells_of, clean_column, distinct, is_text, keys_of
from basketry.readers.labelling import Labelling
from basketry.readers.notation import NO_NUMBER
from basketry.readers.plan import BLANK_ROWS, Ledger
from basketry.wording import named, typed

YES = ("1", "1.0", "1,0", "true", "t", "yes", "y", "x")
NO = ("0", "0.0", "0,0", "false", "f", "no", "n", *NO_NUMBER)


class Finder(Protocol):
    """Finds the items of a table."""

    @property
    def columns(self) -> Sequence[str]: ...

    def cells(self, table: pa.Table, labelling: Labelling) -> Cells: ...


@dataclass(frozen=True)
class Layout:
    finder: Finder
    labelling: Labelling
    basket: list[str]  # the key columns; without any, each row is a basket
    label: str | None = None
    if_empty: str | None = BLANK_ROWS  # why a row with no value is skipped, if it is

    @property
    def columns(self) -> list[str]:
        return list(
            dict.fromkeys([*self.basket, *self.finder.columns, *filter(None, [self.label])])
        )

    def shard(self, table: pa.Table, ledger: Ledger) -> Shard:
        cells = self.finder.cells(table, self.labelling)
        numbers, keys = np.arange(len(table), dtype=np.int32), None
        if self.basket:
            numbers, keys = keys_of(table, self.basket, self.labelling)
        kept = (numbers >= 0) & (cells.filled | (self.if_empty is None))
        rows, codes = cells.rows, cells.codes
        if not kept.all():
            ledger.skipped[BLANK_ROWS] += int((~cells.filled & (numbers < 0)).sum())
            ledger.skipped["with no basket"] += int((cells.filled & (numbers < 0)).sum())
            ledger.skipped[self.if_empty or BLANK_ROWS] += int((~kept & (numbers >= 0)).sum())
            rows, codes = rows[kept[rows]], codes[kept[rows]]
            used = kept if keys is None else np.bincount(numbers[kept], minlength=len(keys)) > 0
            keys = None if keys is None else arrays.take(keys, used)
            numbers = np.append(np.cumsum(used, dtype=np.int32) - 1, np.int32(0))[numbers]
        labels = self.labelling.labels(cells.values, codes, None if self.label else ledger)
        if self.label:
            ledger.spellings.append(self._descriptions(table, self.label, labels, rows, codes))
        size = int(kept.sum()) if keys is None else len(keys)
        return replace(Shard.from_pairs(labels, numbers[rows], codes, size), keys=keys)

    def _descriptions(
        self, table: pa.Table, column: str, labels: pa.Array, rows: np.ndarray, codes: np.ndarray
    ) -> Spelling:
        described, shown = clean_column(table, column, self.labelling)
        pairs, items, texts = arrays.encode_pairs(codes, described[rows])
        return Spelling(
            arrays.take(labels, items), arrays.take(as_text(shown), texts), np.bincount(pairs)
        )


@dataclass(frozen=True)
class Values:
    """Each value, or each part of it, is an item."""

    columns: Sequence[str]
    split: str | None = None

    def cells(self, table: pa.Table, labelling: Labelling) -> Cells:
        return joined_cells([cells_of(table, name, labelling, self.split) for name in self.columns])


def joined_cells(parts: list[Cells]) -> Cells:
    if len(parts) == 1:
        return parts[0]
    bases = arrays.offsets_of(np.array([len(part.values) for part in parts]))
    return Cells(
        np.concatenate([part.rows for part in parts]),
        np.concatenate([part.codes + base for part, base in zip(parts, bases, strict=False)]),
        label_rules.joined([part.values for part in parts]),
        np.logical_or.reduce([part.filled for part in parts]),
    )


@dataclass(frozen=True)
class Flags:
    """Each column is an item, present where its cell is true or above zero."""

    columns: Sequence[str]
    items: pa.Array

    def cells(self, table: pa.Table, labelling: Labelling) -> Cells:
        filled, rows = np.zeros(len(table), bool), []
        known: dict[str | None, bool | None] = dict.fromkeys(labelling.missing)
        for name in self.columns:
            column = table[name]
            if is_text(column.type) or pa.types.is_dictionary(column.type):
                codes, raw = distinct(column)
                flags = [
                    known[v] if v in known else known.setdefault(v, flag_of(name, v))
                    for v in raw.to_pylist()
                ]
                filled |= np.array([flag is not None for flag in flags])[codes]
                present = np.array(flags, bool)[codes]
            else:
                present = _numbers(name, column) > 0
                filled[:] = True
            rows.append(np.flatnonzero(present).astype(np.int32))
        codes = np.repeat(np.arange(len(rows), dtype=np.int32), list(map(len, rows)))
        return Cells(np.concatenate(rows), codes, self.items, filled)


def flag_of(column: str, value: object) -> bool | None:
    """What a cell of text says; None if it is blank."""
    text = "" if value is None else str(value).strip().lower()
    if text in YES or text in NO or not text:
        return text in YES if text else None
    try:
        return float(text.replace(",", "")) > 0
    except ValueError:
        raise _not_a_flag(column, repr(value)) from None


def _numbers(name: str, column: pa.ChunkedArray) -> np.ndarray:
    if pa.types.is_decimal(column.type) or pa.types.is_null(column.type):
        column = column.cast(pa.float64())
    if not any(
        test(column.type)
        for test in (pa.types.is_boolean, pa.types.is_integer, pa.types.is_floating)
    ):
        raise _not_a_flag(name, f"{column.type} values")
    return arrays.to_numpy(column, False)


def _not_a_flag(column: str, what: str) -> BasketryError:
    return BasketryError(
        f"The one-hot column {column!r} holds {what}, not a number, true or false. Add "
        f"{typed(basket=column)} if it names the baskets, {typed(drop=column)} to leave it out, "
        f"or {named('missing')} for a text that means no value."
    )
