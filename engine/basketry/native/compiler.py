"""The program that compiles kernel modules with numba. Each line of its input asks for one."""

import contextlib
import functools
import gc
import importlib
import json
import os
import re
import signal
import sys
import textwrap
import threading
import time
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
import numba
import psutil
from numba.core.codegen import JITCPUCodegen
from numba.extending import register_jitable

from basketry.native import dialect, intrinsics, vectors  # noqa: F401  (these register instructions)
from basketry.native.compiling import DONE
from basketry.native.kernel import Kernel
from basketry.native.numba_types import numba_type
from basketry.native.processor import target_machine

OPTIONS: dict[str, Any] = {
    "_nrt": False,  # no allocation, so no reference counting
    "error_model": "numpy",  # no test for zero before each division
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}
# High enough to inline the named steps of an inner loop, which numba's calling convention inflates.
INLINING_THRESHOLD = 1200
RESULTS = numba.types.Integer, numba.types.Boolean, numba.types.NoneType
PARENT_POLL_SECONDS = 0.1

_register = functools.cache(register_jitable(**OPTIONS))  # modules share their common steps


def optimised_module(name: str) -> llvm.ModuleRef:
    """All kernels of a module and their callees, with only the kernels visible."""
    kernels = [
        value
        for value in vars(importlib.import_module(name)).values()
        if isinstance(value, Kernel) and value.function.__module__ == name
    ]
    for function in dialect.checked_functions(*(kernel.function for kernel in kernels)):
        _register(function)
    module = llvm.parse_assembly("")
    for kernel in kernels:
        module.link_in(_lowered(kernel))
    machine = target_machine()
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    llvm.set_option("", f"-inline-threshold={INLINING_THRESHOLD}")  # `tuning` ignores its own
    # Where a kernel chooses without a branch, the choice is one that cannot be predicted.
    llvm.set_option("", "-disable-cgp-select2branch")
    if machine.triple.startswith("x86"):
        llvm.set_option("", "-x86-cmov-converter=false")
    tuning.loop_unrolling = tuning.loop_interleaving = False  # most loops run a few times only
    builder = llvm.create_pass_builder(machine, tuning)
    builder.getModulePassManager().run(module, builder)
    return module


def _lowered(kernel: Kernel) -> llvm.ModuleRef:
    signature = tuple(map(numba_type, kernel.parameters))
    result = numba.njit(signature, **OPTIONS)(kernel.function).overloads[signature]
    if not isinstance(returned := result.signature.return_type, RESULTS):
        name = kernel.function.__name__
        raise dialect.Unsupported(f"The kernel {name} returns {returned}, not an integer.")
    module = llvm.parse_assembly(result.library.get_llvm_str())
    for value in [*module.functions, *module.global_variables]:
        if value.name == result.fndesc.llvm_func_name:
            value.name = kernel.symbol
        elif not value.is_declaration:
            value.linkage = "internal"
    return module


def _exit_with(parent: psutil.Process) -> None:
    """By polling: on Windows, a thread that waits on standard input blocks the loading of DLLs."""
    with contextlib.suppress(psutil.Error):
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(PARENT_POLL_SECONDS)
    os._exit(1)


def _refuse_call(kernel: Kernel, *_arguments: Any) -> None:
    """It would wait for the compiler, which is this process."""
    raise dialect.Unsupported(f"{kernel.function.__name__} is called as its module is imported.")


if __name__ == "__main__":
    setattr(Kernel, "__call__", _refuse_call)  # noqa: B010
    # numba would also make machine code of each step, which nothing here runs.
    JITCPUCodegen._add_module = JITCPUCodegen.set_env = lambda *_: None
    (parent,) = sys.argv[1:]
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent may go on, and ask for more
    gc.set_threshold(1_000_000)  # nearly all that numba makes lives until the end
    threading.Thread(target=_exit_with, args=[psutil.Process(int(parent))], daemon=True).start()
    try:
        for name, target in map(json.loads, sys.stdin):
            Path(target).write_bytes(target_machine().emit_object(optimised_module(name)))
            print(DONE, flush=True)
    except dialect.Unsupported as refusal:
        sys.exit(str(refusal))
    except numba.TypingError as error:  # which wraps its cause once for each caller
        cause = re.search(r'(?s).*Failed in nopython mode.*?\n(.*?File ".*?\^)', str(error))
        sys.exit(textwrap.dedent(cause[1]) if cause else str(error))
    os._exit(0)
