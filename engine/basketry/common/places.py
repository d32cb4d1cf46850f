"""Paths and URIs: which file system they are in, and what they come to."""

import fnmatch
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import Any

import pyarrow as pa

from basketry.common.errors import BasketryError
from basketry.common.wording import is_uri, without_secrets


def filesystem_of(uri: str) -> tuple[Any, str]:
    import pyarrow.fs

    try:
        filesystem, path = pyarrow.fs.FileSystem.from_uri(uri)
    except (OSError, pa.ArrowException) as error:
        cause = str(error).replace(uri, without_secrets(uri))
        raise BasketryError(f"{without_secrets(uri)} cannot be opened: {cause}") from None
    return filesystem, path


def place_of(name: str) -> Path:
    """What a path or URI comes to, for telling whether two name the same."""
    return Path(filesystem_of(name)[1] if is_uri(name) else name).expanduser().resolve()


def matches(pattern: str | Sequence[str], path: str | Sequence[str]) -> bool:
    """Whether a pattern names a path or a folder above it. `**` is any number of folders."""
    wanted, parts = (PurePath(p).parts if isinstance(p, str) else p for p in (pattern, path))
    if not wanted or not parts:
        return not wanted
    if wanted[0] == "**":
        return any(matches(wanted[1:], parts[at:]) for at in range(len(parts)))
    return fnmatch.fnmatchcase(parts[0], wanted[0]) and matches(wanted[1:], parts[1:])
