"""Room that kernels ask the host for, and the flag that stops them."""

from typing import Any

import numpy as np

from basketry.common import arrays
from basketry.native.language import VECTOR_BYTES, Bytes, Ints, Longs, ask_host, reinterpret
from basketry.native.struct import Struct
from basketry_workers import Context
from basketry_workers.pool import Stopped

# Buffers and padded arrays end in this much slack, so that vectors may start at the last element.
SLACK = 2 * VECTOR_BYTES
LEAST_GROWTH = 1 << 14  # each growth is a call into Python
FIRST_ARENA_BYTES = 1 << 20


class Buffer(Struct):
    """An array that grows and keeps its content. New room is zero, unless it is only for output."""

    data: Bytes

    def __init__(self, size: int = 0, *, for_output: bool = False) -> None:
        super().__init__(data=np.zeros(SLACK, np.uint8))
        self.for_output = for_output
        if size:
            self.serve(size + SLACK)

    def serve(self, request: int) -> None:
        grown = arrays.empty(max(request, 2 * len(self.data), LEAST_GROWTH), np.uint8)
        grown[: len(self.data)] = self.data
        if not self.for_output:
            grown[len(self.data) :] = 0
        self.data = grown

    def view(self, element: Any, length: int) -> np.ndarray:
        """The first elements, for Python."""
        return self.data[: length * np.dtype(element).itemsize].view(element)

    def copy(self, element: Any, length: int) -> np.ndarray:
        """The first elements, so that the buffer can be filled again."""
        copy = arrays.empty(length, element)
        copy[:] = self.view(element, length)
        return copy


class Arena(Struct):
    """A stack of arrays: assigning an earlier value to `used` frees all taken since."""

    block: Bytes
    used: int

    def __init__(self) -> None:
        super().__init__()
        self.outgrown: list[np.ndarray] = []
        self.serve(FIRST_ARENA_BYTES)

    def serve(self, request: int) -> None:
        block = arrays.empty(2 * request + VECTOR_BYTES, np.uint8)
        self.outgrown.append(block)
        self.block = block[-block.ctypes.data % VECTOR_BYTES :]


class Stop(Struct):
    """Lets a long kernel notice that its run was cancelled."""

    flag: Longs

    def __init__(self, context: Context) -> None:
        super().__init__(flag=np.frombuffer(context.stop_flag, np.int64))

    def serve(self, request: int) -> None:
        raise Stopped


def poll(stop: Stop) -> None:
    """Leave the kernel if the run was cancelled."""
    if stop.flag[0]:
        ask_host(stop, 0)


def bytes_in(buffer: Buffer, size: int) -> Bytes:
    """The buffer, with room for at least `size` bytes. Earlier views of it are no longer valid."""
    if size + SLACK > len(buffer.data):
        ask_host(buffer, size + SLACK)
    return buffer.data


def ints_in(buffer: Buffer, length: int) -> Ints:
    return reinterpret(bytes_in(buffer, 4 * length), np.int32)


def longs_in(buffer: Buffer, length: int) -> Longs:
    return reinterpret(bytes_in(buffer, 8 * length), np.int64)


def take_bytes(arena: Arena, size: int) -> Bytes:
    """Aligned room that is not cleared, with one vector of slack."""
    start = arena.used
    end = start + (size + SLACK - 1 & -VECTOR_BYTES)
    if end > len(arena.block):
        ask_host(arena, end)
    arena.used = end
    return arena.block[start:end]


def take_ints(arena: Arena, length: int) -> Ints:
    return reinterpret(take_bytes(arena, 4 * length), np.int32)


def take_longs(arena: Arena, length: int) -> Longs:
    return reinterpret(take_bytes(arena, 8 * length), np.int64)


def clear(array: np.ndarray, length: int) -> None:
    for at in range(length):
        array[at] = 0


def padded(length: int, element: Any) -> np.ndarray:
    """For Python: an array that is not cleared, with slack after its `length` elements."""
    return arrays.empty(length + SLACK // np.dtype(element).itemsize, element)
