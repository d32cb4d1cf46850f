"""The tasks of the rule stage."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from basketry import arrays
from basketry.data.alphabet import Alphabet
from basketry.driver.chunks import PlainSets, expand
from basketry.driver.count_index import CountIndex
from basketry.kernels.memory import Buffer, Stop, padded
from basketry.kernels.node import WORD_BITS
from basketry.kernels.rules import BATCH_ROWS, RuleSearch, Side, find_rules
from basketry.measures import Counts
from basketry.miners.query import UNLIMITED
from basketry.miners.refusals import too_many
from basketry.options import RuleOptions
from basketry.output.schema import rule_batch
from basketry.output.sinks import Encoder
from basketry_workers import Context, Handle


class RulePlan(NamedTuple):
    alphabet: Alphabet
    count_index: CountIndex
    options: RuleOptions
    sides: np.ndarray
    log_levels: np.ndarray
    measures: list[str]
    limit: int
    encoder: Encoder


def write_rules(
    context: Context, shared: Handle, chunks: list[Handle], only_count: bool
) -> tuple[int, np.ndarray]:
    """Keep the rules of some chunks. Returns how many there are, and `RuleSearch.best`."""
    plan: RulePlan = shared.get()
    search, rows = _new_search(context, plan), []
    search.only_count = only_count

    def batches() -> Iterator[pa.RecordBatch]:
        for chunk in chunks:
            given = chunk.get()
            sets = (
                given if isinstance(given, PlainSets) else expand(given, plan.alphabet.ids)
            ).for_kernel()
            row = 0
            while row < len(sets.counts):
                search.rows = search.antecedents.size = search.consequents.size = 0
                row = find_rules(search, sets, row)
                rows.append(search.rows)
                if sum(rows) > plan.limit:
                    raise too_many("rules", plan.limit)
                if search.rows and not only_count:
                    yield _take_batch(search, plan)

    for payload in plan.encoder(batches()):
        context.keep(payload)
    return sum(rows), search.best


def _new_search(context: Context, plan: RulePlan) -> RuleSearch:
    def room(size: int) -> Buffer:
        return Buffer(size * (BATCH_ROWS + BATCH_ROWS // 64), for_output=True)

    def side(items: int) -> Side:
        made = Side(offsets=room(4), items=room(8 * items), counts=room(8))
        made.offsets.view(np.int32, 1)[0] = 0
        return made

    options = plan.options
    return RuleSearch(
        index=plan.count_index.opened,
        stop=Stop(context),
        baskets=plan.alphabet.baskets,
        item_counts=plan.alphabet.counts,
        values=plan.alphabet.values,
        sides=plan.sides,
        min_confidence=options.min_confidence,
        min_lift=options.min_lift or 0.0,
        max_antecedent=min(options.max_antecedent or UNLIMITED, UNLIMITED),
        max_consequent=min(options.max_consequent or UNLIMITED, UNLIMITED),
        non_redundant=options.non_redundant,
        log_levels=plan.log_levels,
        counts=room(8),
        antecedents=side(8),
        consequents=side(1),
        best=np.zeros(2),
        smaller=np.empty(WORD_BITS, np.int64),
        own_values=padded(2 * WORD_BITS, np.int64),
    )


def _take_batch(search: RuleSearch, plan: RulePlan) -> pa.RecordBatch:
    rows, sides = search.rows, (search.antecedents, search.consequents)
    label = plan.alphabet.labelled
    sets = [
        label(s.offsets.copy(np.int32, rows + 1), s.items.copy(np.int64, s.size)) for s in sides
    ]
    both, left, right = (owner.counts.copy(np.int64, rows) for owner in (search, *sides))
    return rule_batch(sets, Counts(both, left, right, search.baskets), plan.measures)


def remainders(_context: Context, chunks: list[Handle], focus: np.ndarray) -> PlainSets:
    """What is left of the sets with one item of the focus, without that item."""
    lengths, items = [], []
    for chunk in chunks:
        sets = expand(chunk.get(), np.arange(len(focus)))
        sets = sets.only((sets.holding(focus) == 1) & (np.diff(sets.offsets) > 1))
        lengths.append(np.diff(sets.offsets) - 1)
        items.append(sets.items[~focus[sets.items]])
    offsets = arrays.offsets_of(np.concatenate(lengths), np.int64)
    return PlainSets(offsets, np.concatenate(items), np.zeros(0, np.int64))
