"""Finding the files that a user names, and opening them wherever they are."""

import contextlib
import glob
import itertools
import lzma
import mmap
import os
import re
import shutil
import stat
import sys
import tempfile
import time
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath, PurePosixPath
from typing import IO, Any

import pyarrow as pa
from isal import igzip, isal_zlib

from basketry.common.errors import BasketryError
from basketry.common.places import error_for, filesystem_of, matches
from basketry.common.uris import is_uri, without_secrets
from basketry.common.wording import counted, suggestion
from basketry.reading.flow import UNSEEN_FILES, Obstacle, Reader
from basketry_workers import Context

COMPRESSIONS = {
    b"\x1f\x8b": "gzip",
    b"BZh91AY": "bz2",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\x04\x22\x4d\x18": "lz4",
    b"\xfd7zXZ\x00": "xz",
    b"PK\x03\x04": "zip",
}
COMPRESSED_ENDINGS = (".gz", ".bz2", ".zst", ".lz4", ".xz", ".zip")
MAGIC_BYTES = 16
FEW_FILES, LEAST_FILES_PER_TASK = 4, 8
SERVER = re.compile(r"(jdbc:)?postgres(ql)?(\+\w+)?://", re.IGNORECASE)
DATABASE_FILE = re.compile(r"(sqlite|duckdb):///?(?=.)", re.IGNORECASE)  # as SQLAlchemy names them


@dataclass(frozen=True)
class File:
    name: str  # as the user would know it
    path: str
    size: int
    filesystem: Any = None  # of a URI
    modified: int = 0
    content: pa.Buffer | None = None  # of a pipe, which cannot be read twice
    root: str = ""  # the folder that was named, or that a pattern starts in
    pattern: str = ""  # that matches all that would be read with it, as a path from the top
    first_bytes: bytes = b""  # once a task has looked
    identity: tuple[int, int] | None = None  # of the file behind an open stream: device and inode
    address: str = field(default="", repr=False)  # the URI as given, with any secrets

    @property
    def ending(self) -> str:
        """The extension, without a compression's."""
        endings = PurePosixPath(self.name.lower()).suffixes
        return next((e for e in reversed(endings) if e not in COMPRESSED_ENDINGS), "")

    @property
    def folders(self) -> tuple[str, ...]:
        """Those between `root` and the file."""
        return PurePath(self.path.removeprefix(self.root)).parts[:-1] if self.root else ()

    def is_seen_by_tasks(self, reader: Reader) -> bool:
        return self.content is None and UNSEEN_FILES not in reader.obstacles

    def names_in(self, folder: PurePath) -> list[str]:
        """What a folder of this file's file system holds, if it exists."""
        with contextlib.suppress(OSError):
            if self.filesystem is None:
                return os.listdir(folder)
            return [entry.base_name for entry in _entries(self.filesystem, folder.as_posix())]
        return []

    @contextlib.contextmanager
    def open(self, mapped: bool = False) -> Iterator[Any]:
        """The bytes as stored. Errors of reading them are reported with the file's name."""
        try:
            with self._open(mapped) as stored:
                yield stored
        except (
            OSError,
            EOFError,
            pa.ArrowInvalid,
            lzma.LZMAError,
            zipfile.BadZipFile,
            zlib.error,
            isal_zlib.error,
        ) as error:
            hint = (
                ""
                if getattr(error, "errno", None) or error_for(error) is not BasketryError
                else " If it is cut off or damaged, copy it again."
            )
            raise error_for(error)(
                f"{self.name} cannot be read: {str(error).rstrip('.')}.{hint}"
            ) from None

    def _open(self, mapped: bool) -> Any:
        if self.content is not None:
            return pa.BufferReader(self.content)
        if self.filesystem is not None:
            return self.filesystem.open_input_file(self.path)
        if not os.path.exists(self.path) or os.stat(self.path).st_mtime_ns != self.modified:
            raise Obstacle(UNSEEN_FILES, self.name)  # a worker on another machine
        return pa.memory_map(self.path) if mapped else pa.OSFile(self.path)

    def magic(self) -> bytes:
        if self.first_bytes:
            return self.first_bytes
        with self.open() as stored:
            return bytes(stored.read(MAGIC_BYTES))

    def with_magic(self) -> File:
        return replace(self, first_bytes=self.magic())

    def compression(self) -> str | None:
        magic = re.sub(rb"^BZh\d", b"BZh9", self.magic())
        return next((name for start, name in COMPRESSIONS.items() if magic.startswith(start)), None)

    @contextlib.contextmanager
    def stream(self) -> Iterator[Any]:
        """The bytes, decompressed."""
        compression = self.compression()
        with self.open() as stored:
            if compression == "zip":
                yield self._only_member(zipfile.ZipFile(stored))
            elif compression == "gzip":  # three times as fast as Arrow's
                with igzip.IGzipFile(fileobj=stored, mode="rb") as inflated:
                    yield inflated
            elif compression == "xz":
                with lzma.LZMAFile(stored) as unpacked:
                    yield unpacked
            else:
                yield pa.CompressedInputStream(stored, compression) if compression else stored

    def _only_member(self, archive: zipfile.ZipFile) -> IO[bytes]:
        members = [m for m in archive.infolist() if not m.is_dir() and _is_data(m.filename)]
        if len(members) != 1:
            raise BasketryError(f"{self.name} holds {len(members)} files; unpack it and name them.")
        try:
            return archive.open(members[0])
        except RuntimeError as error:  # a password, or a method that Python lacks
            raise BasketryError(f"{self.name} cannot be read: {error}. Unpack it first.") from None

    def holding(self, content: bytes) -> File:
        return replace(self, content=pa.py_buffer(content), size=len(content), first_bytes=b"")


class Files(list[File]):
    @property
    def name(self) -> str:
        others = f" and {counted(len(self) - 1, 'other file')}" if len(self) > 1 else ""
        return self[0].name + others


def find_files(name: str) -> list[File]:
    """The files behind a path, folder, pattern or URI, or `-` for standard input."""
    if SERVER.match(name):
        return [File(without_secrets(name), "", 1, address=name)]
    name = DATABASE_FILE.sub("", name, 1) if DATABASE_FILE.match(name) else name
    try:
        found = _remote(name) if is_uri(name) else _local(os.path.expanduser(name))
    except OSError as error:
        raise error_for(error)(
            f"{without_secrets(name)} cannot be read: {error.strerror or error}."
        ) from None
    if not found:
        folder, base = os.path.split(name)
        nearby = os.listdir(folder or ".") if os.path.isdir(folder or ".") else []
        problem = "holds no files" if os.path.isdir(name) else "does not exist"
        hint = "" if os.path.isdir(name) else suggestion(base, nearby)
        raise BasketryError(f"{without_secrets(name)} {problem}.{hint}")
    return found


def for_each(reader: Reader, step: Callable[[Any], Any], files: Sequence[File]) -> list[Any]:
    """What a step makes of each file. Many files are left to tasks, since each is a wait."""
    if len(files) <= FEW_FILES or not all(file.is_seen_by_tasks(reader) for file in files):
        return list(map(step, files))
    size = max(LEAST_FILES_PER_TASK, len(files) // (2 * reader.run.pool.workers) + 1)
    calls = [(step, some) for some in itertools.batched(files, size, strict=False)]
    return [made for done in reader.run.map("plan", look_at_files, calls) for made in done.value]


def look_at_files(
    _context: Context, step: Callable[[Any], Any], files: Sequence[File]
) -> list[Any]:
    if files[0].filesystem is None:
        return list(map(step, files))
    with ThreadPoolExecutor(LEAST_FILES_PER_TASK) as requests:
        return list(requests.map(step, files))


def identity_of(file: Any) -> tuple[int, int] | None:
    """Of a path or an open file, if it is one on a disk."""
    with contextlib.suppress(OSError, AttributeError, ValueError):
        status = os.stat(file if isinstance(file, Path) else file.fileno())
        return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
    return None


def spooled(name: str, pipe: IO[bytes]) -> File:
    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(pipe, copy)
        copy.flush()
        content = mmap.mmap(copy.fileno(), 0, access=mmap.ACCESS_READ) if copy.tell() else b""
    held = pa.py_buffer(content)
    return File(name, "", len(held), None, time.time_ns(), held, identity=identity_of(pipe))


def _is_data(relative: str) -> bool:
    """Data sets keep their bookkeeping in names that start with a dot or an underscore."""
    return not any(part.startswith((".", "_")) for part in PurePosixPath(relative).parts)


def _local(name: str) -> list[File]:
    if name == "-":
        return [spooled("standard input", sys.stdin.buffer)]
    if not os.path.exists(name):
        start = os.path.dirname(re.split(r"[*?\[]", name)[0])
        pattern = glob.escape(os.path.realpath(start)) + os.sep + name.removeprefix(start)
        paths = filter(os.path.exists, sorted(glob.glob(name, recursive=True)))
        found = (file for path in paths for file in _local(path))
        found = (replace(file, root=os.path.abspath(start), pattern=pattern) for file in found)
        if set(os.path.basename(name)) == {"*"}:  # which asks for what its folder would
            found = (file for file in found if _is_data(os.path.basename(file.path)))
        return [file for file in found if _is_data("/".join(file.folders))]
    if os.path.isdir(name):
        inside = sorted(p for p in Path(name).rglob("*") if p.is_file())
        own = [str(path) for path in inside if _is_data(path.relative_to(name).as_posix())]
        root, pattern = os.path.abspath(name), glob.escape(os.path.realpath(name))
        return [replace(_regular(path), root=root, pattern=pattern) for path in own]
    if os.path.isfile(name):
        return [_regular(name)]
    with open(name, "rb") as pipe:
        return [spooled(name, pipe)]


def _regular(name: str) -> File:
    status = os.stat(name)
    return File(name, os.path.abspath(name), status.st_size, modified=status.st_mtime_ns)


def _entries(filesystem: Any, folder: str, recursive: bool = False) -> list[Any]:
    import pyarrow.fs

    return list(filesystem.get_file_info(pyarrow.fs.FileSelector(folder, True, recursive)))


def _remote(uri: str) -> list[File]:
    filesystem, path = filesystem_of(uri)
    root = re.sub(r"/[^/]*[*\[].*", "", path)
    if not (entries := [filesystem.get_file_info(root)])[0].is_file:
        entries = _entries(filesystem, root, recursive=True)
        entries = [
            e for e in entries if _is_data(e.path.removeprefix(root)) and matches(path, e.path)
        ]
    about = {"filesystem": filesystem, "root": root, "pattern": path, "address": uri}
    return [
        File(f"{uri.partition('://')[0]}://{e.path}", e.path, e.size, modified=e.mtime_ns, **about)
        for e in sorted(entries, key=lambda entry: entry.path)
        if e.is_file
    ]
