"""Rows as CSV or JSON Lines.

A set is a JSON list in both. In CSV that keeps it unambiguous, on one line, and, as it starts
with a bracket, never a formula.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from basketry.common import arrays
from basketry.data import labels as label_rules
from basketry.native.kernels.memory import SLACK, padded
from basketry.output.formats import kernels
from basketry.output.formats.kernels import COMMA, Column

LONGEST_ESCAPE, MARKS_PER_ITEM = 6, 5
UNENDING = b"nan,inf,-inf,"  # for CSV; JSON has only null
UNENDING_BOUNDS = np.array([[0, 4], [4, 8], [8, 13]])


class Pieces(NamedTuple):
    """As a `Column` has them."""

    bounds: np.ndarray
    text: np.ndarray

    @classmethod
    def ending_at(cls, ends: np.ndarray, text: np.ndarray) -> Pieces:
        return cls(np.repeat(np.append(0, ends), 2)[1:-1], text)


@dataclass(frozen=True)
class Lines:
    """An encoder. `marks` are constant columns at the end."""

    in_csv: bool
    marks: dict[str, str]
    takes_dictionaries = True
    modules = (kernels.__name__,)

    def __call__(self, batches: Iterator[pa.RecordBatch]) -> Iterator[np.ndarray]:
        spelled: list[tuple[pa.Array, Pieces]] = []  # the last dictionary
        for batch in filter(len, batches):
            first, *afters = self._between_cells(batch.schema)
            afters[-1] += first
            columns = [self._column(own, spelled) for own in batch.columns]
            for column, after in zip(columns, afters, strict=True):
                column.after, column.after_size = _with_slack(after), len(after)
            size = sum(map(kernels.size_of_pieces, columns)) + len(batch) * len(b"".join(afters))
            (out := padded(size + len(first), np.uint8))[: len(first)] = np.frombuffer(
                first, np.uint8
            )
            end = kernels.write_lines(Column.array(columns), len(batch), out, len(first))
            yield out[: end - len(first)]

    def _between_cells(self, schema: pa.Schema) -> list[bytes]:
        """The text before each cell, and that after the last."""
        opening, closing = ('"[', ']"') if self.in_csv else "[]"
        texts = ["" if self.in_csv else "{"]
        for at, field in enumerate(schema):
            is_set = pa.types.is_list(field.type)
            texts[-1] += "," * (at > 0) + f'"{field.name}":' * (not self.in_csv) + opening * is_set
            texts.append(closing * is_set)
        for name, mark in self.marks.items():
            texts[-1] += f",{mark}" if self.in_csv else f',"{name}":"{mark}"'
        texts[-1] += "\n" if self.in_csv else "}\n"
        return [text.encode() for text in texts]

    def _column(self, values: pa.Array, spelled: list[tuple[pa.Array, Pieces]]) -> Column:
        offsets = np.zeros(0, np.int32)
        if is_set := pa.types.is_list(values.type):
            offsets, values = arrays.list_parts(values)
        if pa.types.is_dictionary(values.type):
            codes, labels = arrays.to_numpy(values.indices), values.dictionary
            if not (spelled and spelled[0][0].equals(labels)):
                spelled[:] = [(labels, self._pieces(labels, is_set))]
            pieces = spelled[0][1]
        else:
            codes, labels = _coded(values)
            pieces = self._pieces(labels, is_set)
        return Column(offsets=offsets, codes=codes.astype(np.int64, copy=False), **pieces._asdict())

    def _pieces(self, values: pa.Array, is_set: bool) -> Pieces:
        if not pa.types.is_string(values.type):
            return _numbers(arrays.to_numpy(values), self.in_csv)
        return _cells(values) if self.in_csv and not is_set else _strings(values, self.in_csv)


def _coded(values: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """Figures repeat, and spelling one is slow."""
    if pa.types.is_string(values.type):
        return label_rules.encode(values)
    numbers = arrays.to_numpy(values, np.nan)
    codes, kept = arrays.empty(len(numbers), np.int64), arrays.empty(len(numbers), np.int64)
    slots = np.zeros(1 << kernels.SLOT_BITS, np.int64)
    size = kernels.drop_repeats(numbers.view(np.int64), slots, codes, kept)
    return codes, arrays.from_numpy(kept[:size].view(numbers.dtype))


def _numbers(numbers: np.ndarray, in_csv: bool) -> Pieces:
    listed = orjson.dumps(numbers, option=orjson.OPT_SERIALIZE_NUMPY)
    text = _with_slack(listed[1:-1] + b"," + UNENDING)
    pieces = Pieces.ending_at(np.flatnonzero(text[: len(listed) - 1] == COMMA) + 1, text)
    if in_csv and len(odd := np.flatnonzero(~np.isfinite(numbers))):
        which = (numbers[odd] > 0) + 2 * (numbers[odd] < 0)
        pieces.bounds.reshape(-1, 2)[odd] = len(listed) - 1 + UNENDING_BOUNDS[which]
    return pieces


def _strings(labels: pa.Array, in_csv: bool) -> Pieces:
    offsets, text = arrays.text_parts(labels)
    room = MARKS_PER_ITEM * len(labels) + LONGEST_ESCAPE * int(offsets[-1] - offsets[0])
    ends, out = np.empty(len(labels), np.int64), padded(room, np.uint8)
    kernels.write_strings(offsets, text, in_csv, ends, out)
    return Pieces.ending_at(ends, out)


def _cells(values: pa.Array) -> Pieces:
    """Single items and keys in CSV. An apostrophe goes before what could be read as a formula."""
    guarded = pc.replace_substring_regex(values, r"^[=+\-@'\t\r]", r"'\0")
    opening, closing, nothing = arrays.texts(['"', '",', ""])
    doubled = pc.replace_substring(guarded, '"', '""')
    quoted = pc.binary_join_element_wise(opening, doubled, closing, nothing)
    offsets, text = label_rules.padded_text(quoted)
    return Pieces.ending_at(offsets[1:], text)


def _with_slack(text: bytes) -> np.ndarray:
    return np.frombuffer(text + bytes(SLACK), np.uint8)
