"""The machine instructions behind the declarations of `language.py`."""

import operator
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import models, overload, register_model

from basketry.native import language
from basketry.native.cache import bounds_checked, processor
from basketry.native.kernel import HOST_SYMBOL
from basketry.native.language import VECTOR_BYTES, low_bits, lowest_bit, shift_down
from basketry.native.numba_types import (
    WHOLE,
    WORD,
    SpanType,
    StructType,
    define,
    element_address,
    tagged,
)

FALSE = ir.IntType(1)(0)
INT32 = ir.IntType(32)
# AMD processors before Zen 3 run `pext` in microcode, slower than the loop that replaces it.
FAST_PEXT = "+bmi2" in processor()[1] and processor()[0] not in ("bdver4", "znver1", "znver2")


class VectorType(types.Type):
    """A `language.Vector` of an array's element type."""

    def __init__(self, span: SpanType) -> None:
        self.lanes = VECTOR_BYTES // span.item_size
        self.llvm = ir.VectorType(ir.IntType(8 * span.item_size), self.lanes)
        super().__init__(f"vector_of_{self.lanes}")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: VectorType) -> None:
        super().__init__(manager, kind, kind.llvm)


def _call(builder: Any, name: str, returns: Any, *values: Any) -> Any:
    prototype = ir.FunctionType(returns, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, prototype, name), values)


def _first_type(first: Any, *_others: Any) -> Any:
    return first


def _splat(builder: Any, vector: Any, word: Any) -> Any:
    """A vector like the given one, with `word` in every lane."""
    lane = builder.trunc(word, vector.type.element)
    first = builder.insert_element(vector.type(ir.Undefined), lane, INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(INT32, vector.type.count)(None))


def _lane_bits(builder: Any, comparison: str, vector: Any, word: Any) -> Any:
    flags = builder.icmp_signed(comparison, vector, _splat(builder, vector, word))
    return builder.zext(builder.bitcast(flags, ir.IntType(vector.type.count)), WORD)


def _flags(builder: Any, vector: Any, lanes: Any) -> Any:
    bits = builder.trunc(lanes, ir.IntType(vector.type.count))
    return builder.bitcast(bits, ir.VectorType(FALSE.type, vector.type.count))


def _pointer(context: Any, builder: Any, signature: Any, values: Any, to: Any, size: int) -> Any:
    address = element_address(context, builder, signature.args[0], values[0], values[1], size)
    return builder.bitcast(address, to.as_pointer())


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


def _extract_run_by_run(word, mask):  # type: ignore[no-untyped-def]
    packed = filled = 0
    while mask:
        start = lowest_bit(mask)
        run = lowest_bit(~shift_down(mask, start))
        packed |= (shift_down(word, start) & low_bits(run)) << filled
        filled += run
        mask &= ~low_bits(start + run)
    return packed


if FAST_PEXT:

    @define(language.extract_bits, WHOLE, WHOLE, returns=types.int64)
    def _extract_bits(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return _call(builder, "llvm.x86.bmi.pext.64", WORD, *values)

else:
    overload(language.extract_bits, strict=False)(lambda *_: _extract_run_by_run)


@define(language.prefetch, SpanType, WHOLE, returns=types.none)
def _prefetch(context: Any, builder: Any, signature: Any, values: Any) -> None:
    address = element_address(context, builder, signature.args[0], values[0], values[1], None)
    for_reading, keep_near, is_data = INT32(0), INT32(3), INT32(1)
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, for_reading, keep_near, is_data)


@define(language.load_word, SpanType, WHOLE, returns=types.int64)
def _load_word(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    pointer = _pointer(context, builder, signature, values, WORD, 8)
    return tagged(builder, builder.load(pointer, align=1), "element")


@define(language.load, SpanType, WHOLE, returns=lambda span, _: VectorType(span))
def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    vector = signature.return_type.llvm
    pointer = _pointer(context, builder, signature, values, vector, VECTOR_BYTES)
    return tagged(builder, builder.load(pointer, align=1), "element")


@define(language.store, SpanType, WHOLE, VectorType, returns=types.none)
def _store(context: Any, builder: Any, signature: Any, values: Any) -> None:
    pointer = _pointer(context, builder, signature, values, values[2].type, VECTOR_BYTES)
    tagged(builder, builder.store(values[2], pointer, align=1), "element")


@define(language.zeros, SpanType, returns=VectorType)
def _zeros(_context: Any, _builder: Any, signature: Any, _values: Any) -> Any:
    return signature.return_type.llvm(None)


@define(operator.add, VectorType, VectorType, returns=_first_type)
def _add(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
    return builder.add(*values)


@define(operator.xor, VectorType, VectorType, returns=_first_type)
def _xor(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
    return builder.xor(*values)


@define(operator.and_, VectorType, WHOLE, returns=_first_type)
def _and(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
    return builder.and_(values[0], _splat(builder, *values))


@define(operator.and_, VectorType, VectorType, returns=_first_type)
def _and_lanes(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
    return builder.and_(*values)


@define(language.lane_sum, VectorType, returns=types.int64)
def _lane_sum(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
    vector = values[0].type
    name = f"llvm.vector.reduce.add.v{vector.count}{vector.element}"
    return builder.sext(_call(builder, name, vector.element, values[0]), WORD)


@define(language.popcounts, VectorType, returns=_first_type)
def _popcounts(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
    vector = values[0].type
    return _call(builder, f"llvm.ctpop.v{vector.count}{vector.element}", vector, values[0])


@define(language.lanes_below, VectorType, WHOLE, returns=types.int64)
def _lanes_below(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
    return _lane_bits(builder, "<", *values)


@define(language.lanes_equal, VectorType, WHOLE, returns=types.int64)
def _lanes_equal(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
    return _lane_bits(builder, "==", *values)


@define(language.add_where, VectorType, WHOLE, WHOLE, returns=_first_type)
def _add_where(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
    vector, lanes, value = values
    added = builder.add(vector, _splat(builder, vector, value))
    return builder.select(_flags(builder, vector, lanes), added, vector)


@define(language.gather, SpanType, VectorType, WHOLE, returns=lambda _, indexes, __: indexes)
def _gather(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    span, indexes, lanes = values
    kind, flags = indexes.type, _flags(builder, indexes, lanes)
    if bounds_checked():
        used = builder.select(flags, indexes, kind(None))
        highest = _call(builder, f"llvm.vector.reduce.umax.v{kind.count}i32", INT32, used)
        element_address(context, builder, signature.args[0], span, builder.zext(highest, WORD), 4)
    addresses = _VectorOfAddresses(builder, builder.extract_value(span, 0), indexes)
    name = f"llvm.masked.gather.v{kind.count}i32.v{kind.count}p0"
    return _call(builder, name, kind, addresses, INT32(4), flags, kind(None))


class _VectorOfAddresses(ir.Instruction):
    """`getelementptr` with a vector of indexes, which llvmlite's builder does not offer."""

    def __init__(self, builder: Any, base: Any, indexes: Any) -> None:
        kind = ir.VectorType(base.type, indexes.type.count)
        super().__init__(builder.block, kind, "getelementptr i32,", [base, indexes])
        builder._insert(self)

    def descr(self, buf: list[str]) -> None:
        operands = ", ".join(f"{value.type} {value.get_reference()}" for value in self.operands)
        buf.append(f"{self.opname} {operands}\n")


@define(language.compress, VectorType, WHOLE, returns=_first_type)
def _compress(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
    vector, kind = values[0], values[0].type
    name = f"llvm.experimental.vector.compress.v{kind.count}{kind.element}"
    return _call(builder, name, kind, vector, _flags(builder, *values), kind(ir.Undefined))


@define(language.lane_numbers, SpanType, returns=VectorType)
def _lane_numbers(_context: Any, _builder: Any, signature: Any, _values: Any) -> Any:
    return signature.return_type.llvm(list(range(signature.return_type.lanes)))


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
    answer = _call(builder, HOST_SYMBOL, WORD, builder.ptrtoint(values[0], WORD), values[1])
    with cgutils.if_unlikely(builder, builder.icmp_signed("!=", answer, WORD(1))):
        context.call_conv.return_user_exc(builder, RuntimeError)
