"""The machine instructions behind the vectors of `language.py`, for AVX-512, AVX2 and NEON.

LLVM splits a vector into the processor's registers. What it would do a lane at a time is written
out here.
"""

import functools
import operator
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import models, register_model

from basketry.native import language
from basketry.native.intrinsics import shifted_together
from basketry.native.language import VECTOR_BYTES
from basketry.native.numba_types import (
    INT32,
    WHOLE,
    WORD,
    SpanType,
    call,
    define,
    element_address,
    pointer_to,
    tagged,
)
from basketry.native.processor import HAS_MASKS, IS_NEON, bounds_checked, has_feature

FLAG, BYTE = ir.IntType(1), ir.IntType(8)
SHUFFLE_BYTES = 16 if IS_NEON else 32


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


def _name(kind: Any) -> str:
    return f"v{kind.count}{kind.element}"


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
    """A flag for each lane. Without mask registers, each lane tests its own bit."""
    kind = vector.type
    if HAS_MASKS or kind.count > kind.element.width:
        bits = builder.trunc(lanes, ir.IntType(kind.count))
        return builder.bitcast(bits, ir.VectorType(FLAG, kind.count))
    own = kind([1 << lane for lane in range(kind.count)])
    return builder.icmp_signed("==", builder.and_(_splat(builder, vector, lanes), own), own)


def _part(builder: Any, vector: Any, start: int, lanes: int) -> Any:
    places = ir.VectorType(INT32, lanes)(list(range(start, start + lanes)))
    return builder.shuffle_vector(vector, vector, places)


@define(language.load, SpanType, WHOLE, returns=lambda span, _: VectorType(span))
def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    vector = signature.return_type.llvm
    pointer = pointer_to(context, builder, signature, values, vector, VECTOR_BYTES)
    return tagged(builder, builder.load(pointer, align=1), "element")


@define(language.store, SpanType, WHOLE, VectorType, returns=types.none)
def _store(context: Any, builder: Any, signature: Any, values: Any) -> None:
    pointer = pointer_to(context, builder, signature, values, values[2].type, VECTOR_BYTES)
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
    name = f"llvm.vector.reduce.add.{_name(vector)}"
    return builder.sext(call(builder, name, vector.element, values[0]), WORD)


@define(language.popcounts, VectorType, returns=_first_type)
def _popcounts(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
    vector = values[0].type
    return call(builder, f"llvm.ctpop.{_name(vector)}", vector, values[0])


@define(language.sorted_lanes, VectorType, WHOLE, returns=_first_type)
def _sorted_lanes(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
    """Batcher's bitonic network: in each step, every lane meets the one at its number ^ `apart`."""
    (vector, count), kind = values, values[0].type
    lanes, places = range(kind.count), ir.VectorType(INT32, kind.count)
    is_used = builder.icmp_signed("<", kind(list(lanes)), _splat(builder, vector, count))
    vector = builder.select(is_used, vector, kind(2 ** (kind.element.width - 1) - 1))
    for bits in range(1, kind.count.bit_length()):
        for apart in [2**bits - 1, *(2**bit for bit in reversed(range(bits - 1)))]:
            other = builder.shuffle_vector(vector, vector, places([n ^ apart for n in lanes]))
            low, high = (
                call(builder, f"llvm.{name}.{_name(kind)}", kind, vector, other)
                for name in ("smin", "smax")
            )
            chosen = [n + kind.count * (n > n ^ apart) for n in lanes]
            vector = builder.shuffle_vector(low, high, places(chosen))
    return vector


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
    used, size = builder.select(flags, indexes, kind(None)), kind.element.width // 8
    if bounds_checked():
        highest = call(builder, f"llvm.vector.reduce.umax.{_name(kind)}", kind.element, used)
        element_address(
            context, builder, signature.args[0], span, builder.zext(highest, WORD), size
        )
    base, name = builder.extract_value(span, 0), f"llvm.masked.gather.{_name(kind)}.v{kind.count}p0"
    if HAS_MASKS:
        addresses = _VectorOfAddresses(builder, base, indexes)
        return call(builder, name, kind, addresses, INT32(size), flags, kind(None))
    # A masked load would branch for each lane. So the other lanes load the first element.
    addresses = _VectorOfAddresses(builder, base, used)
    loaded = call(builder, name, kind, addresses, INT32(size), flags.type(1), kind(None))
    return builder.select(flags, loaded, kind(None))


@define(operator.lshift, VectorType, WHOLE, returns=_first_type)
def _shift_up(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
    return builder.shl(values[0], _splat(builder, *values))


@define(language.shift_down, VectorType, WHOLE, returns=_first_type)
def _shift_down(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
    return builder.lshr(values[0], _splat(builder, *values))


@define(language.extract_bits, VectorType, WHOLE, returns=_first_type)
def _extract_bits(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
    vector, mask = values
    return shifted_together(builder, vector, mask, functools.partial(_splat, builder, vector))


class _VectorOfAddresses(ir.Instruction):
    """`getelementptr` with a vector of indexes, which llvmlite's builder does not offer."""

    def __init__(self, builder: Any, base: Any, indexes: Any) -> None:
        kind = ir.VectorType(base.type, indexes.type.count)
        super().__init__(
            builder.block, kind, f"getelementptr {indexes.type.element},", [base, indexes]
        )
        builder._insert(self)

    def descr(self, buf: list[str]) -> None:
        operands = ", ".join(f"{value.type} {value.get_reference()}" for value in self.operands)
        buf.append(f"{self.opname} {operands}\n")


@define(language.store_lanes, SpanType, WHOLE, VectorType, WHOLE, returns=types.none)
def _store_lanes(context: Any, builder: Any, signature: Any, values: Any) -> None:
    vector, lanes, kind = values[2], values[3], values[2].type
    target = pointer_to(context, builder, signature, values, kind.element, VECTOR_BYTES)
    width = kind.count if HAS_MASKS else SHUFFLE_BYTES * 8 // kind.element.width
    for start in range(0, kind.count, width):
        own = builder.and_(builder.lshr(lanes, WORD(start)), WORD((1 << width) - 1))
        packed = _packed(builder, _part(builder, vector, start, width), own)
        pointer = builder.bitcast(target, packed.type.as_pointer())
        tagged(builder, builder.store(packed, pointer, align=1), "element")
        target = builder.gep(target, [builder.ctpop(own)], True)


def _packed(builder: Any, vector: Any, lanes: Any) -> Any:
    """The marked lanes at the front: by one instruction, or by a shuffle from a table."""
    kind = vector.type
    if HAS_MASKS or not (IS_NEON or has_feature("avx2")):
        name = f"llvm.experimental.vector.compress.{_name(kind)}"
        return call(builder, name, kind, vector, _flags(builder, vector, lanes), kind(ir.Undefined))
    moved = ir.VectorType(BYTE, 16) if IS_NEON else ir.VectorType(INT32, 8)
    order = _order(builder, lanes, kind.count, moved.count)
    if IS_NEON:
        name = "llvm.aarch64.neon.tbl1.v16i8"
    else:
        name, order = "llvm.x86.avx2.permd", builder.zext(order, moved)
    return call(builder, name, moved, builder.bitcast(vector, moved), order)


def _order(builder: Any, lanes: Any, count: int, units: int) -> Any:
    """For a shuffle of `units`, of which each of `count` lanes has one or several."""
    name, row = f"orders_{count}_of_{units}", ir.VectorType(BYTE, units)
    if name not in builder.module.globals:
        rows = [
            row(sorted(range(units), key=lambda unit: ~(marked >> (unit * count // units)) & 1))
            for marked in range(1 << count)
        ]
        cgutils.global_constant(builder, name, ir.ArrayType(row, len(rows))(rows))
    return builder.load(builder.gep(builder.module.globals[name], [INT32(0), lanes], True))


@define(language.lane_numbers, SpanType, returns=VectorType)
def _lane_numbers(_context: Any, _builder: Any, signature: Any, _values: Any) -> Any:
    return signature.return_type.llvm(list(range(signature.return_type.lanes)))
