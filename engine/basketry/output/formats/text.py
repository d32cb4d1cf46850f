"""Rows as CSV or JSON Lines.

A set is a JSON list in both. In CSV that keeps it unambiguous, on one line, and, as it starts
with a bracket, never a formula.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry.common import arrays
from basketry.data.labels import blank_out
from basketry.output.formats.kernels import Cells, write_lists

LONGEST_INTEGER, LONGEST_ESCAPE, MARKS_PER_ITEM = 20, 6, 5


def _json_lists(column: pa.Array, in_csv: bool) -> pa.Array:
    offsets, items = arrays.list_parts(column)
    ends = np.zeros(len(offsets), np.int64)
    cells = Cells(offsets=offsets, in_csv=in_csv, ends=ends[1:])
    room = MARKS_PER_ITEM * (len(items) + len(offsets))
    if pa.types.is_integer(items.type):
        cells.integers, room = arrays.to_numpy(items), room + LONGEST_INTEGER * len(items)
    else:
        cells.text_offsets, cells.text = arrays.text_parts(items)
        room += LONGEST_ESCAPE * int(cells.text_offsets[-1] - cells.text_offsets[0])
    cells.out = arrays.empty(room, np.uint8)
    write_lists(cells)
    return arrays.text_array(ends, cells.out, pa.large_string())


def _as_text(column: pa.Array, in_csv: bool) -> pa.Array:
    if pa.types.is_list(column.type):
        return _json_lists(column, in_csv)
    codes, values = arrays.encode(column)  # measures repeat, and spelling a float is slow
    text = values.cast(pa.string())
    if pa.types.is_string(values.type):
        text = _single_texts(values, in_csv)
    elif pa.types.is_floating(values.type):
        numbers = arrays.to_numpy(values)
        is_whole = arrays.from_numpy(numbers == np.floor(numbers))
        pointed = pc.replace_substring_regex(text.filter(is_whole), r"^-?\d+$", r"\0.0")
        text = pc.replace_with_mask(text, is_whole, pointed)
        if not in_csv:  # JSON has no infinity
            text = pc.coalesce(blank_out(text, ~np.isfinite(numbers)), arrays.text_scalar("null"))
    return arrays.take(text.cast(pa.large_string()), codes)


def _single_texts(values: pa.Array, in_csv: bool) -> pa.Array:
    """Single items and keys. In CSV, an apostrophe goes before what could be read as a formula."""
    if not in_csv:
        lists = arrays.list_array(np.arange(len(values) + 1, dtype=np.int32), values)
        return pc.utf8_slice_codeunits(_json_lists(lists, in_csv), 1, -1)
    guarded = pc.replace_substring_regex(values, r"^[=+\-@'\t\r]", r"'\0")
    quote, nothing = arrays.texts(['"', ""])
    return pc.binary_join_element_wise(
        quote, pc.replace_substring(guarded, '"', '""'), quote, nothing
    )


def _rows(batch: pa.RecordBatch, before: list[str], end: str, in_csv: bool) -> np.ndarray:
    marks = arrays.texts([*before, end, ""]).cast(pa.large_string())
    pairs = zip(marks, (_as_text(column, in_csv) for column in batch.columns), strict=False)
    lines = pc.binary_join_element_wise(*(p for pair in pairs for p in pair), marks[-2], marks[-1])
    size = np.frombuffer(lines.buffers()[1], np.int64)[len(lines)]
    return np.frombuffer(lines.buffers()[2], np.uint8, size)


def as_csv(marks: dict[str, str], batches: Iterator[pa.RecordBatch]) -> Iterator[np.ndarray]:
    end = "".join(f",{mark}" for mark in marks.values())
    for batch in filter(len, batches):
        yield _rows(batch, [""] + [","] * (batch.num_columns - 1), f"{end}\n", True)


def as_json_lines(marks: dict[str, str], batches: Iterator[pa.RecordBatch]) -> Iterator[np.ndarray]:
    end = "".join(f',"{name}":"{mark}"' for name, mark in marks.items())
    for batch in filter(len, batches):
        keys = [f'{"," if at else "{"}"{name}":' for at, name in enumerate(batch.schema.names)]
        yield _rows(batch, keys, f"{end}}}\n", False)
