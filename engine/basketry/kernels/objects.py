"""Reading a Python list of lists or tuples through CPython's C API."""

from basketry.kernels.memory import Buffer, bytes_in, ints_in, longs_in
from basketry.native.kernel import kernel_with_gil
from basketry.native.language import Longs, call_address, memory_at, peek
from basketry.native.struct import Struct

MOST_TEXT = (1 << 31) - 1


class Interpreter(Struct):
    """Addresses of types and functions, and where an object keeps its type."""

    type_offset: int
    list_type: int
    tuple_type: int
    int_type: int
    str_type: int
    list_size: int
    list_item: int
    tuple_size: int
    tuple_item: int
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
    for row in range(len(offsets) - 1):
        basket = call_address(python.list_item, baskets, row)
        kind = peek(basket + python.type_offset)
        if kind != python.list_type and kind != python.tuple_type:
            return 0
        is_list = kind == python.list_type
        length = call_address(python.list_size if is_list else python.tuple_size, basket, 0)
        for at in range(length):
            item = call_address(python.list_item if is_list else python.tuple_item, basket, at)
            if not append_item(python, item, out):
                return 0
        offsets[row + 1] = out.size
    return 1


def append_item(python: Interpreter, item: int, out: Flattened) -> bool:
    kind = peek(item + python.type_offset)
    if out.size == 0:
        out.item_type = kind
    if kind != out.item_type:
        return False
    out.size += 1
    if kind == python.int_type:
        value = call_address(python.as_long, item, out.answer)
        longs_in(out.integers, out.size)[out.size - 1] = value
        return out.answer[0] == 0
    return kind == python.str_type and append_text(python, item, out)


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
