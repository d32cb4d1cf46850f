"""Dividing baskets by their segments."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from basketry.data import labels as label_rules
from basketry.data.dataset import Dataset, Summary
from basketry.data.shard import SEGMENT, Shard, positions_among
from basketry.data.tally import Tally
from basketry.runtime.run import Run
from basketry_workers import Context, Handle


def tally_segments(_context: Context, handle: Handle) -> Tally:
    shard: Shard = handle.get()
    codes, segments = label_rules.encode(shard.columns[SEGMENT])
    return Tally(segments, np.bincount(codes, shard.lengths + 1, len(segments)))


def ranks_of(segments: pa.Array, shard: Shard) -> np.ndarray:
    """By basket: its segment's position among some, or -1."""
    codes, own = label_rules.encode(shard.columns[SEGMENT])
    return positions_among(own, segments)[codes]


def baskets_of_each(ranks: np.ndarray, wanted: np.ndarray) -> list[np.ndarray]:
    """The numbers of the baskets that have each of some ranks."""
    order = np.argsort(ranks, kind="stable")
    starts, stops = (np.searchsorted(ranks[order], own) for own in (wanted, wanted + 1))
    return [order[start:stop] for start, stop in zip(starts, stops, strict=True)]


def bucket_of(segments: pa.Array, buckets: np.ndarray, shard: Shard) -> np.ndarray:
    return buckets[ranks_of(segments, shard)]


def split_off(
    context: Context, handle: Handle, segments: Handle, large: np.ndarray
) -> list[Summary]:
    """Keep the baskets of all small segments, and then those of each large one."""
    shard, summaries = replace(handle.get(), keys=None), []
    if not len(large):
        context.keep(shard, stays=True)
        return []
    ranks = ranks_of(segments.get(), shard)
    context.keep(shard.take(np.flatnonzero(~np.isin(ranks, large))), stays=True)
    for chosen in baskets_of_each(ranks, large):
        context.keep(own := shard.take(chosen), stays=True)
        summaries.append(Summary.of(own))
    return summaries


def one_segment(run: Run, data: Dataset, segment: pa.Array) -> Dataset:
    outcomes = run.map("segments", keep_segment, [(shard, segment) for shard in data.shards])
    return data.with_shards((outcome.kept[0], outcome.value) for outcome in outcomes)


def keep_segment(context: Context, handle: Handle, segment: pa.Array) -> Summary:
    shard: Shard = handle.get()
    context.keep(own := shard.take(np.flatnonzero(ranks_of(segment, shard) == 0)), stays=True)
    return Summary.of(own)
