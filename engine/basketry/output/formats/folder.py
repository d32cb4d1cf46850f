"""A folder of Parquet parts, which tasks write themselves.

Parts are written to a hidden subfolder, which Arrow, Spark and pandas pass over. docs/formats.md
gives the steps by which they replace an earlier result, so that a kill at any one loses nothing.
"""

import contextlib
import functools
import os
import re
import secrets
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.fs

from basketry.common.errors import BasketryError
from basketry.common.places import error_for, filesystem_of
from basketry.common.uris import is_uri, without_secrets
from basketry.output.atomic import reporting
from basketry.output.formats import claims
from basketry.output.formats.claims import entries, remove, write
from basketry.output.formats.files import parquet_writer
from basketry.output.formats.loading import read_parquet
from basketry.output.sinks import Batches, Sink

DONE = "_SUCCESS"
MARK = re.compile(r"_(?P<state>SUCCESS|pending)-(?P<parts>\d+)-(?P<token>\w+)")
HALF_COMMITTED = "Until a run succeeds, only basketry is sure to find a whole result there."
OWN_NAME = re.compile(
    rf"(part-\d{{6,}}|_staging|_turn|_SUCCESS-\d+|_pending-\d+)-(?P<token>[0-9a-f]{{8}})"
    rf"(\.parquet|{claims.OWNER})?|{DONE}"
)
REQUESTS_AT_ONCE, READING_ATTEMPTS = 32, 20
NAME_BYTES = 8


def locate(target: str) -> tuple[Any, str]:
    filesystem, path = filesystem_of(
        target if is_uri(target) else os.path.abspath(os.path.expanduser(target))
    )
    return filesystem, path.rstrip("/")


def is_there(target: str) -> bool:
    """Whether a folder has this name."""
    if not is_uri(target):
        return os.path.isdir(os.path.expanduser(target))
    with contextlib.suppress(OSError):  # which reading the file will explain
        filesystem, path = locate(target)
        return bool(filesystem.get_file_info(path).type.name == "Directory")
    return False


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
            write(self.filesystem, f"{self.stage}/{self.names[-1]}", payload[NAME_BYTES:])


def write_part(
    filesystem: Any, stage: str, schema: pa.Schema, batches: Batches
) -> Iterator[np.ndarray]:
    name, content = secrets.token_bytes(NAME_BYTES), pa.BufferOutputStream()
    is_reached = filesystem.get_file_info(stage).type == pyarrow.fs.FileType.Directory
    target = filesystem.open_output_stream(f"{stage}/{name.hex()}") if is_reached else content
    with parquet_writer(target, schema) as writer:
        for batch in batches:
            writer.write_batch(batch)
    target.close()
    yield np.frombuffer(name + (b"" if is_reached else content.getvalue().to_pybytes()), np.uint8)


@contextlib.contextmanager
def staging(target: str) -> Iterator[Parts]:
    with reporting(target):
        filesystem, folder = locate(target)
        is_new = filesystem.get_file_info(folder).type == pyarrow.fs.FileType.NotFound
        names = (entry.base_name for entry in entries(filesystem, folder))
        if foreign := [name for name in names if not OWN_NAME.fullmatch(name)]:
            raise BasketryError(
                f"{without_secrets(target)} holds other files, such as {foreign[0]!r}. "
                "Name a new folder."
            )
        token = secrets.token_hex(4)
        parts = Parts(filesystem, f"{folder}/_staging-{token}{claims.own_suffix()}")
        filesystem.create_dir(parts.stage)
        try:
            yield parts
            if not parts.names:
                parts.accept(next(parts.encoder(iter([]))))
            with claims.turn(filesystem, folder, token), reporting(target, HALF_COMMITTED):
                _commit(parts, folder, token)
        except BaseException:
            with contextlib.suppress(OSError):
                if not any(mark["token"] == token for mark in _marks(filesystem, folder)):
                    filesystem.delete_dir(parts.stage)
                if is_new and filesystem.type_name == "local":
                    os.rmdir(folder)  # unless another run has begun to use it
            raise


def _marks(filesystem: Any, folder: str) -> list[re.Match[str]]:
    """Each stands for a whole result. The finished ones come first."""
    names = sorted(entry.base_name for entry in entries(filesystem, folder))
    return [mark for name in names if (mark := MARK.fullmatch(name))]


def _part_names(parts: int, token: str) -> list[str]:
    return [f"part-{number:06}-{token}.parquet" for number in range(parts)]


def _commit(parts: Parts, folder: str, token: str) -> None:
    filesystem, stage, size = parts.filesystem, parts.stage, len(parts.names)
    staged = [f"{stage}/{name}" for name in parts.names]
    earlier = [entry for entry in entries(filesystem, folder) if token not in entry.base_name]
    pending = f"{folder}/_pending-{size}-{token}"
    write(filesystem, f"{stage}/list", "\n".join(p.removeprefix(folder) for p in staged).encode())
    _move(filesystem, f"{stage}/list", pending)
    for entry in sorted(earlier, key=lambda entry: entry.base_name):  # the plain mark first
        if entry.base_name == DONE or MARK.fullmatch(entry.base_name):
            remove(filesystem, entry)
    with ThreadPoolExecutor(REQUESTS_AT_ONCE) as requests:
        list(requests.map(functools.partial(remove, filesystem), filter(_is_leftover, earlier)))
        final = (f"{folder}/{name}" for name in _part_names(size, token))
        list(requests.map(functools.partial(_move, filesystem), staged, final))
    write(filesystem, f"{folder}/{DONE}-{size}-{token}")
    write(filesystem, f"{folder}/{DONE}")
    filesystem.delete_file(pending)
    remove(filesystem, pyarrow.fs.FileInfo(stage, pyarrow.fs.FileType.Directory))


def _is_leftover(entry: Any) -> bool:
    """An earlier result's part, or what a killed run had staged."""
    name = entry.base_name
    is_staged = name.startswith("_staging") and not claims.may_be_at_work(name)
    return bool(OWN_NAME.fullmatch(name)) and (name.startswith("part") or is_staged)


def _move(filesystem: Any, source: str, target: str) -> None:
    try:
        filesystem.move(source, target)
    except NotImplementedError:  # Azure without a hierarchical namespace
        filesystem.copy_file(source, target)
        filesystem.delete_file(source)


def read_parts(target: str, room: float) -> pa.Table:
    """A run may replace the result meanwhile, and then its own is read."""
    filesystem, folder = locate(target)
    try:
        tried = None
        for _ in range(READING_ATTEMPTS):
            marks = _marks(filesystem, folder)
            if (names := [mark[0] for mark in marks]) == tried:
                break
            tried = names
            with contextlib.suppress(FileNotFoundError):
                for mark in marks[:1]:
                    return pa.concat_tables(_tables(filesystem, folder, mark, room))
        raise FileNotFoundError("a part is missing." if tried else f"it has no {DONE} file.")
    except (OSError, pa.ArrowInvalid) as error:
        raise error_for(error)(
            f"{without_secrets(target)} is not a complete result: {error}"
        ) from None


def _tables(filesystem: Any, folder: str, mark: re.Match[str], room: float) -> Iterator[pa.Table]:
    def read(path: str) -> pa.Table:
        nonlocal room
        with filesystem.open_input_file(path) as file:
            table = read_parquet(file, room)
        room -= table.nbytes
        return table

    staged = []
    if mark["state"] == "pending":
        with filesystem.open_input_stream(f"{folder}/{mark[0]}") as listing:
            staged = listing.read().decode().split()
    for at, name in enumerate(_part_names(int(mark["parts"]), mark["token"])):
        try:  # a part moves only from the first place to the second
            yield read(folder + (staged[at] if staged else f"/{name}"))
        except FileNotFoundError:
            yield read(f"{folder}/{name}")
