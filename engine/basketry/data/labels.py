"""What makes two items the same, and in which order items stand.

Labels are an int64 array or a text array. Text is trimmed, so a leading space is free to mark the
integers in a mix of both.
"""

import datetime
import decimal
import enum
import numbers
import unicodedata
import uuid
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry.common import arrays
from basketry.common.errors import BasketryError
from basketry.common.options import Label as Label
from basketry.data.kernels.dictionary import Dictionary, intern_texts
from basketry.data.kernels.shards import hash_texts, parse_integers
from basketry.native.kernels.memory import padded

INTEGER_MARK = " "
KEY_JOINT = "\x1f"  # between the parts of a basket's key
LONG_COLUMN = 10_000
CLOSE_SPAN = 8  # times their number: a table of that size is still faster than hashing
LONG_RUN = 3  # where equal numbers stand together so often, each run is hashed once
INTEGERS = range(-(2**63), 2**63)
PRINTABLE_TYPES = (numbers.Number, datetime.date, datetime.time, uuid.UUID, enum.Enum)
WHOLE_WITH_ZEROS = r"^(0|-?[1-9]\d*)(\.00?|\.0{4,}|,0)$"  # 1.000 may be a thousand


def as_labels(values: pa.Array) -> pa.Array:
    """Values of any type as labels, missing where a value is blank or NaN.

    A whole number is the same label whatever its type, and whatever else its column holds.
    """
    kind = values.type
    if pa.types.is_floating(kind):
        floats = arrays.to_numpy(values.cast(pa.float64()), np.nan)
        is_whole = (floats == np.floor(floats)) & (np.abs(floats) < INTEGERS.stop)
        whole = arrays.from_numpy(np.where(is_whole, floats, 0).astype(np.int64))
        if not (is_whole | np.isnan(floats)).all():
            both = whole.cast(pa.string()), values.cast(pa.string())
            whole = pc.if_else(arrays.from_numpy(is_whole), *both)
        return blank_out(whole, np.isnan(floats))
    if pa.types.is_decimal(kind) or kind == pa.uint64() or "binary" in str(kind):
        texts = ["" if value is None else _exact_text(value) for value in values.to_pylist()]
        return as_integers_if_all_are(clean(arrays.texts(texts)))
    try:
        if pa.types.is_integer(kind) or pa.types.is_null(kind):
            return values.cast(pa.int64())
        text = values.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise BasketryError(f"Items must be text or numbers, not {kind}: {error}") from None
    if pa.types.is_temporal(kind):  # in seconds and in nanoseconds alike
        text = pc.replace_substring_regex(text, r"(?:\.0+|(\.\d*?)0+)(Z|[+-]\d+)?$", r"\1\2")
    return clean(text)


def _exact_text(value: int | decimal.Decimal | bytes) -> str:
    if isinstance(value, bytes):
        text = value.decode(errors="replace")
        return text if text.encode() == value and text.isprintable() else value.hex()
    return str(int(value)) if value == int(value) else f"{value:f}".rstrip("0")


def label_of(value: Any) -> Label | None:
    """`as_labels`, for one Python value."""
    if isinstance(value, str):
        return clean_text(value) or None
    kind = type(value).__name__
    if value is None or kind in ("NAType", "NaTType", "MaskedConstant"):
        return None
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if not isinstance(value, PRINTABLE_TYPES) and kind not in ("Period", "Interval"):
        raise BasketryError(f"An item must be text or a number, not {value!r:.60}.")
    if isinstance(value, numbers.Integral):
        if int(value) not in INTEGERS:
            raise BasketryError(
                f"The item {value} is beyond signed 64-bit integers; give it as text."
            )
        return int(value)
    if isinstance(value, decimal.Decimal) and value.is_finite():
        return as_integers_if_all_are(arrays.texts([_exact_text(value)]))[0].as_py()
    if isinstance(value, float | np.floating | decimal.Decimal):
        floats = np.array([value], np.float32 if isinstance(value, np.float32) else float)
        return as_labels(arrays.from_numpy(floats))[0].as_py()
    return str(value)


def labels_from(values: list[Any]) -> pa.Array:
    """`as_labels`, for Python values of any mix of types."""
    known: dict[Any, int] = {}
    try:
        codes = [known.setdefault((type(value), value), len(known)) for value in values]
        labels = [label_of(value) for _, value in known]
        found = from_python([0 if label is None else label for label in labels])
    except (TypeError, UnicodeError) as error:
        raise BasketryError(f"An item must be valid text or a number: {error}.") from None
    is_missing = np.array([label is None for label in labels], bool)
    return arrays.take(blank_out(found, is_missing), np.array(codes, np.int64))


def without_zero_fractions(text: pa.Array) -> pa.Array:
    """`7.0` as `7`: a program writes whole numbers so once a column has a gap."""
    if not any(mark in arrays.text_parts(text)[1] for mark in b".,"):
        return text
    return pc.replace_substring_regex(text, WHOLE_WITH_ZEROS, r"\1")


def as_keys(labels: pa.Array) -> pa.Array:
    """Labels that name baskets or customers. Whole numbers, as most of them are, regroup faster."""
    if not pa.types.is_string(labels.type):
        return labels
    return as_integers_if_all_are(without_zero_fractions(as_text(labels)))


def case_folded(text: pa.Array) -> pa.Array:
    return pc.utf8_lower(pc.utf8_upper(text))


def clean_text(text: str) -> str:
    return unicodedata.normalize("NFC", text.rstrip("\0").strip())


def clean(text: pa.Array) -> pa.Array:
    text = pc.utf8_trim_whitespace(pc.utf8_rtrim(text, "\0"))
    if arrays.text_parts(text)[1].max(initial=0) >= 0x80:
        text = arrays.texts([clean_text(t or "") for t in text.to_pylist()])
    is_blank = arrays.to_numpy(pc.binary_length(text)) == 0
    return blank_out(text, is_blank)


def blank_out(values: pa.Array, where: np.ndarray) -> pa.Array:
    if not where.any():
        return values
    return pc.if_else(arrays.from_numpy(where), pa.nulls(len(values), values.type), values)


def from_python(labels: Sequence[Label]) -> pa.Array:
    """Labels that are clean already."""
    if all(isinstance(label, int) for label in labels):
        return arrays.from_numpy(np.array(labels, np.int64))
    return arrays.texts([n if isinstance(n, str) else f"{INTEGER_MARK}{n}" for n in labels])


def to_python(labels: pa.Array) -> list[Label]:
    values: list[Any] = labels.to_pylist()
    if pa.types.is_integer(labels.type):
        return values
    return [int(v) if isinstance(v, str) and v.startswith(INTEGER_MARK) else v for v in values]


def as_integers_if_all_are(text: pa.Array) -> pa.Array:
    """For text from a file that has no types. Only what reads back the same is an integer."""
    if not pa.types.is_string(text.type):
        return text
    present = text.drop_null() if text.null_count else text
    if not parse_integers(
        *arrays.text_parts(present), integers := arrays.empty(len(present), np.int64)
    ):
        return text
    return text.cast(pa.int64()) if text.null_count else arrays.from_numpy(integers)


def as_text(labels: pa.Array) -> pa.Array:
    text = labels.cast(pa.string())
    return text if pa.types.is_integer(labels.type) else pc.utf8_ltrim(text, INTEGER_MARK)


def as_type(labels: pa.Array, kind: pa.DataType) -> pa.Array:
    """Shards of a file hold integers where they can; the whole holds text if any shard does."""
    return labels if labels.type == kind else labels.cast(kind)


def encode(values: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """As `arrays.encode`, in any order; faster for much text, and integers close or in runs."""
    if values.null_count or not len(values):
        return arrays.encode(values)
    if values.type == pa.string() and len(values) >= LONG_COLUMN:
        codes, dictionary = arrays.empty(len(values), np.int32), Dictionary()
        intern_texts(*padded_text(values), dictionary, codes)
        return codes, dictionary.texts()
    if values.type == pa.int64():
        integers = arrays.to_numpy(values)
        lowest, highest = int(integers.min()), int(integers.max())
        if highest - lowest < CLOSE_SPAN * len(values):
            places, is_there = integers - lowest, np.zeros(highest - lowest + 1, bool)
            is_there[places] = True
            codes = arrays.renumbered(is_there).take(places)
            return codes, arrays.from_numpy(np.flatnonzero(is_there) + lowest)
        is_new = np.append(True, integers[1:] != integers[:-1])
        if np.count_nonzero(is_new) * LONG_RUN < len(values):
            starts = np.flatnonzero(is_new)
            codes, distinct = arrays.encode(arrays.take(values, starts))
            return np.repeat(codes, np.diff(starts, append=len(values))), distinct
    return arrays.encode(values)


def padded_text(values: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Offsets and bytes, with the slack that kernels need."""
    offsets, text = arrays.text_parts(values)
    copy = padded(offsets[-1] - offsets[0], np.uint8)
    copy[: offsets[-1] - offsets[0]] = text[offsets[0] : offsets[-1]]
    return offsets - offsets[0], copy


def hashes_of(labels: pa.Array) -> np.ndarray:
    """The same for an integer and for its text."""
    hashes = np.empty(len(labels), np.int64)
    hash_texts(*padded_text(labels.cast(pa.string())), hashes)
    return hashes


def joined(parts: Sequence[pa.Array]) -> pa.Array:
    is_text = any(pa.types.is_string(part.type) and len(part) > part.null_count for part in parts)
    return pa.concat_arrays([as_type(p, pa.string() if is_text else pa.int64()) for p in parts])


def marked_integers(labels: pa.Array) -> np.ndarray:
    if pa.types.is_integer(labels.type):
        return np.zeros(len(labels), bool)
    return arrays.to_numpy(pc.starts_with(labels, INTEGER_MARK))


def refuse_twins(labels: pa.Array) -> None:
    """Results store a mix as text, where 7 could not be told from "7"."""
    if not (marked := marked_integers(labels)).any():
        return
    if (found := arrays.positions_in(as_text(arrays.take(labels, marked)), labels).max()) >= 0:
        twin = labels[int(found)].as_py()
        raise BasketryError(
            f"The items hold both the integer {twin} and the text '{twin}'. "
            "Convert one to the other."
        )


def label_order(labels: pa.Array) -> np.ndarray:
    """The positions that sort the labels, integers before text."""
    if arrays.are_few_integers(labels):
        return arrays.to_numpy(labels).argsort(kind="stable")
    if marked_integers(labels).any():
        keys = [(isinstance(label, str), label) for label in to_python(labels)]
        return np.array(sorted(range(len(keys)), key=keys.__getitem__), np.int64)
    return arrays.to_numpy(pc.sort_indices(labels)).view(np.int64)


def for_results(labels: pa.Array) -> tuple[pa.Array, list[int]]:
    """Labels as results store them, and which of the texts stand for integers."""
    marked = marked_integers(labels)
    if not marked.any():
        return labels, []
    integers = arrays.take(labels, marked).to_pylist()
    return pc.utf8_ltrim(labels, INTEGER_MARK), list(map(int, integers))
