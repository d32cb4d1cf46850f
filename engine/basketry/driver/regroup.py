"""Bringing together the rows of a basket that lie in different shards."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from basketry import arrays
from basketry.data.dataset import Summary
from basketry.data.labels import padded_text
from basketry.data.shard import Shard
from basketry.kernels.shards import hash_texts
from basketry.readers.plan import Planning
from basketry.runtime.batching import batched_by_size
from basketry_workers import Context, Handle

LEAST_BUCKET_BYTES = 1 << 22  # less is regrouped faster by one task
Sizes = tuple[int, float]  # the fewest and most items of a basket that is kept


class Final(NamedTuple):
    """What the driver learns of a shard of whole baskets."""

    summary: Summary
    left_out: int


def keep_final(context: Context, shard: Shard, sizes: Sizes) -> Final:
    baskets = len(shard)
    if sizes != (0, math.inf):
        shard = shard.take(
            np.flatnonzero((shard.lengths >= sizes[0]) & (shard.lengths <= sizes[1]))
        )
    context.keep(shard)
    return Final(Summary.of(shard), baskets - len(shard))


def key_span(shard: Shard) -> tuple[float, float]:
    """Bounds on a shard's keys, if they are numbers."""
    if not len(shard) or shard.keys is None or not pa.types.is_integer(shard.keys.type):
        return -math.inf, math.inf
    keys = arrays.to_numpy(shard.keys)
    return int(keys.min()), int(keys.max())


def regroup(
    planning: Planning, shards: list[Handle], spans: list[tuple[float, float]], sizes: Sizes
) -> Iterator[tuple[Handle, Final]]:
    """Consumes `shards`. In an export sorted by key, only the baskets at their edges must move."""
    run, order = planning.run, sorted(range(len(spans)), key=spans.__getitem__)
    calls, above = [], -math.inf
    for at, following in zip(order, [*(spans[at][0] for at in order[1:]), math.inf], strict=True):
        calls.append((shards[at], above, following, sizes))
        above = max(above, spans[at][1])
    is_sorted = all(low < high for _, low, high, _ in calls) and above < math.inf
    if is_sorted and len(shards) > 1:
        shards.clear()
        for outcome in run.map("regroup", set_apart, (calls.pop(0) for _ in range(len(calls)))):
            yield outcome.kept[0], outcome.value
            shards.append(outcome.kept[1])
    calls.clear()
    yield from _by_hash(planning, shards, sizes)


def _by_hash(
    planning: Planning, shards: list[Handle], sizes: Sizes
) -> Iterator[tuple[Handle, Final]]:
    run, size = planning.run, sum(shard.nbytes for shard in shards)
    step = max(LEAST_BUCKET_BYTES, planning.part_bytes(size))
    buckets = [shards]
    if size > step:
        buckets = [[] for _ in range(-(-size // step))]
        calls = [(some, len(buckets)) for some in batched_by_size(shards, step)]
        shards.clear()
        for outcome in run.map("regroup", scatter_by_key, calls):
            for bucket, piece in zip(buckets, outcome.kept, strict=True):
                bucket.append(piece)
        del calls
    merges = ((buckets.pop(0), sizes) for _ in range(len(buckets)))
    for outcome in run.map("regroup", merge_by_key, merges):
        yield outcome.kept[0], outcome.value


def set_apart(context: Context, handle: Handle, above: float, below: float, sizes: Sizes) -> Final:
    """Keep the baskets whose keys no other shard can have, and then the others."""
    shard = handle.get()
    is_own = ((keys := arrays.to_numpy(shard.keys)) > above) & (keys < below)
    final = keep_final(context, shard.take(np.flatnonzero(is_own)), sizes)
    context.keep(shard.take(np.flatnonzero(~is_own)))
    return final


def key_hashes(keys: pa.Array) -> np.ndarray:
    hashes = np.empty(len(keys), np.int64)
    hash_texts(*padded_text(keys.cast(pa.string())), hashes)
    return hashes


def scatter_by_key(context: Context, shards: list[Handle], buckets: int) -> None:
    shard = Shard.merged([shard.get() for shard in shards])
    targets = (key_hashes(shard.keys) % buckets).astype(np.min_scalar_type(buckets))
    order = np.argsort(targets, kind="stable")
    for chosen in np.split(order, np.cumsum(np.bincount(targets, minlength=buckets))[:-1]):
        context.keep(shard.take(chosen))


def merge_by_key(context: Context, shards: list[Handle], sizes: Sizes) -> Final:
    return keep_final(context, Shard.merged([shard.get() for shard in shards]), sizes)
