"""Records that Python and kernels share."""

import ctypes
import functools
import typing
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

ARRAY_DATA = object.__basicsize__  # where NumPy's C struct keeps an array's address
_PROBE = np.zeros(1)
IS_DATA_THERE = ctypes.c_int64.from_address(id(_PROBE) + ARRAY_DATA).value == _PROBE.ctypes.data


class Field(NamedTuple):
    """A field's first word in the record, its annotation, and what turns its value into words."""

    slot: int
    kind: Any
    to_words: Callable[[Any], tuple[Any, ...]] | None


NO_FIELD = Field(0, None, tuple)


def element_of(kind: Any) -> Any:
    """The dtype of an array annotation, the class of `list[SomeStruct]`, or else None."""
    arguments = typing.get_args(kind)
    return arguments[-1] if arguments else None


def converter(kind: Any) -> Callable[[Any], tuple[Any, ...]]:
    """How kernels take a value: as a number, a struct's address, or an address and a length."""
    element, address_at = element_of(kind), ctypes.c_int64.from_address
    if element is None:
        return (lambda value: (value.address,)) if issubclass(kind, Struct) else lambda v: (v,)
    if issubclass(element, Struct):
        return lambda value: (value.words.ctypes.data, len(value.words))
    dtype = np.dtype(element)

    def array_words(value: np.ndarray) -> tuple[int, int]:
        if (
            not isinstance(value, np.ndarray)
            or value.dtype != dtype
            or value.ndim != 1
            or not value.flags.c_contiguous
        ):
            raise TypeError(f"expected a flat, contiguous {dtype} array, got {value!r:.200}")
        if not IS_DATA_THERE:
            return value.ctypes.data, len(value)
        return address_at(id(value) + ARRAY_DATA).value, len(value)  # `ctypes.data` is slow

    return array_words


class Struct:
    """A record whose annotated fields are numbers, arrays, other structs or lists of structs.

    Kernels read and assign the fields. Python sees the numbers they assign, but keeps its own
    arrays and structs, which stay alive with the record. Fields start as zero or empty.
    """

    def __init__(self, **fields: Any) -> None:
        cls, own = type(self), self.__dict__
        own["_layout"] = known = layout(cls)
        own["_words"] = words = (ctypes.c_int64 * word_count(cls))()
        own["address"] = address = ctypes.addressof(words)
        if cls.serve is not Struct.serve:
            SERVERS[address] = self
        for name, value in fields.items():
            if name not in known:
                raise TypeError(f"{cls.__name__} has no field {name}.")
            self.__setattr__(name, value)

    if not typing.TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            field = layout(type(self)).get(name)
            if field is None or field.kind not in (int, bool, float):
                raise AttributeError(name)
            if field.kind is float:
                return ctypes.c_double.from_buffer(self._words, 8 * field.slot).value
            return field.kind(self._words[field.slot])

        def __setattr__(self, name: str, value: Any) -> None:
            own = self.__dict__
            slot, kind, to_words = own["_layout"].get(name, NO_FIELD)
            if to_words is None:
                own["_words"][slot] = value
                return
            if kind is float:
                ctypes.c_double.from_buffer(own["_words"], 8 * slot).value = value
                return
            own[name] = value
            if kind:
                words = to_words(value)
                own["_words"][slot : slot + len(words)] = words

    else:
        address: Any

    def serve(self, request: int) -> None:
        """Answer a kernel's `ask_host`."""
        raise NotImplementedError

    @classmethod
    def array(cls, records: list[Self], length: int = 0) -> StructArray:
        """Copies of the records, side by side, and then blank ones up to `length`."""
        words = np.zeros((max(length, len(records)), word_count(cls)), np.int64)
        (array := StructArray(words, records)).copy_owners()
        return array


class StructArray(NamedTuple):
    """The value of a `list[SomeStruct]` field, and the records that own the arrays it points to."""

    words: np.ndarray
    owners: list[Any]

    def copy_owners(self) -> None:
        for at, record in enumerate(self.owners):
            self.words[at] = np.frombuffer(record.__dict__["_words"], np.int64)


_by_class: Callable[[Callable[[Any], Any]], Callable[[Any], Any]] = functools.cache
SERVERS: weakref.WeakValueDictionary[int, Struct] = weakref.WeakValueDictionary()


@_by_class
def layout(cls: Any) -> dict[str, Field]:
    """The fields of a struct class, by name."""
    fields, slot = {}, 0
    for name, kind in typing.get_type_hints(cls, include_extras=True).items():
        fields[name] = Field(slot, kind, None if kind in (int, bool) else converter(kind))
        slot += 2 if element_of(kind) else 1
    return fields


@_by_class
def word_count(cls: Any) -> int:
    """The size of a record, in words."""
    return sum(2 if element_of(field.kind) else 1 for field in layout(cls).values())
