"""Moving between NumPy and Arrow without copies.

Arrow's own conversions, and any Python scalar given to its functions, import pandas where it is
installed, which takes longer than most runs.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry.common.errors import BasketryError

# Below this the pool keeps megabytes for each size and thread, so sizes are powers of two.
SMALL_BYTES = 1 << 19
TINY_BYTES = 1 << 14  # NumPy is quicker to allocate these
FEW_NUMBERS = 1 << 12  # and to work on so few, where a call of Arrow costs more than its work
SMALL_SPAN = 4  # whole numbers up to this many times their count are looked up in a table
ARROW_TYPES = {
    np.dtype(code): pa.from_numpy_dtype(np.dtype(code))
    for code in np.typecodes["AllInteger"] + "efd"
}
NUMPY_TYPES = {kind.id: np.dtype(dtype.name) for dtype, kind in ARROW_TYPES.items()}


def empty(length: int, dtype: Any) -> np.ndarray:
    """Unless tiny, in Arrow's memory pool, whose pages are large and stay mapped for the next."""
    size = int(length) * np.dtype(dtype).itemsize
    if size < TINY_BYTES:
        return np.empty(int(length), dtype)
    if size < SMALL_BYTES:
        size = 1 << (size - 1).bit_length()
    return np.frombuffer(pa.allocate_buffer(size), dtype, int(length))


def from_numpy(values: np.ndarray) -> pa.Array:
    if values.dtype == bool:
        bits = pa.py_buffer(np.packbits(values, bitorder="little"))
        return pa.Array.from_buffers(pa.bool_(), len(values), [None, bits])
    data = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(ARROW_TYPES[values.dtype], len(values), [None, data])


def are_few_integers(values: Any) -> bool:
    return type(values) is pa.Int64Array and len(values) < FEW_NUMBERS and not values.null_count


def whole(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """A column as one array."""
    if not isinstance(column, pa.ChunkedArray):
        return column
    if column.num_chunks == 0:
        return pa.nulls(0, column.type)
    try:
        return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    except pa.ArrowInvalid, pa.ArrowCapacityError:
        raise _too_large() from None


def _too_large() -> BasketryError:
    return BasketryError(
        "This step holds a column in one piece, which takes at most 2 billion items or 2 GB of "
        "text. Give it fewer rows, or give the data as files, which are read in parts."
    )


def to_numpy(column: pa.Array | pa.ChunkedArray, null: Any = 0) -> np.ndarray:
    """Numbers or booleans, with `null` for the missing ones."""
    array = whole(column)
    if pa.types.is_boolean(array.type):
        return to_numpy(array.cast(pa.uint8()), null).view(bool)
    dtype = NUMPY_TYPES[array.type.id]
    if not len(array):
        return np.empty(0, dtype)
    values = np.frombuffer(array.buffers()[1], dtype, len(array), array.offset * dtype.itemsize)
    return np.where(to_numpy(array.is_valid()), values, null) if array.null_count else values


def text_array(offsets: np.ndarray, data: Any, kind: pa.DataType | None = None) -> pa.Array:
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(kind or pa.string(), len(offsets) - 1, buffers)


def texts(values: Sequence[str]) -> pa.Array:
    encoded = [value.encode() for value in values]
    return text_array(offsets_of(np.fromiter(map(len, encoded), np.int64)), b"".join(encoded))


def text_scalar(value: str) -> pa.Scalar:
    return texts([value])[0]


def text_parts(array: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The offsets and bytes of a text array."""
    _, offsets, data = array.buffers()
    starts = np.frombuffer(offsets, np.int32, len(array) + 1, 4 * array.offset)
    return starts, np.frombuffer(data or b"", np.uint8)


def offsets_of(lengths: np.ndarray, dtype: Any = np.int32) -> np.ndarray:
    if lengths.sum() > np.iinfo(dtype).max:
        raise _too_large()
    offsets = np.zeros(len(lengths) + 1, dtype)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def list_array(offsets: np.ndarray, values: pa.Array) -> pa.Array:
    buffers = [None, pa.py_buffer(offsets)]
    return pa.Array.from_buffers(
        pa.list_(values.type), len(offsets) - 1, buffers, children=[values]
    )


def list_parts(column: pa.Array | pa.ChunkedArray) -> tuple[np.ndarray, pa.Array]:
    """Offsets from zero, and the values they point into. A missing list is an empty one."""
    lists = whole(column)
    return offsets_of(to_numpy(pc.list_value_length(lists))), pc.list_flatten(lists)


def sorted_once(numbers: Any) -> list[int]:
    """For a few whole numbers. `np.unique` imports masked arrays, which slows a short run."""
    return sorted(set(map(int, numbers)))


def each_sorted(offsets: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """Lists of numbers below 2**31, each in rising order."""
    owners = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    return np.sort(owners << 32 | numbers).astype(np.int32)


def renumbered(is_kept: np.ndarray) -> np.ndarray:
    """For each element that is kept, its position among those."""
    return np.cumsum(is_kept, dtype=np.int32) - 1


def ranks_in_runs(rising: np.ndarray) -> np.ndarray:
    """For each of some sorted numbers, how many equal ones stand before it."""
    return np.arange(len(rising)) - np.searchsorted(rising, rising)


def take(values: Any, positions: np.ndarray) -> Any:
    """Rows of an Arrow array or table, by position or by a mask."""
    if len(positions) < FEW_NUMBERS and are_few_integers(values):
        return from_numpy(to_numpy(values)[positions])
    return (values.filter if positions.dtype == bool else values.take)(from_numpy(positions))


def looked_up(table: np.ndarray, places: np.ndarray) -> np.ndarray:
    """`table[places]`, for places that are known to be inside it."""
    return table.take(places, out=empty(len(places), table.dtype), mode="clip")


def encode(values: pa.Array | pa.ChunkedArray) -> tuple[np.ndarray, pa.Array]:
    """Each value's position among the distinct ones, -1 if it is missing, and those."""
    encoded = pc.dictionary_encode(whole(values))
    return to_numpy(encoded.indices, -1).astype(np.int32, copy=False), encoded.dictionary


def encode_pairs(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each pair of codes as its position among the distinct pairs, and both codes of those."""
    positions, pairs = encode(from_numpy(first.astype(np.int64) << 32 | second))
    return positions, *np.divmod(to_numpy(pairs), 1 << 32)


def positions_in(values: pa.Array, among: pa.Array) -> np.ndarray:
    """Where each value stands in another array, or -1."""
    is_plain = values.type == among.type == pa.int64() and not (
        values.null_count or among.null_count
    )
    if is_plain and len(among) and len(values):  # small whole numbers need no hashing
        sought, known = to_numpy(values), to_numpy(among)
        highest = max(int(own.view(np.uint64).max()) for own in (sought, known))
        if highest < SMALL_SPAN * (len(sought) + len(known)):
            positions = np.full(highest + 1, -1, np.int32)
            positions[known[::-1]] = np.arange(len(known), dtype=np.int32)[::-1]
            return positions.take(sought)
    return to_numpy(pc.index_in(values, value_set=among), -1)


def as_sortable_bytes(offsets: np.ndarray, numbers: np.ndarray) -> pa.Array:
    """Lists of small whole numbers as byte strings that compare as the lists do."""
    return text_array(4 * offsets.astype(np.int64), numbers.astype(">u4"), pa.large_binary())


def from_sortable_bytes(lists: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    offsets = np.frombuffer(lists.buffers()[1], np.int64, len(lists) + 1) // 4
    numbers = np.frombuffer(lists.buffers()[2] or b"", ">u4", offsets[-1])
    return offsets.astype(np.int32), numbers.astype(np.int64)
