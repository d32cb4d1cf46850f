"""The encoded store, whose sections are each checked as they are read."""

import json
import zlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.common.errors import BasketryError
from basketry.data.labels import as_text
from basketry.data.shard import CUSTOMER, SEGMENT, TIME, Shard
from basketry.data.store import HEADER, MAGIC, TRAILER, VERSION, Section
from basketry.data.tally import Tally
from basketry.reading.files import File
from basketry.reading.flow import Flow, Ledger, Reader, by_driver
from basketry.reading.tables import Plan


def _damaged(file: File) -> BasketryError:
    return BasketryError(
        f"{file.name} is a damaged or incomplete store. Copy it again, or encode it anew."
    )


def _directory(file: File) -> dict[str, Any]:
    with file.open() as stored:
        if file.size < HEADER.size + TRAILER.size:
            raise _damaged(file)
        _, version = HEADER.unpack(stored.read(HEADER.size))
        if not 1 <= version <= VERSION:
            raise BasketryError(
                f"{file.name} is a store of format version {version}, newer than the "
                f"{VERSION} that "
                "this basketry reads. Upgrade basketry, or encode the data again."
            )
        length, checksum, magic = TRAILER.unpack(
            stored.read_at(TRAILER.size, file.size - TRAILER.size)
        )
        start = file.size - TRAILER.size - length
        if (
            magic != MAGIC
            or start < 0
            or zlib.crc32(text := stored.read_at(length, start)) != checksum
        ):
            raise _damaged(file)
    return dict(json.loads(text))


def _section(file: File, section: Section) -> pa.RecordBatch:
    start, length, checksum = section
    with file.open(mapped=True) as stored:
        stored.seek(start)
        content = stored.read_buffer(length)
        if zlib.crc32(content) != checksum:
            raise _damaged(file)
        batch = pa.ipc.open_stream(content).read_next_batch()
        batch.validate(full=True)
        return batch


class StoredShard(NamedTuple):
    file: File
    sections: list[Section]

    def read(self, ledger: Ledger) -> Iterator[Shard]:
        ledger.bytes_read += sum(length for _, length, _ in self.sections)
        labels, baskets = (_section(self.file, section) for section in self.sections)
        offsets, codes = arrays.list_parts(baskets["items"])
        keys = baskets["key"] if "key" in baskets.schema.names else None
        if arrays.to_numpy(codes).view(np.uint32).max(initial=0) >= max(1, len(labels)):
            raise _damaged(self.file)
        names, values = baskets.schema.names, None
        if "values" in names:
            values = arrays.to_numpy(arrays.list_parts(baskets["values"])[1])
            ledger.note_values(values)
            if len(values) != len(codes):
                raise _damaged(self.file)
        shard = Shard.build(labels["item"], offsets, arrays.to_numpy(codes), keys, values)
        yield replace(
            shard, columns={n: baskets[n] for n in (SEGMENT, CUSTOMER, TIME) if n in names}
        )


def read_stores(files: list[File], reader: Reader) -> Plan:
    pieces, directories = [], list(map(_directory, files))
    for file, directory in zip(files, directories, strict=True):
        pieces += [StoredShard(file, sections) for sections in directory["shards"]]
        if directory["labels"]:
            shown = _section(file, directory["labels"])
            reader.spellings.add(Tally(as_text(shown["item"]), np.ones(len(shown)), shown["label"]))
        if directory.get("ancestors"):
            pairs = _section(file, directory["ancestors"])
            reader.ancestors.add(Tally(as_text(pairs[0]), np.ones(len(pairs)), as_text(pairs[1])))
    extras = {(own.get("value_scale"), tuple(own.get("columns", ()))) for own in directories}
    if len(extras) > 1:
        raise BasketryError("These stores differ in their values or columns. Encode them alike.")
    value_scale, columns = extras.pop()
    is_seen = all(file.is_seen_by_tasks(reader) for file in files)
    readings = [directory.get("reading", {}) for directory in directories]
    return Plan(
        Flow(pieces if is_seen else by_driver(pieces)),
        "a store",
        is_scattered=len(files) > 1 and all(directory["has_keys"] for directory in directories),
        value_scale=value_scale,
        columns=columns,
        bins=directories[0].get("bins", {}),
        reading={n: v for n, v in readings[0].items() if all(r.get(n) == v for r in readings)},
    )
