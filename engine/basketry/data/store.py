"""The encoded store: shards as checksummed Arrow sections. docs/formats.md describes the bytes."""

import json
import struct
import zlib
from typing import IO, Any

import numpy as np
import pyarrow as pa

from basketry import __version__
from basketry.common import arrays
from basketry.data.dataset import Dataset
from basketry.data.shard import Shard
from basketry.runtime.run import Run
from basketry_workers import Context, Handle

MAGIC = b"\x89BSKTRY\n"
VERSION = 2  # written only if the baskets have values, columns or ancestors
HEADER = struct.Struct("<8sI")
TRAILER = struct.Struct("<QI8s")  # the length and checksum of the directory, and the magic again
ALIGNMENT = 64

type Section = list[int]  # start, length, checksum


def write_store(run: Run, data: Dataset, file: IO[bytes]) -> None:
    version = VERSION if data.value_scale or data.columns or data.ancestry else 1
    size, shards, has_keys = file.write(HEADER.pack(MAGIC, version)), [], False

    def add(section: np.ndarray) -> Section:
        nonlocal size
        start = size + file.write(bytes(-size % ALIGNMENT))
        size = start + file.write(section.data)
        return [start, len(section), zlib.crc32(section.data)]

    for outcome in run.map("write", serialize_shard, [(shard,) for shard in data.shards]):
        shards.append([add(section.get()) for section in outcome.kept])
        has_keys |= outcome.value
    directory: dict[str, Any] = {"shards": shards, "labels": None, "has_keys": has_keys}
    if data.labels is not data.keys:
        directory["labels"] = add(_as_section({"item": data.keys, "label": data.labels}))
    if version > 1:
        directory |= {"value_scale": data.value_scale, "columns": data.columns, "ancestors": None}
    if data.ancestry:
        lower, higher = (arrays.take(data.keys, own) for own in data.ancestry)
        directory["ancestors"] = add(_as_section({"item": lower, "ancestor": higher}))
    directory |= {"bins": data.bins, "reading": data.reading, "written_by": __version__}
    text = json.dumps(directory).encode()
    file.write(text + TRAILER.pack(len(text), zlib.crc32(text), MAGIC))


def serialize_shard(context: Context, handle: Handle) -> bool:
    shard: Shard = handle.get()
    baskets = {"items": arrays.list_array(shard.offsets, arrays.from_numpy(shard.entries))}
    keys = {} if shard.keys is None else {"key": shard.keys}
    if shard.values is not None:
        baskets["values"] = arrays.list_array(shard.offsets, arrays.from_numpy(shard.values))
    context.keep(_as_section({"item": shard.labels}))
    context.keep(_as_section(baskets | keys | shard.columns))
    return shard.keys is not None


def _as_section(columns: dict[str, pa.Array]) -> np.ndarray:
    batch, content = pa.RecordBatch.from_pydict(columns), pa.BufferOutputStream()
    with pa.ipc.new_stream(content, batch.schema) as writer:
        writer.write_batch(batch)
    return np.frombuffer(content.getvalue(), np.uint8)
