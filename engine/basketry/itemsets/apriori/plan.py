"""Apriori on the bit-encoded database (Wu, Wong and Feng), and the conventional one it improves.

Each worker counts a level's candidates on its own shards, and the driver adds the counts.
"""

import itertools
import math
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from basketry.common import arrays
from basketry.data.alphabet import Alphabet
from basketry.data.dataset import Dataset
from basketry.itemsets.apriori.kernels import bit_encoding
from basketry.itemsets.apriori.kernels import levels as kernels
from basketry.itemsets.apriori.kernels.bit_encoding import BASIC, BINARY, LOG
from basketry.itemsets.query import Found, Query, Report
from basketry.itemsets.refusals import outgrown
from basketry.itemsets.rows import Coding, Rows
from basketry.native.kernels.memory import Buffer, Stop, padded
from basketry.runtime.batching import evenly
from basketry.runtime.run import Run
from basketry_workers import Context, Handle, Outcome

BYTES_PER_PAIR = 12  # a worker's counter, the driver's sum, and the search for large ones
BYTES_PER_CANDIDATE_ITEM = 24  # as generated, and its share of the prefix tree and the counters
MOST_COUNTERS = 2**28


class Stored(NamedTuple):
    """The arrays of a shard's `Database`."""

    arrays: dict[str, np.ndarray]

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.arrays.values())


DECODERS = {"log": LOG, "binary": BINARY, "basic": BASIC}


class Level(NamedTuple):
    itemsets: np.ndarray  # one a row
    counts: np.ndarray


class EncodedApriori:
    is_encoded = True

    def __init__(self, run: Run, data: Dataset, alphabet: Alphabet, query: Query) -> None:
        self.run, self.data, self.alphabet, self.query = run, data, alphabet, query
        self.order = np.argsort(-alphabet.counts, kind="stable").astype(np.int32)
        self.precedence = np.argsort(self.order).astype(np.int32)

    def mine(self) -> Iterator[Outcome]:
        run, (coding, everything) = self.run, Coding.of_everything(self.data)
        shared, shares = run.pool.share(coding), evenly(self.data.shards, run.pool.workers)
        calls = [(some, shared, self.is_encoded) for some in shares]
        self.databases = [outcome.kept for outcome in run.map("encode", store_shards, calls)]
        run.figures["database_bytes"] = sum(h.nbytes for kept in self.databases for h in kept)
        rank_by_place = np.full(len(self.data.keys), -1, np.int32)
        rank_by_place[self.alphabet.places] = self.precedence
        self.rank_of = rank_by_place[everything.places]
        ranks = np.arange(len(self.order), dtype=np.int32)
        levels = [Level(ranks[:, None], self.alphabet.counts[self.order].astype(np.int32))]
        self.candidates = run.details["candidates"] = [len(everything)]
        while len(levels[-1].counts) > 1 and len(levels) < self.query.max_length:
            levels.append(self._large_pairs() if len(levels) == 1 else self._next_level(levels[-1]))
            if (
                sum(len(level.counts) for level in levels[self.query.min_length - 1 :])
                > self.query.limit
            ):
                raise self.query.refusal()
        yield from run.map("search", report_levels, [(levels, self.order, self.query)])

    def _large_pairs(self) -> Level:
        """C_2 is every pair of large items, so it is counted in blocks of a triangular array."""
        items, found, first = len(self.order), [], 1
        self.candidates.append(math.comb(items, 2))
        room = min(MOST_COUNTERS, self.run.task_bytes // BYTES_PER_PAIR)
        before = np.arange(items + 1) * np.arange(-1, items) // 2
        while first < items:
            last = max(first + 1, int(np.searchsorted(before, before[first] + room, "right")) - 1)
            block = {"length": 2, "first": first, "last": last, "rank_of": self.rank_of}
            counts = self._count(block, int(before[last] - before[first]))
            cells = np.flatnonzero(counts >= self.query.min_count)
            leaders = np.searchsorted(before, cells + before[first], "right") - 1
            pairs = np.column_stack([leaders, cells + before[first] - before[leaders]])
            found.append(Level(pairs.astype(np.int32), counts[cells]))
            if (
                sum(level.itemsets.size for level in found) * BYTES_PER_CANDIDATE_ITEM
                > self.run.room
            ):
                raise outgrown("apriori", self.run.room)
            first = last
        return Level(*map(np.concatenate, zip(*found, strict=True)))

    def _next_level(self, large: Level) -> Level:
        k = large.itemsets.shape[1] + 1
        most = min(self.run.room // BYTES_PER_CANDIDATE_ITEM, 2**30) // k
        (outcome,) = self.run.map(
            "candidates", apriori_gen, [(large.itemsets, len(self.order), most)]
        )
        if outcome.value is None:
            raise outgrown("apriori", self.run.room)
        candidates, tree, is_used = outcome.value
        if not len(candidates):
            return Level(candidates, large.counts[:0])
        self.candidates.append(len(candidates))
        rank_of = np.where(is_used[self.rank_of], self.rank_of, np.int32(-1))
        counts = self._count({"length": k, "rank_of": rank_of, **tree}, len(candidates))
        is_large = np.flatnonzero(counts >= self.query.min_count)
        return Level(candidates[is_large], counts[is_large])

    def _count(self, job: dict[str, Any], counters: int) -> np.ndarray:
        run, total = self.run, None
        shared, decoder = run.pool.share(job), DECODERS[run.options.decoder]
        calls = [(own, shared, counters, decoder, self.data.longest) for own in self.databases]
        for outcome in run.map("count", count_candidates, calls):
            counts, reading = outcome.value
            total = counts if total is None else total + counts
            run.details["seconds_rereading"] = run.details.get("seconds_rereading", 0) + reading
        if not self.is_encoded:
            run.figures["passes"] += 1
            run.figures["bytes_read"] += run.figures["database_bytes"]
        assert total is not None
        return total


class ClassicApriori(EncodedApriori):
    """The paper's baseline: each level reads the database again, from a file of 4 bytes an item."""

    is_encoded = False


def encoded(rows: Rows) -> Stored:
    codes = rows.codes[: rows.size]
    items = int(np.count_nonzero(codes))
    offsets = np.zeros(rows.size - items + 1, np.int32)
    words, indexes = padded(items, np.int64), padded(items, np.int32)
    size = bit_encoding.encode(
        codes, bit_encoding.Database(offsets=offsets, words=words, indexes=indexes)
    )
    return Stored(
        {"offsets": offsets, "words": words[:size].copy(), "indexes": indexes[:size].copy()}
    )


def store_shards(context: Context, shards: list[Handle], coding: Handle, is_encoded: bool) -> None:
    for shard in shards:
        context.raise_if_stopped()
        rows, _ = Rows.of(shard.get(), coding.get())
        if is_encoded:
            context.keep(encoded(rows), stays=True)
        else:
            context.keep(Stored({"rows": rows.codes[: rows.size]}), on_disk=True, stays=True)


def apriori_gen(context: Context, large: np.ndarray, items: int, most: int) -> Any:
    """The next level's candidates with their prefix tree and items, or None if too many."""
    k, out = large.shape[1] + 1, Buffer(for_output=True)
    size = kernels.apriori_gen(
        large.ravel(), k, most, np.zeros(items, np.int32), Stop(context), out
    )
    if size < 0:
        return None
    candidates = out.view(np.int32, size * k)
    new_at, is_used = np.zeros(k, np.int64), np.zeros(items + 1, np.uint8)
    kernels.count_prefixes(candidates, k, new_at, is_used)
    ends = np.cumsum([items, *np.cumsum(new_at)[1:]])
    (node_items := padded(ends[-1], np.int32))[ends[-1] :] = 0
    tree = {
        "node_items": node_items,
        "children": arrays.empty(ends[-2] + 1, np.int32),
        "first_leaf": int(ends[-2]),
    }
    kernels.build_prefix_tree(candidates, k, np.append(items, ends[:-1]), kernels.Counting(**tree))
    return candidates.reshape(size, k), tree, is_used.view(bool)


def count_candidates(
    context: Context,
    databases: list[Handle],
    shared: Handle,
    counters: int,
    decoder: int,
    longest: int,
) -> tuple[np.ndarray, float]:
    """The counts, and the seconds spent fetching the database."""
    job, reading = kernels.Counting(**shared.get(), stop=Stop(context)), 0.0
    job.counts, job.transaction = np.zeros(counters, np.int32), padded(longest, np.int32)
    job.frontier = padded(max(longest, len(getattr(job, "node_items", ()))), np.int32)
    job.holders = arrays.empty(len(job.frontier), np.int32)
    job.present = np.zeros(len(job.rank_of), np.int32)
    for handle in databases:
        start = time.perf_counter()
        stored = handle.get().arrays
        reading += time.perf_counter() - start
        kernels.count_level(
            bit_encoding.Database(**stored, decoder=decoder, positions=len(job.rank_of)), job
        )
    return job.counts, reading


def report_levels(context: Context, levels: list[Level], ids: np.ndarray, query: Query) -> Found:
    report = Report(context, query, len(levels))
    structs = [
        kernels.Level(itemsets=level.itemsets.ravel(), counts=level.counts) for level in levels
    ]
    cursors, path = np.zeros(len(levels), np.int32), padded(len(levels), np.int32)
    kernels.report_levels(kernels.Level.array(structs), ids, cursors, path, report.collector)
    return report.finish()


def encoded_size(run: Run, data: Dataset) -> dict[str, int]:
    """In bytes: at 4 an item, at one bit for each item and basket, and as `apriori` stores it."""
    coding, everything = Coding.of_everything(data)
    calls = list(zip(data.shards, itertools.repeat(run.pool.share(coding))))
    stored = sum(outcome.value for outcome in run.map("encode", measure_encoded, calls))
    return {
        "plain": 4 * data.entries,
        "formula": data.baskets * math.ceil(len(everything) / 8),
        "stored": stored,
    }


def measure_encoded(_context: Context, shard: Handle, coding: Handle) -> int:
    return encoded(Rows.of(shard.get(), coding.get())[0]).nbytes
