"""A folder of Parquet parts, which tasks write themselves.

Parts are written to a hidden subfolder, which Arrow, Spark and pandas pass over. They move up, and
the manifest that makes them a result is written, only when all are there.
"""

import contextlib
import functools
import json
import os
import re
import secrets
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet

from basketry.errors import BasketryError
from basketry.output.atomic import reporting
from basketry.output.files import parquet_writer
from basketry.output.sinks import Batches, Sink
from basketry.readers.files import filesystem_of
from basketry.wording import is_uri, without_secrets

MANIFEST = "_basketry.json"
OWN_NAME = re.compile(rf"part-\d+-\w+\.parquet|_staging-\w+|{MANIFEST}|\..*")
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
        earlier = filesystem.get_file_info(pyarrow.fs.FileSelector(folder, allow_not_found=True))
        if foreign := [
            entry.base_name for entry in earlier if not OWN_NAME.fullmatch(entry.base_name)
        ]:
            raise BasketryError(
                f"{without_secrets(target)} holds other files, such as {foreign[0]!r}. Name a new folder."
            )
        token = secrets.token_hex(4)
        parts = Parts(filesystem, f"{folder}/_staging-{token}")
        filesystem.create_dir(parts.stage)
        try:
            yield parts
            _commit(parts, folder, token, [e for e in earlier if not e.base_name.startswith(".")])
            is_new = False
        finally:
            with contextlib.suppress(OSError):
                filesystem.delete_dir(folder if is_new else parts.stage)


def _commit(parts: Parts, folder: str, token: str, earlier: list[Any]) -> None:
    filesystem = parts.filesystem
    if not parts.names:
        parts.accept(next(parts.encoder(iter([]))))
    names = [f"part-{number:06}-{token}.parquet" for number in range(len(parts.names))]
    _write(filesystem, f"{parts.stage}/{MANIFEST}", json.dumps({"parts": names}).encode())
    for staged, name in zip([*parts.names, MANIFEST], [*names, MANIFEST], strict=True):
        filesystem.move(f"{parts.stage}/{staged}", f"{folder}/{name}")
    for entry in earlier:
        if entry.base_name != MANIFEST:
            with contextlib.suppress(FileNotFoundError):
                (filesystem.delete_file if entry.is_file else filesystem.delete_dir)(entry.path)


def read_parts(target: str) -> pa.Table:
    filesystem, folder = locate(target)
    try:
        with filesystem.open_input_stream(f"{folder}/{MANIFEST}") as manifest:
            names = json.loads(manifest.read())["parts"]
        files = (
            pyarrow.parquet.ParquetFile(f"{folder}/{name}", filesystem=filesystem) for name in names
        )
        return pa.concat_tables(file.read() for file in files)
    except (OSError, ValueError, KeyError) as error:
        raise BasketryError(
            f"{without_secrets(target)} is not a complete result: {error}"
        ) from None
