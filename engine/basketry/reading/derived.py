"""The columns that `value`, `per` and `time` make for each row, and values as whole units."""

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.common.errors import BasketryError
from basketry.common.wording import named
from basketry.reading.flow import Ledger

DERIVED = {option: f"\x1f{option}" for option in ("value", "per", "time")}
MOST_PLACES = 6
MOST_UNITS = 2.0**62  # of all values together, so that no sum overflows


class WrongType(BasketryError):
    """The expression gives what its option cannot use."""


def is_number(kind: pa.DataType) -> bool:
    return bool(
        pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    )


def copied(option: str, name: str, table: pa.Table, _ledger: Ledger) -> pa.Table:
    return with_derived(option, arrays.whole(table[name]), table)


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
        and column.null_count < len(column) + pa.types.is_string(kind)
    ):
        raise WrongType(
            "It must give a number." if option == "value" else "It must give a time or a number."
        )
    return table.append_column(
        DERIVED[option], column.cast(pa.float64(), safe=False) if option == "time" else column
    )


def scale_of(kind: pa.DataType) -> int:
    """How many units make 1."""
    if pa.types.is_decimal(kind):
        return int(10 ** min(max(0, kind.scale), MOST_PLACES))
    return int(10**MOST_PLACES) if pa.types.is_floating(kind) else 1


def in_units(values: pa.ChunkedArray, scale: int) -> np.ndarray:
    """A blank is 0."""
    if scale == 1 and pa.types.is_signed_integer(values.type):
        return arrays.to_numpy(values).astype(np.int64)
    floats = arrays.to_numpy(values.cast(pa.float64(), safe=False))
    floats = np.where(np.isnan(floats), 0, floats) * scale
    if len(
        odd := floats[~(np.abs(floats) < MOST_UNITS) | ((scale == 1) & (floats != np.rint(floats)))]
    ):
        raise BasketryError(
            f"{named('value')} gives {odd[0] / scale:g}, which cannot be summed with the others. "
            "Leave such rows out, or cast the values to one type."
        )
    return np.rint(floats).astype(np.int64)
