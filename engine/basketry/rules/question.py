"""Answering a question about rules: mine the frequent sets, index them, then split them."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.common.options import RuleOptions
from basketry.common.wording import named, typed
from basketry.data.alphabet import Alphabet
from basketry.data.dataset import Dataset
from basketry.data.lookup import find_items
from basketry.itemsets.advice import rounded_down, support_failed
from basketry.itemsets.auto.plan import Auto
from basketry.itemsets.chunks import PlainSets, bundles, chunks_of
from basketry.itemsets.count_index import CountIndex, build_index, make_part
from basketry.itemsets.counting import count_sets
from basketry.itemsets.miners import make_miner
from basketry.itemsets.query import MOST_INDEXED, UNLIMITED, Chunk, Query, no_ids
from basketry.itemsets.question import ItemsetQuestion
from basketry.itemsets.top import count_of_rank
from basketry.output.question import Question, deliver
from basketry.output.sinks import Best, Sink
from basketry.rules import measures
from basketry.rules.kernels import columns, splitting
from basketry.rules.kernels.splitting import ANTECEDENT, CONSEQUENT
from basketry.rules.schema import RULES, rule_schema
from basketry.rules.significance import log_levels
from basketry.rules.tasks import MOST_BATCH_ROWS, RulePlan, remainders, write_rules
from basketry.runtime.run import Run
from basketry_workers import Handle, Outcome

BOUNDED_BY_SUPPORT = ("count", "support", "leverage")
SETS_PER_TASK = 1 << 14
BYTES_PER_RULE = 1000  # with labels, and written out as text
FIRST_RANK = 256
# Starting from one side's items pays if they are at most this share of all the entries.
FOCUS_SHARE = 0.25


class RuleQuestion(Question):
    kind = RULES
    kernels = (*ItemsetQuestion.kernels, splitting.__name__, columns.__name__)

    def __init__(self, run: Run, data: Dataset, options: RuleOptions) -> None:
        self.run, self.data, self.options = run, data, options
        self.floor = data.least_count(options)
        self.sides = np.zeros(len(data.keys), np.uint8)
        for side, name in ((ANTECEDENT, "antecedent"), (CONSEQUENT, "consequent")):
            allowed = getattr(options, name)
            self.sides[find_items(data, name, allowed) if allowed else slice(None)] |= side
        self.sides[find_items(data, "exclude", options.exclude)] = 0
        longest = (options.max_antecedent or UNLIMITED) + min(
            options.max_consequent or UNLIMITED, int(np.count_nonzero(self.sides & CONSEQUENT))
        )
        self.max_length = min(options.max_length or UNLIMITED, longest, UNLIMITED)
        self.measures = measures.columns_for([*options.measures, options.by])
        self.schema = rule_schema(data.labels.type, self.measures)
        self.ranked_by = options.by
        self.highest = np.zeros(2)  # the highest confidence tried, and lift of a confident rule

    @staticmethod
    def needing_threshold(options: RuleOptions) -> str | None:
        is_unbounded = options.top and options.by not in BOUNDED_BY_SUPPORT
        return f"Ranking with {typed(by=options.by)}" if is_unbounded else None

    def count_of_rank(self, rank: int, floor: int) -> int:
        """Among the sets that could become rules."""
        return count_of_rank(
            self.data, rank, floor, lambda least: Auto(self.run, self.data, *self._plan(least, 2))
        )

    def best(self, top: int) -> pa.Table:
        """Lower the threshold until no rule below it could be among the best."""
        by, rank, needed, last = self.options.by, max(FIRST_RANK, top), self.floor, UNLIMITED
        while True:
            threshold = self.floor
            if by in BOUNDED_BY_SUPPORT:
                threshold = max(needed, min(last - 1, self.count_of_rank(rank, needed)))
            best = Best(top, by)
            best.start(self.schema, self.run.room)
            self.stream(best, threshold, max(self.options.limit, 10 * MOST_INDEXED))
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
            asked=RULES,
            chunk_rows=SETS_PER_TASK,
            focus=focus,
        )

    def stream(self, sink: Sink, min_count: int, limit: int) -> int:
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
            deliver(run, self._split(shared, tasks, only_count=True), Sink(), RULES, limit)
        return deliver(run, self._split(shared, tasks, only_count=False), sink, RULES, limit)

    def _sets_per_task(self, sink: Sink) -> int:
        return max(SETS_PER_TASK, sink.rows_per_task // 4)

    def _might_pass(self, limit: int, chunks: list[Chunk]) -> bool:
        """Whether to count the rules first, so that a refusal is quick and writes nothing."""
        extents = [chunk.extent for chunk in chunks]
        if self.options.max_consequent == 1:
            return sum(extent.entries for extent in extents) > limit
        return sum(e.rows * 2 ** (e.entries / e.rows + 1) for e in extents) > limit

    def _split(
        self, plan: Handle, tasks: list[list[Handle]], only_count: bool
    ) -> Iterator[Outcome]:
        for outcome in self.run.map(
            "rules", write_rules, [(plan, own, only_count) for own in tasks]
        ):
            rows, highest = outcome.value
            self.highest = np.maximum(self.highest, highest)
            yield outcome._replace(value=rows)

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

    def why_empty(self) -> str:
        options, (confidence, lift) = self.options, self.highest
        if not confidence:
            best = self.count_of_rank(1, 0)
            if not 0 < best < self.floor:
                return "No rules: no frequent itemset holds an allowed item for each side."
            return support_failed("pair of items", self.data, self.floor, best)
        if confidence < options.min_confidence:
            return (
                f"No rule reaches confidence {options.min_confidence:g}; "
                f"the best is {confidence:.3g}. "
                f"Try {typed(min_confidence=rounded_down(confidence))} or a lower support."
            )
        if lift < (options.min_lift or 0):
            return (
                f"No confident rule reaches lift {options.min_lift:g}; the best is {lift:.3g}. "
                f"Try {typed(min_lift=rounded_down(lift))}."
            )
        test = "significance" if options.significance else "non_redundant"
        return f"No rule passes {named(test)}; leave it out to see those that meet the thresholds."
