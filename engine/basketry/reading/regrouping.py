"""Bringing together the rows of a basket that lie in different parts, in their order."""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry.common import arrays
from basketry.data.labels import from_python, hashes_of
from basketry.data.shard import Shard
from basketry.reading import columns
from basketry.reading.flow import (
    BLANK_ROWS,
    MOST_PARTS_IN_A_ROW,
    NO_KEY,
    Flow,
    Kept,
    Ledger,
    Piece,
    Reader,
    consumed,
)
from basketry.runtime.exchange import exchange
from basketry_workers import Context, Handle

LEAST_BUCKET_BYTES = 1 << 22  # less is regrouped faster by one task
KEY = "\x1fkey"
type Span = tuple[Any, Any]  # of keys; None is no bound


class Rows:
    """A table's rows with their baskets' keys. They regroup as the baskets of a shard do."""

    def __init__(self, table: pa.Table) -> None:
        self.table, self.nbytes = table, table.nbytes

    @classmethod
    def of(cls, key: list[str], missing: Sequence[str], table: pa.Table, ledger: Ledger) -> Rows:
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

    def take(self, chosen: np.ndarray) -> Rows:
        return Rows(columns.take_rows(self.table, chosen))

    @classmethod
    def merged(cls, parts: Sequence[Rows]) -> Rows:
        return cls(columns.stacked([part.table for part in parts]))


def regrouped(reader: Reader, flow: Flow, keeps_order: bool = False) -> Flow:
    """A flow of shards or `Rows` as one in which each basket is whole."""
    return Flow(_whole_baskets(reader, list(reader.hold(flow, key_span)), keeps_order))


def key_span(part: Shard | Rows) -> Span | None:
    """Bounds on a part's keys."""
    if not part.keys:
        return None
    bounds = pc.min_max(part.keys)
    return bounds["min"].as_py(), bounds["max"].as_py()


def _whole_baskets(
    reader: Reader, held: list[tuple[Handle, Span | None]], keeps_order: bool
) -> Iterator[Piece]:
    """In an export sorted by key, only the baskets at the edges of its parts must move."""
    run, spans = reader.run, [span for _, span in held if span]
    yield from (Kept(part) for part, span in held if not span)
    parts = [part for part, span in consumed(held) if span]
    if len(parts) > 1 and (gaps := _unshared_keys(spans)):
        within = list(zip(consumed(parts), gaps, strict=True))
        size = run.pool.crew * MOST_PARTS_IN_A_ROW  # one part's edges would be a tiny object
        calls = [
            (some,)
            for _, own in itertools.groupby(within, lambda pair: pair[0].node)
            for some in itertools.batched(own, size, strict=False)
        ]
        parts = [outcome.kept[0] for outcome in run.map("regroup", keep_edges, calls)]
        del calls
        yield from (Kept(part, functools.partial(_within, gap)) for part, gap in consumed(within))
    size = sum(part.nbytes for part in parts)
    buckets = math.ceil(size / max(LEAST_BUCKET_BYTES, reader.part_bytes(size)))
    if len(parts) > 1:
        place = functools.partial(_bucket_by_hash, buckets or 1)
        parts = exchange(run, parts, buckets or 1, place, keeps_order)
    yield from map(Kept, consumed(parts))


def _unshared_keys(spans: list[Span]) -> list[Span]:
    """For each part, the keys between which no other part has any; nothing if one lacks those."""
    if len({type(low) for low, _ in spans}) > 1:
        return []
    order, gaps, above = sorted(range(len(spans)), key=spans.__getitem__), list(spans), None
    for at, below in zip(order, [*(spans[at][0] for at in order[1:]), None], strict=False):
        if above is not None and below is not None and above >= below:
            return []
        gaps[at], above = (
            (above, below),
            spans[at][1] if above is None else max(above, spans[at][1]),
        )
    return gaps


def _within(gap: Span, part: Any, is_wanted: bool = True) -> Any:
    is_inside = np.ones(len(keys := part.keys), bool)
    for test, bound in zip((pc.greater, pc.less), gap, strict=True):
        if bound is not None:
            edge = arrays.texts([bound]) if isinstance(bound, str) else from_python([bound])
            is_inside &= arrays.to_numpy(test(keys, edge[0]))
    return part.take(np.flatnonzero(is_inside == is_wanted))


def keep_edges(context: Context, parts: Sequence[tuple[Handle, Span]]) -> None:
    edges = [_within(gap, handle.get(), is_wanted=False) for handle, gap in parts]
    context.keep(type(edges[0]).merged(edges))


def _bucket_by_hash(buckets: int, part: Shard | Rows) -> np.ndarray:
    return hashes_of(part.keys) % buckets
