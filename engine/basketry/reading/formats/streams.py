"""A table that arrives as one stream of Arrow batches, which the driver hands on as it comes."""

import itertools
from collections.abc import Callable, Iterator

import pyarrow as pa

from basketry.reading.columns import plain
from basketry.reading.flow import MOST_PART_BYTES, Flow, Ledger, Reader, Ready
from basketry.reading.formats.columnar import SAMPLE_BYTES, gathered
from basketry.reading.tables import SAMPLE_ROWS, Tables

type Batches = Iterator[pa.RecordBatch]


def with_schema(stream: pa.RecordBatchReader) -> Batches:
    """An empty batch comes first, so that a result with no rows still has columns."""
    yield pa.RecordBatch.from_arrays(
        [pa.nulls(0, f.type) for f in stream.schema], schema=stream.schema
    )
    yield from stream


def _apart(batch: pa.RecordBatch) -> pa.RecordBatch:
    """A copy, since a column from another library keeps all those of its batch alive."""
    return pa.RecordBatch.from_arrays(
        [pa.concat_arrays([c]) for c in batch.columns], schema=batch.schema
    )


def read_stream(name: str, how: str, opened: Callable[[], Batches], reader: Reader) -> Tables:
    """The stream is opened once, unless an error needs a second look to be explained."""
    batches = opened()
    first = next(gathered(batches, SAMPLE_BYTES))
    unread = [itertools.chain(first.to_batches(), batches)]

    def pieces(columns: list[str]) -> Iterator[Ready]:
        step = reader.part_bytes(reader.run.pool.workers * MOST_PART_BYTES) // 2
        own = (_apart(batch.select(columns)) for batch in (unread.pop() if unread else opened()))
        for table in gathered(own, step):
            yield Ready(table, Ledger(name, table.nbytes))

    return Tables(
        name, how, plain(first[:SAMPLE_ROWS]), lambda names: Flow(pieces(names)).then(plain)
    )
