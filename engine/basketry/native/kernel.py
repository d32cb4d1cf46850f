"""Calling compiled kernels from Python."""

import contextlib
import ctypes
import functools
import inspect
import os
import pickle
import threading
import typing
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm

from basketry.common.errors import BasketryError
from basketry.native import cache, processor
from basketry.native.struct import SERVERS, converter, element_of

BOUNDS_SYMBOL = "basketry_out_of_bounds"
# What `ask_host` links to.
HOST_OBJECTS = "basketry_serve", "basketry_failure"
HOST_FUNCTIONS = (
    *("PyGILState_Ensure", "PyGILState_Release", "Py_DecRef"),
    *("PyObject_CallFunction", "PyErr_GetRaisedException", "PyObject_SetAttrString"),
)
LOADING_THREADS = 2  # the search takes as long to compile as all the others together

_failure = threading.local()
_engines: dict[str, llvm.ExecutionEngine] = {}
_loading: dict[str, threading.Lock] = {}
if hasattr(os, "fork"):
    os.register_at_fork(after_in_child=_loading.clear)


class Kernel:
    """A function that numba compiles and Python calls, without the GIL unless it asks to keep it.

    Its annotations are its one signature, and it returns an integer or nothing. It may call any
    plain function of a kernel module.
    """

    def __init__(self, function: Callable[..., int | None], *, keeps_gil: bool = False) -> None:
        if function.__module__ == "__main__":
            raise TypeError("A kernel must be in a module that is imported, not in a script.")
        self.function = function
        self.keeps_gil = keeps_gil
        self.symbol = f"{function.__module__}.{function.__name__}".replace(".", "_")
        self.__doc__ = function.__doc__

    @functools.cached_property
    def parameters(self) -> list[Any]:
        """The annotation of each parameter."""
        hints = typing.get_type_hints(self.function, include_extras=True)
        result, names = hints.pop("return", None), inspect.signature(self.function).parameters
        if result not in (int, type(None)) or list(hints) != list(names):
            raise TypeError(
                f"The kernel {self.function.__name__} needs an annotation on each parameter, "
                "and `-> int` or `-> None`."
            )
        return list(hints.values())

    def __call__(self, *arguments: Any) -> int:
        if len(arguments) != len(self._converters):
            raise TypeError(f"{self.function.__name__} takes {len(self._converters)} arguments.")
        pairs = zip(arguments, self._converters, strict=True)
        words = [word for value, to_words in pairs for word in to_words(value)]
        if processor.PLAIN_PYTHON:
            from basketry.native import plain

            cache.say_once("Kernels run as plain Python, slowly, since NUMBA_DISABLE_JIT is set.")
            return plain.call(self.function, self.parameters, words)
        # numba's convention: a place for the result and one for an exception come first.
        result, exception = ctypes.c_int64(), ctypes.c_int64()
        entry = self.__dict__.get("_entry") or self._link()
        if entry(ctypes.addressof(result), ctypes.addressof(exception), *words) > 0:
            raise _failure.__dict__.pop("error", None) or _raised(exception.value)
        return result.value

    @functools.cached_property
    def _converters(self) -> list[Any]:
        return list(map(converter, self.parameters))

    def _link(self) -> Any:
        words: list[Any] = [ctypes.c_int64, ctypes.c_int64]
        for kind in self.parameters:
            words += [ctypes.c_double if kind is float else ctypes.c_int64]
            words += [ctypes.c_int64] if element_of(kind) else []
        prototype = ctypes.PYFUNCTYPE if self.keeps_gil else ctypes.CFUNCTYPE
        address = load_module(self.function.__module__).get_function_address(self.symbol)
        self._entry = prototype(ctypes.c_int32, *words)(address)
        return self._entry


def _raised(address: int) -> Exception:
    """For `raise` and `assert`, numba leaves the address and size of a pickle."""
    data, size = ctypes.c_int64.from_address(address), ctypes.c_int32.from_address(address + 8)
    kind, arguments, place = pickle.loads(ctypes.string_at(data.value, size.value))
    error: Exception = kind(*arguments or ())
    if place:
        error.add_note("In the kernel step {}: {}, line {}".format(*place))
    return error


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
            engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), processor.target_machine())
            engine.add_object_file(llvm.ObjectFileRef.from_data(code))
            engine.finalize_object()
            _engines[module] = engine
    return _engines[module]


@functools.cache
def load_ahead(*modules: str) -> None:
    """Compile or link what later stages need, while the earlier ones run."""

    waiting = iter(modules)

    def load_all() -> None:
        with contextlib.suppress(BasketryError):  # the stage that needs the module reports it
            for module in waiting:
                load_module(module)

    for _ in range(0 if processor.PLAIN_PYTHON else min(LOADING_THREADS, len(modules))):
        threading.Thread(target=load_all, daemon=True).start()


def python_function(name: str) -> int | None:
    """The address of a function of Python's C interface."""
    return ctypes.cast(ctypes.pythonapi[name], ctypes.c_void_p).value


def _serve(address: int, request: int) -> None:
    """If this raises, the kernel leaves the error in `_failure`, and ends."""
    SERVERS[address].serve(request)


@ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_int64, ctypes.c_int64)
def _out_of_bounds(step: bytes, index: int, length: int) -> None:
    _failure.error = IndexError(
        f"In the kernel step {step.decode()}, an access at {index} leaves an array of {length}."
    )


llvm.add_symbol(BOUNDS_SYMBOL, ctypes.cast(_out_of_bounds, ctypes.c_void_p).value)
for _name, _object in zip(HOST_OBJECTS, (_serve, _failure), strict=True):
    llvm.add_symbol(_name, id(_object))
for _name in HOST_FUNCTIONS:
    llvm.add_symbol(_name, python_function(_name))
