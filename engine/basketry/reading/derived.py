"""The columns that `value`, `per` and `time` make for each row, and values as whole units."""

import contextlib
import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from basketry.common import arrays, sql
from basketry.common.errors import BasketryError
from basketry.common.wording import choices, named, typed
from basketry.reading.columns import is_number, is_text, with_blanks
from basketry.reading.flow import Ledger

DERIVED = {option: f"\x1f{option}" for option in ("value", "per", "time")}
_DAY, _MONTH, _YEAR = r"([0-2]\d|3[01])", r"(0[1-9]|1[0-2])", r"(19|20)\d\d"
YEAR_FIRST = re.compile(_YEAR + _MONTH + _DAY)
YEAR_LAST = re.compile(rf"(([0-3]?\d){_MONTH}|(0?[1-9]|1[0-2]){_DAY}){_YEAR}(\.0)?")
MOST_PLACES = 6
MOST_UNITS = 2.0**62  # of all values together, so that no sum overflows


class WrongType(BasketryError):
    """The expression gives what its option cannot use."""


def copied(
    option: str, name: str, missing: Sequence[str], table: pa.Table, _ledger: Ledger
) -> pa.Table:
    return with_derived(option, arrays.whole(with_blanks(table[name], missing)), table)


def with_derived(option: str, column: pa.Array, table: pa.Table) -> pa.Table:
    kind = column.type
    if option == "time" and (pa.types.is_timestamp(kind) or pa.types.is_date(kind)):
        column = column.cast(pa.timestamp("us", getattr(kind, "tz", None)), safe=False).cast(
            pa.int64()
        )
    elif option == "time" and pa.types.is_time(kind):
        column = column.cast(pa.time64("us"), safe=False).cast(pa.int64())
    elif (
        option != "per"
        and not is_number(kind)
        and (pa.types.is_string(kind) or column.null_count < len(column))
    ):
        raise WrongType(
            "It must give a number." if option == "value" else "It must give a time or a number."
        )
    return table.append_column(DERIVED[option], _as_time(column) if option == "time" else column)


def _as_time(numbers: pa.Array) -> pa.Array:
    """Whole numbers stay whole, since a float would join those of more than 16 digits."""
    if not (pa.types.is_floating(numbers.type) or getattr(numbers.type, "scale", 0)):
        with contextlib.suppress(pa.ArrowInvalid):
            return numbers.cast(pa.int64())
    return numbers.cast(pa.float64(), safe=False)


def refuse_packed_dates(name: str, cells: pa.ChunkedArray) -> None:
    """As a number, a date without separators sorts rightly only if its year comes first."""
    if not (is_number(cells.type) or is_text(cells.type)):
        return
    texts = [text for text in cells.cast(pa.string()).to_pylist() if text]
    if texts and all(map(YEAR_LAST.fullmatch, texts)) and not all(map(YEAR_FIRST.fullmatch, texts)):
        day_first = f"strptime(lpad({sql.name(name)}::varchar, 8, '0'), '%d%m%Y')"
        raise BasketryError(
            f"{named('time')}: {name!r} holds {texts[0]}, which looks like a date with the year "
            "last, and would sort wrongly as a number."
            + choices(
                [
                    (typed(time=day_first), "the day is first"),
                    (typed(time=day_first.replace("%d%m", "%m%d")), "the month is first"),
                    (typed(time=f"{sql.name(name)}::bigint"), "it is a plain number"),
                ]
            )
        )


def scale_of(kind: pa.DataType) -> int:
    """How many units make 1. Later rows may have more places than those that gave the type."""
    has_places = pa.types.is_floating(kind) or (pa.types.is_decimal(kind) and kind.scale > 0)
    return int(10**MOST_PLACES) if has_places else 1


def in_units(values: pa.ChunkedArray, scale: int, source: str) -> np.ndarray:
    """A blank is 0. `source` says what gave the values."""
    if scale == 1 and pa.types.is_signed_integer(values.type):
        return arrays.to_numpy(values).astype(np.int64)
    floats = arrays.to_numpy(values.cast(pa.float64(), safe=False))
    floats = np.where(np.isnan(floats), 0, floats) * scale
    if len(
        odd := floats[~(np.abs(floats) < MOST_UNITS) | ((scale == 1) & (floats != np.rint(floats)))]
    ):
        raise BasketryError(
            f"{source} gives {odd[0] / scale:g}, which cannot be summed with the others. "
            "Leave such rows out, or cast the values to one type."
        )
    return np.rint(floats).astype(np.int64)
