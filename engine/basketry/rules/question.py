"""Answering a question about rules: mine the frequent sets, index them, then split them."""

from collections.abc import Iterator
from typing import Any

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
from basketry.itemsets.query import MOST_INDEXED, UNLIMITED, Chunk, Miner, Query, no_ids
from basketry.itemsets.question import ItemsetQuestion
from basketry.itemsets.top import count_of_rank
from basketry.output.question import Question, deliver
from basketry.output.sinks import Best, Sink, rows_at_a_time
from basketry.rules import measures
from basketry.rules.kernels import columns, splitting
from basketry.rules.kernels.splitting import ANTECEDENT, CONSEQUENT
from basketry.rules.schema import RULES, rule_schema
from basketry.rules.significance import log_levels
from basketry.rules.tasks import RulePlan, remainders, write_rules
from basketry.runtime.run import Run
from basketry_workers import Handle, Outcome

BOUNDED_BY_SUPPORT = ("count", "support", "leverage")
SETS_PER_TASK = 1 << 14
FIRST_LOOK = 1 << 20  # sets, after which rules that are too many may be refused already
RULES_PER_TASK, FIRST_RATE = 1 << 18, 64  # the latter in rules for each set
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
        alphabet, query = self._plan(min_count)
        miner = make_miner(self.run.options.algorithm, self.run, self.data, alphabet, query)
        chunks, sets, next_look = list[Chunk](), 0, FIRST_LOOK
        for chunk in chunks_of(miner):
            chunks.append(chunk)
            if (sets := sets + chunk.extent.rows) > next_look and not isinstance(sink, Best):
                next_look *= 4
                self._refuse_early(miner, chunks, limit)
        plan = self._rule_plan(miner, chunks, sink, limit)
        if not isinstance(sink, Best) and self._might_pass(limit, chunks):
            self._split(plan, chunks, Sink(), limit, only_count=True)
        return self._split(plan, chunks, sink, limit, only_count=False)

    def _refuse_early(self, miner: Miner, chunks: list[Chunk], limit: int) -> None:
        """A set's subsets have no later leader, so finished leaders' rules can be counted now."""
        last = chunks[-1].extent.last_leader
        finished = [chunk for chunk in chunks if chunk.extent.last_leader != last]
        if isinstance(miner, Auto) and self._might_pass(limit, finished):
            plan = self._rule_plan(miner, chunks, Sink(), limit)
            self._split(plan, finished, Sink(), limit, only_count=True)

    def _rule_plan(self, miner: Miner, chunks: list[Chunk], sink: Sink, limit: int) -> Handle:
        run, options, alphabet = self.run, self.options, miner.alphabet
        index = build_index(run, miner.precedence, chunks)
        if len(miner.query.focus) and isinstance(miner, Auto):
            index.parts.append(self._other_side(miner, chunks))
        levels = log_levels(options, self.sides[self.data.counts >= self.floor])
        items = max((c.extent.entries // c.extent.rows for c in chunks if c.extent.rows), default=0)
        batch = rows_at_a_time(run.task_bytes, alphabet.longest_label, items + 1)
        sides = self.sides[alphabet.places]
        return run.pool.share(
            RulePlan(
                alphabet, index, options, sides, levels, self.measures, limit, sink.encoder, batch
            )
        )

    def _might_pass(self, limit: int, chunks: list[Chunk]) -> bool:
        """Whether to count the rules first, so that a refusal is quick and writes nothing."""
        extents = [chunk.extent for chunk in chunks]
        if self.options.max_consequent == 1:
            return sum(extent.entries for extent in extents) > limit
        return sum(e.rows * 2 ** (e.entries / e.rows + 1) for e in extents) > limit

    def _split(
        self, plan: Handle, chunks: list[Chunk], sink: Sink, limit: int, only_count: bool
    ) -> int:
        sets_done = rules_done = 0

        def calls() -> Iterator[tuple[Any, ...]]:
            """Long sets have so many rules that a chunk is shared out, by the rate so far."""
            for some in bundles(chunks, max(SETS_PER_TASK, sink.rows_per_task // 4)):
                sets = sum(chunk.extent.rows for chunk in some)
                guess = min(FIRST_RATE, 2 ** min(30, some[0].extent.entries // some[0].extent.rows))
                rate = rules_done / sets_done if sets_done else guess
                step = (
                    sets
                    if only_count
                    else int(max(RULES_PER_TASK, sink.rows_per_task) / (rate + 1)) + 1
                )
                for start in range(0, sets, step):
                    own = range(start, min(sets, start + step))
                    yield plan, [chunk.handle for chunk in some], only_count, own

        def outcomes() -> Iterator[Outcome]:
            nonlocal sets_done, rules_done
            for outcome in self.run.map("rules", write_rules, calls(), 2):
                sets, rules, highest = outcome.value
                sets_done, rules_done = sets_done // 2 + sets, rules_done // 2 + rules
                self.highest = np.maximum(self.highest, highest)
                yield outcome._replace(value=rules)

        return deliver(self.run, outcomes(), sink, RULES, limit)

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
            if not best and self.sides.min() == ANTECEDENT | CONSEQUENT:
                return "No rules: no basket holds two items."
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
