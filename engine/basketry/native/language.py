"""What a kernel may use besides integers, floats and loops.

Arrays are flat, and offer indexing (no negative indexes), slicing and `len`. Every element is
read as a 64-bit signed integer or a float, so mixed integer types never arise. Kernels allocate
nothing: they ask the host, through a `Struct`, for more room.

The functions here are declarations. `intrinsics.py` gives each its machine instructions.
"""

from typing import Annotated, Any, Protocol

import numpy as np

Bytes = Annotated[np.ndarray, np.uint8]
Ints = Annotated[np.ndarray, np.int32]
Longs = Annotated[np.ndarray, np.int64]
Floats = Annotated[np.ndarray, np.float64]

VECTOR_BYTES = 64
INT_LANES = VECTOR_BYTES // 4
LONG_LANES = VECTOR_BYTES // 8


class Vector(Protocol):
    """64 bytes of an array in registers. LLVM splits it where the processor's are narrower."""

    def __add__(self, other: "Vector") -> "Vector": ...
    def __xor__(self, other: "Vector") -> "Vector": ...
    def __and__(self, other: "int | Vector") -> "Vector": ...


def reinterpret(array: np.ndarray, element: type[np.generic]) -> np.ndarray:
    """The same memory as an array of another element type."""
    raise NotImplementedError


def popcount(word: int) -> int:
    """The number of set bits."""
    raise NotImplementedError


def lowest_bit(word: int) -> int:
    """The position of the lowest set bit, or 64."""
    raise NotImplementedError


def highest_bit(word: int) -> int:
    """The position of the highest set bit, or -1: the exact integer part of log2."""
    raise NotImplementedError


def drop_lowest(word: int) -> int:
    """The word without its lowest set bit."""
    raise NotImplementedError


def low_bits(count: int) -> int:
    """A word whose lowest `count` bits are set; all of them from 64 up."""
    raise NotImplementedError


def shift_down(word: int, places: int) -> int:
    """A right shift that fills with zeros."""
    raise NotImplementedError


def extract_bits(word: int, mask: int) -> int:
    """The bits of `word` under `mask`, packed together at the low end."""
    raise NotImplementedError


def prefetch(array: np.ndarray, at: int) -> None:
    """Start loading an element into the cache. Any index is allowed."""
    raise NotImplementedError


def load_word(array: Bytes, at: int) -> int:
    """Eight bytes as one word, the first byte lowest."""
    raise NotImplementedError


def load(array: np.ndarray, at: int) -> Vector:
    """The vector that starts at an element. All of it must lie inside the array."""
    raise NotImplementedError


def store(array: np.ndarray, at: int, vector: Vector) -> None:
    """The inverse of `load`."""
    raise NotImplementedError


def zeros(array: np.ndarray) -> Vector:
    """A vector of zeros with the array's element type."""
    raise NotImplementedError


def popcounts(vector: Vector) -> Vector:
    """`popcount` of each lane."""
    raise NotImplementedError


def lane_sum(vector: Vector) -> int:
    """The sum of all lanes."""
    raise NotImplementedError


def lanes_below(vector: Vector, bound: int) -> int:
    """A bit for each lane that is less than `bound`."""
    raise NotImplementedError


def lanes_equal(vector: Vector, value: int) -> int:
    """A bit for each lane that equals `value`."""
    raise NotImplementedError


def add_where(vector: Vector, lanes: int, value: int) -> Vector:
    """The vector with `value` added to the lanes whose bits are set in `lanes`."""
    raise NotImplementedError


def gather(array: Ints, indexes: Vector, lanes: int) -> Vector:
    """The elements at the indexes in the lanes that `lanes` marks; zero in the others."""
    raise NotImplementedError


def compress(vector: Vector, lanes: int) -> Vector:
    """The lanes whose bits are set in `lanes`, moved to the front."""
    raise NotImplementedError


def lane_numbers(array: np.ndarray) -> Vector:
    """0, 1, 2 and so on, with the array's element type."""
    raise NotImplementedError


def peek(address: int) -> int:
    """The word at a memory address."""
    raise NotImplementedError


def memory_at(address: int, size: int) -> Bytes:
    """The bytes at a memory address."""
    raise NotImplementedError


def call_address(address: int, first: Any, second: Any) -> int:
    """Call a C function of up to two word-sized arguments. An array is passed as its address."""
    raise NotImplementedError


def ask_host(struct: Any, request: int) -> None:
    """Run `struct.serve(request)` in Python. If that raises, the kernel's caller gets the error."""
    raise NotImplementedError
