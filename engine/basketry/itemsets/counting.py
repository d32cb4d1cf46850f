"""Counting given sets in a dataset, with no threshold."""

from typing import NamedTuple

import numpy as np

from basketry.common import arrays
from basketry.data.dataset import Dataset
from basketry.data.shard import Shard
from basketry.itemsets.kernels.counting import Recount, recount_sets
from basketry.itemsets.rows import Coding, Rows
from basketry.native.kernels.memory import Buffer, Stop
from basketry.runtime.run import Run
from basketry.runtime.summing import summed
from basketry_workers import Context


class Wanted(NamedTuple):
    coding: Coding
    leaders: np.ndarray
    offsets: np.ndarray
    codes: np.ndarray


def count_sets(
    run: Run,
    data: Dataset,
    offsets: np.ndarray,
    places: np.ndarray,
    worths: np.ndarray | None = None,
) -> np.ndarray:
    """The count of each non-empty set of places in the dataset; -1 is an item that it lacks.

    Given each item's worth, it is the set's value instead.
    """
    lengths, counts = np.diff(offsets), np.zeros(len(offsets) - 1, np.int64)
    if not len(counts):
        return counts
    lowest = np.minimum.reduceat(places, offsets[:-1])
    singles, several = (lowest >= 0) & (lengths == 1), (lowest >= 0) & (lengths > 1)
    counts[singles] = (data.counts if worths is None else worths)[lowest[singles]]
    if several.any():
        own = places[np.repeat(several, lengths)]
        counts[several] = _count_in_shards(run, data, lengths[several], own, worths is not None)
    return counts


def _count_in_shards(
    run: Run, data: Dataset, lengths: np.ndarray, places: np.ndarray, has_values: bool
) -> np.ndarray:
    used = np.flatnonzero(np.bincount(places))
    used = used[np.argsort(-data.counts[used], kind="stable")]
    code_of = np.zeros(len(data.keys), np.int32)
    code_of[used] = np.arange(1, len(used) + 1)
    codes = code_of[places]
    leaders = np.maximum.reduceat(codes, arrays.offsets_of(lengths, np.int64)[:-1])
    others = arrays.from_numpy(codes[codes != np.repeat(leaders, lengths)])
    order = np.argsort(leaders, kind="stable")
    by_leader = arrays.take(arrays.list_array(arrays.offsets_of(lengths - 1), others), order)
    offsets, others = arrays.list_parts(by_leader)
    coding = Coding(arrays.take(data.keys, used), data.keys[:0], has_values=has_values)
    wanted = Wanted(coding, leaders[order], offsets.astype(np.int64), arrays.to_numpy(others))
    counts = np.zeros(len(lengths), np.int64)
    counts[order] = summed(run, "recount", recount_shard, data.shards, wanted)
    return counts


def recount_shard(context: Context, shard: Shard, wanted: Wanted) -> np.ndarray:
    coding, leaders, offsets, codes = wanted
    block = Rows.of(shard, coding)[0].with_occurrences(range(len(coding.keys))).block()
    job = Recount(
        leaders=leaders, offsets=offsets, codes=codes, columns=Buffer(), stop=Stop(context)
    )
    job.values, job.counts = Buffer(), np.zeros(len(leaders), np.int64)
    job.column_of = np.zeros(len(coding.keys) + 1, np.int32)
    recount_sets(job, block)
    return job.counts
