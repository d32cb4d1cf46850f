"""The kinds of value that options take. Each checks a value and returns its plain form."""

import codecs
import itertools
import numbers
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from basketry.common.wording import SEPARATOR_NAMES, listed, named

type Check = Callable[[Any], Any]
UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12}
UNITS |= {"ki": 2**10, "mi": 2**20, "gi": 2**30, "ti": 2**40}
LEAST_MEMORY = 10**6


class Unsuitable(ValueError):
    """Says what a value must be."""


def number(low: float, high: float, wanted: str, *, above: bool = False) -> Check:
    def check(value: Any) -> float:
        is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
        if not is_number or not low <= value <= high or (above and value == low):
            raise Unsuitable(wanted)
        return float(value)

    return check


def fraction(wanted: str, *, above: bool = False) -> Check:
    """From 0 to 1, or a percentage such as "1%"."""

    def check(value: Any) -> float:
        if isinstance(value, str) and (
            found := re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*%\s*", value)
        ):
            value = float(f"{found[1]}e-2")
        return float(number(0, 1, wanted, above=above)(value))

    return check


def whole(low: int) -> Check:
    wanted = f"a whole number from {low} up"

    def check(value: Any) -> int:
        if not number(low, float("inf"), wanted)(value).is_integer():
            raise Unsuitable(wanted)
        return int(value)

    return check


def one_of(*choices: str) -> Check:
    def check(value: Any) -> str:
        if str(value).lower() not in choices:
            raise Unsuitable(f"one of {listed(choices)}")
        return str(value).lower()

    return check


def several(each: Check) -> Check:
    def check(value: Any) -> tuple[Any, ...]:
        is_many = isinstance(value, Iterable) and not isinstance(value, str)
        return tuple(map(each, value if is_many else [value]))

    return check


def text(value: Any) -> str:
    if not isinstance(value, str) or not value:
        raise Unsuitable("some text")
    return value


def label(value: Any) -> int | str:
    if isinstance(value, bool) or not isinstance(value, str | numbers.Integral):
        raise Unsuitable("text or a whole number")
    return str(value) if isinstance(value, str) else int(value)


def column(value: Any) -> str:
    return str(label(value))


def switch(value: Any) -> bool:
    if value not in (True, False):
        raise Unsuitable("True or False")
    return bool(value)


def anything(value: Any) -> Any:
    return value


def separator(value: Any) -> str:
    by_name = {name: own for own, name in SEPARATOR_NAMES.items()} | {"\\t": "\t"}
    characters = by_name.get(text(value).lower(), value)
    if set(characters) & set('\r\n"'):
        raise Unsuitable("'tab', 'space', or characters other than quotes and line breaks")
    return str(characters)


def encoding(value: Any) -> str:
    try:
        "".encode(text(value))
    except LookupError:
        raise Unsuitable("an encoding such as 'utf-8' or 'cp1252'") from None
    return codecs.lookup(value).name


def memory(value: Any) -> int:
    found = re.fullmatch(r"\s*(\d+\.?\d*)\s*([kmgt]i?)?b?\s*", str(value).lower())
    if not found or (size := float(found[1]) * UNITS[found[2] or ""]) < LEAST_MEMORY:
        raise Unsuitable("a size such as '512MB' or '4GB'")
    return int(size)


def bins(value: Any) -> int | dict[str, int | list[float]]:
    """A number of bins for all columns, or by column a number or edges."""
    if not isinstance(value, Mapping):
        return int(whole(2)(value))
    return {column(name): _bins_of_column(each) for name, each in value.items()}


def _bins_of_column(value: Any) -> Any:
    if not isinstance(value, Iterable):
        return whole(2)(value)
    wanted = "two or more rising edges for each column"
    edges = list(map(number(float("-inf"), float("inf"), wanted), value))
    if len(edges) < 2 or any(low >= high for low, high in itertools.pairwise(edges)):
        raise Unsuitable(wanted)
    return edges


support = fraction(
    "a fraction above 0 and up to 1 (0.01 is 1%; for a number of baskets use "
    f"{named('min_count')})",
    above=True,
)
