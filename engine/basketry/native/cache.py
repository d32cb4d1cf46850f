"""The per-user cache of compiled kernel modules."""

import contextlib
import hashlib
import logging
import os
import sys
import time
import zlib
from pathlib import Path

import llvmlite
import llvmlite.binding as llvm
import platformdirs

from basketry.native import sources
from basketry.native.processor import bounds_checked, processor

CHECKSUM_BYTES, KEY_DIGITS = 4, 20
ENTRY = f"*kernels*-{'[0-9a-f]' * KEY_DIGITS}.o"  # the folder may hold the user's own files too
# Entries of one module that stay: enough for several processors and versions in one home folder.
KEPT_ENTRIES, KEPT_SECONDS = 8, 30 * 24 * 3600

log = logging.getLogger("basketry")
_said: dict[str, object] = {}


def machine_code(module: str) -> bytes:
    """The object file of a kernel module, compiled now if no run has done so."""
    path = _path(module)
    if code := _read(path):
        with contextlib.suppress(OSError):
            os.utime(path)  # which marks it as in use
        return code
    import filelock

    from basketry.native.compiling import compile_module

    try:
        folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        with filelock.FileLock(folder() / f"{module}.lock"):
            if not (code := _read(path)):
                say_once("Compiling for this machine; the same job will start at once next time.")
                code = compile_module(module)
                path.write_bytes(code + _checksum(code))
                _prune(module)
    except OSError as error:
        say_once(f"Each run must compile ({error}); set BASKETRY_CACHE to a writable folder.")
    return code or compile_module(module)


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


def say_once(message: str) -> None:
    if _said.setdefault(message, mark := object()) is mark:  # in one step, for threads that race
        log.warning(message)
