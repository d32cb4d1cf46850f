"""Bringing together the rows of a basket that lie in different parts, in their order."""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.data.labels import hashes_of
from basketry.data.shard import Shard
from basketry.reading import columns
from basketry.reading.flow import BLANK_ROWS, NO_KEY, Flow, Kept, Ledger, Piece, Reader, consumed
from basketry.runtime.batching import batched_by_size
from basketry_workers import Context, Handle

LEAST_BUCKET_BYTES = 1 << 22  # less is regrouped faster by one task
KEY = "\x1fkey"
Span = tuple[float, float]


class Rows:
    """A table's rows with their baskets' keys. They regroup as the baskets of a shard do."""

    def __init__(self, table: pa.Table) -> None:
        self.table, self.nbytes = table, table.nbytes

    @classmethod
    def of(cls, key: list[str], missing: Sequence[str], table: pa.Table, ledger: Ledger) -> "Rows":
        numbers, keys = columns.keys_of(table, key, missing)
        if (is_keyless := numbers < 0).any():
            keyless = arrays.take(table, is_keyless)
            names = [name for name in table.column_names if not name.startswith(KEY[0])]
            filled = np.any([columns.is_filled(keyless, name, missing) for name in names], axis=0)
            ledger.skipped.update({NO_KEY: int(filled.sum()), BLANK_ROWS: int((~filled).sum())})
            table, numbers = arrays.take(table, ~is_keyless), numbers[~is_keyless]
        return cls(columns.encoded(table, ledger).append_column(KEY, arrays.take(keys, numbers)))

    def as_table(self, _ledger: Ledger) -> pa.Table:
        return self.table

    @property
    def keys(self) -> pa.Array:
        return arrays.whole(self.table[KEY])

    def take(self, chosen: np.ndarray) -> "Rows":
        return Rows(columns.take_rows(self.table, chosen))

    @classmethod
    def merged(cls, parts: Sequence["Rows"]) -> "Rows":
        return cls(columns.stacked([part.table for part in parts]))


class Bucket(NamedTuple):
    """All that the parts hold of some baskets."""

    parts: list[Handle]

    def read(self, ledger: Ledger) -> Iterator[Shard | Rows]:
        yield _merged(self.parts)


def regrouped(reader: Reader, flow: Flow) -> Flow:
    """A flow of shards or `Rows` as one in which each basket is whole."""
    return Flow(_whole_baskets(reader, list(reader.hold(flow, key_span))))


def key_span(part: Shard | Rows) -> Span:
    """Bounds on a part's keys, if they are numbers."""
    if part.keys is None or not pa.types.is_integer(part.keys.type) or not len(part.keys):
        return -math.inf, math.inf
    keys = arrays.to_numpy(part.keys)
    return int(keys.min()), int(keys.max())


def _whole_baskets(reader: Reader, held: list[tuple[Handle, Span]]) -> Iterator[Piece]:
    """In an export sorted by key, only the baskets at the edges of its parts must move."""
    gaps = _unshared_keys([span for _, span in held])
    parts = [handle for handle, _ in consumed(held)]
    if len(parts) > 1 and all(low < high for low, high in gaps):
        calls = list(zip(consumed(parts), gaps, strict=True))
        parts = [outcome.kept[0] for outcome in reader.run.map("regroup", keep_edges, calls)]
        yield from (Kept(part, functools.partial(_within, gap)) for part, gap in consumed(calls))
    size = sum(part.nbytes for part in parts)
    step = max(LEAST_BUCKET_BYTES, reader.part_bytes(size))
    buckets = [parts] if parts else []
    if size > step:
        buckets = [[] for _ in range(-(-size // step))]
        batches = ((batch, len(buckets)) for batch in consumed(batched_by_size(parts, step)))
        parts.clear()
        for outcome in reader.run.map("regroup", scatter_by_key, batches):
            for bucket, piece in zip(buckets, outcome.kept, strict=True):
                bucket.append(piece)
    yield from map(Bucket, consumed(buckets))


def _unshared_keys(spans: list[Span]) -> list[Span]:
    """For each part, the keys between which no other part has any."""
    order, gaps, above = sorted(range(len(spans)), key=spans.__getitem__), list(spans), -math.inf
    for at, below in zip(order, [*(spans[at][0] for at in order[1:]), math.inf], strict=False):
        gaps[at], above = (above, below), max(above, spans[at][1])
    return gaps


def _within(gap: Span, part: Any, is_wanted: bool = True) -> Any:
    keys = arrays.to_numpy(part.keys)
    return part.take(np.flatnonzero(((keys > gap[0]) & (keys < gap[1])) == is_wanted))


def _merged(handles: list[Handle]) -> Any:
    parts = [handle.get() for handle in handles]
    return type(parts[0]).merged(parts)


def keep_edges(context: Context, handle: Handle, gap: Span) -> None:
    context.keep(_within(gap, handle.get(), is_wanted=False))


def scatter_by_key(context: Context, handles: list[Handle], buckets: int) -> None:
    part = _merged(handles)
    targets = (hashes_of(part.keys) % buckets).astype(np.min_scalar_type(buckets))
    order = np.argsort(targets, kind="stable")
    for chosen in np.split(order, np.cumsum(np.bincount(targets, minlength=buckets))[:-1]):
        context.keep(part.take(chosen))
