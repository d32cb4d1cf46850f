"""Running kernels as plain Python, for debuggers and coverage.

They see what compiled code sees: the same memory, no index outside an array, and 64-bit words.
"""

import ast
import ctypes
import math
import operator
import threading
import types
from collections.abc import Iterator
from typing import Any

import numpy as np

from basketry.native import dialect
from basketry.native.language import memory_at, wrapped
from basketry.native.span import inside
from basketry.native.struct import Struct, element_of, layout, word_count

_rewritten: set[dialect.Function] = set()
_rewriting = threading.Lock()


def call(function: dialect.Function, parameters: list[Any], words: list[Any]) -> int:
    with _rewriting:
        if function not in _rewritten:
            for step in set(dialect.checked_functions(function)) - _rewritten:
                step.__code__ = _with_machine_arithmetic(step)
                _rewritten.add(step)
    remaining = iter(words)
    return int(function(*(_value(kind, remaining) for kind in parameters)) or 0)


def _value(kind: Any, words: Iterator[Any]) -> Any:
    """The inverse of `struct.converter`."""
    if element := element_of(kind):
        address, length = next(words), next(words)
        if issubclass(element, Struct):
            return Records(element, address, length)
        return memory_at(address, length * np.dtype(element).itemsize).view(element)
    if issubclass(kind, Struct):
        return Record(kind, next(words))
    return float(next(words)) if kind is float else int(next(words))


class Record:
    """The words of a `Struct`, by field."""

    def __init__(self, cls: type[Struct], address: int) -> None:
        words = (ctypes.c_int64 * word_count(cls)).from_address(address)
        self.__dict__.update(address=address, _words=words, _fields=layout(cls))

    def __dir__(self) -> list[str]:
        return list(self._fields)

    def __getattr__(self, name: str) -> Any:
        if name not in self._fields:
            raise AttributeError(name)
        slot, kind, _ = self._fields[name]
        if kind is float:
            return ctypes.c_double.from_buffer(self._words, 8 * slot).value
        return _value(kind, iter(self._words[slot : slot + 2]))

    def __setattr__(self, name: str, value: Any) -> None:
        slot, kind, _ = self._fields[name]
        if kind is float:
            ctypes.c_double.from_buffer(self._words, 8 * slot).value = value
        elif element_of(kind):
            address = value.address if isinstance(value, Records) else value.ctypes.data
            self._words[slot : slot + 2] = address, len(value)
        else:
            self._words[slot] = value.address if isinstance(value, Record) else int(value)


class Records:
    def __init__(self, cls: type[Struct], address: int, length: int) -> None:
        self.cls, self.address, self.length = cls, address, length

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, place: Any) -> Any:
        place, size = inside(place, self.length), 8 * word_count(self.cls)
        if isinstance(place, slice):
            return Records(self.cls, self.address + size * place.start, place.stop - place.start)
        return Record(self.cls, self.address + size * place)


def _machine(name: str, left: Any, right: Any) -> Any:
    if name == "truediv" and np.isscalar(right) and not right:
        return math.inf * left  # or NaN
    result = getattr(operator, name)(left, right)
    return wrapped(result) if type(result) is int else result


class _Arithmetic(ast.NodeTransformer):
    """For the operators that overflow or divide by zero."""

    names = types.MappingProxyType(
        {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.LShift: "lshift", ast.Div: "truediv"}
    )

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        if not (name := self.names.get(type(node.op))):
            return node
        arguments = [ast.Constant(name), node.left, node.right]
        return ast.copy_location(ast.Call(ast.Name("_machine", ast.Load()), arguments, []), node)

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        """Stores wrap by themselves, but not variables."""
        if not isinstance(node.target, ast.Name):
            self.generic_visit(node)
            return node
        value = ast.BinOp(ast.Name(node.target.id, ast.Load()), node.op, node.value)
        assignment = ast.Assign([node.target], self.visit(ast.copy_location(value, node)))
        return ast.copy_location(assignment, node)


def _with_machine_arithmetic(function: dialect.Function) -> types.CodeType:
    tree = ast.fix_missing_locations(_Arithmetic().visit(dialect.tree_of(function)))
    tree.type_params = []  # or its code would lie inside theirs
    function.__globals__["_machine"] = _machine
    module = compile(ast.Module([tree], []), function.__code__.co_filename, "exec")
    codes = (code for code in module.co_consts if isinstance(code, types.CodeType))
    return next(code for code in codes if code.co_name == function.__name__)
