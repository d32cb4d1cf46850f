"""The processes that compile, each one module after another, since numba is slow to start."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

from basketry.common.errors import BasketryError
from basketry.native import sources
from basketry.native.processor import bounds_checked, processor
from basketry_workers import machine

DONE = "basketry: the module is compiled"
IDLE_SECONDS = 1.0

type Idle = dict[threading.Timer, Compiler]  # a timer ends its compiler, unless that is taken first
_idle: dict[tuple[Any, ...], Idle] = {}
_turns: dict[int, threading.Semaphore] = {}  # more compilers than cores would hold up the longest


class Compiler:
    def __init__(self, environment: dict[str, str]) -> None:
        command = [sys.executable, "-P", "-m", "basketry.native.compiler", str(os.getpid())]
        pipe, same = subprocess.PIPE, subprocess.STDOUT
        self.process: Any = subprocess.Popen(
            command, env=environment, stdin=pipe, stdout=pipe, stderr=same, bufsize=0
        )

    def compile(self, module: str) -> bytes:
        """The code comes back in a file, since anything that Python imports may print."""
        with tempfile.TemporaryDirectory(prefix="basketry-") as own:
            code, printed = Path(own, "code"), b""
            with contextlib.suppress(OSError):  # it has ended, and what it printed says why
                self.process.stdin.write(f"{json.dumps([module, str(code)])}\n".encode())
            for line in self.process.stdout:
                if DONE.encode() in line:
                    return code.read_bytes()
                printed += line
        raise BasketryError(f"{module} does not compile:\n{printed.decode(errors='replace')}")

    def close(self) -> None:
        with self.process:
            self.process.kill()


def compile_module(module: str) -> bytes:
    """The object file of a kernel module."""
    environment, process = _environment(module), os.getpid()  # a forked child has its own of both
    idle = _idle.setdefault((process, *environment.items()), {})
    with _turns.setdefault(process, threading.Semaphore(machine.usable_cores())):
        compiler = _taken(idle) or Compiler(environment)
        try:
            code = compiler.compile(module)
        except BaseException:
            compiler.close()
            raise
        idle[timer := threading.Timer(IDLE_SECONDS, lambda: _retire(idle, timer))] = compiler
        timer.daemon = True
        timer.start()
    return code


def _taken(idle: Idle) -> Compiler | None:
    with contextlib.suppress(KeyError):
        return idle.popitem()[1]
    return None


def _retire(idle: Idle, timer: threading.Timer) -> None:
    if compiler := idle.pop(timer, None):
        compiler.close()


def _environment(module: str) -> dict[str, str]:
    name, features = processor()
    roots = [str(sources.root_of(package)) for package in ("basketry", module.partition(".")[0])]
    return {k: v for k, v in os.environ.items() if not k.startswith("NUMBA_")} | {
        "PYTHONPATH": os.pathsep.join([*roots, *filter(None, sys.path)]),
        "NUMBA_BOUNDSCHECK": str(int(bounds_checked())),
        "NUMBA_CPU_NAME": name,
        "NUMBA_CPU_FEATURES": features,
        "NUMBA_OPT": "0",  # the compiler optimises the whole module once, not each function anew
    }
