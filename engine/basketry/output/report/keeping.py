"""Which rows a report holds: the first, each item's and segment's best, and the extremes."""

from collections.abc import Iterator
from functools import partial
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.common.errors import BasketryError
from basketry.data.tally import Tally, Total
from basketry.output.ordering import badness, best_rows, counts_of, sizes_of
from basketry.output.origin import origin_of, set_columns
from basketry.output.report.page import Held, render_page, sides_of
from basketry.output.sinks import SORTING_FACTOR, Batches, Sink, too_large

FIRST_ROWS, MOST_ROWS = 10_000, 40_000  # more would slow a page, and swell it past what mail takes
PER_ITEM, PER_SEGMENT = 5, 20  # for an item, on each side
PER_EXTREME = 100
EXTREMES = "count", "confidence", "lift", "value", "change"


class Part(NamedTuple):
    """What is kept of a batch, and how many of all its rows each item and segment has."""

    rows: pa.Table
    items: Tally
    segments: Tally

    @property
    def nbytes(self) -> int:
        return int(self.rows.nbytes + self.items.values.nbytes + self.items.counts.nbytes)


class Page(Sink):
    rows_per_task = 1 << 18

    def __init__(self, file: IO[bytes] | None = None) -> None:
        self.file, self._items, self._segments = file, Total(), Total()
        self._kept: list[pa.Table] = []
        self._most = 2 * MOST_ROWS  # before they are thinned again

    def start(self, schema: pa.Schema, room: int) -> None:
        origin = origin_of(schema)
        needed = {origin.get("ranked_by"), *origin.get("sides", ())} - set(schema.names)
        if "kind" not in origin or needed or not (origin.get("sides") or set_columns(schema)):
            raise BasketryError("A report shows mined results; write these as .csv or .xlsx.")
        super().start(schema, room)
        self._by = None if origin.get("in_order") else origin["ranked_by"]
        self.encoder = partial(_parts, self._by)

    def accept(self, payload: Part) -> None:
        self._kept.append(payload.rows)
        self._items.add(payload.items)
        self._segments.add(payload.segments)
        if sum(map(len, self._kept)) > self._most:
            self._kept = [kept := _thinned(pa.concat_tables(self._kept), self._by)]
            self._most = 2 * max(MOST_ROWS, len(kept))
            if SORTING_FACTOR * kept.nbytes > self.room:
                raise too_large(self.room)

    def held(self) -> Held:
        rows = pa.concat_tables([pa.Table.from_batches([], self.schema), *self._kept])
        claims = _claims(rows, self._by)
        kept = np.sort(
            np.argsort(claims, kind="stable")[: min(MOST_ROWS, np.isfinite(claims).sum())]
        )
        rows = arrays.take(rows, kept).replace_schema_metadata(self.schema.metadata)
        rows = best_rows(rows, self._by) if self._by else rows
        return Held(rows, self.rows, FIRST_ROWS, self._items.merged(), self._segments.merged())

    def close(self, is_complete: bool) -> None:
        if is_complete and self.file:
            self.file.write(render_page(self.held()).encode())


def _parts(by: str | None, batches: Batches) -> Iterator[Part]:
    for batch in batches:
        rows = pa.Table.from_batches([batch])
        owners, codes, labels = _entries(rows)
        once = np.sort(owners << 32 | codes)  # what comes next may have an item on both sides
        once = once[np.diff(once, prepend=-1) > 0].astype(np.int32)
        has_segments = "segment" in rows.column_names
        segments = Tally.of(*arrays.encode(rows["segment"])) if has_segments else Tally.merged([])
        yield Part(_thinned(rows, by), Tally.of(once, labels), segments)


def _entries(rows: pa.Table) -> tuple[np.ndarray, np.ndarray, pa.Array]:
    """For each item of each side in turn: its row, and its code among the labels."""
    sides = sides_of(rows)
    codes, labels = arrays.encode(pa.concat_arrays([items for _, items in sides]))
    owners = [np.repeat(np.arange(len(rows)), np.diff(offsets)) for offsets, _ in sides]
    return np.concatenate(owners), codes, labels


def _thinned(rows: pa.Table, by: str | None) -> pa.Table:
    """A row that is left out here would be left out among any further rows too."""
    return arrays.take(rows, np.isfinite(_claims(rows, by)))


def _claims(rows: pa.Table, by: str | None) -> np.ndarray:
    """By row: lower is kept first, and infinity not at all. Rows that tie keep their order."""
    order = np.arange(len(rows))
    if by:
        order = np.lexsort((sizes_of(rows), -counts_of(rows), badness(rows, by)))
    claims, places = np.full(len(rows), np.inf), np.argsort(order)
    groups = [(np.repeat(places, np.diff(ends)), own, PER_ITEM) for ends, own in sides_of(rows)]
    if "segment" in rows.column_names:
        groups.append((places, rows["segment"], PER_SEGMENT))
    for owners, labels, most in groups:
        codes = arrays.encode(labels)[0].astype(np.int64)
        codes, owners = np.divmod(np.sort(codes << 32 | owners), 1 << 32)
        ranks = arrays.ranks_in_runs(codes)
        np.minimum.at(claims, order[owners[ranks < most]], 1 + ranks[ranks < most])
    for name in set(EXTREMES) & set(rows.column_names):
        for values in (badness(rows, name, reverse)[order] for reverse in (False, True)):
            near = np.flatnonzero(values <= _kth(values, PER_EXTREME))
            claims[order[near[np.argsort(values[near], kind="stable")[:PER_EXTREME]]]] = 0
    claims[order[:FIRST_ROWS]] = 0
    return claims


def _kth(values: np.ndarray, rank: int) -> float:
    return float(np.partition(values, rank)[rank]) if rank < len(values) else np.inf
