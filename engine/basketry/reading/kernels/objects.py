"""Reading a Python list of lists or tuples through CPython's C API.

Another thread may change the lists whenever Python runs. So the kernel never calls back: when its
room is full it returns, between two baskets, and the next call looks at the lists anew.
"""

from typing import Any

import numpy as np

from basketry.common import arrays
from basketry.native.kernel import kernel_with_gil
from basketry.native.language import (
    LONG_LANES,
    Bytes,
    Ints,
    Longs,
    call_address,
    memory_at,
    peek,
    prefetch,
    reinterpret,
)
from basketry.native.struct import Struct

MOST_TEXT = (1 << 31) - 1
OTHER_TYPE, DONE, FULL = 0, 1, 2
BYTES_PER_TEXT = 16
AHEAD = 8  # baskets


class Interpreter(Struct):
    """Addresses of types and functions, and the parts of objects that CPython's macros read."""

    header: int  # the size of every object's header, whose last word is its type
    tuple_items: int
    one_digit: int  # the word after the header of an integer below 2**30, whose digit comes next
    shared_digit: int  # the same word of the smallest ones, which the interpreter shares
    list_type: int
    tuple_type: int
    int_type: int
    str_type: int
    as_long: int
    as_utf8: int
    clear_error: int


class Flattened(Struct):
    """The first `rows` baskets, whose items are all integers or all texts."""

    rows: int
    offsets: Longs
    item_type: int
    lows: Ints  # the integers' halves. High ones start as zeros, and few are ever written
    highs: Ints
    is_wide: bool  # whether an integer is negative, or needs more than 31 bits
    text_offsets: Ints
    text: Bytes
    answer: Longs  # where C functions put a second result

    def __init__(self, baskets: int, items: int, is_text: bool) -> None:
        super().__init__(offsets=np.zeros(baskets + 1, np.int64), answer=np.zeros(1, np.int64))
        self.lows = arrays.empty(items * (not is_text) + 1, np.int32)
        self.highs = np.zeros(len(self.lows), np.int32)
        self.text_offsets = np.zeros(items * is_text + 1, np.int32)
        self.text = arrays.empty(min(MOST_TEXT, BYTES_PER_TEXT * items * is_text + 1), np.uint8)

    def grow(self) -> None:
        for name in ("text_offsets", "text") if self.item_type == id(str) else ("lows", "highs"):
            old, make = getattr(self, name), np.zeros if name == "highs" else arrays.empty
            setattr(self, name, grown := make(2 * len(old) + 1024, old.dtype))
            grown[: len(old)] = old

    def items(self) -> Any:
        """As an Arrow array."""
        size = self.offsets[self.rows]
        if self.item_type == id(str):
            return arrays.text_array(self.text_offsets[: size + 1], self.text)
        if not self.is_wide:
            return arrays.from_numpy(self.lows[:size])
        halves = arrays.empty(2 * size, np.int32)
        halves[0::2], halves[1::2] = self.lows[:size], self.highs[:size]
        return arrays.from_numpy(halves.view(np.int64))


@kernel_with_gil
def flatten_baskets(python: Interpreter, baskets: int, out: Flattened) -> int:
    rows = contents(python, baskets)
    while out.rows < min(len(rows), len(out.offsets) - 1):
        kind, size = type_of(python, rows[out.rows]), out.offsets[out.rows]
        if kind != python.list_type and kind != python.tuple_type:
            return OTHER_TYPE
        items = contents(python, rows[out.rows])
        fetch_ahead(python, rows, out.rows)
        if len(items) and not size:
            out.item_type = type_of(python, items[0])
        if out.item_type == python.str_type:
            status = append_texts(python, items, size, out)
        else:
            status = append_integers(python, items, size, out)
        if status != DONE:
            return status
        out.rows += 1
        out.offsets[out.rows] = size + len(items)
    return DONE


def fetch_ahead(python: Interpreter, rows: Longs, row: int) -> None:
    """A list, its slots and its items lie apart, and each says where the next is."""
    if row + 3 * AHEAD < len(rows):
        prefetch(memory_at(rows[row + 3 * AHEAD], 1), 0)
        if type_of(python, rows[row + 2 * AHEAD]) == python.list_type:
            prefetch(contents(python, rows[row + 2 * AHEAD]), 0)
            prefetch(contents(python, rows[row + 2 * AHEAD]), LONG_LANES)
        if type_of(python, rows[row + AHEAD]) == python.list_type:
            items = contents(python, rows[row + AHEAD])
            for at in range(len(items)):
                prefetch(memory_at(items[at], 1), 0)


def type_of(python: Interpreter, address: int) -> int:
    return peek(address + python.header - 8)


def contents(python: Interpreter, sequence: int) -> Longs:
    """The addresses of the objects in a list or tuple."""
    is_list = type_of(python, sequence) == python.list_type
    start = peek(sequence + python.header + 8) if is_list else sequence + python.tuple_items
    return reinterpret(memory_at(start, 8 * peek(sequence + python.header)), np.int64)


def append_integers(python: Interpreter, items: Longs, size: int, out: Flattened) -> int:
    if size + len(items) > len(out.lows):
        return FULL
    lows = out.lows[size:]
    for at in range(len(items)):
        body = items[at] + python.header
        if type_of(python, items[at]) != python.int_type:
            return OTHER_TYPE
        if (peek(body) == python.one_digit) | (peek(body) == python.shared_digit):
            lows[at] = reinterpret(memory_at(body + 8, 4), np.int32)[0]
        else:
            lows[at] = value = call_address(python.as_long, items[at], out.answer)
            if out.answer[0]:
                return OTHER_TYPE
            if value >> 31:
                out.highs[size + at], out.is_wide = value >> 32, True
    return DONE


def append_texts(python: Interpreter, items: Longs, size: int, out: Flattened) -> int:
    if size + len(items) >= len(out.text_offsets):
        return FULL
    offsets = out.text_offsets[size:]
    for at in range(len(items)):
        if type_of(python, items[at]) != python.str_type:
            return OTHER_TYPE
        address = call_address(python.as_utf8, items[at], out.answer)
        if not address:
            call_address(python.clear_error, 0, 0)
            return OTHER_TYPE
        source = memory_at(address, out.answer[0])
        end = offsets[at] + len(source)
        if end > min(MOST_TEXT, len(out.text)):
            return FULL if end <= MOST_TEXT else OTHER_TYPE
        offsets[at + 1] = end
        target = out.text[offsets[at] :]
        for place in range(len(source)):
            target[place] = source[place]
    return DONE
