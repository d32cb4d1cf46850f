"""Adding up something over all shards, first on each machine."""

from collections.abc import Callable, Sequence
from typing import Any

from basketry.runtime.batching import evenly
from basketry.runtime.run import Run
from basketry_workers import Context, Handle, Wide

type Term = Callable[[Context, Any, Any], Any]
TASKS_PER_THREAD = 4  # to balance with, where a task's sum does not cross a network


def summed(run: Run, phase: str, term: Term, parts: Sequence[Handle], common: Any) -> Any:
    """The sum of `term(context, part, common)`."""
    pool, shared = run.pool, run.pool.share(common)
    tasks = pool.crews * (TASKS_PER_THREAD if pool.shares_memory else 1)
    calls = [Wide((term, own, shared)) for own in evenly(parts, tasks)]
    return sum(outcome.value for outcome in run.map(phase, sum_terms, calls, 1))


def sum_terms(context: Context, term: Term, parts: list[Handle], common: Handle) -> Any:
    def of(part: Handle) -> Any:
        context.raise_if_stopped()
        return term(context, part.get(), common.get())

    return sum(context.map(of, parts))
