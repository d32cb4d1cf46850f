"""What a kernel may use besides integers, floats and loops.

Arrays are flat, and offer indexing (no negative indexes), slicing and `len`. Every element is
read as a 64-bit signed integer or a float, so mixed integer types never arise. Kernels allocate
nothing: they ask the host, through a `Struct`, for more room.

The body of each function here is its specification, and runs when kernels run as plain Python.
`intrinsics.py` and `vectors.py` give each its machine instructions.
"""

import ctypes
from typing import Annotated, Any

import numpy as np

from basketry.native.span import Span
from basketry.native.struct import SERVERS

Bytes = Annotated[np.ndarray, np.uint8]
Ints = Annotated[np.ndarray, np.int32]
Longs = Annotated[np.ndarray, np.int64]
Floats = Annotated[np.ndarray, np.float64]
# 64 bytes of an array, in as many registers as the processor needs. Vectors offer +, ^, & and <<.
Vector = np.ndarray

VECTOR_BYTES = 64
INT_LANES = VECTOR_BYTES // 4
LONG_LANES = VECTOR_BYTES // 8


def wrapped(number: int, bits: int = 64) -> int:
    """What is left of a number in a signed word. Kernels' arithmetic does this by itself."""
    return (number + (1 << (bits - 1))) % (1 << bits) - (1 << (bits - 1))


def _unsigned(word: int) -> int:
    return word % (1 << 64)


def reinterpret(array: np.ndarray, element: type[np.generic]) -> np.ndarray:
    """The same memory as an array of another element type."""
    return array.view(np.uint8)[: array.nbytes & -np.dtype(element).itemsize].view(element)


def popcount(word: int) -> int:
    """The number of set bits."""
    return _unsigned(word).bit_count()


def lowest_bit(word: int) -> int:
    """The position of the lowest set bit, or 64."""
    return highest_bit(word & -word) if word else 64


def highest_bit(word: int) -> int:
    """The position of the highest set bit, or -1: the exact integer part of log2."""
    return _unsigned(word).bit_length() - 1


def drop_lowest(word: int) -> int:
    """The word without its lowest set bit."""
    return wrapped(word & (word - 1))


def low_bits(count: int) -> int:
    """A word whose lowest `count` bits are set; all of them unless `count` is 0 to 63."""
    return (1 << count) - 1 if 0 <= count < 64 else -1


def shift_down[Word: (int, Vector)](word: Word, places: int) -> Word:
    """A right shift by 0 to 63 places that fills with zeros."""
    if isinstance(word, Vector):
        return np.array([shift_down(lane, places) for lane in word.tolist()])
    return wrapped(_unsigned(word) >> places)


def extract_bits[Word: (int, Vector)](word: Word, mask: int) -> Word:
    """The bits of `word` under `mask`, packed together at the low end.

    Without a fast `pext`, this is cheap only in a loop that keeps its mask.
    """
    if isinstance(word, Vector):
        return np.array([extract_bits(lane, mask) for lane in word.tolist()])
    places = [at for at in range(64) if (mask >> at) & 1]
    return wrapped(sum(((word >> at) & 1) << to for to, at in enumerate(places)))


def prefetch(array: np.ndarray, at: int) -> None:
    """Start loading an element into the cache, which changes no result. Any index is allowed."""


def load_word(array: Bytes, at: int) -> int:
    """Eight bytes as one word, the first byte lowest."""
    return int.from_bytes(array[at : at + 8].tobytes(), "little", signed=True)


def load(array: np.ndarray, at: int) -> Vector:
    """The vector that starts at an element. All of it must lie inside the array."""
    return np.array(array[at : at + VECTOR_BYTES // array.itemsize])


def store(array: np.ndarray, at: int, vector: Vector) -> None:
    """The inverse of `load`."""
    np.copyto(array[at : at + len(vector)], vector)


def store_lanes(array: np.ndarray, at: int, vector: Vector, lanes: int) -> None:
    """Store the lanes whose bits are set, side by side. A vector's room from `at` on is spoiled."""
    store(array, at, np.concatenate([vector[_flags(vector, lanes)], ~vector])[: len(vector)])


def zeros(array: np.ndarray) -> Vector:
    """A vector of zeros with the array's element type."""
    return np.zeros(VECTOR_BYTES // array.itemsize, array.dtype)


def lane_numbers(array: np.ndarray) -> Vector:
    """0, 1, 2 and so on, with the array's element type."""
    return np.arange(VECTOR_BYTES // array.itemsize, dtype=array.dtype)


def popcounts(vector: Vector) -> Vector:
    """`popcount` of each lane."""
    return np.bitwise_count(vector.view(f"u{vector.itemsize}")).astype(vector.dtype)


def lane_sum(vector: Vector) -> int:
    """The sum of all lanes, in a lane's width."""
    return int(vector.sum(dtype=vector.dtype))


def sorted_lanes(vector: Vector, count: int) -> Vector:
    """The first `count` lanes in rising order, and then the highest number that a lane holds."""
    signed = vector.view(f"i{vector.itemsize}")
    kept = np.where(np.arange(len(vector)) < count, signed, np.iinfo(signed.dtype).max)
    return np.sort(kept).view(vector.dtype)


def lanes_below(vector: Vector, bound: int) -> int:
    """A bit for each lane that is less than `bound`. Bytes count as signed."""
    return _bits(vector.view(f"i{vector.itemsize}") < wrapped(bound, 8 * vector.itemsize))


def lanes_equal(vector: Vector, value: int) -> int:
    """A bit for each lane that equals `value`."""
    return _bits(vector == _lane(vector, value))


def add_where(vector: Vector, lanes: int, value: int) -> Vector:
    """The vector with `value` added to the lanes whose bits are set in `lanes`."""
    return np.where(_flags(vector, lanes), vector + _lane(vector, value), vector)


def gather(array: np.ndarray, indexes: Vector, lanes: int) -> Vector:
    """The elements at the indexes in the lanes that `lanes` marks; zero in the others.

    The array must have an element, of the type that the indexes have.
    """
    marked = zip(indexes.tolist(), _flags(indexes, lanes), strict=True)
    return np.array([array[at] if is_marked else 0 for at, is_marked in marked], array.dtype)


def _flags(vector: Vector, lanes: int) -> np.ndarray:
    return ((lanes >> np.arange(len(vector))) & 1) == 1


def _bits(flags: np.ndarray) -> int:
    return wrapped(int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little"))


def _lane(vector: Vector, value: int) -> np.ndarray:
    return np.array(value).astype(vector.dtype)


def peek(address: int) -> int:
    """The word at a memory address."""
    return ctypes.c_int64.from_address(address).value


def memory_at(address: int, size: int) -> Bytes:
    """The bytes at a memory address."""
    memory = memoryview((ctypes.c_uint8 * size).from_address(address))
    return np.frombuffer(memory, np.uint8).view(Span)


def call_address(address: int, first: int, second: Any) -> int:
    """Call a C function of up to two word-sized arguments. An array is passed as its address."""
    function = ctypes.PYFUNCTYPE(*[ctypes.c_int64] * 3)(address)
    return function(first, second.ctypes.data if isinstance(second, np.ndarray) else second)


def ask_host(struct: Any, request: int) -> None:
    """Run `struct.serve(request)` in Python. If that raises, the kernel's caller gets the error."""
    SERVERS[struct.address].serve(request)
