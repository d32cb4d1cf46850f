"""The tasks of the rule stage."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.common.options import RuleOptions
from basketry.data.alphabet import Alphabet
from basketry.itemsets.chunks import PlainSets, expand
from basketry.itemsets.count_index import CountIndex
from basketry.itemsets.kernels.index import Sets
from basketry.itemsets.query import UNLIMITED, no_ids
from basketry.native.kernels.memory import Buffer, Stop
from basketry.output.sinks import MOST_BATCH_ROWS, Encoder
from basketry.rules.kernels.columns import OVERRUN, Side, write_columns
from basketry.rules.kernels.splitting import ANTECEDENT, CONSEQUENT, RuleSearch, find_rules
from basketry.rules.measures import Counts
from basketry.rules.schema import RULES, rule_batch
from basketry_workers import Context, Handle

BARRED = 2.0  # a confidence that no rule has


class RulePlan(NamedTuple):
    alphabet: Alphabet
    count_index: CountIndex
    options: RuleOptions
    sides: np.ndarray
    log_levels: np.ndarray
    measures: list[str]
    limit: int
    encoder: Encoder
    batch_rows: int = MOST_BATCH_ROWS


def write_rules(
    context: Context, shared: Handle, chunks: list[Handle], only_count: bool, own: range
) -> tuple[int, int]:
    """Keep the rules of some of the chunks' sets. Returns the numbers of sets and of rules."""
    plan: RulePlan = shared.get()
    search, rows = new_search(context, plan), []
    search.only_count = only_count

    def batches() -> Iterator[pa.RecordBatch]:
        for some in _sets_among(chunks, own, plan.alphabet.ids):
            sets, row = some.for_kernel(), 0
            if plan.options.min_length > 2:
                is_short = np.diff(some.offsets) < plan.options.min_length
                search.least_confidences = np.where(is_short, BARRED, plan.options.min_confidence)
            while row < len(sets.counts):
                row = find_rules(search, sets, row)
                rows.append(search.rules)
                if sum(rows) > plan.limit:
                    raise RULES.too_many(plan.limit)
                if search.rules and not only_count:
                    yield _found(search, some, *columns_of(search, sets, plan), plan)

    for payload in batches() if only_count else plan.encoder(batches()):
        context.keep(payload)
    return len(own), sum(rows)


def _sets_among(chunks: list[Handle], own: range, ids: np.ndarray) -> Iterator[PlainSets]:
    first = 0
    for chunk in chunks:
        given = chunk.get()
        if rows := range(max(0, own.start - first), min(given.rows, own.stop - first)):
            yield expand(given, ids, rows)
        first += given.rows


def new_search(context: Context, plan: RulePlan) -> RuleSearch:
    options, is_free = plan.options, (plan.sides == ANTECEDENT | CONSEQUENT).all()
    return RuleSearch(
        index=plan.count_index.opened,
        stop=Stop(context),
        baskets=plan.alphabet.baskets,
        segment_of=plan.alphabet.segment_of,
        totals=plan.alphabet.totals,
        item_counts=plan.alphabet.counts,
        sides=plan.sides[:0] if is_free else plan.sides,
        min_confidence=options.min_confidence,
        min_lift=options.min_lift or 0.0,
        max_antecedent=min(options.max_antecedent or UNLIMITED, UNLIMITED),
        max_consequent=min(options.max_consequent or UNLIMITED, UNLIMITED),
        non_redundant=options.non_redundant,
        log_levels=plan.log_levels.ravel(),
        has_tests=bool(options.min_lift or options.non_redundant or len(plan.log_levels)),
        batch_rows=plan.batch_rows,
        scratch=Buffer(8 * plan.batch_rows, for_output=True),
        splits=Buffer(17 * plan.batch_rows, for_output=True),
        most_tries=UNLIMITED,
    )


def columns_of(search: RuleSearch, sets: Sets, plan: RulePlan) -> tuple[list[pa.Array], Counts]:
    """The rules of a batch, with sides that hold the alphabet's values."""
    rows, alphabet = search.rules, plan.alphabet
    counts, offsets = arrays.empty(3 * rows, np.int64), arrays.empty(2 * rows + 2, np.int32)
    both, left, right = counts.reshape(3, rows)
    sizes = search.items - search.consequent_items, search.consequent_items
    sides = [
        Side(offsets=ends, items=arrays.empty(size + OVERRUN, np.int64), counts=own)
        for ends, size, own in zip(offsets.reshape(2, -1), sizes, (left, right), strict=True)
    ]
    write_columns(search, sets, alphabet.values, both, *sides)
    lists = [
        arrays.list_array(s.offsets, arrays.from_numpy(s.items[: s.offsets[-1]])) for s in sides
    ]
    return lists, Counts(both, left, right, search.baskets)


def values_of(search: RuleSearch, sets: PlainSets) -> np.ndarray | None:
    """A rule has the value of its whole set."""
    return None if sets.values is None else sets.values[_sets_of(search)]


def _sets_of(search: RuleSearch) -> np.ndarray:
    return search.splits.view(np.int64, 2 * search.rules)[::2] >> 32


def _found(
    search: RuleSearch, sets: PlainSets, sides: list[pa.Array], counts: Counts, plan: RulePlan
) -> pa.RecordBatch:
    alphabet = plan.alphabet
    ids = sets.items[sets.offsets[_sets_of(search)]] if alphabet.segments else no_ids()
    counts = counts._replace(total=alphabet.baskets_for(ids))
    return alphabet.in_segments(labelled(plan, sides, counts, values_of(search, sets)), ids)


def labelled(
    plan: RulePlan, sides: list[pa.Array], counts: Counts, values: np.ndarray | None
) -> pa.RecordBatch:
    """The sides start at their arrays' first value."""
    lists = [
        plan.alphabet.labelled(arrays.to_numpy(s.offsets), arrays.to_numpy(s.values)) for s in sides
    ]
    return plan.alphabet.with_worth(rule_batch(lists, counts, plan.measures), values)


def remainders(_context: Context, chunks: list[Handle], focus: np.ndarray) -> pa.Array:
    """What is left of the sets with one item of the focus, without that item: each once."""
    lengths, items = [], []
    for chunk in chunks:
        sets = expand(chunk.get(), np.arange(len(focus)))
        sets = sets.only((sets.holding(focus) == 1) & (np.diff(sets.offsets) > 1))
        lengths.append(np.diff(sets.offsets) - 1)
        items.append(sets.items[~focus[sets.items]])
    offsets = arrays.offsets_of(np.concatenate(lengths), np.int64)
    return arrays.as_sortable_bytes(offsets, np.concatenate(items)).unique()
