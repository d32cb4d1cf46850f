"""The source text that shapes a kernel module's machine code, found without importing it."""

import functools
import importlib.util
import os
import re
from pathlib import Path

# Parsing would cost a short run a tenth of its time, so names are matched, too many if in doubt.
IMPORT = re.compile(rb"\n *(?:from ([\w.]+) )?import (\([^)]*|(?:\\\r?\n|.)*)")


def reached_from(*modules: str) -> list[bytes]:
    """The sources of some modules, and of all in their packages that they import at any depth."""
    packages, names = (
        {"basketry_workers", *(name.partition(".")[0] for name in modules)},
        list(modules),
    )
    for name in names:
        for other in _imports(name):
            if other.partition(".")[0] in packages and other not in names and _source(other):
                names.append(other)
    return list(map(_source, names))


@functools.cache
def numba_version() -> bytes:
    return (root_of("numba") / "numba" / "_version.py").read_bytes()


@functools.cache
def root_of(package: str) -> Path:
    """The folder that holds a package."""
    spec = importlib.util.find_spec(package)
    if not (spec and spec.origin):
        raise ModuleNotFoundError(f"No module named {package!r}")
    return Path(spec.origin).parents[1 if spec.submodule_search_locations else 0]


@functools.cache
def _source(module: str) -> bytes:
    """Empty for a name that is no module."""
    package, *inner = module.split(".")
    stem = os.path.join(root_of(package), package, *inner)
    for path in filter(os.path.isfile, (f"{stem}.py", f"{stem}/__init__.py")):
        return Path(path).read_bytes()
    return b""


@functools.cache
def _imports(module: str) -> list[str]:
    found = []
    for home, names in IMPORT.findall(b"\n" + _source(module)):
        imported = list(map(bytes.decode, re.findall(rb"[\w.]+", names)))
        if home:
            home = importlib.util.resolve_name(home.decode(), module.rpartition(".")[0])
            imported = [home, *(f"{home}.{name}" for name in imported if "." not in name)]
        found += imported
    return found
