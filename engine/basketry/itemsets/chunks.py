"""Chunks of families on their way from a miner to the stage that needs them as sets."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from basketry.common import arrays
from basketry.itemsets.kernels.expand import Expansion, expand_families, take_sets
from basketry.itemsets.kernels.families import Families
from basketry.itemsets.kernels.index import Sets
from basketry.itemsets.query import Chunk, Miner
from basketry.native.kernels.memory import Buffer, padded

FEW_SETS = 1 << 14  # are written or indexed within a millisecond or two


class PlainSets(NamedTuple):
    offsets: np.ndarray
    items: np.ndarray
    counts: np.ndarray
    values: np.ndarray | None = None  # in units

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in self if part is not None)

    @property
    def rows(self) -> int:
        return len(self.counts)

    @classmethod
    def joined(cls, parts: list[PlainSets]) -> PlainSets:
        columns = ((np.diff(offsets), items, counts) for offsets, items, counts, _ in parts)
        nothing = [np.zeros(0, np.int64)] * 3
        lengths, items, counts = map(np.concatenate, zip(nothing, *columns, strict=True))
        return cls(arrays.offsets_of(lengths), items, counts)

    def for_kernel(self) -> Sets:
        return Sets(offsets=self.offsets, items=self.items, counts=self.counts)

    def between(self, start: int, stop: int) -> PlainSets:
        if stop - start == self.rows:
            return self
        offsets = self.offsets[start : stop + 1]
        values = None if self.values is None else self.values[start:stop]
        items = self.items[offsets[0] : offsets[-1]]
        return PlainSets(offsets - offsets[0], items, self.counts[start:stop], values)

    def only(self, kept: np.ndarray) -> PlainSets:
        if kept.all():
            return self
        return self.take(np.flatnonzero(kept))

    def take(self, rows: np.ndarray) -> PlainSets:
        offsets = arrays.offsets_of(np.diff(self.offsets).take(rows))
        items = arrays.empty(offsets[-1], np.int64)
        take_sets(
            self.offsets.astype(np.int32, copy=False),
            self.items.astype(np.int64, copy=False),
            rows,
            items,
        )
        values = None if self.values is None else self.values.take(rows)
        return PlainSets(offsets, items, self.counts.take(rows), values)

    def holding(self, marked: np.ndarray) -> np.ndarray:
        """How many marked items each set holds."""
        return np.diff(arrays.offsets_of(marked[self.items])[self.offsets])


def expand(
    families: Families | PlainSets, values: np.ndarray, rows: range | None = None
) -> PlainSets:
    """The sets of a chunk, or some of them, with `values[id]` for each item."""
    start, stop = (0, families.rows) if rows is None else (rows.start, rows.stop)
    if isinstance(families, PlainSets):
        sets = families.between(start, stop)
        return sets._replace(items=values[sets.items])
    offsets = arrays.empty(families.rows + 1, np.int32)
    counts = arrays.empty(families.rows, np.int64)
    items = padded(families.entries, np.int64)
    out = Expansion(offsets=offsets, items=items, counts=counts, values=values)
    out.min_length, out.max_length = families.min_length, families.max_length
    out.start, out.stop, out.scratch = start, stop, Buffer()
    expand_families(families.records, families.size, out)
    worth = None if families.worth is None else families.worth[out.skipped :]
    sets = PlainSets(offsets, items[: families.entries], counts, worth)
    return sets.between(start - out.skipped, stop - out.skipped)


def chunks_of(miner: Miner) -> Iterator[Chunk]:
    """A miner's chunks, refused as soon as they pass the query's limit."""
    rows = 0
    for outcome in miner.mine():
        rows += sum(extent.rows for extent in outcome.value.extents)
        if rows > miner.query.limit:
            raise miner.query.refusal()
        yield from map(Chunk, outcome.kept, outcome.value.extents, strict=True)


def read_ahead(chunks: Iterable[Chunk], size: int) -> Iterator[Chunk]:
    """Let the search run `size` bytes ahead, so that a refusal comes before the slow writing."""
    waiting: deque[Chunk] = deque()
    for chunk in chunks:
        waiting.append(chunk)
        size -= chunk.handle.nbytes
        while size < 0:
            size += waiting[0].handle.nbytes
            yield waiting.popleft()
    while waiting:
        yield waiting.popleft()


def are_few(chunks: list[Chunk]) -> bool:
    return sum(chunk.extent.rows for chunk in chunks) < FEW_SETS


def bundles(chunks: Iterable[Chunk], rows: int) -> Iterator[list[Chunk]]:
    """Runs of chunks with about enough rows for a task."""
    bundle, held = [], 0
    for chunk in chunks:
        bundle.append(chunk)
        held += chunk.extent.rows
        if held >= rows // 2:
            yield bundle
            bundle, held = [], 0
    if bundle:
        yield bundle
