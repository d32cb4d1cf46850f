"""What an export holds besides sales: totals, units below the header, and returns."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry.common import arrays, sql
from basketry.common.errors import BasketryError
from basketry.common.options import Reading
from basketry.common.wording import choices, listed, typed
from basketry.data.dataset import Dataset
from basketry.data.labels import as_labels, as_text
from basketry.data.tally import Tally
from basketry.reading.columns import distinct, is_text
from basketry.reading.detect.first_rows import FEW_ROWS, NUMBER
from basketry.reading.detect.notations import NO_VALUE, Numbers, numbers_in
from basketry.reading.detect.samples import Sample
from basketry.reading.flow import Ledger

TOTAL = re.compile(
    r"(?i)(grand |sub)?(totale?s?|sum(me)?|gesamt\w*|итого?|[合总]计|合計|totaal)"
    r"( g[eé]n[eé]ral\w?| result)?:?"
)
MOST_ROWS = 200  # to find a column of totals by
LAST_ROWS = 30  # to look for one that is not blank


def refusal(problem: str, fix: dict[str, Any] | None = None, case: str = "") -> BasketryError:
    """For data that looks misread, and may be honest."""
    ways = [(typed(**fix), case)] if fix else []
    return BasketryError(problem + choices([*ways, (typed(as_is=True), "the data is meant so")]))


def leaving_out(column: str, cell: str, where: str | None = None) -> dict[str, str]:
    """A condition that leaves out the rows with a cell, and keeps any earlier condition."""
    value = cell if re.fullmatch(r"-?\d+(\.\d+)?", cell) else sql.literal(cell)
    condition = f"{sql.name(column)} is distinct from {value}"
    return {"where": f"({where}) and {condition}" if where else condition}


def without_totals(
    sample: Sample, columns: list[str], key: str | None, where: str | None = None
) -> dict[str, str]:
    """The options that leave out any column of totals. A pivot has a row of the same name too."""
    if not (name := _totals_column(sample, list(filter(sample.is_numeric, columns)))):
        return {}
    has_row = key and is_text(sample.rows[key].type) and (TOTAL.fullmatch(name) or name == "All")
    return {"drop": name} | (leaving_out(key, name, where) if key and has_row else {})


def _totals_column(sample: Sample, numeric: list[str]) -> str | None:
    """One that is the sum of two or more of its neighbours in each row."""
    if len(numeric) > 2 and numeric[-1] == "All" and "" not in sample.cells("All"):
        return "All"  # pandas' margins, which may be means
    if len(numeric) < 3 or not any(map(sample.other_than_flags, numeric)):
        return None
    texts = [arrays.texts(sample.cells(name)[:MOST_ROWS]) for name in numeric]
    cells = np.nan_to_num([numbers.values for numbers in numbers_in(texts)])
    named = [at for at, name in enumerate(numeric) if TOTAL.fullmatch(name)]
    for at in [*named, int(cells.sum(axis=1).argmax())]:
        is_telling = at in named or (len(cells[at]) >= FEW_ROWS and len(set(cells[at]) - {0}) > 1)
        for side in (cells[:at][::-1], cells[at + 1 :]) if is_telling else ():
            is_sum = np.isclose(side.cumsum(axis=0), cells[at], 1e-9, 0.011).all(axis=1)
            if is_sum.any() and np.count_nonzero(side[: is_sum.argmax() + 1].any(axis=1)) > 1:
                return numeric[at]
    return None


def check_columns(sample: Sample, columns: list[str], key: list[str], options: Reading) -> None:
    first = key[0] if key else next((name for name in columns if not sample.is_numeric(name)), None)
    if not options.as_is and (fix := without_totals(sample, columns, first, options.where)):
        problem = f"The column {fix['drop']!r} sums up the others."
        raise refusal(problem, fix, "it holds totals")


def note_edges(columns: list[str], table: pa.Table, ledger: Ledger) -> pa.Table:
    """A step that records each file's first and last row, where reports put what is not data."""
    ends = np.array(
        [0, *range(max(1, len(table) - LAST_ROWS + 1), len(table))][: len(table)], np.int64
    )
    flat = [name for name in columns if not pa.types.is_nested(table[name].type)]
    cells = [arrays.whole(column) for column in arrays.take(table.select(flat), ends).columns]
    texts = [(c if is_text(c.type) else as_text(as_labels(c))).to_pylist() for c in cells]
    rows = [[(cell or "").strip() for cell in row] for row in zip(*texts, strict=True)]
    if rows := list(filter(any, rows)):
        ledger.first_rows.setdefault(ledger.file, dict(zip(flat, rows[0], strict=True)))
        totals = (row for row in rows[-FEW_ROWS:] if TOTAL.fullmatch(row[0]))  # above any footer
        last = rows[-1] if all(rows[-1]) else next(totals, rows[-1])
        ledger.last_rows[ledger.file] = dict(zip(flat, last, strict=True))
    return table


def note_negatives(columns: list[str], table: pa.Table, ledger: Ledger) -> pa.Table:
    """A step that counts the negative quantities."""
    for name in columns:
        column = arrays.whole(table[name])
        if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
            ledger.negatives[name] += int(np.count_nonzero(arrays.to_numpy(column) < 0))
        elif column.type == pa.string() and ord("-") not in arrays.text_parts(column)[1]:
            continue
        elif not pa.types.is_nested(column.type):
            codes, values = distinct(column)
            is_negative = pc.match_substring_regex(as_text(as_labels(values)), r"^-[0.,]*[1-9]")
            ledger.negatives[name] += int(arrays.to_numpy(is_negative)[codes].sum())
    return table


def check_totals_row(data: Dataset, ledger: Ledger, names: list[str], options: Reading) -> None:
    """In a layout whose rows have `names`."""
    for row in (*ledger.last_rows.values(), *ledger.first_rows.values()):
        labels = [name for name in names if TOTAL.fullmatch(row.get(name, ""))]
        is_item = (
            not ledger.sums
            and labels
            and len(row) > 1
            and not any(c for n, c in row.items() if n not in labels)
        )
        sums = ledger.sums if data.baskets > FEW_ROWS else {}
        if (labels and not is_item) or (labels := _summing(row, sums, is_whole=True)):
            raise _not_data(row, labels[0], "totals", options)


def check_records(
    sample: Sample,
    tallies: dict[str, Tally],
    numeric: dict[str, Numbers],
    ledger: Ledger,
    options: Reading,
) -> None:
    """In a table, a word such as "Total" is a value if other rows hold it too."""

    def is_rare(name: str, cell: str) -> bool:
        at = arrays.positions_in(arrays.texts([cell]), as_text(tallies[name].values))[0]
        return bool(at >= 0 and tallies[name].counts[at] <= len(ledger.last_rows))

    sums = {name: np.nansum(own.values * tallies[name].counts) for name, own in numeric.items()}
    for row in ledger.first_rows.values():
        if name := _units(sample, row):
            raise _not_data(row, name, "units", options)
    for row in (*ledger.last_rows.values(), *ledger.first_rows.values()):
        labels = [
            n
            for n, cell in row.items()
            if TOTAL.fullmatch(cell) and (n not in tallies or is_rare(n, cell))
        ]
        if labels := labels or _summing(row, sums, is_whole=False):
            raise _not_data(row, labels[0], "totals", options)


def _not_data(row: Mapping[str, str], column: str, what: str, options: Reading) -> BasketryError:
    problem = f"The row {listed(filter(None, row.values()))} seems to hold {what}."
    return refusal(problem, leaving_out(column, row[column], options.where), "it does")


def _summing(row: Mapping[str, str], sums: Mapping[str, float], is_whole: bool) -> list[str]:
    """A column in which a row is the sum of all others; if `is_whole`, only if it is in each."""
    cells = [row.get(name, "") for name in sums]
    if not any(
        NUMBER.fullmatch(cell) and not re.fullmatch(r"[012]([.,]0)?", cell) for cell in cells
    ):
        return []
    numbers = np.nan_to_num(
        [own.values[0] for own in numbers_in([arrays.texts([c]) for c in cells])]
    )
    is_sum = np.isclose(2 * numbers, list(sums.values()))
    is_found = (is_sum.all() or not is_whole) and (is_sum & (numbers > 2)).any()
    return [list(sums)[int((numbers * is_sum).argmax())]] if is_found else []


def _units(sample: Sample, row: Mapping[str, str]) -> str | None:
    """A column that shows the first row to hold only new words, and some above numbers."""
    if any(
        NUMBER.fullmatch(cell) or [cell] != sample.cells(name)[:1] for name, cell in row.items()
    ):
        return None
    below = {name: list(filter(None, sample.cells(name)[1:])) for name in row}
    if any(row[name] in cells for name, cells in below.items()):
        return None
    numeric = (
        n for n, cells in below.items() if len(cells) > 2 and all(map(NUMBER.fullmatch, cells))
    )
    is_dashes = all(cell in ("", "-") for cell in row.values())
    not_units = ("",) if is_dashes else ("", *NO_VALUE)
    return next((name for name in numeric if row[name].lower() not in not_units), None)
