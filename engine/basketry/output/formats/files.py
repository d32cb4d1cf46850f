"""The sink for each kind of output file."""

import contextlib
from collections.abc import Iterator
from functools import partial
from typing import IO, Any

import numpy as np
import pyarrow as pa

from basketry.output.formats.row_groups import MAGIC, Footer, parts_of
from basketry.output.formats.text import Lines
from basketry.output.origin import marks_of
from basketry.output.sinks import Batches, Memory, Sink

LEAST_GROUP_ROWS = 1 << 15


class FileSink(Sink):
    def __init__(self, file: IO[bytes]) -> None:
        self.file = file

    def accept(self, payload: Any) -> None:
        self.file.write(payload)


class Csv(FileSink):
    kernels = Lines.modules

    def start(self, schema: pa.Schema, room: int) -> None:
        super().start(schema, room)
        self.encoder = Lines(True, marks := marks_of(schema))
        self.header = f"{','.join([*schema.names, *marks])}\n".encode()

    def accept(self, payload: Any) -> None:
        """The header waits for the first rows, so that a refusal leaves a pipe empty."""
        self.file.write(self.header)
        self.file.write(payload)
        self.header = b""

    def close(self, is_complete: bool) -> None:
        if is_complete:
            self.accept(b"")


class JsonLines(FileSink):
    kernels = Lines.modules

    def start(self, schema: pa.Schema, room: int) -> None:
        super().start(schema, room)
        self.encoder = Lines(False, marks_of(schema))


class Parquet(FileSink):
    rows_per_task = 1 << 18

    def start(self, schema: pa.Schema, room: int) -> None:
        super().start(schema, room)
        self.encoder = partial(_small_files, schema.remove_metadata())
        self._footer = Footer(_as_parquet(schema, []))
        self.file.write(MAGIC)

    def accept(self, payload: Any) -> None:
        pages, footer = parts_of(payload)
        self._footer.add(footer, len(pages))
        self.file.write(pages)

    def close(self, is_complete: bool) -> None:
        if is_complete:
            self.file.write(self._footer.ending())


def _small_files(schema: pa.Schema, batches: Batches) -> Iterator[np.ndarray]:
    """Each with one row group."""
    waiting: list[pa.RecordBatch] = []
    for batch in filter(len, batches):
        waiting.append(batch)
        if sum(map(len, waiting)) >= LEAST_GROUP_ROWS:
            yield _as_parquet(schema, waiting)
            waiting = []
    if waiting:
        yield _as_parquet(schema, waiting)


def _as_parquet(schema: pa.Schema, batches: list[pa.RecordBatch]) -> np.ndarray:
    with parquet_writer(content := pa.BufferOutputStream(), schema) as writer:
        if batches:
            writer.write_table(pa.Table.from_batches(batches, schema))
    return np.frombuffer(content.getvalue(), np.uint8)


class Arrow(FileSink):
    def start(self, schema: pa.Schema, room: int) -> None:
        super().start(schema, room)
        self.writer = pa.ipc.new_file(self.file, schema)

    def accept(self, payload: pa.RecordBatch) -> None:
        self.writer.write_batch(payload)

    def close(self, is_complete: bool) -> None:
        if hasattr(self, "writer"):
            with contextlib.suppress(*(() if is_complete else (OSError,))):
                self.writer.close()


class Workbook(Memory):
    def __init__(self, file: IO[bytes]) -> None:
        super().__init__()
        self.file = file

    def accept(self, payload: pa.RecordBatch) -> None:
        from basketry.output.formats.workbook import check_rows

        check_rows(sum(map(len, self.batches)) + len(payload))
        super().accept(payload)

    def close(self, is_complete: bool) -> None:
        if is_complete:
            from basketry.output.formats.workbook import write_workbook

            write_workbook(self.table(), self.file)


def parquet_writer(file: Any, schema: pa.Schema) -> Any:
    import pyarrow.parquet

    repeating = [  # measures mostly differ, and seeking their repeats takes longer than writing
        f"{field.name}.list.element" if pa.types.is_list(field.type) else field.name
        for field in schema
        if not pa.types.is_floating(field.type) or field.name == "support"
    ]
    return pyarrow.parquet.ParquetWriter(
        file, schema, use_dictionary=repeating, write_statistics=["count"], write_batch_size=1 << 14
    )
