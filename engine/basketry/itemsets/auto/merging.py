"""Moving counts, not baskets: each part of the data is mined alone, where it is.

A frequent set reaches its share of the threshold in some part, so no set is missed (Savasere,
Omiecinski and Navathe). Parts report from somewhat below their share. Then most sets are either
reported by all, which gives their count, or cannot be frequent whatever the others hold, and only
the few that are left are counted again. The search then runs on the counts, in its usual order.
"""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.common.errors import TooManyResults
from basketry.data.alphabet import Alphabet
from basketry.data.ancestry import Ancestry
from basketry.data.dataset import Dataset
from basketry.itemsets.auto.tasks import Branch, Counted, count_within
from basketry.itemsets.chunks import PlainSets, chunks_of, expand
from basketry.itemsets.count_index import CountIndex, make_part
from basketry.itemsets.counting import count_sets
from basketry.itemsets.query import Miner, Query, no_ids
from basketry.itemsets.rows import Coding
from basketry.runtime.batching import batched_by_size, evenly
from basketry.runtime.run import Run, on_own_cores
from basketry.runtime.summing import summed
from basketry_workers import Context, Handle, Wide
from basketry_workers.store import Held

BYTES_PER_ENTRY = 14  # in a part: its shard, its row, its occurrence, and what is gathered
BYTES_PER_SET = 200  # while a report is made, or merged into others
# A part's share of the threshold. Below the first, chance makes many sets frequent in some part,
# so nodes are joined, up to this many in a part; below the second, rows are shuffled instead.
GOOD_SHARE, LEAST_SHARE, MOST_JOINED = 64, 16, 8
# With an ample share, a core takes only so many entries at a time, and reuses their memory.
AMPLE_SHARE, THRIFTY_ENTRIES = 1000, 1 << 24
# How far below its share a part reports: in standard deviations of a count, and at the most.
DEVIATIONS, LOWEST_FRACTION = 5, 0.7
SMALLEST_WEIGHT = 0.25  # of a part, beside the mean, so that a tiny one does not report everything
# Merging a set costs as much as shuffling this many entries. Few sets are always worth merging.
ENTRIES_PER_SET, FEW_SETS = 8, 200_000
FAN_IN, MERGED_BYTES = 8, 1 << 23  # the reports of one task, and of one step in it


class Job(NamedTuple):
    """What every part is asked. Items are positions in the branch."""

    miner: Any
    coding: Coding
    query: Query
    longest: int
    task_bytes: int
    ancestry: Ancestry


class Reports(NamedTuple):
    """Sets, each with how many parts reported it, and by how much these passed their thresholds."""

    sets: pa.Array
    parts: np.ndarray
    excess: np.ndarray  # over one less than the threshold, which a silent part may still have

    @property
    def nbytes(self) -> int:
        return self.sets.nbytes + self.parts.nbytes + self.excess.nbytes

    @classmethod
    def merged(cls, reports: list[Reports]) -> Reports:
        if len(reports) == 1:
            return reports[0]
        sets, *numbers = zip(*reports, strict=True)
        codes, distinct = arrays.encode(pa.concat_arrays(sets))
        sums = (np.bincount(codes, np.concatenate(own), len(distinct)) for own in numbers)
        return cls(distinct, *(own.astype(np.int32) for own in sums))


def merged_counts(miner: Miner, branch: Branch) -> Counted | None:
    """Every frequent set that the search of a branch can ask for; None if they are too many."""
    run, data, min_count = miner.run, miner.data, miner.query.min_count
    parts = evenly(data.shards, number_of_parts(run, data.entries, min_count))
    if min_count < LEAST_SHARE * len(parts):
        return None
    size_of = dict(zip(map(id, data.shards), data.sizes, strict=True))
    sizes = [sum(size_of[id(shard)] for shard in part) for part in parts]
    job, thresholds = _job(miner, branch), _thresholds(np.array(sizes), min_count)
    try:
        reports = _reports(run, job, zip(parts, sizes, thresholds, strict=True))
    except TooManyResults:
        if not len(branch.path):  # or else the sets of earlier branches are still being written
            run.pool.cancel()
        return None
    counts = reports.excess + np.int64(sum(thresholds) - len(parts))  # at the most
    may_be = counts >= min_count
    offsets, positions = arrays.from_sortable_bytes(arrays.take(reports.sets, may_be))
    sets = PlainSets(offsets, positions, counts[may_be])
    is_unsure = reports.parts[may_be] < len(parts)
    sets.counts[is_unsure] = _counted_again(miner, branch, sets.only(is_unsure))
    run.figures.update(parts_merged=len(parts), sets_recounted=int(is_unsure.sum()))
    return _for_search(sets.only(sets.counts >= min_count), branch, len(miner.alphabet))


def number_of_parts(run: Run, entries: int, min_count: int) -> int:
    pool, crews = run.pool, run.pool.crews
    needed = math.ceil(BYTES_PER_ENTRY * entries / (pool.crew * run.task_bytes))
    thrifty = min(entries // (pool.crew * THRIFTY_ENTRIES), min_count // AMPLE_SHARE)
    if (waves := max(math.ceil(needed / crews), thrifty // crews)) > 1:
        return waves * crews
    return max(needed, crews // MOST_JOINED, min(crews, min_count // GOOD_SHARE), 1)


def _job(miner: Miner, branch: Branch) -> Job:
    """A closed or maximal set is judged by sets with one more item, which may be any."""
    run, whole = miner.run, miner.query.whole
    items = branch.items if whole else branch.items[: branch.leaders.stop]
    worthwhile = max(FEW_SETS, miner.data.entries // run.pool.workers // ENTRIES_PER_SET)
    affordable = min(run.task_bytes, run.room // 4) // BYTES_PER_SET
    query = Query(
        0,
        min_length=2,
        max_length=max(2, miner.query.max_length - len(branch.path) + whole),
        limit=min(worthwhile, affordable),
        focus=np.arange(branch.leaders.start, len(items)) if branch.leaders.start else no_ids(),
    )
    keys = miner.alphabet.keys
    coding = Coding(arrays.take(keys, items), arrays.take(keys, branch.path))
    return Job(
        type(miner),
        coding,
        query,
        branch.longest,
        run.task_bytes,
        miner.alphabet.ancestry.among(items),
    )


def _thresholds(sizes: np.ndarray, min_count: int) -> list[int]:
    """One less than each, they come to less than `min_count`."""
    weights = np.maximum(sizes, SMALLEST_WEIGHT * sizes.mean())
    shares = min_count * weights / weights.sum()
    if len(sizes) > 1:
        shares = np.maximum(LOWEST_FRACTION * shares, shares - DEVIATIONS * np.sqrt(shares))
    return [max(1, round(share)) for share in shares.tolist()]


def _reports(run: Run, job: Job, parts: Iterable[tuple[list[Handle], int, int]]) -> Reports:
    shared = run.pool.share(job)
    calls = [Wide((shared, *own)) for own in parts]
    reports = [outcome.kept[0] for outcome in run.map("mine parts", mine_part, calls)]
    while len(reports) > FAN_IN:
        batches = itertools.batched(reports, FAN_IN, strict=False)
        merges = [(some, 2 * job.query.limit) for some in batches]
        reports = [outcome.kept[0] for outcome in run.map("merge", merge_reports, merges)]
    with run.phase("merge"):
        return _merged(reports, 2 * job.query.limit)


def mine_part(
    context: Context, shared: Handle, shards: list[Handle], baskets: int, threshold: int
) -> None:
    job: Job = shared.get()
    keys, path = job.coding[:2]
    with on_own_cores(context, job.task_bytes) as run:
        if len(path):
            shards = list(context.map(lambda own: Held(own.get().holding(path), 0), shards))
        counts = summed(run, "rank", count_within, shards, Coding(keys, path[:0]))
        places = np.flatnonzero(counts >= threshold)
        own = arrays.take(keys, places)
        alphabet = Alphabet(places, own, own, counts[places], baskets, job.ancestry.among(places))
        data = Dataset(shards, keys, keys, counts, Counter({job.longest: baskets}))
        focus = np.flatnonzero(np.isin(places, job.query.focus))
        miner: Miner = job.miner(
            run, data, alphabet, replace(job.query, min_count=threshold, focus=focus)
        )
        is_possible = len(focus) or not len(job.query.focus)
        chunks = list(chunks_of(miner)) if is_possible else []
        found = list(context.map(lambda chunk: expand(chunk.handle.get(), places), chunks))
    sets = PlainSets.joined(found)
    excess = (sets.counts - (threshold - 1)).astype(np.int32)
    context.keep(Reports(arrays.as_sortable_bytes(*sets[:2]), np.ones_like(excess), excess))


def merge_reports(context: Context, reports: Sequence[Handle], most: int) -> None:
    context.keep(_merged(reports, most))


def _merged(reports: Sequence[Handle], most: int) -> Reports:
    so_far: list[Reports] = []
    for some in batched_by_size(reports, MERGED_BYTES):
        so_far = [Reports.merged(so_far + [report.get() for report in some])]
        if len(so_far[0].parts) > most:
            raise TooManyResults("The parts have too few of their frequent sets in common.")
    return so_far[0]


def _counted_again(miner: Miner, branch: Branch, sets: PlainSets) -> np.ndarray:
    """Each set together with the branch's path."""
    rows, path = len(sets.counts), branch.path
    ids = np.insert(
        branch.items[sets.items], np.repeat(sets.offsets[1:], len(path)), np.tile(path, rows)
    )
    offsets = sets.offsets + len(path) * np.arange(rows + 1)
    return count_sets(miner.run, miner.data, offsets, miner.alphabet.places[ids])


def _for_search(sets: PlainSets, branch: Branch, ids: int) -> Counted:
    index = CountIndex(np.zeros(ids, np.int32), []).opened  # one table, as if one item led all
    by_id = sets._replace(items=branch.items[sets.items].astype(np.int64))
    pairs = sets.only(np.diff(sets.offsets) == 2).items
    partners = pairs.reshape(-1, 2)[:, ::-1].ravel()
    partners = partners[np.lexsort((partners, pairs))]
    starts = arrays.offsets_of(np.bincount(pairs, minlength=len(branch.items)), np.int64)
    led = np.bincount(sets.items[sets.offsets[1:] - 1], minlength=len(branch.items))
    slots = make_part(index, [by_id], range(1)).slots
    return Counted(slots, index.words, starts, partners.astype(np.int32), led)
