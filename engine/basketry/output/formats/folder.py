"""A folder of Parquet parts, which tasks write themselves.

Parts are written to a hidden subfolder, which Arrow, Spark and pandas pass over. They move up, and
the empty file that marks them as a result appears, only when all are there.
"""

import contextlib
import functools
import os
import re
import secrets
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet

from basketry.common.errors import BasketryError
from basketry.common.places import filesystem_of
from basketry.common.wording import is_uri, without_secrets
from basketry.output.atomic import reporting
from basketry.output.formats.files import parquet_writer
from basketry.output.sinks import Batches, Sink

MARK = re.compile(r"_SUCCESS-(\d+)-(\w+)")  # the number of parts, and the token in their names
OWN_NAME = re.compile(r"(part-\d{6,}|_staging|_SUCCESS-\d+)-(?P<token>[0-9a-f]{8})(\.parquet)?")
NAME_BYTES = 8


def locate(target: str) -> tuple[Any, str]:
    filesystem, path = filesystem_of(
        target if is_uri(target) else os.path.abspath(os.path.expanduser(target))
    )
    return filesystem, path.rstrip("/")


class Parts(Sink):
    rows_per_task = 1 << 20

    def __init__(self, filesystem: Any, stage: str) -> None:
        self.filesystem, self.stage = filesystem, stage
        self.names: list[str] = []

    def start(self, schema: pa.Schema, room: int) -> None:
        super().start(schema, room)
        self.encoder = functools.partial(write_part, self.filesystem, self.stage, schema)

    def accept(self, payload: np.ndarray) -> None:
        """A part's name, followed by the part itself if its task could not reach the folder."""
        self.names.append(payload[:NAME_BYTES].tobytes().hex())
        if len(payload) > NAME_BYTES:
            _write(self.filesystem, f"{self.stage}/{self.names[-1]}", payload[NAME_BYTES:])


def write_part(
    filesystem: Any, stage: str, schema: pa.Schema, batches: Batches
) -> Iterator[np.ndarray]:
    name, content = secrets.token_bytes(NAME_BYTES), pa.BufferOutputStream()
    with parquet_writer(content, schema) as writer:
        for batch in batches:
            writer.write_batch(batch)
    if filesystem.get_file_info(stage).type == pyarrow.fs.FileType.Directory:
        _write(filesystem, f"{stage}/{name.hex()}", content.getvalue())
        yield np.frombuffer(name, np.uint8)
    else:
        yield np.frombuffer(name + content.getvalue().to_pybytes(), np.uint8)


def _write(filesystem: Any, path: str, content: Any) -> None:
    with filesystem.open_output_stream(path) as file:
        file.write(content)


@contextlib.contextmanager
def staging(target: str) -> Iterator[Parts]:
    with reporting(target):
        filesystem, folder = locate(target)
        is_new = filesystem.get_file_info(folder).type == pyarrow.fs.FileType.NotFound
        earlier = _entries(filesystem, folder)
        if foreign := [e.base_name for e in earlier if not _token_of(e)]:
            raise BasketryError(
                f"{without_secrets(target)} holds other files, such as {foreign[0]!r}. "
                "Name a new folder."
            )
        token = secrets.token_hex(4)
        parts = Parts(filesystem, f"{folder}/_staging-{token}")
        filesystem.create_dir(parts.stage)
        try:
            yield parts
            _commit(parts, folder, token)
        except BaseException:
            with contextlib.suppress(OSError):
                _delete(filesystem, folder, {token})
                if is_new and not _entries(filesystem, folder):
                    filesystem.delete_dir(folder)
            raise
        # What killed runs left, and any result that another run has finished meanwhile.
        marks = [e for e in _entries(filesystem, folder) if MARK.fullmatch(e.base_name)]
        _delete(filesystem, folder, set(map(_token_of, earlier + marks)) - {token})


def _entries(filesystem: Any, folder: str) -> list[Any]:
    entries = filesystem.get_file_info(pyarrow.fs.FileSelector(folder, allow_not_found=True))
    return [entry for entry in entries if not entry.base_name.startswith(".")]


def _token_of(entry: Any) -> str | None:
    """Which run made a file, if any did."""
    return found["token"] if (found := OWN_NAME.fullmatch(entry.base_name)) else None


def _delete(filesystem: Any, folder: str, tokens: set[str | None]) -> None:
    """Marks go first, so that no result is left with parts missing."""
    for entry in sorted(_entries(filesystem, folder), key=lambda entry: entry.base_name):
        if _token_of(entry) in tokens - {None}:
            with contextlib.suppress(FileNotFoundError):
                (filesystem.delete_file if entry.is_file else filesystem.delete_dir)(entry.path)


def _part_names(parts: int, token: str) -> list[str]:
    return [f"part-{number:06}-{token}.parquet" for number in range(parts)]


def _commit(parts: Parts, folder: str, token: str) -> None:
    filesystem = parts.filesystem
    if not parts.names:
        parts.accept(next(parts.encoder(iter([]))))
    for staged, name in zip(parts.names, _part_names(len(parts.names), token), strict=True):
        filesystem.move(f"{parts.stage}/{staged}", f"{folder}/{name}")
    filesystem.delete_dir(parts.stage)
    _write(filesystem, f"{folder}/_SUCCESS-{len(parts.names)}-{token}", b"")


def read_parts(target: str) -> pa.Table:
    filesystem, folder = locate(target)
    try:
        entries = filesystem.get_file_info(pyarrow.fs.FileSelector(folder))
        marks = [mark for entry in entries if (mark := MARK.fullmatch(entry.base_name))]
        if not marks:
            raise FileNotFoundError("it has no _SUCCESS file.")
        paths = (f"{folder}/{name}" for name in _part_names(int(marks[0][1]), marks[0][2]))
        return pa.concat_tables(
            pyarrow.parquet.ParquetFile(p, filesystem=filesystem).read() for p in paths
        )
    except (OSError, pa.ArrowInvalid) as error:
        raise BasketryError(
            f"{without_secrets(target)} is not a complete result: {error}"
        ) from None
