"""SQL conditions on rows, run by DuckDB with no way to reach a file or the network."""

import itertools
import re
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from basketry import arrays
from basketry.data.labels import as_text
from basketry.errors import BasketryError
from basketry.readers import notation
from basketry.readers.cells import distinct, is_text
from basketry.readers.labelling import Labelling
from basketry.readers.notation import DATES, NOTATIONS, TEXT
from basketry.readers.plan import BY_WHERE, Ledger, Planning, Replan
from basketry.readers.tables import Tables
from basketry.wording import listed, named, suggestion

ISO_DATE = r"\d{4}-\d\d"
SEALED = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "temp_directory": "",
    "threads": 1,
    "lock_configuration": True,
}


def rows_where(table: pa.Table, condition: str, option: str = "where") -> np.ndarray:
    """A mask of the rows for which a condition is true."""
    import duckdb

    try:
        with duckdb.connect(config=SEALED) as connection:  # type: ignore[arg-type]
            test = duckdb.SQLExpression(condition)
            # Through bare streams, because for tables DuckDB imports Arrow's datasets and pandas.
            tested = connection.from_arrow(table.__arrow_c_stream__()).select(test)
            answer = pa.RecordBatchReader.from_stream(tested).read_all()
    except (duckdb.Error, OSError) as error:
        problem = str(error).split("\n\n")[0].replace("\n", " ")
        raise BasketryError(f"{named(option)} {condition!r} cannot be used. {problem}") from None
    if answer.shape != (len(table), 1) or not pa.types.is_boolean(answer.schema[0].type):
        raise BasketryError(
            f"{named(option)} must be true or false for each row; {condition!r} is not."
        )
    return arrays.to_numpy(answer.column(0), False)


@dataclass(frozen=True)
class Where:
    condition: str
    notations: dict[str, str | None]  # by column used: how its text is read; None if it has a type
    labelling: Labelling

    def apply(self, table: pa.Table, ledger: Ledger) -> pa.Table:
        columns = [self._typed(table[name], name, ledger) for name in self.notations]
        kept = rows_where(pa.Table.from_arrays(columns, list(self.notations)), self.condition)
        ledger.skipped[BY_WHERE] += len(table) - int(kept.sum())
        return arrays.take(table, kept)

    def _typed(self, column: pa.ChunkedArray, name: str, ledger: Ledger) -> pa.Array:
        written = self.notations[name]
        if written is None:
            return column
        codes, raw = distinct(column)
        values = text = as_text(self.labelling.values(raw))
        if written != TEXT:
            values = NOTATIONS[written](text)
            if (value := notation.misfit(text, values)) is not None:
                raise Replan(("misfit", name, written), value)
            has_rival, value = notation.doubt(text, written)
            if not has_rival:
                ledger.doubts[name] = None
            elif value:
                ledger.doubts.setdefault(name, notation.in_doubt(name, value, written))
        return arrays.take(values, codes)


def plan_where(source: Tables, labelling: Labelling, planning: Planning) -> Where:
    """Give each text column the type of its first rows, unless the condition needs text.

    Where the source has types, text can only turn out to be dates.
    """
    condition = str(planning.options.where)
    unquoted = re.sub(r"'[^']*'", "''", condition)
    used = [n for n in source.columns if re.search(rf"(?<!\w){re.escape(n)}(?!\w)", unquoted, re.I)]
    notations: dict[str, str | None] = dict.fromkeys(used or source.columns[:1])
    misfits: dict[str, str | None] = {}  # by text column: a value that is no number
    unordered: dict[str, str | None] = {}  # and one that does not sort as a date does
    for name in filter(lambda name: _holds_text(source.sample[name].type), notations):
        ruled_out = {n: v for n in NOTATIONS if (v := planning.facts.get(("misfit", name, n)))}
        text = as_text(labelling.values(distinct(source.sample[name])[1])).drop_null()
        tried = [n for n in (NOTATIONS if source.is_untyped else DATES) if n not in ruled_out]
        fallback = TEXT if source.is_untyped else None
        notations[name] = next(notation.fitting(text, tried), fallback)
        others = (value for value in text.to_pylist() if not re.match(ISO_DATE, value))
        unordered[name] = next(itertools.chain(ruled_out.values(), others), None)
        if notations[name] == TEXT and len(text):
            misfit = notation.misfit(text, NOTATIONS["numbers"](text))
            misfits[name] = next(iter(ruled_out.values()), misfit)
    where = Where(condition, notations, labelling)
    typed_names = [name for name, written in notations.items() if written not in (None, TEXT)]
    errors = []
    for as_written in ([], *([name] for name in typed_names), typed_names):
        attempt = replace(where, notations=notations | dict.fromkeys(as_written, TEXT))
        try:
            attempt.apply(source.sample, Ledger())
        except BasketryError as error:
            errors.append(error.args[0])
        else:
            _refuse_ordering_text(attempt, unordered)
            return attempt
    raise BasketryError(_explained(errors[0], source, misfits))


def _holds_text(kind: pa.DataType) -> bool:
    return is_text(kind.value_type if pa.types.is_dictionary(kind) else kind)


def _refuse_ordering_text(where: Where, unordered: dict[str, str | None]) -> None:
    """Comparing text with a date goes by spelling, which would select the wrong rows."""
    for name, value in unordered.items():
        pattern = rf"""(?<!\w){re.escape(name)}"?\s*([<>]=?|between)\s*'{ISO_DATE}"""
        is_text_now = where.notations[name] in (None, TEXT)
        if value and is_text_now and re.search(pattern, where.condition, re.I):
            raise BasketryError(
                f"{named('where')} compares {name!r} with a date, but it holds {value!r}. "
                f"Correct that, name it with {named('missing')}, or use strptime in the condition."
            )


def _explained(error: str, source: Tables, misfits: dict[str, str | None]) -> str:
    if unknown := re.search(r'Referenced column "(.*?)"', error):
        return (
            f"{named('where')}: no column is named {unknown[1]!r} in {source.name}."
            f"{suggestion(unknown[1], source.columns)} Its columns are {listed(source.columns)}. "
            "Put text in 'single quotes', and names with spaces in \"double quotes\"."
        )
    texts = [f" {name!r} is text, because it holds {value!r}." for name, value in misfits.items()]
    return error + "".join(texts if "VARCHAR" in error else [])
