"""The engine's rule stage, on itemsets that the user gives."""

import itertools
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.common.options import RuleOptions
from basketry.data.alphabet import Alphabet
from basketry.itemsets.chunks import PlainSets
from basketry.itemsets.count_index import CountIndex, make_part
from basketry.itemsets.kernels.index import Sets, look_up_rules
from basketry.rules.kernels.splitting import ANTECEDENT, CONSEQUENT
from basketry.rules.schema import RULES, SIDES
from basketry.rules.tasks import RulePlan, write_rules
from basketry.runtime.run import Run

SETS_PER_TASK = 1 << 13
EVERY_SET = range(SETS_PER_TASK)


def split_sets(
    run: Run, sets: PlainSets, items: int, min_confidence: float, limit: int
) -> Iterator[tuple[pa.RecordBatch, np.ndarray]]:
    """Batches of rules: each with the rows of both sides together and of each; -1 if absent."""
    ids, is_single, share = np.arange(items), np.diff(sets.offsets) == 1, run.pool.share
    counts = np.zeros(items, np.int64)
    counts[sets.items[sets.offsets[:-1][is_single]]] = sets.counts[is_single]
    blank = CountIndex(ids.astype(np.int32), [])
    index = CountIndex(blank.precedence, [share(make_part(blank.opened, [sets], range(items)))])
    alphabet = Alphabet(ids, arrays.from_numpy(ids), arrays.from_numpy(ids), counts, 1)
    sides = np.full(items, ANTECEDENT | CONSEQUENT, np.uint8)
    options = RuleOptions(min_confidence=min_confidence)
    plan = share(RulePlan(alphabet, index, options, sides, np.zeros(0), [], limit, iter))
    numbered = sets._replace(counts=np.arange(1, len(is_single) + 1))
    row_numbers = blank.over([make_part(blank.opened, [numbered], range(items))])
    pieces = [
        share(
            PlainSets(
                sets.offsets[at : at + SETS_PER_TASK + 1],
                sets.items,
                sets.counts[at : at + SETS_PER_TASK],
            )
        )
        for at in range(0, len(is_single), SETS_PER_TASK)
    ]
    if np.exp2(np.diff(sets.offsets).clip(max=64)).sum() > limit:  # then count them first
        counted = run.map(
            "rules", write_rules, [(plan, [piece], True, EVERY_SET) for piece in pieces]
        )
        if any(rows > limit for rows in itertools.accumulate(done.value[1] for done in counted)):
            raise RULES.too_many(limit)
    for outcome in run.map(
        "rules", write_rules, ((plan, [piece], False, EVERY_SET) for piece in pieces)
    ):
        for batch in (kept.get() for kept in outcome.kept):
            left, right = (arrays.list_parts(batch[side]) for side in SIDES)
            rows = np.empty((len(batch), 3), np.int64)
            asked = (Sets(offsets=o, items=arrays.to_numpy(own)) for o, own in (left, right))
            look_up_rules(row_numbers, *asked, rows.ravel())
            yield batch, rows - 1
