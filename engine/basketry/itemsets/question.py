"""The question about itemsets: which search answers it, and how its sets become rows."""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.common.errors import BasketryError
from basketry.common.options import ItemsetOptions
from basketry.common.wording import named, typed
from basketry.data.alphabet import Alphabet
from basketry.data.dataset import Dataset
from basketry.itemsets.advice import support_failed
from basketry.itemsets.auto.plan import Auto
from basketry.itemsets.chunks import are_few, bundles, chunks_of, expand, read_ahead
from basketry.itemsets.filters import Filter, index_for
from basketry.itemsets.kernels.families import ALL, CHUNK_ROWS, COUNT, MAXIMAL, USUAL_ITEMS
from basketry.itemsets.miners import make_miner
from basketry.itemsets.query import (
    UNLIMITED,
    Chunk,
    Miner,
    Query,
    count_by_length,
    most_indexed,
    no_ids,
)
from basketry.itemsets.schema import ITEMSETS, itemset_batch, itemset_schema, with_value
from basketry.itemsets.searches import Conditions, SearchPlan
from basketry.itemsets.top import QUICK_LOOK, Hopeless, Meter, best_of, best_of_segments, metered
from basketry.itemsets.value.plan import LOWEST, ByValue
from basketry.itemsets.value.worth import with_values
from basketry.output.ordering import Bar
from basketry.output.question import Question, deliver, pour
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
from basketry_workers import Brief, Context, Handle

READ_AHEAD_BYTES = 32_000_000


class Writing(NamedTuple):
    """What a task needs to turn chunks into rows."""

    alphabet: Alphabet
    filter: Filter | None
    encoder: Encoder


class ItemsetQuestion(Question):
    """For `top`, it is also the `Goal`."""

    kind = ITEMSETS
    kernels = ("basketry.itemsets.auto.kernels.search", "basketry.itemsets.kernels.expand")
    first_rank, follows_count = 1, True
    ranked_by: str

    def __init__(self, run: Run, data: Dataset, options: ItemsetOptions) -> None:
        self.run, self.data, self.options = run, data, options
        self.floor, self.schema = (
            data.least_count(options),
            with_value(itemset_schema(data.labels.type), data),
        )
        self.conditions, self.ranked_by = Conditions.of(data, options), options.by
        if options.by == "value":
            data.need_values(typed(by="value"))
        self._top_by_value = options.top if options.by == "value" else None
        self._depends_on_value = bool(self._top_by_value) or options.min_value is not None

    @staticmethod
    def needing_threshold(options: ItemsetOptions) -> str | None:
        by_value = options.kind != "all" and (
            options.by == "value" or options.min_value is not None
        )
        return typed(kind=options.kind) if options.kind == "maximal" or by_value else None

    def count(self, algorithm: str) -> dict[int, int]:
        search = self.conditions.search(self.floor, algorithm)
        if self.options.top or search.is_filtered or self._depends_on_value:
            lengths, top = Lengths(), self.options.top
            if top:
                lengths.pour(best_of(self, top, self.options.limit))
            else:
                self._stream(self.conditions, lengths, self.floor, UNLIMITED)
            by_length = lengths.by_length
        else:
            query = dataclasses.replace(search.query, mode=COUNT)
            miner = make_miner(algorithm, self.run, self.data, search.alphabet, query)
            by_length = count_by_length(miner)
        return {length: sets for length, sets in sorted(by_length.items()) if sets}

    def answer(self, sink: Sink) -> int:
        top, limit = self.options.top, self.options.limit
        if not top:
            return self._stream(self.conditions, sink, self.floor, limit)
        if self.data.segments:
            everything = dataclasses.replace(self.options, top=None, by="count")
            listing = ItemsetQuestion(self.run, self.data, everything).answer
            return pour(
                sink, best_of_segments(listing, sink, self.ranked_by, top), self.kind, limit
            )
        return pour(sink, best_of(self, min(top, limit + 1), limit), self.kind, limit)

    def _stream(
        self,
        conditions: Conditions,
        sink: Sink,
        min_count: int,
        limit: int,
        meter: Meter | None = None,
    ) -> int:
        run, algorithm = self.run, self.run.options.algorithm
        is_by_value = self._depends_on_value and conditions.kind == ALL
        search = (
            conditions.search_by_value(min_count)
            if is_by_value
            else conditions.search(min_count, algorithm)
        )
        if search.is_judged_by_index:
            search = conditions.widened(run, search)
        most_found = most_indexed(limit) if search.is_filtered and not meter else limit
        items = min(search.query.max_length, self.data.longest, USUAL_ITEMS)
        batch = rows_at_a_time(run.task_bytes, search.alphabet.longest_label, items)
        query = dataclasses.replace(
            search.query, limit=most_found, chunk_rows=min(batch, CHUNK_ROWS)
        )
        miner = (
            self._by_value(conditions, search, query)
            if is_by_value
            else make_miner(algorithm, run, self.data, search.alphabet, query)
        )
        chunks: Iterable[Chunk] = metered(miner, meter) if meter else chunks_of(miner)
        index = None
        if search.is_judged_by_index:
            chunks = list(chunks)
            index = index_for(run, conditions.kind, miner.precedence, chunks)
        elif sink.retains and not search.is_filtered:
            chunks = list(_within(sink.room, search.alphabet, chunks))
        else:
            chunks = read_ahead(chunks, min(READ_AHEAD_BYTES, run.room // 16))
        chunks = chunks if is_by_value else with_values(run, self.data, search.alphabet, chunks)
        writing = run.pool.share(
            Writing(
                search.alphabet.for_encoder(sink.encoder),
                conditions.filter(search, index),
                sink.encoder,
            )
        )
        calls = (
            (Brief if are_few(some) else tuple)((writing, [chunk.handle for chunk in some]))
            for some in bundles(chunks, sink.rows_per_task)
        )
        return deliver(run, run.map("write", write_itemsets, calls), sink, self.kind, limit)

    def _by_value(self, conditions: Conditions, search: SearchPlan, query: Query) -> Miner:
        if self.run.options.algorithm != "auto":
            raise BasketryError(
                f"A search by value has its own miner; leave {named('algorithm')} out."
            )
        least = LOWEST if conditions.least_value is None else max(LOWEST, conditions.least_value)
        top, wanted = self._top_by_value or 0, conditions.filter(search, None)
        return ByValue(
            self.run, self.data, search.alphabet, query, wanted, min(least, -LOWEST), top
        )

    @property
    def lengths(self) -> range:
        return range(
            self.options.min_length, min(self.conditions.lengths.stop, self.data.longest + 1)
        )

    def least_counts(self, bar: Bar | None) -> np.ndarray:
        """Which sets are maximal depends on the threshold, so that one stays."""
        if not bar or self.conditions.kind == MAXIMAL or self._depends_on_value:
            return np.full(len(self.lengths), self.floor)
        return -bar.rarity + (np.array(self.lengths) > bar.size)

    def ranking(self, min_count: int, lengths: range) -> Auto | None:
        if self.conditions.kind == MAXIMAL or self._depends_on_value:
            return None
        search = self.conditions._replace(lengths=lengths).search(min_count, "auto")
        return Auto(self.run, self.data, search.alphabet, search.query)

    def examine(self, best: Best, min_count: int, lengths: range, most: int, meter: Meter) -> None:
        self._stream(self.conditions._replace(lengths=lengths), best, min_count, most, meter)

    def why_empty(self) -> str:
        options = self.options
        if options.min_value is not None:
            return self._why_none_is_worth_enough()
        if options.kind == "maximal" and self.floor <= self.data.counts.max(initial=0):
            return "No maximal itemset meets the conditions on length and items; loosen them."
        anywhere = dataclasses.replace(
            options, min_support=None, min_count=1, kind="all", by="count"
        )
        try:
            best = best_of(ItemsetQuestion(self.run, self.data, anywhere), 1, 0, share=QUICK_LOOK)
        except Hopeless:
            return "No itemset meets the threshold and the conditions on length and items."
        if not len(best):
            return "No basket holds an itemset that meets the conditions on length and items."
        if (count := best["count"][0].as_py()) < self.floor:
            return support_failed("itemset", self.data, options, count)
        asked, wider = typed(kind=options.kind), typed(kind="all")
        return f"No itemset of {asked} qualifies; {wider} finds some."

    def _why_none_is_worth_enough(self) -> str:
        question = ItemsetQuestion(
            self.run,
            self.data,
            dataclasses.replace(self.options, min_value=None, top=1, by="value"),
        )
        try:
            best = best_of(question, 1, 0, share=QUICK_LOOK)["value"].to_pylist()
        except Hopeless:
            return f"No itemset reaches {named('min_value')}."
        if not best:
            return question.why_empty()
        return f"No itemset reaches {named('min_value')}. The best is worth {best[0]:,}."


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
    rows, needs_ids = [], wanted or alphabet.segments

    def batches() -> Iterator[pa.RecordBatch]:
        for chunk in chunks:
            sets = expand(chunk.get(), alphabet.ids if needs_ids else alphabet.values)
            sets = wanted.apply(sets) if wanted else sets
            rows.append(len(sets.counts))
            firsts = sets.items[sets.offsets[:-1]] if alphabet.segments else no_ids()
            values = arrays.looked_up(alphabet.values, sets.items) if needs_ids else sets.items
            items = alphabet.labelled(sets.offsets, values)
            batch = itemset_batch(items, sets.counts, alphabet.baskets_for(firsts))
            yield alphabet.in_segments(alphabet.with_worth(batch, sets.values), firsts)

    for payload in encoder(batches()):
        context.keep(payload)
    return sum(rows)
