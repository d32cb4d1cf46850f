"""`where` and `having`: conditions on rows and on baskets, and the types that they see."""

import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from basketry.common import arrays, sql
from basketry.common.errors import BasketryError
from basketry.common.wording import listed, named, suggestion, typed
from basketry.data.labels import as_text
from basketry.reading import columns
from basketry.reading.derived import DERIVED, WrongType, with_derived
from basketry.reading.detect.notations import (
    DATES,
    NOTATIONS,
    NOTHING,
    NUMBERS,
    PADDED,
    TEXT,
    TIMES_OF_DAY,
    Fit,
    has_decimal_commas,
)
from basketry.reading.flow import Flow, Kept, Ledger, Reader, consumed
from basketry.reading.regrouping import KEY
from basketry.reading.tables import NoColumn, Tables

BY_WHERE, BY_HAVING = "by the condition", f"by {named('having')}"
ISO_START = re.compile(r"\d{4}(-\d\d){0,2}")
FIXES = {
    "value": " Correct that, or convert it in SQL, as with replace({}, '$', '')::double.",
    "time": " Spell all times alike, or read them in SQL, as with strptime({}, '%d.%m.%y').",
}
MOST_ATTEMPTS = 256
ORDERING = re.compile(r"COMPARE_(LESS|GREATER|BETWEEN|NOT_BETWEEN)")


@dataclass(frozen=True)
class Filter:
    condition: sql.Condition
    used: dict[str, str]  # the columns, by the names that the condition gives them
    key: list[str]
    missing: Sequence[str]
    fits: dict[str, Fit]  # how each text column is read; the others have their own types

    @classmethod
    def of(
        cls, option: str, text: str, source: Tables, key: list[str], missing: Sequence[str]
    ) -> Filter:
        condition = sql.Condition.parse(option, text)
        if condition.uses("WINDOW"):
            raise condition.refusal(
                "A window sees rows of other baskets. To keep whole baskets by an aggregate of "
                f"their rows, use {typed(having='sum(price) > 500')}."
            )
        names = source.columns if condition.uses("STAR") else sql.columns_in(condition.tree)
        used = {name.lower(): source.column(option, name) for name in names if source.matches(name)}
        return cls(condition, used, key, missing, {})

    def __call__(self, table: pa.Table, ledger: Ledger) -> pa.Table:
        if self.condition.option == "having":
            return self._baskets(table, ledger)
        if self.condition.option in DERIVED:
            return with_derived(
                self.condition.option, self.condition.values(self.with_types(table)), table
            )
        kept = self.condition.holds(self.with_types(table))
        ledger.skipped[BY_WHERE] += len(table) - int(kept.sum())
        for name in set(self.used.values()) if self.key else ():
            self._note_blanks(table, name, kept, ledger)
        return columns.take_rows(table, kept)

    def _note_blanks(self, table: pa.Table, name: str, kept: np.ndarray, ledger: Ledger) -> None:
        """An export may give a value, and the key too, on a basket's first row only."""
        is_filled = columns.is_filled(table, name, self.missing)
        if not (lost := ~kept & ~is_filled).any():
            return
        baskets = columns.keys_of(table, self.key, self.missing)[0]
        goes_on = (baskets[1:] == baskets[:-1]) & (baskets[1:] >= 0)
        ledger.filled_late[name] += int((goes_on & is_filled[1:] & ~is_filled[:-1]).sum())
        ledger.lost_to_blanks[name] += int(np.isin(baskets[lost], baskets[kept]).sum())
        if name not in self.key and (lost := lost & (baskets < 0)).any():
            filled = [columns.is_filled(table, n, self.missing) for n in table.column_names]
            keyless = int((lost & np.logical_or.reduce(filled)).sum())
            ledger.lost_to_blanks.update(dict.fromkeys([*self.key, name], keyless))

    def _baskets(self, table: pa.Table, ledger: Ledger) -> pa.Table:
        """The table holds whole baskets. A key's column needs no aggregate."""
        baskets = (
            arrays.encode(table[KEY])[0] if KEY in table.column_names else np.arange(len(table))
        )
        rows, keys = (
            self.with_types(table),
            [n for n, column in self.used.items() if column in self.key],
        )
        for name in keys:
            first_rows = np.unique(baskets, return_index=True)[1][baskets]
            rows = rows.drop_columns(name).append_column(name, arrays.take(rows[name], first_rows))
        kept = self.condition.holds(rows, baskets, *keys)
        ledger.left_out[BY_HAVING] += int((~kept).sum())
        return columns.take_rows(table, kept[baskets])

    def with_types(self, table: pa.Table) -> pa.Table:
        typed_columns = {sql.ROWS: pa.nulls(len(table))}  # a condition may use no column
        for name, column in self.used.items():
            typed_columns[name] = columns.with_blanks(table[column], self.missing)
            if column in self.fits:
                codes, text = _text_of(table, column, self.missing)
                typed_columns[name] = arrays.take(self.fits[column].values(text), codes)
        return pa.table(typed_columns)

    def bound(self, source: Tables, fits: dict[str, Fit], is_final: bool) -> Filter:
        """With the type that each column's text has, unless the condition needs that text."""
        fits = {name: fit for name, fit in fits.items() if name in self.used.values()}
        open_ = [n for n, fit in fits.items() if fit.notation != TEXT or n in source.untyped]
        choices = itertools.product(*(self._readings(name, fits[name]) for name in open_))
        errors = []
        for chosen in itertools.islice(choices, MOST_ATTEMPTS):
            attempt = replace(self, fits=dict(zip(open_, chosen, strict=True)))
            try:
                attempt(source.sample, Ledger())
            except (sql.SqlError, WrongType) as error:
                errors.append(error.args[0])
            else:
                attempt._refuse_doubts(fits if is_final else {})
                return attempt
        self._refuse_doubts(fits)
        raise self._explained(errors[0], source, fits)

    def _readings(self, name: str, fit: Fit) -> list[Fit]:
        """The ways in which the condition may mean a column, the likeliest first."""
        comparisons = [node for column, node in self._comparisons() if column == name]
        quoted, as_written = self.condition.texts_in(comparisons), Fit(())
        if fit.notation in (TEXT, PADDED):
            return [as_written, fit]
        if any(ORDERING.match(node["type"]) for node in comparisons):
            sorts_as_text = fit.is_iso and all(map(ISO_START.fullmatch, quoted))
            return [fit, as_written] if sorts_as_text else [fit]
        is_code = fit.notation in NUMBERS and any("." in text for text in quoted)  # as 1.10 is
        return [as_written, fit] if is_code or fit.notation == NOTHING else [fit, as_written]

    def _comparisons(self) -> Iterator[tuple[str, sql.Node]]:
        """Each column that is compared as it is, or by its least or greatest value."""
        for node in sql.nodes_in(self.condition.tree):
            inner = (n for n in sql.nodes_in(node) if n["class"] == "FUNCTION")
            changed = sql.columns_in([n for n in inner if n["function_name"] not in ("min", "max")])
            for name in sql.columns_in(node) if node["type"].startswith("COMPARE_") else []:
                if name not in changed and name.lower() in self.used:
                    yield self.used[name.lower()], node

    def _refuse_doubts(self, fits: dict[str, Fit]) -> None:
        """Comparing text with a date goes by spelling, which would select the wrong rows."""
        for name, fit in fits.items():
            if name in self.fits and self.fits[name].notation != TEXT:
                fit.refuse_doubt(name)
        for name, node in self._comparisons():
            if name not in fits or fits[name].notation in (NOTHING, TIMES_OF_DAY, *DATES):
                continue
            value, is_ordered = fits[name].misfit(DATES), ORDERING.match(node["type"])
            is_date = re.match(r"\d+[-./]\w+[-./]\d\d|\d\d?:\d\d", value)
            if any(re.match(r"\d{4}-\d\d", text) for text in self.condition.texts_in(node)):
                is_wrong = is_ordered or is_date or re.fullmatch(r"\d{5}", value)
            else:
                is_wrong = is_ordered and is_date if fits[name].notation == TEXT else None
            if is_wrong and not re.match(r"\d{4}-\d\d", value):
                raise BasketryError(
                    f"{named(self.condition.option)} compares {name!r} with a date or time, but "
                    f"it holds {value!r}. Correct that, name it with {named('missing')}, or use "
                    "strptime in the condition."
                )

    def _explained(self, error: str, source: Tables, fits: dict[str, Fit]) -> BasketryError:
        if unknown := re.search(r'Referenced column "(.*?)"', error):
            return NoColumn(
                f"{named(self.condition.option)}: no column is named {unknown[1]!r} in "
                f"{source.name}.{suggestion(unknown[1], source.columns)} Its columns are "
                f"{listed(source.columns)}. Put text in 'single quotes', and names with spaces "
                'in "double quotes".'
            )
        if "GROUP BY" in error:
            return self.condition.refusal(
                f"{named('where')} tests each row. {named('having')} tests each basket, with all "
                "columns but the key inside aggregates, as in max(status) = 'paid'."
            )
        wanted = [*DATES, *NUMBERS] if self.condition.option == "time" else NUMBERS
        texts = [
            f" {name!r} is text, because it holds "
            f"{fit.misfit(wanted) or _no_number(source, name)!r}."
            for name, fit in fits.items()
            if fit.notation == TEXT
            and (name in source.untyped or self.condition.option in DERIVED)
            and ("VARCHAR" in error or self.condition.option in DERIVED)
        ]
        fix = FIXES.get(self.condition.option, "").format(next(iter(self.used.values()), "x"))
        return self.condition.refusal(error + "".join(texts) + fix * bool(texts))


def _no_number(source: Tables, name: str) -> str:
    cells = list(filter(None, source.sample[name].to_pylist())) or [""]
    return str(next((cell for cell in cells if not re.fullmatch(r"-?[\d.]+", cell)), cells[0]))


def _text_of(table: pa.Table, name: str, missing: Sequence[str]) -> tuple[np.ndarray, pa.Array]:
    codes, labels = columns.labelled(table, name, missing)
    return codes, as_text(labels)


def _fitted(fits: dict[str, Fit], missing: Sequence[str], table: pa.Table) -> dict[str, Fit]:
    return {name: fit.after(_text_of(table, name, missing)[1]) for name, fit in fits.items()}


def _first_fits(
    filters: Iterable[Filter], source: Tables, missing: Sequence[str]
) -> dict[str, Fit]:
    """Where the source has types, text can only turn out to be dates."""
    fits = {
        name: Fit(tuple(NOTATIONS if name in source.untyped else (NOTHING, *DATES)))
        for own in filters
        for name in own.used.values()
        if columns.is_text(source.sample[name].type)
    }
    return _fitted(fits, missing, source.sample)


def holds_for_all(where: str, source: Tables, missing: Sequence[str]) -> np.ndarray:
    """For a source whose sample is all of it. All pass if fewer rows might read otherwise."""
    own = Filter.of("where", where, source, [], missing)
    fits = _first_fits([own], source, missing)
    if any(fit.notation != TEXT and not fit.is_iso for fit in fits.values()):
        return np.ones(len(source.sample), bool)
    own = own.bound(source, fits, is_final=True)
    return own.condition.holds(own.with_types(source.sample))


def with_types(
    reader: Reader, flow: Flow, source: Tables, filters: dict[str, Filter], missing: Sequence[str]
) -> tuple[Flow, dict[str, Filter]]:
    """Give each text column the type that all of its rows fit."""
    fits = _first_fits(filters.values(), source, missing)
    if unsure := {name: fit for name, fit in fits.items() if fit.notation != TEXT}:
        for own in filters.values():  # so that a mistake is refused before anything is read
            own.bound(source, fits, is_final=False)
        pieces, look = [], functools.partial(_fitted, unsure, missing)
        for handle, seen in reader.hold(flow.then(columns.encoded), look):
            pieces.append(Kept(handle))
            fits |= {name: fits[name].joined(fit) for name, fit in seen.items()}
        flow = Flow(consumed(pieces))
        others = (
            _text_of(source.sample, n, missing)[1] for n in source.columns if n in source.untyped
        )
        dotted = {n: new for n, fit in fits.items() if (new := fit.beside_decimal_commas()) != fit}
        fits |= dotted if dotted and any(map(has_decimal_commas, others)) else {}
    return flow, {option: own.bound(source, fits, is_final=True) for option, own in filters.items()}
