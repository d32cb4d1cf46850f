"""The rules that some options allow, and the frequent sets and the index that they come from."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.common.options import RuleOptions
from basketry.common.wording import typed
from basketry.data.alphabet import Alphabet
from basketry.data.dataset import Dataset
from basketry.data.lookup import find_items
from basketry.data.visits import EARLIER, items_and_visits
from basketry.itemsets.auto.plan import Auto
from basketry.itemsets.chunks import PlainSets, bundles
from basketry.itemsets.count_index import CountIndex, build_index, make_part
from basketry.itemsets.counting import count_sets
from basketry.itemsets.kernels.families import NEVER
from basketry.itemsets.miners import make_miner
from basketry.itemsets.query import UNLIMITED, Chunk, Miner, Query, no_ids, no_numbers
from basketry.itemsets.schema import with_value
from basketry.output.sinks import Encoder, rows_at_a_time
from basketry.rules import measures
from basketry.rules.kernels.splitting import ANTECEDENT, CONSEQUENT
from basketry.rules.schema import RULES, rule_schema
from basketry.rules.significance import least_significant_counts, log_levels
from basketry.rules.tasks import RulePlan, remainders
from basketry.runtime.run import Run
from basketry_workers import Handle

SETS_PER_TASK = 1 << 15
# Starting from one side's items pays if they are at most this share of all the entries.
FOCUS_SHARE = 0.25
# The options that test a confident rule further, each with the value that lets all pass.
NO_TESTS: dict[str, Any] = {
    "min_length": 1,
    "min_lift": None,
    "significance": None,
    "non_redundant": False,
}


@dataclass(frozen=True)
class RuleSpace:
    run: Run
    data: Dataset
    options: RuleOptions
    floor: int
    sides: np.ndarray  # by the dataset's item: where it may stand
    log_levels: np.ndarray
    screened: np.ndarray | None = None  # by item, once that is known: whether it is in a rule

    @classmethod
    def of(cls, run: Run, data: Dataset, options: RuleOptions) -> RuleSpace:
        floor, sides = data.least_count(options), _sides(data, options)
        if options.by == "value":
            data.need_values(typed(by="value"))
        levels = log_levels(options, data, sides * data.frequent(floor))
        if options.top and data.segments and len(levels):  # as a search for the top would find
            least = least_significant_counts(data.segments.baskets, levels)
            floors = np.maximum(data.segments.floors, least.astype(np.int32))
            data = replace(data, segments=data.segments._replace(floors=floors))
        return cls(run, data, options, floor, sides, levels)

    @property
    def measures(self) -> list[str]:
        return measures.columns_for([*self.options.measures, self.options.by])

    @property
    def schema(self) -> pa.Schema:
        return with_value(rule_schema(self.data.labels.type, self.measures), self.data)

    def most_items(self, side: int) -> int:
        given = self.options.max_antecedent if side == ANTECEDENT else self.options.max_consequent
        allowed = int(np.count_nonzero(self.sides & side))
        return min(given or UNLIMITED, allowed, (self.options.max_length or UNLIMITED) - 1)

    @property
    def max_length(self) -> int:
        most = self.most_items(ANTECEDENT), self.most_items(CONSEQUENT)
        return min(self.options.max_length or UNLIMITED, sum(most) * all(most))

    def changed(self, **options: Any) -> RuleSpace:
        """Significance keeps its levels, unless it is left out."""
        own = replace(self.options, **options)
        levels = self.log_levels if own.significance else self.log_levels[:0]
        return replace(self, options=own, floor=self.data.least_count(own), log_levels=levels)

    def miner(self, algorithm: str, min_count: int, lengths: range, limit: int) -> Miner:
        data = self.data
        usable, in_focus, quotas = self.focus(min_count)
        alphabet = Alphabet.of(data, usable if self.screened is None else usable & self.screened)
        focus = np.flatnonzero(in_focus[alphabet.places])
        query = Query(
            min_count,
            min_length=lengths.start,
            max_length=lengths.stop - 1,
            limit=limit,
            asked=RULES,
            chunk_rows=SETS_PER_TASK,
            focus=no_ids() if data.segments else focus,
            last=focus if data.segments else no_ids(),
            quotas=quotas[alphabet.places] if quotas.any() else no_numbers(),
        )
        return make_miner(algorithm, self.run, data, alphabet, query)

    def focus(self, min_count: int) -> tuple[np.ndarray, ...]:
        """By item: whether a rule can hold it, whether a search starts from it, and its quota.

        A search starts from a side whose items are rare. Where no item may stand on both sides, it
        starts from one in any case, and skips that side's sets that the other's items cannot join.
        """
        data, options = self.data, self.options
        usable = data.frequent(min_count) & (self.sides != 0)
        left, right, both = (
            data.for_items(data.by_segment(data.counts * (usable & (self.sides & side > 0))))
            for side in (ANTECEDENT, CONSEQUENT, ANTECEDENT | CONSEQUENT)
        )
        most = [min(n or NEVER, NEVER) for n in (options.max_antecedent, options.max_consequent)]
        entries, are_apart = np.minimum(left, right), left + right == both
        is_rare = entries <= FOCUS_SHARE * both
        from_left = np.where(is_rare, left <= right, most[0] < most[1])
        in_focus = (self.sides & np.where(from_left, ANTECEDENT, CONSEQUENT) > 0) & (
            is_rare | are_apart
        )
        quotas = np.where(from_left, *most).astype(np.int32) * (in_focus & are_apart)
        return usable & (entries > 0), in_focus, quotas

    def plan(self, miner: Miner, chunks: list[Chunk], encoder: Encoder, limit: int) -> RulePlan:
        run, alphabet = self.run, miner.alphabet
        index = build_index(run, miner.precedence, chunks)
        if chunks and len(miner.query.focus) and isinstance(miner, Auto):
            index.parts.append(self._other_side(miner, chunks))
        items = max((c.extent.entries // c.extent.rows for c in chunks if c.extent.rows), default=0)
        batch = rows_at_a_time(run.task_bytes, alphabet.longest_label, items + 1)
        allowed = self.options, self.sides[alphabet.places], self.log_levels
        return RulePlan(
            alphabet.for_encoder(encoder), index, *allowed, self.measures, limit, encoder, batch
        )

    def _other_side(self, miner: Auto, chunks: list[Chunk]) -> Handle:
        """The index part for the sets without a focus item, which a focused search never meets."""
        focus = np.zeros(len(miner.alphabet), bool)
        focus[miner.query.focus] = True
        calls = [([c.handle for c in some], focus) for some in bundles(chunks, SETS_PER_TASK)]
        found = [done.value for done in self.run.map("index", remainders, calls)]
        offsets, ids = arrays.from_sortable_bytes(pa.concat_arrays(found).unique())
        counts = count_sets(self.run, self.data, offsets, miner.alphabet.places[ids])
        blank = CountIndex(miner.precedence, [])
        leaders = range(len(focus) - len(miner.query.focus))
        return self.run.pool.share(
            make_part(blank.opened, [PlainSets(offsets, ids, counts)], leaders)
        )


def _sides(data: Dataset, options: RuleOptions) -> np.ndarray:
    if data.segments:
        return _sides(data.segments.source, options)[data.segments.places]
    sides = np.zeros(len(data.keys), np.uint8)
    for side, name in ((ANTECEDENT, "antecedent"), (CONSEQUENT, "consequent")):
        allowed = getattr(options, name)
        sides[find_items(data, name, allowed) if allowed else slice(None)] |= side
    sides[find_items(data, "exclude", options.exclude)] = 0
    if data.visits:
        _, visits = items_and_visits(len(data.visits.keys))
        sides &= np.where(visits == EARLIER, ANTECEDENT, CONSEQUENT).astype(np.uint8)
    return sides
