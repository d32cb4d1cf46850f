"""Leader groups: planning them by cost, and bringing each its rows."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from basketry.itemsets.rows import Rows
from basketry.runtime.batching import evenly
from basketry.runtime.run import Run
from basketry_workers import Context, Handle, Wide

# Costs are in gathered entries, of which a core does a few hundred million a second.
LEAST_TASK_COST = 1_200_000  # a smaller task spends its time in Python
TASKS_PER_WORKER = 4  # estimates are rough, so the pool needs spare tasks to balance with
MOST_SPARE_TASKS = 4  # more for each of many workers, unless each group must be sent its baskets
MOST_TAPER = 4  # the last tasks may be so many times smaller than the first
BYTES_PER_ENTRY = 8  # in a task: the entry as sent and as read, and its share of the lists
MOST_ENTRIES = 2**30  # offsets into a group's rows are 32-bit
LEAST_PIECE_ENTRIES = 20_000  # a smaller piece costs the driver more than it costs to cut
FAN_OUT = 256  # the most pieces that one task cuts; beyond it, pieces are cut again


class Group(NamedTuple):
    """Consecutive leaders for one task, or one leader for several."""

    leaders: range
    parts: int
    volume: int
    is_too_big: bool


def most_entries(run: Run, cores: int = 1) -> int:
    return min(MOST_ENTRIES, cores * run.task_bytes // BYTES_PER_ENTRY)


def plan_groups(
    run: Run,
    leaders: range,
    volumes: np.ndarray,
    search_costs: np.ndarray,
    is_shuffled: bool,
    crew: int = 1,
) -> list[Group]:
    """`volumes` and `search_costs` are by leader: the entries gathered, and the work after that.

    Each group is for a task of `crew` cores.
    """
    volumes, search_costs = (own[leaders.start : leaders.stop] for own in (volumes, search_costs))
    # The volumes are known, but the rest is a guess, which must not outweigh them.
    costs = search_costs + volumes * max(1.0, search_costs.sum() / max(1, volumes.sum()))
    workers, capacity = max(1, run.pool.workers // crew), most_entries(run)
    spare = 0 if is_shuffled else min(MOST_SPARE_TASKS, workers // 3)
    tasks = workers * (TASKS_PER_WORKER + spare)
    least = LEAST_TASK_COST * (crew if workers > 1 else crew * TASKS_PER_WORKER)
    target = max(least, costs.sum() / tasks)
    # Where tasks are cheap, the last ones are smaller, so that all workers end together.
    is_tapered = workers > 1 and run.pool.shares_memory and not is_shuffled
    smallest = max(least, target / MOST_TAPER) if is_tapered else target
    cost_before = np.concatenate([[0], np.cumsum(costs)])
    room = most_entries(run, crew)  # a leader that is too big for one core fills it, to be alone
    loads = np.where(volumes > capacity, room + 1, volumes * is_shuffled)
    volume_before = np.concatenate([[0], np.cumsum(loads)])
    groups, first = [], 0
    while first < len(costs):
        rest = (cost_before[-1] - cost_before[first]) / (2 * workers)
        goal = min(target, max(smallest, rest))
        by_cost = cost_before.searchsorted(cost_before[first] + goal, "right")
        by_volume = volume_before.searchsorted(volume_before[first] + room, "right")
        last = max(first + 1, int(min(by_cost, by_volume)) - 1)
        # Each part gathers the leader again, so only a leader that would hold up the run is split.
        parts = 1 if workers == 1 else math.ceil(costs[first] / (target * tasks / workers / 2))
        own = range(leaders.start + first, leaders.start + last)
        groups.append(
            Group(
                own, max(1, parts), int(volumes[first:last].sum()), bool(volumes[first] > capacity)
            )
        )
        first = last
    return groups


def shuffle(
    run: Run, pieces: list[Handle], groups: Sequence[Group], whole: bool
) -> Iterator[tuple[Group, list[Handle]]]:
    """Each group with its rows, in order. Consumes `pieces`, so that their room is freed."""
    if len(groups) == 1:
        yield groups[0], pieces
        return
    planned = TASKS_PER_WORKER * run.pool.crews  # the groups come to at most twice this
    step = math.ceil(len(groups) / max(FAN_OUT, 2 * planned + 1))
    bundles = [groups[start : start + step] for start in range(0, len(groups), step)]
    edges = [bundle[0].leaders.start for bundle in bundles] + [groups[-1].leaders.stop]
    size = sum(piece.nbytes for piece in pieces)
    entries = min(sum(group.volume for group in groups), size * len(bundles))
    worthwhile = min(run.pool.crews, entries // (LEAST_PIECE_ENTRIES * len(bundles)) + 1)
    tasks = max(worthwhile, (entries + size) // most_entries(run, run.pool.crew) + 1)
    calls = [Wide((some, edges, whole)) for some in evenly(pieces, tasks)]
    pieces.clear()
    received: list[list[Handle]] = [[] for _ in bundles]
    for outcome in run.map("shuffle", cut_pieces, calls):
        for own, piece in zip(received, outcome.kept, strict=True):
            own.append(piece)
            run.figures["bytes_shuffled"] += piece.nbytes
    del calls, outcome
    for bundle in bundles:
        yield from shuffle(run, received.pop(0), bundle, whole)


def cut_pieces(context: Context, pieces: list[Handle], edges: list[int], whole: bool) -> None:
    def cut(own: list[Handle]) -> list[Rows]:
        return Rows.joined([piece.get() for piece in own]).cut(edges, whole)

    for same_group in zip(*context.map(cut, evenly(pieces, context.cores)), strict=True):
        context.keep(Rows.packed(same_group))
