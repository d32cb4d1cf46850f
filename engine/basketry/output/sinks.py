"""Where results go: tasks encode batches, and the driver accepts them in order."""

import functools
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry.common import arrays
from basketry.common.errors import TooManyResults
from basketry.common.wording import named, size_in_words, typed
from basketry.output.ordering import best_rows
from basketry.output.origin import ranking_of

Batches = Iterator[pa.RecordBatch]
Encoder = Callable[[Batches], Iterator[Any]]


class Sink:
    encoder: Encoder = staticmethod(iter)  # runs in tasks, so it must pickle
    retains = False  # whether the whole result stays in memory
    rows_per_task = 1 << 16
    rows = 0  # of the whole result, once that is known

    def start(self, schema: pa.Schema, room: int) -> None:
        self.schema, self.room = schema, room

    def accept(self, payload: Any) -> None:
        raise NotImplementedError

    def close(self, is_complete: bool) -> None:
        """Finish the file, if there is one."""

    def pour(self, table: pa.Table) -> None:
        """Take rows that the driver holds."""
        self.rows = len(table)
        for batch in table.to_batches(self.rows_per_task):
            for payload in self.encoder(iter([batch])):
                self.accept(payload)


class Memory(Sink):
    retains = True

    def __init__(self) -> None:
        self.batches: list[pa.RecordBatch] = []
        self.size = 0

    def accept(self, payload: pa.RecordBatch) -> None:
        self.size += payload.get_total_buffer_size()
        if self.size > self.room:
            raise too_large(self.room)
        self.batches.append(payload)

    def table(self) -> pa.Table:
        return pa.Table.from_batches(self.batches, self.schema)


class Best(Memory):
    """Keeps only the best rows."""

    retains = False

    def __init__(self, top: int, by: str = "") -> None:
        """By default, by what the result's origin says."""
        super().__init__()
        self.top, self.by, self.held = top, by, 0

    def start(self, schema: pa.Schema, room: int) -> None:
        super().start(schema, room)
        self.by = self.by or ranking_of(schema)
        self.encoder = functools.partial(_best_of_each, self.by, self.top)

    def accept(self, payload: pa.RecordBatch) -> None:
        self.batches.append(payload)
        self.held += len(payload)
        if self.held > 2 * self.top + self.rows_per_task:
            self.batches, self.held = self.table().to_batches(), self.top

    def table(self) -> pa.Table:
        return best_rows(super().table(), self.by, self.top)


class Lengths(Sink):
    """Counts itemsets by length."""

    def __init__(self) -> None:
        self.by_length: Counter[int] = Counter()
        self.encoder = _lengths_of_each

    def accept(self, payload: np.ndarray) -> None:
        self.by_length += Counter(dict(enumerate(payload.tolist())))


def _best_of_each(by: str, top: int, batches: Batches) -> Batches:
    for batch in batches:
        yield from best_rows(pa.Table.from_batches([batch]), by, top).to_batches()


def _lengths_of_each(batches: Batches) -> Iterator[np.ndarray]:
    return (np.bincount(arrays.to_numpy(pc.list_value_length(b["items"]))) for b in batches)


def too_large(room: int) -> TooManyResults:
    return TooManyResults(
        f"The result would not fit in the {size_in_words(room)} of memory that is free for it. "
        f"Stream it to a file with {typed(output='result.parquet')}, raise {named('min_support')}, "
        f"or ask for less with {named('max_length')} or {named('top')}."
    )
