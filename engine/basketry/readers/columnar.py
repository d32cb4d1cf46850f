"""Parquet and Arrow files."""

from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

from basketry import arrays
from basketry.data.labels import as_integers_if_all_are, blank_out
from basketry.readers.files import File
from basketry.readers.first_rows import SAMPLE_ROWS
from basketry.readers.plan import Ledger, Planning
from basketry.readers.tables import Ready, TablePiece, Tables, check_same_columns, respelled

DECODED_RATIO = 4  # of a Parquet page in memory to its size in the file, before compression


class Source(NamedTuple):
    """A file, its own columns as the first file spells them, and those that its folders give."""

    file: File
    names: dict[str, str]
    constants: dict[str, pa.Array]

    def completed(self, batch: pa.RecordBatch, columns: list[str]) -> pa.Table:
        return pa.Table.from_arrays(
            [
                batch[self.names[n]]
                if n in self.names
                else pa.repeat(self.constants[n][0], len(batch))
                for n in columns
            ],
            columns,
        )


class RowGroups(NamedTuple):
    source: Source
    groups: list[int]
    rows: int  # at a time
    columns: list[str]

    def tables(self, ledger: Ledger) -> Iterator[pa.Table]:
        own = [self.source.names[name] for name in self.columns if name in self.source.names]
        with self.source.file.open() as stored:
            parquet = _parquet(stored)
            for batch in parquet.iter_batches(self.rows, self.groups, own, use_threads=False):
                yield self.source.completed(batch, self.columns)
            share = len(self.groups) / parquet.num_row_groups
        ledger.bytes_read += int(self.source.file.size * share)


class ArrowBatches(NamedTuple):
    source: Source
    size: int
    columns: list[str]

    def tables(self, ledger: Ledger) -> Iterator[pa.Table]:
        with self.source.file.open() as stored:
            waiting: list[pa.Table] = []
            for batch in _arrow(stored)[1]:
                waiting.append(self.source.completed(batch, self.columns))
                if sum(table.nbytes for table in waiting) >= self.size:
                    yield from slices(pa.concat_tables(waiting), self.size)
                    waiting = []
            if waiting:
                yield pa.concat_tables(waiting)
        ledger.bytes_read += self.source.file.size


def slices(table: pa.Table, size: int) -> Iterator[pa.Table]:
    """Parts of about `size` bytes."""
    parts = max(1, round(table.nbytes / size))
    rows = max(1, -(-len(table) // parts))
    return (table.slice(start, rows) for start in range(0, len(table), rows))


def _parquet(stored: Any) -> Any:
    import pyarrow.parquet

    return pyarrow.parquet.ParquetFile(stored, buffer_size=1 << 20, pre_buffer=False)


def _arrow(stored: Any) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
    if stored.read_at(6, 0) != b"ARROW1":
        stored.seek(0)
        return (stream := pa.ipc.open_stream(stored)).schema, iter(stream)
    reader = pa.ipc.open_file(stored)
    return reader.schema, map(reader.get_batch, range(reader.num_record_batches))


def _typed(values: list[str]) -> pa.Array:
    text = arrays.texts(
        ["" if value == "__HIVE_DEFAULT_PARTITION__" else value for value in values]
    )
    text = blank_out(text, arrays.to_numpy(pc.binary_length(text)) == 0)
    try:
        return text.cast(pa.date32())
    except pa.ArrowInvalid:
        return as_integers_if_all_are(text)


def _partitions(files: list[File]) -> list[dict[str, pa.Array]]:
    """The columns that folders named `column=value` give to each file."""
    folders = [
        file.path.removeprefix(file.root).split("/")[:-1] if file.root else [] for file in files
    ]
    found = [
        {unquote(n): unquote(v) for n, sign, v in (f.partition("=") for f in own) if sign}
        for own in folders
    ]
    shared = [name for name in found[0] if all(name in own for own in found)]
    columns = {n: _typed([own[n] for own in found]) for n in shared}
    return [
        {name: column[at : at + 1] for name, column in columns.items()} for at in range(len(files))
    ]


def _has_rows(file: File) -> bool:
    with file.open() as stored:
        return bool(_parquet(stored).metadata.num_rows)


def read_columnar(name: str, files: list[File], is_parquet: bool, planning: Planning) -> Tables:
    sources: list[Source] = []
    sizes: list[list[tuple[int, int]]] = []  # by file and row group: rows and bytes
    sample = None
    if is_parquet:  # an empty day's file may have no columns at all
        files = list(filter(_has_rows, files)) or files
    for file, constants in zip(files, _partitions(files), strict=True):
        with file.open() as stored:
            if is_parquet:
                parquet = _parquet(stored)
                schema = parquet.schema_arrow
                batches = parquet.iter_batches(SAMPLE_ROWS, use_threads=False)
                groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
                sizes.append(
                    [
                        (g.num_rows, max(DECODED_RATIO * g.total_byte_size, 16 * g.num_rows))
                        for g in groups
                    ]
                )
            else:
                schema, batches = _arrow(stored)
            first = list(sources[0].names) if sources else schema.names
            check_same_columns(files[0].name, first, file.name, schema.names)
            source = Source(
                file,
                dict(zip(respelled(schema.names, first), schema.names, strict=True)),
                constants,
            )
            sources.append(source)
            if not sample:
                batch = next(batches, None) or pa.RecordBatch.from_arrays(
                    [pa.nulls(0, f.type) for f in schema], schema.names
                )
                sample = source.completed(
                    batch[:SAMPLE_ROWS], list(dict.fromkeys([*first, *constants]))
                )
                stored_index = (schema.pandas_metadata or {}).get("index_columns", [])

    def own_pieces(columns: list[str]) -> Iterator[TablePiece]:
        step = planning.part_bytes(
            sum(size for own in sizes for _, size in own) or sum(f.size for f in files)
        )
        for at, source in enumerate(sources):
            yield from (
                _row_groups(source, sizes[at], step, columns)
                if is_parquet
                else [ArrowBatches(source, step, columns)]
            )

    def pieces(columns: list[str]) -> Iterator[TablePiece]:
        if all(file.is_seen_by_tasks(planning) for file in files):
            return own_pieces(columns)
        return (Ready(table) for piece in own_pieces(columns) for table in piece.tables(Ledger()))

    index = [column for column in stored_index if isinstance(column, str)]
    return Tables(name, sample, pieces, "Parquet" if is_parquet else "Arrow", index=index)


def _row_groups(
    source: Source, sizes: list[tuple[int, int]], step: int, columns: list[str]
) -> Iterator[RowGroups]:
    groups, rows, size = list[int](), 0, 0
    for at, (own_rows, own_size) in enumerate(sizes):
        groups, rows, size = [*groups, at], rows + own_rows, size + own_size
        if rows and (size >= step or at == len(sizes) - 1):
            yield RowGroups(source, groups, -(-rows // max(1, size // step)), columns)
            groups, rows, size = [], 0, 0
