"""The per-user cache of compiled kernel modules."""

import contextlib
import functools
import hashlib
import logging
import os
import re
import subprocess
import sys
import tempfile
import threading
import zlib
from pathlib import Path

import llvmlite.binding as llvm
import platformdirs

from basketry.common.errors import BasketryError

PACKAGE_ROOT = Path(__file__).parents[2]
KERNEL_IMPORT = re.compile(rb"^from (basketry\.[\w.]*kernels\.[\w.]+) import", re.MULTILINE)
CHECKSUM_BYTES = 4

log = logging.getLogger("basketry")


def bounds_checked() -> bool:
    """Whether kernels check every index, which numba's own switch decides."""
    return os.environ.get("NUMBA_BOUNDSCHECK", "0") not in ("", "0")


@functools.cache
def processor() -> tuple[str, str]:
    """The name and features of the processor to compile for; numba's overrides apply."""
    if name := os.environ.get("NUMBA_CPU_NAME"):
        return name, os.environ.get("NUMBA_CPU_FEATURES", "")
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def target_machine() -> llvm.TargetMachine:
    """A code generator whose output can be linked anywhere in a process's memory."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    name, features = processor()
    relocation = "static" if target.name.startswith("x86") else "default"
    return target.create_target_machine(name, features, opt=3, reloc=relocation, jit=True)


def machine_code(module: str) -> bytes:
    """The object file of a kernel module, compiled now if no run has done so."""
    path = _path(module)
    folder = path.parent
    if code := _read(path):
        return code
    import filelock

    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with filelock.FileLock(folder / f"{module}.lock"):
            if not (code := _read(path)):
                _say_once("Compiling for this machine; later runs start at once.")
                code = _compile(module)
                path.write_bytes(code + _checksum(code))
    except OSError as error:
        _say_once(f"Each run must compile ({error}); set BASKETRY_CACHE to a writable folder.")
    return code or _compile(module)


@functools.cache
def compile_ahead(*modules: str) -> None:
    """On a first run, compile what later stages need while the earlier ones compile and run."""

    def compile_all() -> None:
        with contextlib.suppress(BasketryError):  # the stage that needs the module reports it
            for module in missing:
                machine_code(module)

    if missing := [module for module in modules if not os.path.exists(_path(module))]:
        threading.Thread(target=compile_all, daemon=True).start()


def _path(module: str) -> Path:
    folder = os.environ.get("BASKETRY_CACHE") or platformdirs.user_cache_dir("basketry")
    return Path(folder, f"{module}-{_fingerprint(module)}.o")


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
    """A hash of all that shapes the code: the module, the kernels it imports, and the target."""
    digest = hashlib.sha256(repr((sys.platform, processor(), bounds_checked())).encode())
    digest.update(_compiler_source())
    modules = [module]
    for name in modules:
        source = PACKAGE_ROOT.joinpath(*name.split(".")).with_suffix(".py").read_bytes()
        digest.update(source)
        modules += [m for m in map(bytes.decode, KERNEL_IMPORT.findall(source)) if m not in modules]
    return digest.hexdigest()[:20]


@functools.cache
def _compiler_source() -> bytes:
    return b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))


@functools.cache
def _say_once(message: str) -> None:
    log.warning(message)


def _compile(module: str) -> bytes:
    name, features = processor()
    environment = {k: v for k, v in os.environ.items() if not k.startswith("NUMBA_")} | {
        "PYTHONPATH": os.pathsep.join([str(PACKAGE_ROOT), *filter(None, sys.path)]),
        "NUMBA_BOUNDSCHECK": str(int(bounds_checked())),
        "NUMBA_CPU_NAME": name,
        "NUMBA_CPU_FEATURES": features,
        "NUMBA_OPT": "0",  # the compiler optimises the whole module once, not each function anew
    }
    with tempfile.TemporaryDirectory(prefix="basketry-") as folder:
        # The code comes back in a file, since anything that Python imports may print.
        code, printed = Path(folder, "code"), Path(folder, "printed")
        command = [sys.executable, "-P", "-m", "basketry.native.compiler", module, str(code)]
        # The compiler ends when its standard input closes, so it never outlives this process.
        with (
            printed.open("wb") as out,
            subprocess.Popen(
                command, env=environment, stdin=subprocess.PIPE, stdout=out, stderr=out
            ) as compiler,
        ):
            if compiler.wait():
                details = printed.read_text(errors="replace")
                raise BasketryError(f"numba could not compile {module}:\n{details}")
        return code.read_bytes()
