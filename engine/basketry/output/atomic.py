"""Files that appear whole or not at all."""

import contextlib
import ctypes
import errno
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from basketry.common.errors import CALLERS_OWN
from basketry.common.places import error_for, filesystem_of
from basketry.common.uris import is_uri, without_secrets

# Here an upload appears only once it is complete, and moving is a copy, which S3 limits to 5 GB.
OBJECT_STORES = ("s3", "gcs")
UPLOAD_BYTES = 1 << 22


@contextlib.contextmanager
def reporting(target: str, outcome: str = "No earlier one is damaged.") -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if isinstance(error, BrokenPipeError) or CALLERS_OWN in getattr(error, "__notes__", ()):
            raise
        cause = os.strerror(error.errno) if error.errno else error
        raise error_for(error)(
            f"{without_secrets(target)} cannot be written: {cause}. {outcome}"
        ) from error


@contextlib.contextmanager
def replacing(target: str) -> Iterator[IO[bytes]]:
    """A file that takes the target's place once the block has ended well."""
    with reporting(target), (_uploading if is_uri(target) else _renaming)(target) as file:
        yield file


@contextlib.contextmanager
def _uploading(uri: str) -> Iterator[IO[bytes]]:
    filesystem, path = filesystem_of(uri)
    if filesystem.type_name == "local":
        with _renaming(path) as file:
            yield file
        return
    filesystem.get_file_info(path)  # fails now if the store cannot be reached
    with tempfile.TemporaryFile() as file:
        yield file
        file.seek(0)
        if filesystem.type_name in OBJECT_STORES:
            _upload(file, filesystem, path)
            return
        staged = f"{path}.{secrets.token_hex(4)}.part"
        try:
            _upload(file, filesystem, staged)
            filesystem.move(staged, path)
        except BaseException:
            with contextlib.suppress(OSError):
                filesystem.delete_file(staged)
            raise


def _upload(file: IO[bytes], filesystem: Any, path: str) -> None:
    remote = filesystem.open_output_stream(path, compression=None)
    try:
        shutil.copyfileobj(file, remote, UPLOAD_BYTES)
    except BaseException:
        # Arrow cannot abort an upload, and completes it when the stream is freed. So it never is.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(remote))
        raise
    remote.close()


@contextlib.contextmanager
def _renaming(name: str) -> Iterator[IO[bytes]]:
    target = Path(name).expanduser().resolve()
    if target.is_dir():
        raise OSError(errno.EISDIR, "")
    if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
        raise OSError(errno.EACCES, "")
    staged = target.with_name(f".basketry-{secrets.token_hex(6)}.part")
    try:
        nameless = _nameless_file(target.parent)
        with nameless or staged.open("xb") as file:
            yield file
            file.flush()
            if nameless:
                folder = os.open(target.parent, os.O_RDONLY)
                try:
                    os.link(f"/proc/self/fd/{file.fileno()}", staged.name, dst_dir_fd=folder)
                finally:
                    os.close(folder)
        if target.exists():
            shutil.copymode(target, staged)
        staged.replace(target)
    finally:
        with contextlib.suppress(OSError):
            staged.unlink()


def _nameless_file(folder: Path) -> IO[bytes] | None:
    """Where Linux offers it, a file that even a kill cannot leave behind."""
    if not hasattr(os, "O_TMPFILE") or not os.path.isdir("/proc/self/fd"):
        return None
    try:
        return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o666), "wb")
    except OSError:
        return None
