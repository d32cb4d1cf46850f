"""The ways in which untyped text writes numbers and dates."""

import functools
from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry import arrays
from basketry.data.labels import blank_out

NO_NUMBER = ("na", "n/a", "#n/a", "nan", "null", "none", "-", "?")
TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
TEXT = "text"


def _number(pattern: str, kind: pa.DataType, grouping: str, text: pa.Array) -> pa.Array:
    text = pc.replace_substring(pc.utf8_normalize(text, "NFKC"), "\u2212", "-")
    fits = arrays.to_numpy(pc.match_substring_regex(text, f"^[+-]?(?:{pattern})$"))
    digits = pc.replace_substring_regex(blank_out(text, ~fits), f"[+{grouping}]", "")
    return pc.replace_substring(digits, ",", ".").cast(kind)


def _date(orders: tuple[str, ...], text: pa.Array) -> pa.Array:
    # One mark between the parts of the date; no "T", fraction of a second or time zone.
    text = pc.replace_substring_regex(text, r"^(\w+)[-./ ](\w+),?[-./ ](\d+)T?,? ?", r"\1-\2-\3 ")
    text = pc.utf8_rtrim(
        pc.replace_substring_regex(text, r"(:\d\d)(\.\d+)? ?(Z|[+-]\d\d:?\d\d)?$", r"\1"), " "
    )
    text = blank_out(text, ~arrays.to_numpy(pc.match_substring_regex(text, r"^\d{4}-|-\d{4}\b")))
    tries = [pc.strptime(text, o + t, "s", error_is_null=True) for o in orders for t in TIMES]
    return pc.coalesce(*tries)


def _boolean(text: pa.Array) -> pa.Array:
    fits = arrays.to_numpy(pc.match_substring_regex(text, "^(true|false)$", ignore_case=True))
    return blank_out(text, ~fits).cast(pa.bool_())


SPACES = " \u00a0\u202f'"
NUMBERS: dict[str, Callable[[pa.Array], pa.Array]] = {
    name: functools.partial(_number, pattern, kind, grouping)
    for name, pattern, kind, grouping in (
        ("whole numbers", r"0|[1-9]\d{0,17}", pa.int64(), ""),
        ("numbers", r"((0|[1-9]\d*)\.?\d*|\.\d+)([eE][+-]?\d+)?", pa.float64(), ""),
        (
            "decimal commas",
            rf"(\d+|\d{{1,3}}([.{SPACES}]\d{{3}})+)(,\d+)?",
            pa.float64(),
            f".{SPACES}",
        ),
        (
            "thousands commas",
            rf"(\d+|[1-9]\d{{0,2}}([,{SPACES}]\d{{3}})+)(\.\d+)?",
            pa.float64(),
            f",{SPACES}",
        ),
    )
}
DATES: dict[str, Callable[[pa.Array], pa.Array]] = {
    "dates": functools.partial(_date, ("%Y-%m-%d", "%d-%b-%Y", "%b-%d-%Y")),
    "day-first dates": functools.partial(_date, ("%d-%m-%Y",)),
    "month-first dates": functools.partial(_date, ("%m-%d-%Y",)),
}
NOTATIONS = {**NUMBERS, **DATES, "booleans": _boolean}
# Where both of a pair fit a column and disagree, nothing tells which is meant.
RIVALS = {"decimal commas": "thousands commas", "day-first dates": "month-first dates"}


def is_value(text: pa.Array) -> np.ndarray:
    """Which clean texts a notation has to explain."""
    is_word = arrays.positions_in(pc.utf8_lower(text), arrays.texts(NO_NUMBER)) >= 0
    return arrays.to_numpy(text.is_valid()) & ~is_word


def misfit(text: pa.Array, parsed: pa.Array) -> str | None:
    """A value that a notation could not read."""
    unread = np.flatnonzero(is_value(text) & arrays.to_numpy(parsed.is_null()))
    return str(text[unread[0]].as_py()) if len(unread) else None


def fitting(text: pa.Array, names: list[str]) -> Iterator[str]:
    if arrays.to_numpy(pc.match_substring_regex(text, r"^0\d+$")).any():  # codes, such as 007
        return iter([])
    return (name for name in names if misfit(text, NOTATIONS[name](text)) is None)


def doubt(text: pa.Array, name: str) -> tuple[bool, str | None]:
    """Whether the rival notation fits as well, and then a value that it reads differently."""
    if name not in RIVALS:
        return False, None
    ours, theirs = NOTATIONS[name](text), NOTATIONS[RIVALS[name]](text)
    if misfit(text, theirs) is not None:
        return False, None
    differing = np.flatnonzero(arrays.to_numpy(pc.not_equal(ours, theirs)))
    return True, text[differing[0]].as_py() if len(differing) else None


def in_doubt(column: str, value: str, name: str) -> str:
    return (
        f"The column {column!r} may hold {name} or {RIVALS[name]}, and they read {value!r} "
        "differently. Save it with decimal points and no grouping, or dates as 2024-12-31."
    )
