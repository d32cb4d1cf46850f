"""The machine instructions behind the words and addresses of `language.py`."""

from collections.abc import Iterator
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from basketry.native import language
from basketry.native.kernel import HOST_OBJECTS
from basketry.native.numba_types import (
    INT32,
    WHOLE,
    WORD,
    SpanType,
    StructType,
    call,
    define,
    element_address,
    pointer_to,
    tagged,
)
from basketry.native.processor import FAST_PEXT

FALSE = ir.IntType(1)(0)
POWERS = (1, 2, 4, 8, 16, 32)


@define(language.popcount, WHOLE, returns=types.int64)
def _popcount(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
    return builder.ctpop(values[0])


@define(language.lowest_bit, WHOLE, returns=types.int64)
def _lowest_bit(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
    return builder.cttz(values[0], FALSE)


@define(language.highest_bit, WHOLE, returns=types.int64)
def _highest_bit(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
    return builder.sub(WORD(63), builder.ctlz(values[0], FALSE))


@define(language.drop_lowest, WHOLE, returns=types.int64)
def _drop_lowest(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
    return builder.and_(values[0], builder.sub(values[0], WORD(1)))


@define(language.low_bits, WHOLE, returns=types.int64)
def _low_bits(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
    some = builder.not_(builder.shl(WORD(-1), values[0]))
    return builder.select(builder.icmp_unsigned("<", values[0], WORD(64)), some, WORD(-1))


@define(language.shift_down, WHOLE, WHOLE, returns=types.int64)
def _shift_down(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
    return builder.lshr(*values)


@define(language.extract_bits, WHOLE, WHOLE, returns=types.int64)
def _extract_bits(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
    if FAST_PEXT:
        return call(builder, "llvm.x86.bmi.pext.64", WORD, *values)
    return shifted_together(builder, *values)


def shifted_together(builder: Any, words: Any, mask: Any, spread: Any = lambda word: word) -> Any:
    """What `pext` gives. For a vector of words, `spread` puts a word in every lane."""
    words = builder.and_(words, spread(mask))
    for places, movers in _movers(builder, mask):
        words = _moved(builder, words, spread(movers), places)
    return words


def _movers(builder: Any, mask: Any) -> Iterator[tuple[int, Any]]:
    """The bits that move down by 1, 2, 4 and so on. LLVM takes this out of a loop over words.

    A bit must move by the number of gaps below it, and each round moves it by one binary digit of
    that number (Warren, Hacker's Delight, section 7-4).
    """
    gaps = builder.shl(builder.not_(mask), WORD(1))
    for places in POWERS:
        is_odd = gaps
        for reach in POWERS:
            is_odd = builder.xor(is_odd, builder.shl(is_odd, WORD(reach)))
        yield places, (movers := builder.and_(mask, is_odd))
        mask, gaps = _moved(builder, mask, movers, places), builder.and_(gaps, builder.not_(is_odd))


def _moved(builder: Any, word: Any, movers: Any, places: int) -> Any:
    moving = builder.and_(word, movers)
    return builder.or_(builder.xor(word, moving), builder.lshr(moving, word.type(places)))


@define(language.prefetch, SpanType, WHOLE, returns=types.none)
def _prefetch(context: Any, builder: Any, signature: Any, values: Any) -> None:
    address = element_address(context, builder, signature.args[0], values[0], values[1], None)
    # More loads can be on their way to the second-level cache than to the first.
    for_reading, second_level, is_data = INT32(0), INT32(2), INT32(1)
    call(builder, "llvm.prefetch.p0", ir.VoidType(), address, for_reading, second_level, is_data)


@define(language.load_word, SpanType, WHOLE, returns=types.int64)
def _load_word(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    pointer = pointer_to(context, builder, signature, values, WORD, 8)
    return tagged(builder, builder.load(pointer, align=1), "element")


@define(language.peek, WHOLE, returns=types.int64)
def _peek(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
    return builder.load(builder.inttoptr(values[0], WORD.as_pointer()))


@define(language.memory_at, WHOLE, WHOLE, returns=SpanType(types.uint8))
def _memory_at(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
    data = builder.inttoptr(values[0], cgutils.voidptr_t)
    return cgutils.make_anonymous_struct(builder, [data, values[1]])


@define(language.call_address, WHOLE, WHOLE, WHOLE, returns=types.int64)
@define(language.call_address, WHOLE, WHOLE, SpanType, returns=types.int64)
def _call_address(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
    address, first, second = values
    if second.type != WORD:
        second = builder.ptrtoint(builder.extract_value(second, 0), WORD)
    function = builder.inttoptr(address, ir.FunctionType(WORD, [WORD, WORD]).as_pointer())
    return builder.call(function, [first, second])


@define(language.ask_host, StructType, WHOLE, returns=types.none)
def _ask_host(context: Any, builder: Any, _signature: Any, values: Any) -> None:
    asking = builder.module.globals.get("ask_host") or _asking_function(context, builder.module)
    has_failed = builder.call(asking, [builder.ptrtoint(values[0], WORD), values[1]])
    with cgutils.if_unlikely(builder, has_failed):
        context.call_conv.return_user_exc(builder, RuntimeError)


def _asking_function(context: Any, module: ir.Module) -> ir.Function:
    """By Python's C interface: a ctypes callback drops what a signal raises as it starts."""
    function = ir.Function(module, ir.FunctionType(FALSE.type, [WORD, WORD]), "ask_host")
    function.linkage = "linkonce_odr"
    function.attributes.add("noinline")
    builder, pointer = ir.IRBuilder(function.append_basic_block()), cgutils.voidptr_t
    serve, failure = (ir.GlobalVariable(module, pointer.pointee, name) for name in HOST_OBJECTS)
    two_words, error_name = (context.insert_const_string(module, text) for text in ("LL", "error"))
    prototype = ir.FunctionType(pointer, [pointer, pointer], var_arg=True)
    calling = ir.Function(module, prototype, "PyObject_CallFunction")

    state = call(builder, "PyGILState_Ensure", INT32)
    result = builder.call(calling, [serve, two_words, *function.args])
    error = call(builder, "PyErr_GetRaisedException", pointer)
    with builder.if_then(has_failed := cgutils.is_not_null(builder, error)):
        call(builder, "PyObject_SetAttrString", INT32, failure, error_name, error)
    call(builder, "Py_DecRef", ir.VoidType(), builder.select(has_failed, error, result))
    call(builder, "PyGILState_Release", ir.VoidType(), state)
    builder.ret(has_failed)
    return function
