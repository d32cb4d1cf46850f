"""Reading a Python list of lists or tuples through CPython's C API."""

import numpy as np

from basketry.kernels.memory import Buffer, bytes_in, ints_in, longs_in
from basketry.native.kernel import kernel_with_gil
from basketry.native.language import Longs, call_address, memory_at, peek, reinterpret
from basketry.native.struct import Struct

MOST_TEXT = (1 << 31) - 1


class Interpreter(Struct):
    """Addresses of types and functions, and the parts of objects that CPython's macros read."""

    header: int  # the size of every object's header, whose last word is its type
    tuple_items: int
    one_digit: int  # the word after the header of an integer below 2**30, whose digit comes next
    list_type: int
    tuple_type: int
    int_type: int
    str_type: int
    as_long: int
    as_utf8: int
    clear_error: int


class Flattened(Struct):
    """Baskets whose items are all integers, in `integers`, or all texts."""

    item_type: int
    size: int
    integers: Buffer
    text: Buffer
    text_offsets: Buffer
    answer: Longs  # where C functions put a second result


@kernel_with_gil
def flatten_baskets(python: Interpreter, baskets: int, offsets: Longs, out: Flattened) -> int:
    """Returns 0 at the first object of another type than expected."""
    rows = contents(python, baskets)
    for row in range(min(len(rows), len(offsets) - 1)):
        kind = peek(rows[row] + python.header - 8)
        if kind != python.list_type and kind != python.tuple_type:
            return 0
        items = contents(python, rows[row])
        if len(items) and not out.size:
            out.item_type = peek(items[0] + python.header - 8)
        if out.item_type == python.int_type:
            if not append_integers(python, items, out):
                return 0
        else:
            for at in range(len(items)):
                out.size += 1
                if peek(items[at] + python.header - 8) != python.str_type:
                    return 0
                if not append_text(python, items[at], out):
                    return 0
        offsets[row + 1] = out.size
    return 1


def contents(python: Interpreter, sequence: int) -> Longs:
    """The addresses of the objects in a list or tuple."""
    is_list = peek(sequence + python.header - 8) == python.list_type
    start = peek(sequence + python.header + 8) if is_list else sequence + python.tuple_items
    return reinterpret(memory_at(start, 8 * peek(sequence + python.header)), np.int64)


def append_integers(python: Interpreter, items: Longs, out: Flattened) -> bool:
    integers = longs_in(out.integers, out.size + len(items))[out.size :]
    out.size += len(items)
    for at in range(len(items)):
        body = items[at] + python.header
        if peek(body - 8) != python.int_type:
            return False
        if peek(body) == python.one_digit:
            integers[at] = reinterpret(memory_at(body + 8, 4), np.int32)[0]
        else:
            integers[at] = call_address(python.as_long, items[at], out.answer)
            if out.answer[0]:
                return False
    return True


def append_text(python: Interpreter, item: int, out: Flattened) -> bool:
    address = call_address(python.as_utf8, item, out.answer)
    if not address:
        call_address(python.clear_error, 0, 0)
        return False
    source, offsets = memory_at(address, out.answer[0]), ints_in(out.text_offsets, out.size + 1)
    start = offsets[out.size - 1]
    if start + len(source) > MOST_TEXT:
        return False
    offsets[out.size] = start + len(source)
    target = bytes_in(out.text, start + len(source))[start:]
    for at in range(len(source)):
        target[at] = source[at]
    return True
