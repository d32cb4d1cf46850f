"""Answering a question about itemsets."""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from basketry.data.alphabet import Alphabet
from basketry.data.dataset import Dataset
from basketry.data.lookup import find_items
from basketry.driver.chunks import bundles, chunks_of, expand, read_ahead
from basketry.driver.sieve import Sieve, index_for
from basketry.driver.thresholds import count_of_rank
from basketry.errors import TooManyResults
from basketry.kernels.families import COUNT
from basketry.kernels.node import ALL, CLOSED, GENERATORS, MAXIMAL
from basketry.miners.auto import Auto
from basketry.miners.choice import make_miner
from basketry.miners.query import MOST_INDEXED, UNLIMITED, Chunk, Query, count_by_length
from basketry.miners.refusals import too_many
from basketry.options import ItemsetOptions
from basketry.output.schema import itemset_batch, itemset_schema
from basketry.output.sinks import Best, Encoder, Lengths, Sink, too_large
from basketry.runtime.run import Run
from basketry_workers import Context, Handle

KINDS = {"all": ALL, "closed": CLOSED, "maximal": MAXIMAL, "generators": GENERATORS}
READ_AHEAD_BYTES = 32_000_000
MOST_TIES = 1_000_000  # beyond this, ties at the edge of `top` are listed one length at a time


class Writing(NamedTuple):
    """What a task needs to turn chunks into rows."""

    alphabet: Alphabet
    sieve: Sieve | None
    encoder: Encoder


class ItemsetQuestion:
    def __init__(self, run: Run, data: Dataset, options: ItemsetOptions) -> None:
        self.run, self.data, self.options = run, data, options
        self.kind = KINDS[options.kind]
        self.floor = data.least_count(options)
        self.lengths = range(
            options.min_length, min(options.max_length or UNLIMITED, UNLIMITED) + 1
        )
        self.excluded = find_items(data, "exclude", options.exclude)
        self.wanted = [find_items(data, "include", [item]) for item in options.include]
        self.schema = itemset_schema(data.labels.type)

    def count(self, algorithm: str) -> dict[int, int]:
        alphabet, query, is_sieved = self._plan(self.floor, self.lengths, algorithm)
        if self.options.top or is_sieved:
            unlimited, lengths = dataclasses.replace(self.options, limit=UNLIMITED), Lengths()
            ItemsetQuestion(self.run, self.data, unlimited).answer(lengths)
            by_length = lengths.by_length
        else:
            query = dataclasses.replace(query, mode=COUNT)
            by_length = count_by_length(make_miner(algorithm, self.run, self.data, alphabet, query))
        return {length: sets for length, sets in sorted(by_length.items()) if sets}

    def answer(self, sink: Sink) -> int:
        """Give the sink every row, and return how many there are."""
        if not self.options.top:
            return self._list(sink, self.floor, self.lengths, self.options.limit)
        table = self._top(min(self.options.top, self.options.limit + 1))
        if len(table) > self.options.limit:
            raise too_many("itemsets", self.options.limit)
        sink.pour(table)
        return len(table)

    def best_count(self) -> int:
        """The highest count of a set that the search can meet, or zero."""
        return count_of_rank(self.data, 1, 0, self._auto)

    def _top(self, top: int) -> pa.Table:
        rank = top
        while True:
            threshold = self.floor
            if self.kind != MAXIMAL:  # which sets are maximal depends on the threshold
                threshold = count_of_rank(self.data, rank, self.floor, self._auto)
            table = self._best_down_to(threshold, top, 2 * rank + MOST_TIES)
            if len(table) == top or threshold == self.floor:
                return table
            rank *= 4  # the sieve took some of the sets that were ranked

    def _best_down_to(self, threshold: int, top: int, few: int) -> pa.Table:
        most = max(few, self.options.limit)
        try:
            best = self._best(top)
            self._list(best, threshold, self.lengths, most if self.kind == MAXIMAL else few)
            return best.table()
        except TooManyResults:
            if self.kind == MAXIMAL:
                raise
            self.run.pool.cancel()
        best = self._best(top)
        for longest in range(self.lengths.start, min(self.lengths.stop, self.data.longest + 1)):
            best = self._best(top)
            rows = self._list(best, threshold, range(self.lengths.start, longest + 1), most)
            rows += self._list(best, threshold + 1, range(longest + 1, self.lengths.stop), most)
            if rows >= top:
                break
        return best.table()

    def _best(self, top: int) -> Best:
        best = Best("count", top)
        best.start(self.schema, self.run.room)
        return best

    def _auto(self, min_count: int) -> Auto:
        return Auto(self.run, self.data, *self._plan(min_count, self.lengths, "auto")[:2])

    def _plan(self, min_count: int, lengths: range, algorithm: str) -> tuple[Alphabet, Query, bool]:
        """What to search for, and whether its sets must still pass a sieve."""
        data, is_whole = self.data, self.kind in (CLOSED, MAXIMAL)
        usable = (data.counts >= min_count) & (is_whole | ~self.excluded)
        if self.kind == GENERATORS:
            usable &= data.counts < data.baskets
        if not all((usable & marked & ~self.excluded).any() for marked in self.wanted):
            usable[:] = False
        alphabet = Alphabet.of(data, usable)
        query = Query(min_count, self.kind, lengths.start, lengths.stop - 1)
        if algorithm != "auto":
            is_sieved = self.kind != ALL or bool(self.wanted)
            return alphabet, dataclasses.replace(query, kind=ALL), is_sieved
        if self.kind == GENERATORS:
            return alphabet, query, True
        groups = [np.flatnonzero((m & ~self.excluded)[alphabet.places]) for m in self.wanted]
        required = np.unique([g[0] for g in groups if len(g) == 1]).astype(np.int64)
        loose = sorted((g for g in groups if len(g) > 1), key=lambda g: alphabet.counts[g].sum())
        if loose and not len(required):
            query = dataclasses.replace(query, focus=loose.pop(0))
        barred = np.flatnonzero(self.excluded[alphabet.places])
        return alphabet, dataclasses.replace(query, required=required, barred=barred), bool(loose)

    def _list(self, sink: Sink, min_count: int, lengths: range, limit: int) -> int:
        run, algorithm = self.run, self.run.options.algorithm
        alphabet, query, is_sieved = self._plan(min_count, lengths, algorithm)
        is_indexed = self.kind == GENERATORS or self.kind != query.kind
        query = dataclasses.replace(query, limit=max(limit, MOST_INDEXED) if is_sieved else limit)
        if is_indexed:  # judging a set takes those one item shorter, or one longer
            longest = query.max_length + (self.kind != GENERATORS)
            query = dataclasses.replace(query, min_length=1, max_length=longest)
            if self.kind == GENERATORS and algorithm == "auto":
                alphabet = self._companions(alphabet, min_count)
        miner = make_miner(algorithm, run, self.data, alphabet, query)
        chunks: Iterable[Chunk] = read_ahead(
            chunks_of(miner), min(READ_AHEAD_BYTES, run.room // 16)
        )
        sieve = None
        if is_sieved:
            chunks = list(chunks_of(miner)) if is_indexed else chunks
            index = (
                index_for(run, self.kind, miner.precedence, list(chunks)) if is_indexed else None
            )
            wanted = [marked[alphabet.places] for marked in self.wanted]
            barred = self.excluded[alphabet.places]
            sieve = Sieve(self.kind, index, self.data.baskets, lengths, wanted, barred)
        elif sink.retains:
            chunks = list(_within(sink.room, alphabet, chunks_of(miner)))
        writing, rows = run.pool.share(Writing(alphabet, sieve, sink.encoder)), 0
        calls = (
            (writing, [c.handle for c in some]) for some in bundles(chunks, sink.rows_per_task)
        )
        for outcome in run.map("write", write_itemsets, calls):
            rows += outcome.value
            if rows > limit:
                raise too_many("itemsets", limit)
            with run.phase("write"):
                for payload in outcome.kept:
                    sink.accept(payload.get())
        return rows

    def _companions(self, alphabet: Alphabet, min_count: int) -> Alphabet:
        """Only the items that are frequent together with the included ones."""
        groups = [np.flatnonzero(marked[alphabet.places]) for marked in self.wanted]
        required = np.unique([group[0] for group in groups if len(group) == 1])
        if not len(required):
            return alphabet
        auto = Auto(self.run, self.data, alphabet, Query(min_count))
        usable = np.zeros(len(self.data.keys), bool)
        usable[alphabet.places] = auto.counts_within(alphabet.ids, required) >= min_count
        return Alphabet.of(self.data, usable)


def _within(room: int, alphabet: Alphabet, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    """Refuse, before any is expanded, rows that will not fit."""
    item_bytes, size = alphabet.labels.nbytes / max(1, len(alphabet)), 0.0
    for chunk in chunks:
        size += chunk.extent.entries * item_bytes + chunk.extent.rows * 20
        if size > room:
            raise too_large(room)
        yield chunk


def write_itemsets(context: Context, shared: Handle, chunks: list[Handle]) -> int:
    alphabet, sieve, encoder = shared.get()
    rows = []

    def batches() -> Iterator[pa.RecordBatch]:
        for chunk in chunks:
            values = alphabet.ids if sieve else alphabet.values
            sets = expand(chunk.get(), values)
            if sieve:
                sets = sieve.apply(sets)
                sets = sets._replace(items=alphabet.values[sets.items])
            rows.append(len(sets.counts))
            items = alphabet.labelled(sets.offsets, sets.items)
            yield itemset_batch(items, sets.counts, alphabet.baskets)

    for payload in encoder(batches()):
        context.keep(payload)
    return sum(rows)
