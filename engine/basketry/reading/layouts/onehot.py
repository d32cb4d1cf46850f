"""The `onehot` layout: each column is an item."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry.common import arrays
from basketry.common.errors import BasketryError
from basketry.common.wording import choices, typed
from basketry.data.labels import as_labels, as_text
from basketry.data.presence import is_present
from basketry.reading.columns import distinct, is_text, with_blanks, without
from basketry.reading.detect.notations import NO_VALUE, numbers_in
from basketry.reading.flow import Ledger
from basketry.reading.layouts.cells import Cells

YES = ("1", "1.0", "1,0", "true", "t", "yes", "y", "x", "✓", "✔", "checked", "wahr", "vrai")
NO = (
    "0",
    "0.0",
    "0,0",
    "false",
    "f",
    "no",
    "n",
    "✗",
    "✘",
    "unchecked",
    "falsch",
    "faux",
    *NO_VALUE,
)


@dataclass(frozen=True)
class Flags:
    columns: Sequence[str]
    items: pa.Array
    missing: Sequence[str]

    def __call__(self, table: pa.Table, ledger: Ledger) -> Cells:
        texts = {name: distinct(table[name]) for name in self.columns if is_text(table[name].type)}
        quantities = self._quantities({name: values for name, (_, values) in texts.items()})
        filled, rows = np.full(len(table), len(texts) < len(self.columns)), []
        for name in self.columns:
            if name in texts:
                codes, own = texts[name][0], quantities[name]
                filled |= (~np.isnan(own)).take(codes)
                rows.append(np.flatnonzero(is_present(own).take(codes)))
                ledger.sums[name] += own[codes[rows[-1]]].sum()
            else:
                own = _numbers(name, with_blanks(table[name], self.missing))
                rows.append(np.flatnonzero(is_present(own)))
                ledger.sums[name] += own[rows[-1]].sum()
        codes = np.repeat(np.arange(len(rows), dtype=np.int32), list(map(len, rows)))
        return Cells(np.concatenate(rows, dtype=np.int32), codes, self.items, filled)

    def _quantities(self, columns: dict[str, pa.Array]) -> dict[str, np.ndarray]:
        """What each text of each column says; NaN if it is blank."""
        if not columns:
            return {}
        text = without(as_text(as_labels(pa.concat_arrays(list(columns.values())))), self.missing)
        word = arrays.positions_in(pc.utf8_lower(text), arrays.texts(YES + NO))
        found = np.where(word < 0, np.nan, word < len(YES))
        ends = np.cumsum(list(map(len, columns.values())))
        if len(others := np.flatnonzero((word < 0) & arrays.to_numpy(text.is_valid()))):
            cells = [
                arrays.take(text, own) for own in np.split(others, others.searchsorted(ends[:-1]))
            ]
            found[others] = np.concatenate([numbers.values for numbers in numbers_in(cells)])
        for at in others[np.isnan(found[others])][:1]:
            raise _not_a_flag(list(columns)[ends.searchsorted(at, "right")], text[at].as_py())
        return dict(zip(columns, np.split(found, ends[:-1]), strict=True))


def _numbers(name: str, column: pa.ChunkedArray) -> np.ndarray:
    if pa.types.is_decimal(column.type) or pa.types.is_null(column.type):
        column = column.cast(pa.float64())
    kinds = pa.types.is_boolean, pa.types.is_integer, pa.types.is_floating
    if not any(is_kind(column.type) for is_kind in kinds):
        raise _not_a_flag(name, str(column.drop_null()[:1].to_pylist())[1:-1][:60])
    return arrays.to_numpy(column, False)


def _not_a_flag(column: str, cell: str) -> BasketryError:
    ways = {
        typed(missing=cell): "that means no value",
        typed(basket=column): "the column names the baskets",
        typed(drop=column): "it is no item",
    }
    problem = f"The one-hot column {column!r} holds {cell!r}, not a number, true or false."
    return BasketryError(f"{problem} Write 1 if it means present." + choices(ways.items()))
