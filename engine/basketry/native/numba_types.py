"""Arrays and structs as numba types: an address and a length, and an address.

numba's own arrays carry seven words and a reference count, which makes kernels slow to compile and
slow to pass them around.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.imputils import lower_builtin, lower_getattr_generic, lower_setattr_generic
from numba.core.typing import templates
from numba.extending import models, register_model

from basketry.native.kernel import BOUNDS_SYMBOL
from basketry.native.language import reinterpret
from basketry.native.processor import bounds_checked
from basketry.native.struct import Struct, element_of, layout, word_count

INT32, WORD = ir.IntType(32), ir.IntType(64)
WHOLE = (types.Integer, types.Boolean)


class StructType(types.Type):
    """The address of a `Struct`."""

    def __init__(self, cls: type[Struct]) -> None:
        self.cls = cls
        super().__init__(f"{cls.__module__}.{cls.__name__}")


class SpanType(types.Type):
    """A flat array of numbers or of structs."""

    def __init__(self, element: Any) -> None:
        self.element = element
        self.holds_structs = isinstance(element, StructType)
        self.item_size = (
            8 * word_count(element.cls) if self.holds_structs else element.bitwidth // 8
        )
        self.read_as = types.int64 if isinstance(element, types.Integer) else element
        super().__init__(f"span_of_{element}")


@register_model(StructType)
class _StructModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: StructType) -> None:
        super().__init__(manager, kind, WORD.as_pointer())


@register_model(SpanType)
class _SpanModel(models.StructModel):
    def __init__(self, manager: Any, kind: SpanType) -> None:
        super().__init__(manager, kind, [("data", types.voidptr), ("length", types.int64)])


def numba_type(kind: Any) -> Any:
    """The numba type of an annotation."""
    if element := element_of(kind):
        is_struct = issubclass(element, Struct)
        return SpanType(StructType(element) if is_struct else numba.from_dtype(element))
    if issubclass(kind, Struct):
        return StructType(kind)
    return types.float64 if kind is float else types.int64


def call(builder: Any, name: str, returns: Any, *values: Any) -> Any:
    prototype = ir.FunctionType(returns, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, prototype, name), values)


def tagged(builder: Any, access: Any, memory: str) -> Any:
    """Tell LLVM that fields and array elements never overlap, so fields can stay in registers."""
    module = builder.module
    root = module.add_metadata([ir.MetaDataString(module, "basketry")])
    node = module.add_metadata([ir.MetaDataString(module, memory), root, WORD(0)])
    access.set_metadata("tbaa", module.add_metadata([node, node, WORD(0)]))
    return access


def element_address(
    context: Any, builder: Any, kind: SpanType, span: Any, index: Any, size: int | None
) -> Any:
    """Where an element lies. With bounds checks on, `size` bytes from there must be in the span."""
    offset = builder.mul(index, WORD(kind.item_size))
    if bounds_checked() and size is not None:
        length = builder.extract_value(span, 1)
        past = builder.icmp_signed(
            ">", builder.add(offset, WORD(size)), builder.mul(length, WORD(kind.item_size))
        )
        with cgutils.if_unlikely(builder, builder.or_(past, cgutils.is_neg_int(builder, index))):
            step = context.insert_const_string(builder.module, context.fndesc.qualname)
            call(builder, BOUNDS_SYMBOL, ir.VoidType(), step, index, length)
            context.call_conv.return_user_exc(builder, IndexError)
    return builder.gep(builder.extract_value(span, 0), [offset], inbounds=size is not None)


def pointer_to(context: Any, builder: Any, signature: Any, values: Any, to: Any, size: int) -> Any:
    """For a function whose first arguments are a span and an index."""
    address = element_address(context, builder, signature.args[0], values[0], values[1], size)
    return builder.bitcast(address, to.as_pointer())


def define(function: Any, *parameters: Any, returns: Any) -> Callable[[Any], Any]:
    """Give a builtin, operator or declaration its instructions for arguments of some type classes.

    `returns` is a type, or a function of the argument types. Whole numbers arrive as 64-bit words.
    """

    class Template(templates.AbstractTemplate):
        key = function

        def generic(self, arguments: Any, _keywords: Any) -> Any:
            fits = map(isinstance, arguments, parameters, strict=True)
            if len(arguments) != len(parameters) or not all(fits):
                return None
            arguments = [types.int64 if isinstance(a, WHOLE) else a for a in arguments]
            return (returns if isinstance(returns, types.Type) else returns(*arguments))(*arguments)

    templates.infer_global(function)(Template)
    return lower_builtin(function, *(types.Integer if p is WHOLE else p for p in parameters))


@define(operator.getitem, SpanType, WHOLE, returns=lambda span, _: span.read_as)
def _get_element(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    span = signature.args[0]
    address = element_address(context, builder, span, values[0], values[1], span.item_size)
    stored = context.get_value_type(span.element)
    if span.holds_structs:
        return builder.bitcast(address, stored)
    value = builder.load(builder.bitcast(address, stored.as_pointer()))
    return context.cast(builder, tagged(builder, value, "element"), span.element, span.read_as)


@define(operator.setitem, SpanType, WHOLE, WHOLE, returns=types.none)
@define(operator.setitem, SpanType, WHOLE, types.Float, returns=types.none)
def _set_element(context: Any, builder: Any, signature: Any, values: Any) -> None:
    span = signature.args[0]
    address = element_address(context, builder, span, values[0], values[1], span.item_size)
    stored = context.cast(builder, values[2], signature.args[2], span.element)
    pointer = builder.bitcast(address, stored.type.as_pointer())
    tagged(builder, builder.store(stored, pointer), "element")


@define(operator.getitem, SpanType, types.SliceType, returns=lambda span, _: span)
def _slice(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    span = values[0]
    start, stop = (builder.extract_value(values[1], end) for end in (0, 1))
    open_ended = builder.icmp_signed("==", stop, WORD(2**63 - 1))
    stop = builder.select(open_ended, builder.extract_value(span, 1), stop)
    element_address(context, builder, signature.args[0], span, stop, 0)
    data = element_address(context, builder, signature.args[0], span, start, 0)
    return cgutils.make_anonymous_struct(builder, [data, builder.sub(stop, start)])


@define(len, SpanType, returns=types.int64)
def _length(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
    return builder.extract_value(values[0], 1)


@define(reinterpret, SpanType, types.NumberClass, returns=lambda _, to: SpanType(to.instance_type))
def _reinterpret(_context: Any, builder: Any, signature: Any, values: Any) -> Any:
    size = builder.mul(builder.extract_value(values[0], 1), WORD(signature.args[0].item_size))
    length = builder.udiv(size, WORD(signature.return_type.item_size))
    return builder.insert_value(values[0], length, 1)


@templates.infer_getattr
class _StructFields(templates.AttributeTemplate):
    key = StructType

    def generic_resolve(self, struct: StructType, name: str) -> Any:
        field = layout(struct.cls).get(name)
        return field and numba_type(field.kind)


def _field_words(context: Any, builder: Any, struct: StructType, base: Any, name: str) -> Any:
    """The field's numba type, and a typed pointer to each of its one or two words."""
    field = layout(struct.cls)[name]
    kind = numba_type(field.kind)
    held = context.get_value_type(kind)
    parts = held.elements if isinstance(kind, SpanType) else [held]
    return kind, [
        builder.bitcast(builder.gep(base, [WORD(field.slot + at)], True), part.as_pointer())
        for at, part in enumerate(parts)
    ]


@lower_getattr_generic(StructType)
def _get_field(context: Any, builder: Any, struct: StructType, base: Any, name: str) -> Any:
    kind, pointers = _field_words(context, builder, struct, base, name)
    words = [tagged(builder, builder.load(pointer), "field") for pointer in pointers]
    return cgutils.make_anonymous_struct(builder, words) if isinstance(kind, SpanType) else words[0]


@lower_setattr_generic(StructType)
def _set_field(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    kind, pointers = _field_words(context, builder, signature.args[0], values[0], name)
    value = context.cast(builder, values[1], signature.args[1], kind)
    words = cgutils.unpack_tuple(builder, value, 2) if isinstance(kind, SpanType) else [value]
    for word, pointer in zip(words, pointers, strict=True):
        tagged(builder, builder.store(word, pointer), "field")
