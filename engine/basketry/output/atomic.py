"""Files that appear whole or not at all."""

import contextlib
import errno
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from basketry.common.errors import BasketryError
from basketry.common.places import filesystem_of
from basketry.common.wording import is_uri, without_secrets


@contextlib.contextmanager
def reporting(target: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise BasketryError(
            f"{without_secrets(target)} cannot be written: {cause}. Any earlier one is unchanged."
        ) from None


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
        staged = f"{path}.{secrets.token_hex(4)}.part"
        try:
            with filesystem.open_output_stream(staged, compression=None) as remote:
                shutil.copyfileobj(file, remote)
            filesystem.move(staged, path)
        except BaseException:
            with contextlib.suppress(OSError):
                filesystem.delete_file(staged)
            raise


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
