"""The per-user cache of compiled kernel modules."""

import contextlib
import functools
import hashlib
import logging
import os
import subprocess
import sys
import tempfile
import threading
import time
import zlib
from pathlib import Path

import llvmlite
import llvmlite.binding as llvm
import platformdirs

from basketry.common.errors import BasketryError
from basketry.native import sources
from basketry.native.processor import processor
from basketry_workers import machine

CHECKSUM_BYTES, KEY_DIGITS = 4, 20
ENTRY = f"*kernels*-{'[0-9a-f]' * KEY_DIGITS}.o"  # the folder may hold the user's own files too
# Entries of one module that stay: enough for several processors and versions in one home folder.
KEPT_ENTRIES, KEPT_SECONDS = 8, 30 * 24 * 3600

log = logging.getLogger("basketry")


def _is_set(switch: str) -> bool:
    return os.environ.get(switch, "0") not in ("", "0")


PLAIN_PYTHON = _is_set("NUMBA_DISABLE_JIT")


def bounds_checked() -> bool:
    """Whether kernels check every index, which numba's own switch decides."""
    return _is_set("NUMBA_BOUNDSCHECK")


def machine_code(module: str) -> bytes:
    """The object file of a kernel module, compiled now if no run has done so."""
    path = _path(module)
    if code := _read(path):
        with contextlib.suppress(OSError):
            os.utime(path)  # which marks it as in use
        return code
    import filelock

    try:
        folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        with filelock.FileLock(folder() / f"{module}.lock"):
            if not (code := _read(path)):
                say_once("Compiling for this machine; the same job will start at once next time.")
                code = _compile(module)
                path.write_bytes(code + _checksum(code))
                _prune(module)
    except OSError as error:
        say_once(f"Each run must compile ({error}); set BASKETRY_CACHE to a writable folder.")
    return code or _compile(module)


def folder() -> Path:
    return Path(os.environ.get("BASKETRY_CACHE") or platformdirs.user_cache_dir("basketry"))


def _path(module: str) -> Path:
    return folder() / f"{module}-{_fingerprint(module)}.o"


def _prune(module: str) -> None:
    """Remove a module's oldest entries, and any that has not been used for long."""
    with contextlib.suppress(OSError):  # another process may be pruning too
        used = {p: p.stat().st_mtime for p in folder().glob(ENTRY)}
        own = sorted((p for p in used if p.name.startswith(f"{module}-")), key=used.__getitem__)
        idle = [path for path in used if used[path] < time.time() - KEPT_SECONDS]
        for path in {*own[:-KEPT_ENTRIES], *idle}:
            path.unlink()


def _read(path: Path) -> bytes | None:
    """A cached file's code, unless it is missing, half written or damaged."""
    try:
        content = path.read_bytes()
    except OSError:
        return None
    code = content[:-CHECKSUM_BYTES]
    return code if content[-CHECKSUM_BYTES:] == _checksum(code) else None


def _checksum(code: bytes) -> bytes:
    return zlib.crc32(code).to_bytes(CHECKSUM_BYTES, "little")


def _fingerprint(module: str) -> str:
    """A hash of all that shapes the code: the sources, the compiler, and the target."""
    target = llvm.get_process_triple(), processor(), bounds_checked()
    digest = hashlib.sha256(repr((target, sys.version_info[:2], llvmlite.__version__)).encode())
    digest.update(sources.numba_version())
    for source in sources.reached_from(module, "basketry.native.compiler"):
        digest.update(source)
    return digest.hexdigest()[:KEY_DIGITS]


@functools.cache
def say_once(message: str) -> None:
    log.warning(message)


@functools.cache
def _turns(_process: int) -> threading.Semaphore:
    """More compilers than cores would only hold up the longest. A forked child has its own."""
    return threading.Semaphore(machine.usable_cores())


def _compile(module: str) -> bytes:
    name, features = processor()
    roots = [str(sources.root_of(package)) for package in ("basketry", module.partition(".")[0])]
    environment = {k: v for k, v in os.environ.items() if not k.startswith("NUMBA_")} | {
        "PYTHONPATH": os.pathsep.join([*roots, *filter(None, sys.path)]),
        "NUMBA_BOUNDSCHECK": str(int(bounds_checked())),
        "NUMBA_CPU_NAME": name,
        "NUMBA_CPU_FEATURES": features,
        "NUMBA_OPT": "0",  # the compiler optimises the whole module once, not each function anew
    }
    with tempfile.TemporaryDirectory(prefix="basketry-") as own:
        # The code comes back in a file, since anything that Python imports may print.
        code, printed = Path(own, "code"), Path(own, "printed")
        arguments = ["basketry.native.compiler", module, str(code), str(os.getpid())]
        with _turns(os.getpid()), printed.open("wb") as out:
            command, no_input = [sys.executable, "-P", "-m", *arguments], subprocess.DEVNULL
            if subprocess.call(command, env=environment, stdin=no_input, stdout=out, stderr=out):
                details = printed.read_text(errors="replace")
                raise BasketryError(f"{module} does not compile:\n{details}")
        return code.read_bytes()
