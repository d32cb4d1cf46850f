"""The question about itemsets: which search answers it, and how its sets become rows."""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import pyarrow as pa

from basketry.common.errors import TooManyResults
from basketry.common.options import ItemsetOptions
from basketry.common.wording import typed
from basketry.data.alphabet import Alphabet
from basketry.data.dataset import Dataset
from basketry.itemsets.advice import support_failed
from basketry.itemsets.auto.plan import Auto
from basketry.itemsets.chunks import bundles, chunks_of, expand, read_ahead
from basketry.itemsets.filters import Filter, index_for
from basketry.itemsets.kernels.families import CHUNK_ENTRIES, CHUNK_ROWS, COUNT, MAXIMAL
from basketry.itemsets.miners import make_miner
from basketry.itemsets.query import MOST_INDEXED, UNLIMITED, Chunk, count_by_length
from basketry.itemsets.schema import ITEMSETS, itemset_batch, itemset_schema
from basketry.itemsets.searches import Conditions
from basketry.itemsets.top import count_of_rank
from basketry.output.question import Question, deliver
from basketry.output.sinks import (
    KEPT_SHARE,
    Best,
    Encoder,
    Lengths,
    Sink,
    rows_at_a_time,
    too_large,
)
from basketry.runtime.run import Run
from basketry_workers import Context, Handle

READ_AHEAD_BYTES = 32_000_000
USUAL_ITEMS = CHUNK_ENTRIES // CHUNK_ROWS
MOST_TIES = 1_000_000  # beyond this, ties at the edge of `top` are listed one length at a time


class Writing(NamedTuple):
    """What a task needs to turn chunks into rows."""

    alphabet: Alphabet
    filter: Filter | None
    encoder: Encoder


class ItemsetQuestion(Question):
    kind, kernels, ranked_by = ITEMSETS, ("basketry.itemsets.auto.kernels.search",), "count"

    def __init__(self, run: Run, data: Dataset, options: ItemsetOptions) -> None:
        self.run, self.data, self.options = run, data, options
        self.floor, self.schema = data.least_count(options), itemset_schema(data.labels.type)
        self.conditions = Conditions.of(data, options)

    @staticmethod
    def needing_threshold(options: ItemsetOptions) -> str | None:
        return typed(kind="maximal") if options.kind == "maximal" else None

    def count(self, algorithm: str) -> dict[int, int]:
        search = self.conditions.search(self.floor, algorithm)
        if self.options.top or search.is_filtered:
            unlimited, lengths = dataclasses.replace(self.options, limit=UNLIMITED), Lengths()
            ItemsetQuestion(self.run, self.data, unlimited).answer(lengths)
            by_length = lengths.by_length
        else:
            query = dataclasses.replace(search.query, mode=COUNT)
            miner = make_miner(algorithm, self.run, self.data, search.alphabet, query)
            by_length = count_by_length(miner)
        return {length: sets for length, sets in sorted(by_length.items()) if sets}

    def stream(self, sink: Sink, min_count: int, limit: int) -> int:
        return self._stream(self.conditions, sink, min_count, limit)

    def _stream(self, conditions: Conditions, sink: Sink, min_count: int, limit: int) -> int:
        run, algorithm = self.run, self.run.options.algorithm
        search = conditions.search(min_count, algorithm)
        if search.is_judged_by_index:
            search = conditions.widened(run, search)
        most_found = max(limit, MOST_INDEXED) if search.is_filtered else limit
        items = min(search.query.max_length, self.data.longest, USUAL_ITEMS)
        batch = rows_at_a_time(run.task_bytes, search.alphabet.longest_label, items)
        query = dataclasses.replace(
            search.query, limit=most_found, chunk_rows=min(batch, CHUNK_ROWS)
        )
        miner = make_miner(algorithm, run, self.data, search.alphabet, query)
        chunks: Iterable[Chunk] = chunks_of(miner)
        index = None
        if search.is_judged_by_index:
            chunks = list(chunks)
            index = index_for(run, conditions.kind, miner.precedence, chunks)
        elif sink.retains and not search.is_filtered:
            chunks = list(_within(sink.room, search.alphabet, chunks))
        else:
            chunks = read_ahead(chunks, min(READ_AHEAD_BYTES, run.room // 16))
        writing = run.pool.share(
            Writing(search.alphabet, conditions.filter(search, index), sink.encoder)
        )
        calls = (
            (writing, [c.handle for c in some]) for some in bundles(chunks, sink.rows_per_task)
        )
        return deliver(run, run.map("write", write_itemsets, calls), sink, self.kind, limit)

    def best(self, top: int) -> pa.Table:
        if self.conditions.kind == MAXIMAL:  # which sets are maximal depends on the threshold
            best = self._keeper(top)
            self.stream(best, self.floor, max(2 * top + MOST_TIES, self.options.limit))
            return best.table()
        rank = top
        while True:
            threshold = count_of_rank(self.data, rank, self.floor, self._auto)
            table = self._best_down_to(threshold, top, 2 * rank + MOST_TIES)
            if len(table) == top or threshold == self.floor:
                return table
            rank *= 4  # the filter took some of the sets that were ranked

    def _best_down_to(self, threshold: int, top: int, few: int) -> pa.Table:
        try:
            self.stream(best := self._keeper(top), threshold, few)
            return best.table()
        except TooManyResults:  # so many tie that only the shortest of them can be listed
            self.run.pool.cancel()
        lengths, most = self.conditions.lengths, max(few, self.options.limit)
        for longest in range(lengths.start, min(lengths.stop, self.data.longest + 1)):
            short = self.conditions._replace(lengths=range(lengths.start, longest + 1))
            long = self.conditions._replace(lengths=range(longest + 1, lengths.stop))
            rows = self._stream(short, best := self._keeper(top), threshold, most)
            if rows + self._stream(long, best, threshold + 1, most) >= top:
                break
        return best.table()

    def _keeper(self, top: int) -> Best:
        best = Best(top, self.ranked_by)
        best.start(self.schema, self.run.room)
        return best

    def _auto(self, min_count: int) -> Auto:
        search = self.conditions.search(min_count, "auto")
        return Auto(self.run, self.data, search.alphabet, search.query)

    def why_empty(self) -> str:
        options = self.options
        if options.kind == "maximal" and self.floor <= self.data.counts.max(initial=0):
            return "No maximal itemset meets the conditions on length and items; loosen them."
        anywhere = dataclasses.replace(options, min_support=None, min_count=1, kind="all")
        best = count_of_rank(self.data, 1, 0, ItemsetQuestion(self.run, self.data, anywhere)._auto)
        if best >= self.floor:
            asked, wider = typed(kind=options.kind), typed(kind="all")
            return f"No itemset of {asked} qualifies; {wider} finds some."
        if not best:
            return "No basket holds an itemset that meets the conditions on length and items."
        return support_failed("itemset", self.data, self.floor, best)


def _within(room: int, alphabet: Alphabet, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    """Refuse, before any is expanded, rows that will not fit."""
    item_bytes, size = alphabet.labels.nbytes / max(1, len(alphabet)), 0.0
    for chunk in chunks:
        size += chunk.extent.entries * item_bytes + chunk.extent.rows * 20
        if size > room * KEPT_SHARE:
            raise too_large(room)
        yield chunk


def write_itemsets(context: Context, shared: Handle, chunks: list[Handle]) -> int:
    alphabet, wanted, encoder = shared.get()
    rows = []

    def batches() -> Iterator[pa.RecordBatch]:
        for chunk in chunks:
            sets = expand(chunk.get(), alphabet.ids if wanted else alphabet.values)
            if wanted:
                sets = wanted.apply(sets)
                sets = sets._replace(items=alphabet.values[sets.items])
            rows.append(len(sets.counts))
            items = alphabet.labelled(sets.offsets, sets.items)
            yield itemset_batch(items, sets.counts, alphabet.baskets)

    for payload in encoder(batches()):
        context.keep(payload)
    return sum(rows)
