"""Paths and URIs: which file system they are in, and what they come to."""

import fnmatch
import re
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import Any

import pyarrow as pa

from basketry.common.errors import BasketryError, TemporaryError
from basketry.common.uris import is_uri, without_secrets

OUTAGE = re.compile(
    r"NETWORK_CONNECTION|SERVICE_UNAVAILABLE|INTERNAL_FAILURE|SLOW_DOWN|THROTTLING|REQUEST_TIMEOUT"
    r"|HTTP status 5\d\d|Retry policy exhausted|curlCode|error sending request"
)


def filesystem_of(uri: str) -> tuple[Any, str]:
    import pyarrow.fs

    try:
        filesystem, path = pyarrow.fs.FileSystem.from_uri(uri)
    except (OSError, pa.ArrowException) as error:
        cause = str(error).replace(uri, without_secrets(uri))
        raise error_for(error)(f"{without_secrets(uri)} cannot be opened: {cause}") from None
    if filesystem.type_name == "s3":
        from basketry.common.s3 import PatientS3

        filesystem = PatientS3(*filesystem.__reduce__()[1])
    return filesystem, path


def error_for(cause: Exception) -> type[BasketryError]:
    """Arrow tells an outage from a refusal only in its message."""
    is_outage = isinstance(cause, ConnectionError | TimeoutError) or OUTAGE.search(str(cause))
    return TemporaryError if is_outage else BasketryError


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
