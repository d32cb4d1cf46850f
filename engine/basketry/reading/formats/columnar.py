"""Parquet and Arrow files."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.common.wording import counted
from basketry.reading.columns import plain
from basketry.reading.files import File, for_each
from basketry.reading.flow import Flow, Ledger, Reader, by_driver
from basketry.reading.partitions import may_qualify, partitions_of
from basketry.reading.tables import SAMPLE_ROWS, Tables, named_alike, with_alike_columns

SAMPLE_BYTES = 1 << 14  # at the least, from batches of a few rows
LONG_STEPS = 16
DICTIONARY_BYTES, INDEX_BYTES = 1 << 20, 3  # the most that such a column usually takes
DECODED_RATIO = 4  # of a Parquet page in memory to its size in the file, before compression


class Batches(NamedTuple):
    """Some columns of an Arrow file, or of some of a Parquet file's row groups."""

    file: File
    names: dict[str, str]  # the file's own, by the first file's
    constants: dict[str, pa.Array]  # the columns that its folders give
    columns: list[str]
    groups: list[int] | None
    step: int  # rows of Parquet at a time, or bytes of Arrow
    is_long: bool = False

    def read(self, ledger: Ledger) -> Iterator[pa.Table]:
        ledger.file, own = self.file.name, [self.names[n] for n in self.columns if n in self.names]
        with self.file.open() as stored:
            if self.groups is None:
                ledger.bytes_read += self.file.size
                lots = gathered((batch.select(own) for batch in _arrow(stored)), self.step)
                tables = (part for table in lots for part in slices(table, self.step))
            else:
                parquet = _with_repeated_texts_once(stored, self.groups[0], own)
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


def gathered(batches: Iterator[pa.RecordBatch], size: int) -> Iterator[pa.Table]:
    waiting, held = [], 0
    for batch in batches:
        waiting.append(batch)
        if (held := held + batch.nbytes) >= size:
            yield pa.Table.from_batches(waiting)
            waiting, held = [], 0
    if waiting:
        yield pa.Table.from_batches(waiting)


def _with_repeated_texts_once(stored: Any, group: int, names: list[str]) -> Any:
    """Spelled out, a column that the file keeps as a dictionary could be of any size."""
    parquet = _parquet(stored)
    chunks = map(parquet.metadata.row_group(group).column, range(parquet.metadata.num_columns))
    texts = {field.name for field in parquet.schema_arrow if "string" in str(field.type)} & set(
        names
    )
    repeated = [
        chunk.path_in_schema
        for chunk in chunks
        if chunk.path_in_schema in texts
        and chunk.total_uncompressed_size < DICTIONARY_BYTES + INDEX_BYTES * chunk.num_values
    ]
    return (
        _parquet(stored, metadata=parquet.metadata, read_dictionary=repeated)
        if repeated
        else parquet
    )


def _parquet(stored: Any, **settings: Any) -> Any:
    import pyarrow.parquet

    return pyarrow.parquet.ParquetFile(stored, buffer_size=1 << 20, pre_buffer=False, **settings)


def _arrow(stored: Any) -> pa.RecordBatchReader:
    if stored.read_at(6, 0) != b"ARROW1":
        stored.seek(0)
        return pa.ipc.open_stream(stored)
    file = pa.ipc.open_file(stored)
    batches = map(file.get_batch, range(file.num_record_batches))
    return pa.RecordBatchReader.from_batches(file.schema, batches)


class Footer(NamedTuple):
    names: list[str]
    groups: list[tuple[int, int]]  # the rows and bytes of each


def _footer(is_parquet: bool, file: File) -> Footer:
    with file.open() as stored:
        if not is_parquet:
            return Footer(_arrow(stored).schema.names, [(1, file.size)])
        parquet = _parquet(stored)
        groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
        sizes = [
            (g.num_rows, max(16 * g.num_rows, DECODED_RATIO * g.total_byte_size)) for g in groups
        ]
        return Footer(parquet.schema_arrow.names, sizes)


def _sample(first: Batches, is_parquet: bool) -> tuple[pa.Table, list[str]]:
    """The first rows, and the columns that pandas had as its index."""
    with first.file.open() as stored:
        if is_parquet:
            schema = (parquet := _parquet(stored)).schema_arrow
            batches = parquet.iter_batches(SAMPLE_ROWS, use_threads=False)
        else:
            schema = (batches := _arrow(stored)).schema
        nothing = pa.table([pa.nulls(0, field.type) for field in schema], schema.names)
        rows = next(gathered(iter(batches), SAMPLE_BYTES), nothing)[:SAMPLE_ROWS]
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    return first.completed(rows), [column for column in index if isinstance(column, str)]


def read_columnar(
    name: str,
    files: list[File],
    is_parquet: bool,
    reader: Reader,
    partitions: pa.Table | None = None,
    blanks: dict[str, pa.Array] | None = None,
) -> Tables:
    """`partitions` has a row for each file. `blanks` stand for the columns that a file lacks."""
    partitions = partitions_of(files) if partitions is None else partitions
    kept, remarks = np.flatnonzero(may_qualify(partitions, len(files), reader)).tolist(), []
    if len(kept) < len(files):
        if set(_footer(is_parquet, files[kept[0]]).names) & set(partitions.column_names):
            kept = list(range(len(files)))  # a file's own column stands in place of its folder's
        else:
            remarks = [f"{counted(len(files) - len(kept), 'file')} skipped by the condition"]
    footers = for_each(reader, partial(_footer, is_parquet), [files[at] for at in kept])
    found = list(zip(kept, footers, strict=True))
    # An empty day's file may have no columns at all.
    found = [(at, f) for at, f in found if any(rows for rows, _ in f.groups)] or found[-1:]
    like, wholes = list(blanks or found[0][1].names), []
    for at, footer in found:
        own = {n: arrays.whole(partitions[n])[at : at + 1] for n in partitions.column_names}
        names = dict(zip(named_alike(like, footer.names), footer.names, strict=True))
        columns = list(dict.fromkeys([*like, *own]))
        wholes.append(
            (Batches(files[at], names, (blanks or {}) | own, columns, None, 0), footer.groups)
        )

    def pieces(columns: list[str]) -> Iterator[Batches]:
        step = reader.part_bytes(sum(size for _, sizes in wholes for _, size in sizes))
        for whole, sizes in wholes:
            for groups, at_a_time in _bundles(sizes, step) if is_parquet else [(None, step)]:
                is_long = sum(sizes[at][1] for at in groups or [0]) > LONG_STEPS * step
                yield whole._replace(
                    columns=columns, groups=groups, step=at_a_time, is_long=is_long
                )

    def flow(columns: list[str]) -> Flow:
        is_seen = all(file.is_seen_by_tasks(reader) for file in files)
        return Flow(pieces(columns) if is_seen else by_driver(pieces(columns)))

    sample, index = _sample(wholes[0][0], is_parquet)
    how = "Parquet" if is_parquet else "Arrow"
    source = Tables(name, how, sample, flow, index=index, remarks=remarks)
    names_by_file = {whole.file.name: list(whole.names) for whole, _ in wholes}
    return source if blanks else with_alike_columns(source, names_by_file, reader.options)


def _bundles(sizes: list[tuple[int, int]], step: int) -> Iterator[tuple[list[int] | None, int]]:
    """Row groups for one task each, and how many of their rows make `step` bytes."""
    groups, rows, size = list[int](), 0, 0
    for at, (own_rows, own_size) in enumerate(sizes):
        groups, rows, size = [*groups, at], rows + own_rows, size + own_size
        if rows and (size >= step or at == len(sizes) - 1):
            yield groups, -(-rows // max(1, size // step))
            groups, rows, size = [], 0, 0
