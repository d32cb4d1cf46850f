"""Parquet and Arrow files."""

from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

import pyarrow as pa

from basketry.common import arrays
from basketry.data.labels import as_integers_if_all_are, clean
from basketry.reading.columns import plain
from basketry.reading.files import File
from basketry.reading.flow import Flow, Ledger, Reader, by_driver
from basketry.reading.tables import SAMPLE_ROWS, Tables, named_alike

SAMPLE_BYTES = 1 << 14  # at the least, from batches of a few rows
DECODED_RATIO = 4  # of a Parquet page in memory to its size in the file, before compression


class Batches(NamedTuple):
    """Some columns of an Arrow file, or of some of a Parquet file's row groups."""

    file: File
    names: dict[str, str]  # the file's own, by the first file's
    constants: dict[str, pa.Array]  # the columns that its folders give
    columns: list[str]
    groups: list[int] | None
    step: int  # rows of Parquet at a time, or bytes of Arrow

    def read(self, ledger: Ledger) -> Iterator[pa.Table]:
        ledger.file, own = self.file.name, [self.names[n] for n in self.columns if n in self.names]
        with self.file.open() as stored:
            if self.groups is None:
                ledger.bytes_read += self.file.size
                gathered = _gathered((batch.select(own) for batch in _arrow(stored)), self.step)
                tables = (part for table in gathered for part in slices(table, self.step))
            else:
                parquet = _parquet(stored)
                ledger.bytes_read += self.file.size * len(self.groups) // parquet.num_row_groups
                tables = parquet.iter_batches(self.step, self.groups, own, use_threads=False)
            yield from map(self.completed, tables)

    def completed(self, rows: Any) -> pa.Table:
        def column(name: str) -> Any:
            if name in self.names:
                return rows[self.names[name]]
            return pa.repeat(self.constants[name][0], len(rows))

        return plain(pa.Table.from_arrays(list(map(column, self.columns)), self.columns))


def slices(table: pa.Table, size: int) -> Iterator[pa.Table]:
    """Parts of about `size` bytes."""
    parts = max(1, round(table.nbytes / size))
    rows = max(1, -(-len(table) // parts))
    return (table.slice(start, rows) for start in range(0, len(table), rows))


def _gathered(batches: Iterator[pa.RecordBatch], size: int) -> Iterator[pa.Table]:
    waiting, held = [], 0
    for batch in batches:
        waiting.append(batch)
        if (held := held + batch.nbytes) >= size:
            yield pa.Table.from_batches(waiting)
            waiting, held = [], 0
    if waiting:
        yield pa.Table.from_batches(waiting)


def _parquet(stored: Any) -> Any:
    import pyarrow.parquet

    return pyarrow.parquet.ParquetFile(stored, buffer_size=1 << 20, pre_buffer=False)


def _arrow(stored: Any) -> pa.RecordBatchReader:
    if stored.read_at(6, 0) != b"ARROW1":
        stored.seek(0)
        return pa.ipc.open_stream(stored)
    file = pa.ipc.open_file(stored)
    batches = map(file.get_batch, range(file.num_record_batches))
    return pa.RecordBatchReader.from_batches(file.schema, batches)


def _typed(values: list[str]) -> pa.Array:
    text = clean(arrays.texts(["" if v == "__HIVE_DEFAULT_PARTITION__" else v for v in values]))
    try:
        return text.cast(pa.date32())
    except pa.ArrowInvalid:
        return as_integers_if_all_are(text)


def _partitions(files: list[File]) -> list[dict[str, pa.Array]]:
    """The columns that folders named `column=value` give to each file."""
    found = [
        {unquote(n): unquote(v) for n, sign, v in (f.partition("=") for f in file.folders) if sign}
        for file in files
    ]
    shared = [name for name in found[0] if all(name in own for own in found)]
    columns = {name: _typed([own[name] for own in found]) for name in shared}
    return [{n: column[at : at + 1] for n, column in columns.items()} for at in range(len(files))]


def read_columnar(name: str, files: list[File], is_parquet: bool, reader: Reader) -> Tables:
    wholes: list[tuple[Batches, list[tuple[int, int]]]] = []  # by row group: rows and bytes
    sample, index = pa.table({}), []
    for file, constants in zip(files, _partitions(files), strict=True):
        with file.open() as stored:
            if is_parquet:
                parquet = _parquet(stored)
                schema = parquet.schema_arrow
                batches = parquet.iter_batches(SAMPLE_ROWS, use_threads=False)
                groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
                sizes = [(g.num_rows, DECODED_RATIO * g.total_byte_size) for g in groups]
            else:
                schema, sizes = (batches := _arrow(stored)).schema, [(1, file.size)]
            if not any(rows for rows, _ in sizes) and (wholes or file is not files[-1]):
                continue  # an empty day's file may have no columns at all
            first = (
                wholes[0][0]
                if wholes
                else Batches(file, dict.fromkeys(schema.names, ""), {}, [], None, 0)
            )
            names = named_alike(first.file.name, list(first.names), file.name, schema.names)
            columns = list(dict.fromkeys([*first.names, *constants]))
            whole = Batches(
                file, dict(zip(names, schema.names, strict=True)), constants, columns, None, 0
            )
            wholes.append((whole, [(rows, max(size, 16 * rows)) for rows, size in sizes]))
            if not sample:
                nothing = pa.table([pa.nulls(0, field.type) for field in schema], schema.names)
                sample = whole.completed(
                    next(_gathered(iter(batches), SAMPLE_BYTES), nothing)[:SAMPLE_ROWS]
                )
                index = (schema.pandas_metadata or {}).get("index_columns", [])

    def pieces(columns: list[str]) -> Iterator[Batches]:
        step = reader.part_bytes(sum(size for _, sizes in wholes for _, size in sizes))
        for whole, sizes in wholes:
            for groups, at_a_time in _bundles(sizes, step) if is_parquet else [(None, step)]:
                yield whole._replace(columns=columns, groups=groups, step=at_a_time)

    def flow(columns: list[str]) -> Flow:
        is_seen = all(file.is_seen_by_tasks(reader) for file in files)
        return Flow(pieces(columns) if is_seen else by_driver(pieces(columns)))

    index = [column for column in index if isinstance(column, str)]
    return Tables(name, "Parquet" if is_parquet else "Arrow", sample, flow, index=index)


def _bundles(sizes: list[tuple[int, int]], step: int) -> Iterator[tuple[list[int] | None, int]]:
    """Row groups for one task each, and how many of their rows make `step` bytes."""
    groups, rows, size = list[int](), 0, 0
    for at, (own_rows, own_size) in enumerate(sizes):
        groups, rows, size = [*groups, at], rows + own_rows, size + own_size
        if rows and (size >= step or at == len(sizes) - 1):
            yield groups, -(-rows // max(1, size // step))
            groups, rows, size = [], 0, 0
