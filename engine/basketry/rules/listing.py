"""Listing every rule down to a count: mine the frequent sets, index them, then split them."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

from basketry.common.errors import OverLimit
from basketry.itemsets.auto.plan import Auto
from basketry.itemsets.chunks import bundles, chunks_of
from basketry.itemsets.query import Chunk, Miner, most_indexed
from basketry.itemsets.value.worth import with_values
from basketry.output.question import deliver
from basketry.output.sinks import Best, Sink
from basketry.rules import screening
from basketry.rules.schema import RULES
from basketry.rules.space import SETS_PER_TASK, RuleSpace
from basketry.rules.tasks import write_rules
from basketry_workers import Brief, Handle, Outcome

FIRST_LOOK = 1 << 20  # sets, after which items are screened, or too many rules refused already
MOST_DOUBLINGS = 100  # of a guess at a set's rules: beyond any limit, yet within a float
FEW_RULES = 1 << 14  # are written within a millisecond or two
RULES_PER_TASK, FIRST_RATE = 1 << 18, 64  # the latter in rules for each set


def list_rules(space: RuleSpace, sink: Sink) -> int:
    run, limit, found = space.run, space.options.limit, None
    if screening.suits(space):
        with contextlib.suppress(OverLimit):
            found = _frequent_sets(space, FIRST_LOOK)
        if not found:
            run.pool.cancel()
            space = screening.screened(space, list_rules)
    miner, chunks = found or _frequent_sets(space, most_indexed(limit))
    plan = run.pool.share(space.plan(miner, chunks, sink.encoder, limit))
    # Counting significant rules takes as long as keeping them does.
    is_kept_first = isinstance(sink, Best) or (sink.retains and len(space.log_levels) > 0)
    if not is_kept_first and _might_pass(space, chunks):
        _split(space, plan, chunks, Sink(), only_count=True)
    chunks = list(with_values(run, space.data, miner.alphabet, chunks))
    return _split(space, plan, chunks, sink, only_count=False)


def _frequent_sets(space: RuleSpace, most: int) -> tuple[Miner, list[Chunk]]:
    lengths = range(1, space.max_length + 1)
    miner = space.miner(space.run.options.algorithm, space.floor, lengths, most)
    chunks, sets, next_look = list[Chunk](), 0, FIRST_LOOK
    for chunk in chunks_of(miner):
        chunks.append(chunk)
        if (sets := sets + chunk.extent.rows) > next_look and isinstance(miner, Auto):
            next_look *= 4
            _refuse_early(space, miner, chunks)
    return miner, chunks


def _refuse_early(space: RuleSpace, miner: Auto, chunks: list[Chunk]) -> None:
    """A set's subsets have no later leader, so finished leaders' rules can be counted now."""
    run, limit, last = space.run, space.options.limit, chunks[-1].extent.last_leader
    finished = [chunk for chunk in chunks if chunk.extent.last_leader != last]
    if _might_pass(space, finished):
        plan = run.pool.share(space.plan(miner, chunks, iter, limit))
        _split(space, plan, finished, Sink(), only_count=True)


def _might_pass(space: RuleSpace, chunks: list[Chunk]) -> bool:
    """Whether to count the rules first, so that a refusal is quick and writes nothing."""
    return _most_rules(space, chunks) > space.options.limit


def _most_rules(space: RuleSpace, chunks: list[Chunk]) -> float:
    """A rough upper bound on the rules that these chunks give."""
    extents = [chunk.extent for chunk in chunks]
    if space.options.max_consequent == 1:
        return sum(extent.entries for extent in extents)
    return sum(e.rows * 2 ** min(MOST_DOUBLINGS, e.entries / e.rows + 1) for e in extents)


def _split(
    space: RuleSpace, plan: Handle, chunks: list[Chunk], sink: Sink, only_count: bool
) -> int:
    run, sets_done, rules_done = space.run, 0, 0

    def calls() -> Iterator[tuple[Any, ...]]:
        """Long sets have so many rules that a chunk is shared out, by the rate so far."""
        for some in bundles(chunks, max(SETS_PER_TASK, sink.rows_per_task // 4)):
            sets = sum(chunk.extent.rows for chunk in some)
            most = _most_rules(space, some)
            guess, call = min(FIRST_RATE, most / sets), Brief if most < FEW_RULES else tuple
            rate = rules_done / sets_done if sets_done else guess
            tasks = round(sets * (rate + 1) / max(RULES_PER_TASK, sink.rows_per_task))
            step = sets if only_count else math.ceil(sets / max(1, tasks))
            for start in range(0, sets, step):
                own = range(start, min(sets, start + step))
                yield call((plan, [chunk.handle for chunk in some], only_count, own))

    def outcomes() -> Iterator[Outcome]:
        nonlocal sets_done, rules_done
        for outcome in run.map("rules", write_rules, calls(), 2):
            sets, rules = outcome.value
            sets_done, rules_done = sets_done // 2 + sets, rules_done // 2 + rules
            yield outcome._replace(value=rules)

    return deliver(run, outcomes(), sink, RULES, space.options.limit)
