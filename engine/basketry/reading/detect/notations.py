"""Which numbers, dates or times a column of text holds. DuckDB's casts do the reading."""

import contextlib
import itertools
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry.common import arrays, sql
from basketry.common.errors import BasketryError
from basketry.data.labels import KEY_JOINT, blank_out
from basketry.reading.derived import MOST_PLACES

TEXT, NOTHING = "text", "nothing"  # the latter for a column without values
NO_VALUE = ("na", "n/a", "nan", "null", "none", "-", "?")  # in a column of numbers or dates
NO_VALUES = "|".join(map(re.escape, NO_VALUE))
REMARK = rf"# (?:\d+ )?[^\d\s{KEY_JOINT}]+(?: [^{KEY_JOINT}]*)?"  # a comment as wide as a row
EMPTY_KEY = rf"(?i)(?:^|{KEY_JOINT})({NO_VALUES}|\\N|{REMARK})(?:$|{KEY_JOINT})"
SHEET_ERRORS = (
    *("#DIV/0!", "#N/A", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"),
    *("#ERROR!", "#NV", "#WERT!", "#BEZUG!", "#ZAHL!", "#VALEUR!", "#¡DIV/0!", "#¡VALOR!", "#N/D"),
)


TIMES_OF_DAY, PADDED = "times of day", "numbers with leading zeros"
HALF_DAYS = ["%I:%M %p", "%I:%M:%S %p", "%I:%M%p", "%I:%M:%S%p"]
ISO = r"^\d{4}-\d\d-\d\d([ T][\d:.]+)?$"
EXACT_DIGITS = 15  # of an amount; a float keeps that many digits


def _if(pattern: str, value: str, *, unless: bool = False) -> str:
    """DuckDB's casts are lenient, so some texts are kept from them. A text is `v`."""
    return f"CASE WHEN regexp_matches(v, {sql.literal(pattern)}) != {unless} THEN {value} END"


def _number(kind: str, point: str, marks: str) -> str:
    """Marks may part the thousands. A code such as 007 is no number."""
    grouped = _if(
        rf"^[+-]?[1-9]\d{{0,2}}([{marks}]\d{{3}})+([{point}]|$)",
        f"regexp_replace(v, {sql.literal(f'[{marks}]')}, '', 'g')",
    )
    text = f"coalesce({grouped}, {_if(f'[{marks}_]|^[+-]?0[^{point}eE]', 'v', unless=True)})"
    number = f"TRY_CAST(replace(replace({text}, '{point}', '.'), '\u2212', '-') AS {kind})"
    return number if kind == "DOUBLE" else _if(r"^[+\-\x{2212}]?\d+$", number)


def _instant(order: str, fields: str) -> str:
    """A date whose `fields` put the year first; then any time, which is UTC if it has no zone."""
    iso = f"regexp_replace(v, '{order}', '{fields} ')"
    iso = rf"regexp_replace({iso}, ' +(\d+:\S+) ([+-])', ' \1\2')"  # no space before an offset
    formats = [
        f"%Y-{month}-%d{time}"
        for month in ("%m", "%b", "%B")
        for time in ("", " %H:%M", " %H:%M:%S", *(f" {clock}" for clock in HALF_DAYS))
    ]
    cast = _if("(?i)[ap]m$", f"TRY_CAST(trim({iso}) AS TIMESTAMPTZ)", unless=True)
    return _if(order, f"coalesce({cast}, try_strptime(trim({iso}), {formats})::TIMESTAMPTZ)")


SPACES = r" '\x{2019}"
NUMBERS = {
    "whole numbers": _number("BIGINT", ".", SPACES),
    "long whole numbers": _number("DECIMAL(38, 0)", ".", SPACES),
    "numbers": _number("DOUBLE", ".", SPACES),
    "decimal commas": _number("DOUBLE", ",", f".{SPACES}"),
    "thousands commas": _number("DOUBLE", ".", f",{SPACES}"),
}
ORDERS = {
    "": _instant(r"^(\d{4})[-./](\w+)[-./](\d\d?)(T| +|$)", r"\1-\2-\3"),
    "day-first ": _instant(r"^(\d\d?)[-./ ]+(\w+)[-./, ]+(\d{4})(T|,? +|$)", r"\3-\2-\1"),
    "month-first ": _instant(r"^(\w+)[-./ ]+(\d\d?)[-./, ]+(\d{4})(T|,? +|$)", r"\3-\1-\2"),
}
DATES = {
    order + kind: value
    for order, instant in ORDERS.items()
    for kind, value in {
        "dates": _if(":", f"({instant})::DATE", unless=True),
        "times": _if(
            r"(?i):.*([-+/z]|utc|gmt|[ecmp][sd]?t)", f"({instant})::TIMESTAMP", unless=True
        ),
        "times with zones": instant,
    }.items()
}
CLOCK = f"coalesce(try_strptime(v, {HALF_DAYS})::TIME, TRY_CAST(v AS TIME))"
NOTATIONS = {NOTHING: "NULL"} | NUMBERS | DATES
NOTATIONS[TIMES_OF_DAY] = _if(r"(?i)^\d\d?:[\d:.]+( ?[ap]m)?$", CLOCK)
NOTATIONS["booleans"] = _if("(?i)^(true|false)$", "TRY_CAST(v AS BOOLEAN)")
NOTATIONS[PADDED] = _if(r"^[+-]?\d{1,15}(\.\d+)?$", "TRY_CAST(v AS DOUBLE)")
# Where both of a pair fit a column and disagree, nothing tells which is meant.
RIVALS = {"decimal commas": "thousands commas"}
RIVALS |= {name: name.replace("day", "month") for name in DATES if name.startswith("day")}


def read(text: pa.Array, notations: Sequence[str]) -> dict[str, pa.Array]:
    """The values in each notation, missing where it does not fit."""
    text = pc.utf8_normalize(text, "NFKC")  # full-width digits, and spaces that do not break
    found = sql.select(pa.table({"v": text}), ", ".join(map(NOTATIONS.__getitem__, notations)))
    return dict(zip(notations, map(arrays.whole, found.columns), strict=True))


def values_of(text: pa.Array, notation: str) -> pa.Array:
    if notation in (TEXT, NOTHING):
        return text if notation == TEXT else pa.nulls(len(text))
    kind = {"whole numbers": pa.int64(), "numbers": pa.float64()}.get(notation)
    plain = kind and _plain_numbers(text, kind)
    return read(only_values(text), [notation])[notation] if plain is None else plain


def _plain_numbers(text: pa.Array, kind: pa.DataType) -> pa.Array | None:
    """The commonest case needs only Arrow, which starts and answers sooner."""
    if not pc.any(pc.match_substring_regex(text, r"^[+-]?0[^.]|[^-\d.]")).as_py():
        with contextlib.suppress(pa.ArrowInvalid):
            return text.cast(kind)
    return None


def only_values(text: pa.Array) -> pa.Array:
    """Without the words that stand for a missing number or date."""
    return blank_out(text, arrays.positions_in(pc.utf8_lower(text), arrays.texts(NO_VALUE)) >= 0)


def words_for_no_key(keys: pa.Array) -> list[str]:
    if pa.types.is_integer(keys.type):
        return []
    some = keys.filter(pc.match_substring_regex(keys, EMPTY_KEY))[:100].to_pylist()
    return [re.findall(EMPTY_KEY, key)[0] for key in some]


def _places(text: pa.Array) -> float:
    lengths = arrays.to_numpy(pc.binary_length(text))
    if (
        lengths.max(initial=0) > EXACT_DIGITS
        or pc.any(pc.match_substring_regex(text, r"\pL")).as_py()
    ):
        return np.inf
    fractions = pc.replace_substring_regex(text, r"^[^.,]*$|^.*[.,]", "")
    return int(arrays.to_numpy(pc.utf8_length(fractions)).max(initial=0))


class Fit(NamedTuple):
    """What some of a column's texts allow it to be."""

    fitting: tuple[str, ...]
    misfits: tuple[tuple[str, str], ...] = ()  # a text that rules out a notation; near misses last
    doubts: tuple[tuple[str, str], ...] = ()  # a text that a notation and its rival read apart
    places: float = 0  # after the decimal mark; infinite if some number is too long for an amount
    is_iso: bool = True

    @property
    def notation(self) -> str:
        return next(iter(self.fitting), TEXT)

    def values(self, text: pa.Array) -> pa.Array:
        """Amounts are decimals, so that 0.70 + 0.10 is 0.80."""
        values = values_of(text, self.notation)
        is_amount = pa.types.is_floating(values.type) and self.places <= MOST_PLACES
        return values.cast(pa.decimal128(38, int(self.places))) if is_amount else values

    def after(self, text: pa.Array) -> Fit:
        text = only_values(text).drop_null()
        if len(text) and _plain_numbers(text, pa.int64()) is not None:
            fitting = [*NUMBERS, PADDED] if _places(text) == 0 else NUMBERS
            others = (name for name in self.fitting if name not in fitting)
            return self.joined(
                Fit((), tuple((name, text[0].as_py()) for name in others), (), _places(text), False)
            )
        values, misfits, doubts = read(text, self.fitting), {}, dict[str, str]()
        for name in sorted(values, key=lambda name: -values[name].null_count):
            if values[name].null_count:
                misfits[name] = text.filter(values[name].is_null())[0].as_py()
            elif (rival := values.get(RIVALS.get(name, ""))) is not None:
                differing = text.filter(pc.not_equal(values[name], rival))
                doubts |= {name: differing[0].as_py()} if len(differing) else {}
        is_iso = pc.all(pc.match_substring_regex(text, ISO), min_count=0).as_py()
        return self.joined(
            Fit((), tuple(misfits.items()), tuple(doubts.items()), _places(text), is_iso)
        )

    def joined(self, later: Fit) -> Fit:
        misfits = tuple(pair for pair in later.misfits if pair[0] in self.fitting)
        fitting = tuple(name for name in self.fitting if name not in dict(misfits))
        doubts = tuple((dict(later.doubts) | dict(self.doubts)).items())
        places, is_iso = max(self.places, later.places), self.is_iso and later.is_iso
        return Fit(fitting, self.misfits + misfits, doubts, places, is_iso)

    def misfit(self, among: Iterable[str]) -> str:
        return next((text for name, text in reversed(self.misfits) if name in among), "")

    def beside_decimal_commas(self) -> Fit:
        """Where other columns have those, 1.200 is twelve hundred."""
        if self.notation != "numbers" or "decimal commas" not in self.fitting:
            return self
        return self._replace(fitting=("decimal commas",))

    def refuse_doubt(self, column: str) -> None:
        text = dict(self.doubts).get(self.notation)
        if text and RIVALS[self.notation] in self.fitting:
            raise in_doubt(column, text, self.notation)


def has_decimal_commas(text: pa.Array) -> bool:
    """Whether all are numbers, and some have a comma that cannot part thousands."""
    text = only_values(text).drop_null()
    is_number, is_telling = (
        pc.match_substring_regex(text, p) for p in (r"^-?[\d.]+(,\d+)?$", r",\d\d?$")
    )
    return bool(pc.all(is_number).as_py() and pc.any(is_telling).as_py())


class Numbers(NamedTuple):
    """A column's texts in the notation that reads the most of them."""

    notation: str
    values: np.ndarray  # NaN for a text that is no finite number
    doubt: str | None  # a text that the rival notation, if it reads as many, reads differently


def numbers_in(texts: Sequence[pa.Array]) -> list[Numbers]:
    plain = [_plain_numbers(text, pa.float64()) for text in texts]
    others = iter(_best_readings([t for t, own in zip(texts, plain, strict=True) if own is None]))
    return [
        next(others) if own is None else Numbers("numbers", arrays.to_numpy(own, np.nan), None)
        for own in plain
    ]


def _best_readings(texts: list[pa.Array]) -> list[Numbers]:
    if not texts:
        return []
    found = read(pa.concat_arrays(texts), ["numbers", "decimal commas", "thousands commas"])
    readings = np.array([arrays.to_numpy(values, np.nan) for values in found.values()])
    readings[np.isinf(readings)] = np.nan
    ends, chosen = itertools.accumulate(map(len, texts)), []
    for text, own in zip(texts, np.split(readings, list(ends)[:-1], axis=1), strict=True):
        unread = np.isnan(own).sum(axis=1)
        is_differing = (np.abs(own[1] - own[2]) > 0) & (unread[0] > unread[1] == unread[2])
        doubt = arrays.take(text, is_differing)[0].as_py() if is_differing.any() else None
        chosen.append(Numbers(list(found)[unread.argmin()], own[unread.argmin()], doubt))
    return chosen


def in_doubt(column: str, text: str, notation: str) -> BasketryError:
    fix = f"strptime({column}, '%d/%m/%Y')" if notation in DATES else f"replace({column}, ',', '')"
    form = "as 2024-12-31" if notation in DATES else "with decimal points and no grouping"
    return BasketryError(
        f"The column {column!r} may hold {notation} or {RIVALS[notation]}, and they read {text!r} "
        f"differently. Save it {form}, or say which in SQL, as with {fix}."
    )
