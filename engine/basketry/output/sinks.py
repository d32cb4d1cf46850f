"""Where results go: tasks encode batches, and the driver accepts them in order."""

import functools
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry.common import arrays
from basketry.common.errors import TooManyResults
from basketry.common.wording import named, size_in_words, typed, ways_to_less
from basketry.output.ordering import Bar, best_rows
from basketry.output.origin import origin_of, ranking_of
from basketry_workers import Handle

type Batches = Iterator[pa.RecordBatch]
type Encoder = Callable[[Batches], Iterator[Any]]
MOST_BATCH_ROWS = 1 << 18  # enough to hide Python's overhead
MOST_BATCH_BYTES = 1 << 32  # so that one copy of its text stays within 32-bit offsets
ROW_BYTES, LABEL_COPIES = 1200, 6  # at the worst, as text
KEPT_SHARE = 0.6  # of the room, for a result in memory; the tasks that make it need the rest
SORTING_FACTOR = 5  # rows, their sort keys and their sorted copy, beside the tasks that go on


class Sink:
    encoder: Encoder = staticmethod(iter)  # runs in tasks, so it must pickle
    kernels: tuple[str, ...] = ()  # the modules that the encoder needs
    retains = False  # whether the whole result stays in memory
    rows_per_task = 1 << 16
    rows = 0  # of the whole result, once that is known

    def start(self, schema: pa.Schema, room: int) -> None:
        self.schema, self.room = schema, room

    def accept(self, payload: Any) -> None:
        raise NotImplementedError

    def take(self, kept: Handle) -> None:
        self.accept(kept.get())

    def close(self, is_complete: bool) -> None:
        """Finish the file, if there is one."""

    def fill(self, table: pa.Table) -> None:
        """Start, and take a whole result."""
        self.start(table.schema, sys.maxsize)
        self.pour(table)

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
        if self.size > self.room * KEPT_SHARE:
            raise too_large(self.room)
        self.batches.append(payload)

    def table(self) -> pa.Table:
        return pa.Table.from_batches(self.batches, self.schema)


class Best(Memory):
    """Keeps only the best rows."""

    retains = False

    def __init__(self, top: int, by: str = "", bar: Bar | None = None) -> None:
        """By default, by what the result's origin says. Enough rows are known to reach `bar`."""
        super().__init__()
        self.top, self.by, self.bar, self.held = top, by, bar, 0

    def start(self, schema: pa.Schema, room: int) -> None:
        super().start(schema, room)
        self.by = self.by or ranking_of(schema)
        self.encoder = functools.partial(_best_of_each, self.by, self.top)

    def accept(self, payload: pa.RecordBatch) -> None:
        self.batches.append(payload)
        self.held, self.size = self.held + len(payload), self.size + payload.nbytes
        is_full = SORTING_FACTOR * self.size > self.room
        if is_full and self.held < 1.25 * self.top:
            raise TooManyResults(
                f"The best {self.top:,} rows cannot be sorted in the {size_in_words(self.room)} "
                f"of memory that is free for them. Lower {named('top')}, "
                f"or raise {named('memory')}."
            )
        if is_full or self.held >= 2 * self.top:
            self.table()

    def table(self) -> pa.Table:
        best = best_rows(super().table(), self.by, self.top)
        self.batches, self.held, self.size = best.to_batches(), len(best), best.nbytes
        if len(best) == self.top:
            self.bar = min(filter(None, [self.bar, Bar.of(best[-1:], self.by)]))
        return best


class Shown(Best):
    """Rows for a person to look at: the best, or the first if the result has its own order."""

    def __init__(self, top: int, is_in_order: bool = False) -> None:
        super().__init__(top)
        self.is_in_order = is_in_order

    def start(self, schema: pa.Schema, room: int) -> None:
        self.is_in_order |= bool(origin_of(schema).get("in_order"))
        (Memory if self.is_in_order else Best).start(self, schema, room)

    def table(self) -> pa.Table:
        if not self.is_in_order:
            return super().table()
        first = Memory.table(self)[: self.top]
        self.batches, self.held, self.size = first.to_batches(), len(first), first.nbytes
        return first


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


def rows_at_a_time(task_bytes: int, longest_label: int, items: int) -> int:
    """How many rows of so many items a task can label and encode in its memory."""
    row_bytes = ROW_BYTES + LABEL_COPIES * (longest_label + 8) * items
    return min(MOST_BATCH_ROWS, min(task_bytes, MOST_BATCH_BYTES) // row_bytes + 1)


def too_large(room: int) -> TooManyResults:
    return TooManyResults(
        f"The result would not fit in the {size_in_words(room)} of memory that is free for it. "
        f"Stream it to a file with {typed(output='result.parquet')}. "
        f"{ways_to_less(named('max_length'))}"
    )
