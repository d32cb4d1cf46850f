"""Calling compiled kernels from Python."""

import ctypes
import functools
import os
import threading
import typing
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm

from basketry.native import cache
from basketry.native.struct import SERVERS, converter, element_of

HOST_SYMBOL = "basketry_ask_host"

_failure = threading.local()
_engines: dict[str, llvm.ExecutionEngine] = {}
_loading: dict[str, threading.Lock] = {}
if hasattr(os, "fork"):
    os.register_at_fork(after_in_child=_loading.clear)


class Kernel:
    """A function that numba compiles and Python calls, without the GIL unless it asks to keep it.

    Its annotations are its one signature, and it returns an integer or nothing. It may call any
    plain function of `basketry.kernels`.
    """

    def __init__(self, function: Callable[..., int | None], *, keeps_gil: bool = False) -> None:
        self.function = function
        self.keeps_gil = keeps_gil
        self.symbol = f"{function.__module__}.{function.__name__}".replace(".", "_")
        self.__doc__ = function.__doc__

    @functools.cached_property
    def parameters(self) -> list[Any]:
        """The annotation of each parameter."""
        hints = typing.get_type_hints(self.function, include_extras=True)
        return [kind for name, kind in hints.items() if name != "return"]

    def __call__(self, *arguments: Any) -> int:
        entry = self.__dict__.get("_entry") or self._link()
        pairs = zip(arguments, self._converters, strict=True)
        words = [word for value, to_words in pairs for word in to_words(value)]
        # numba's convention: a place for the result and one for an exception come first.
        result, exception = ctypes.c_int64(), ctypes.c_int64()
        if entry(ctypes.addressof(result), ctypes.addressof(exception), *words) > 0:
            error = _failure.__dict__.pop("error", None)
            raise error or IndexError(f"an index is out of bounds in {self.symbol}")
        return result.value

    def _link(self) -> Any:
        words: list[Any] = [ctypes.c_int64, ctypes.c_int64]
        for kind in self.parameters:
            words += [ctypes.c_double if kind is float else ctypes.c_int64]
            words += [ctypes.c_int64] if element_of(kind) else []
        prototype = ctypes.PYFUNCTYPE if self.keeps_gil else ctypes.CFUNCTYPE
        address = load_module(self.function.__module__).get_function_address(self.symbol)
        self._converters = list(map(converter, self.parameters))
        self._entry = prototype(ctypes.c_int32, *words)(address)
        return self._entry


def kernel(function: Callable[..., int | None]) -> Kernel:
    """Mark a function as an entry point that runs without the GIL."""
    return Kernel(function)


def kernel_with_gil(function: Callable[..., int | None]) -> Kernel:
    """Mark a function as an entry point that reads Python objects."""
    return Kernel(function, keeps_gil=True)


def load_module(module: str) -> llvm.ExecutionEngine:
    """Link a kernel module's machine code into this process, once."""
    with _loading.setdefault(module, threading.Lock()):
        if module not in _engines:
            code = cache.machine_code(module)
            engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), cache.target_machine())
            engine.add_object_file(llvm.ObjectFileRef.from_data(code))
            engine.finalize_object()
            _engines[module] = engine
    return _engines[module]


@ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)
def _ask_host(address: int, request: int) -> int:
    """Serve a kernel's request. Only the answer 1 lets the kernel go on."""
    try:
        SERVERS[address].serve(request)
    except BaseException as error:
        _failure.error = error
        return 0
    return 1


llvm.add_symbol(HOST_SYMBOL, ctypes.cast(_ask_host, ctypes.c_void_p).value)
