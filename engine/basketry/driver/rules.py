"""Answering a question about rules: mine the frequent sets, index them, then split them."""

import numpy as np
import pyarrow as pa

from basketry import arrays, measures
from basketry.data.alphabet import Alphabet
from basketry.data.dataset import Dataset
from basketry.data.lookup import find_items
from basketry.driver.chunks import PlainSets, bundles, chunks_of
from basketry.driver.count_index import CountIndex, build_index, make_part
from basketry.driver.recount import count_sets
from basketry.driver.rule_tasks import MOST_BATCH_ROWS, RulePlan, remainders, write_rules
from basketry.driver.significance import log_levels
from basketry.driver.thresholds import count_of_rank
from basketry.kernels.rules import ANTECEDENT, CONSEQUENT
from basketry.miners.auto import Auto
from basketry.miners.choice import make_miner
from basketry.miners.query import MOST_INDEXED, UNLIMITED, Chunk, Query, no_ids
from basketry.miners.refusals import too_many
from basketry.options import RuleOptions
from basketry.output.schema import rule_schema
from basketry.output.sinks import Best, Sink
from basketry.runtime.run import Run
from basketry_workers import Handle

BOUNDED_BY_SUPPORT = ("count", "support", "leverage")
SETS_PER_TASK = 1 << 14
BYTES_PER_RULE = 1000  # with labels, and written out as text
FIRST_RANK = 256
# Starting from one side's items pays if they are at most this share of all the entries.
FOCUS_SHARE = 0.25


class RuleQuestion:
    def __init__(self, run: Run, data: Dataset, options: RuleOptions) -> None:
        self.run, self.data, self.options = run, data, options
        self.floor = data.least_count(options)
        self.sides = np.zeros(len(data.keys), np.uint8)
        for side, name in ((ANTECEDENT, "antecedent"), (CONSEQUENT, "consequent")):
            named = getattr(options, name)
            self.sides[find_items(data, name, named) | (not named)] |= side
        self.sides[find_items(data, "exclude", options.exclude)] = 0
        longest = (options.max_antecedent or UNLIMITED) + min(
            options.max_consequent or UNLIMITED, int(np.count_nonzero(self.sides & CONSEQUENT))
        )
        self.max_length = min(options.max_length or UNLIMITED, longest, UNLIMITED)
        self.measures = measures.columns_for([*options.measures, options.by])
        self.schema = rule_schema(data.labels.type, self.measures)
        self.best = np.zeros(2)  # the highest confidence tried, and lift of a confident rule

    def answer(self, sink: Sink) -> int:
        """Give the sink every row, and return how many there are."""
        if not self.options.top:
            return self._list(sink, self.floor, self.options.limit)
        table = self._top(self.options.top)
        if len(table) > self.options.limit:
            raise too_many("rules", self.options.limit)
        sink.pour(table)
        return len(table)

    def count_of_rank(self, rank: int, floor: int) -> int:
        """Among the sets that could become rules."""
        return count_of_rank(
            self.data, rank, floor, lambda least: Auto(self.run, self.data, *self._plan(least, 2))
        )

    def _top(self, top: int) -> pa.Table:
        """Lower the threshold until no rule below it could be among the best."""
        by, rank, needed, last = self.options.by, max(FIRST_RANK, top), self.floor, UNLIMITED
        while True:
            threshold = self.floor
            if by in BOUNDED_BY_SUPPORT:
                threshold = max(needed, min(last - 1, self.count_of_rank(rank, needed)))
            best = Best(by, top)
            best.start(self.schema, self.run.room)
            self._list(best, threshold, max(self.options.limit, 10 * MOST_INDEXED))
            table = best.table()
            if len(table) == top and by in BOUNDED_BY_SUPPORT:
                needed = max(self.floor, self._count_needed_to_reach(table[by][-1].as_py()))
            if threshold <= needed:
                return table
            rank, last = rank * 8, threshold

    def _count_needed_to_reach(self, value: float) -> int:
        """Rounded down. A rule of support s has a leverage of at most s(1 - s)."""
        if self.options.by == "leverage":
            value = (1 - max(0, 1 - 4 * value) ** 0.5) / 2
        return int(value if self.options.by == "count" else value * self.data.baskets)

    def _plan(self, min_count: int, min_length: int = 1) -> tuple[Alphabet, Query]:
        alphabet = Alphabet.of(self.data, (self.data.counts >= min_count) & (self.sides != 0))
        sides = self.sides[alphabet.places]
        rarer = min(
            (sides & ANTECEDENT, sides & CONSEQUENT), key=lambda s: alphabet.counts[s > 0].sum()
        )
        focus = np.flatnonzero(rarer)
        if not len(focus):
            alphabet = Alphabet.of(self.data, np.zeros(0, bool))
        elif alphabet.counts[focus].sum() > FOCUS_SHARE * alphabet.counts.sum():
            focus = no_ids()
        limit = max(self.options.limit, MOST_INDEXED)
        return alphabet, Query(
            min_count,
            min_length=min_length,
            max_length=self.max_length,
            limit=limit,
            asked="rules",
            chunk_rows=SETS_PER_TASK,
            focus=focus,
        )

    def _list(self, sink: Sink, min_count: int, limit: int) -> int:
        run, options = self.run, self.options
        alphabet, query = self._plan(min_count)
        miner = make_miner(run.options.algorithm, run, self.data, alphabet, query)
        chunks = list(chunks_of(miner))
        index = build_index(run, miner.precedence, chunks)
        if len(query.focus) and isinstance(miner, Auto):
            index.parts.append(self._other_side(miner, chunks))
        levels = log_levels(options, self.sides[self.data.counts >= self.floor])
        sides = self.sides[alphabet.places]
        batch = min(MOST_BATCH_ROWS, run.task_bytes // BYTES_PER_RULE + 1)
        plan = RulePlan(
            alphabet, index, options, sides, levels, self.measures, limit, sink.encoder, batch
        )
        shared = run.pool.share(plan)
        tasks = [[c.handle for c in some] for some in bundles(chunks, self._sets_per_task(sink))]
        if not isinstance(sink, Best) and self._might_pass(limit, chunks):
            self._split(shared, tasks, None, limit)
        return self._split(shared, tasks, sink, limit)

    def _sets_per_task(self, sink: Sink) -> int:
        return max(SETS_PER_TASK, sink.rows_per_task // 4)

    def _might_pass(self, limit: int, chunks: list[Chunk]) -> bool:
        """Whether to count the rules first, so that a refusal is quick and writes nothing."""
        extents = [chunk.extent for chunk in chunks]
        if self.options.max_consequent == 1:
            return sum(extent.entries for extent in extents) > limit
        return sum(e.rows * 2 ** (e.entries / e.rows + 1) for e in extents) > limit

    def _split(self, plan: Handle, tasks: list[list[Handle]], sink: Sink | None, limit: int) -> int:
        calls, rows = [(plan, chunks, sink is None) for chunks in tasks], 0
        for outcome in self.run.map("rules", write_rules, calls):
            rows += outcome.value[0]
            self.best = np.maximum(self.best, outcome.value[1])
            if rows > limit:
                raise too_many("rules", limit)
            with self.run.phase("write"):
                for payload in outcome.kept if sink else []:
                    sink.accept(payload.get())  # type: ignore[union-attr]
        return rows

    def _other_side(self, miner: Auto, chunks: list[Chunk]) -> Handle:
        """The index part for the sets without a focus item, which a focused search never meets."""
        focus = np.zeros(len(miner.alphabet), bool)
        focus[miner.query.focus] = True
        calls = [([c.handle for c in some], focus) for some in bundles(chunks, SETS_PER_TASK)]
        found = [
            arrays.as_sortable_bytes(*done.value[:2])
            for done in self.run.map("index", remainders, calls)
        ]
        offsets, ids = arrays.from_sortable_bytes(pa.concat_arrays(found).unique())
        counts = count_sets(self.run, self.data, offsets, miner.alphabet.places[ids])
        blank = CountIndex(miner.precedence, [])
        leaders = range(len(focus) - len(miner.query.focus))
        return self.run.pool.share(
            make_part(blank.opened, [PlainSets(offsets, ids, counts)], leaders)
        )
