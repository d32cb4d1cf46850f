"""Dealing the rows of some parts into buckets, with pieces whose number grows only as the data.

A task cuts its parts into at most `FAN_OUT` pieces. Where that is too few, the pieces are cut
again; the last task, which has all rows of some buckets, makes those in memory.
"""

import math
import pickle
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.runtime.batching import batched_by_size, evenly
from basketry.runtime.run import Run
from basketry_workers import Context, Handle, Wide

FAN_OUT = 64
MOST_CORE_BYTES = 1 << 27
WORKING_FACTOR = 12  # merging a part takes up to this many times its size


class Part(Protocol):
    @property
    def nbytes(self) -> int: ...

    def take(self, chosen: np.ndarray) -> Self: ...

    @classmethod
    def merged(cls, parts: Sequence[Self]) -> Self: ...


type Placer = Callable[[Any], np.ndarray]  # gives the bucket of each row of a part


class Parcel(NamedTuple):
    """A piece that will cross the network, compressed."""

    outline: bytes
    buffers: list[tuple[pa.Buffer, int]]

    @classmethod
    def of(cls, piece: Part) -> Parcel:
        buffers: list[pickle.PickleBuffer] = []
        outline = pickle.dumps(piece, protocol=5, buffer_callback=buffers.append)
        return cls(outline, [(pa.compress(b.raw(), "zstd"), len(b.raw())) for b in buffers])

    @property
    def nbytes(self) -> int:
        """Once it is opened, which is what tasks are planned by."""
        return sum(size for _, size in self.buffers)

    def opened(self) -> Part:
        buffers = (pa.decompress(buffer, size, "zstd") for buffer, size in self.buffers)
        return pickle.loads(self.outline, buffers=buffers)


def exchange(
    run: Run, parts: list[Handle], buckets: int, place: Placer, keeps_order: bool = False
) -> list[Handle]:
    """One merged part for each bucket. Consumes `parts`, so that their room is freed.

    With `keeps_order`, a bucket's rows stand in the order that they had.
    """
    size = sum(part.nbytes for part in parts)
    tasks, rounds, fan = shape_of(run, size, buckets)
    lots = [(range(buckets), parts)]
    for _ in range(rounds):
        lots = _scattered(run, lots, fan, place, size // tasks + 1, keeps_order)
    calls = (Wide((_taken(own), span, place)) for span, own in lots)
    outcomes = run.map("regroup", gather_buckets, calls, 1, len(lots))
    return [part for outcome in outcomes for part in outcome.kept]


def shape_of(run: Run, size: int, buckets: int) -> tuple[int, int, int]:
    """The tasks in each round, the rounds before the last, and the pieces that each task cuts."""
    pool = run.pool
    most = pool.crew * min(MOST_CORE_BYTES, run.task_bytes // WORKING_FACTOR)
    wanted = FAN_OUT if pool.shares_memory else 2 * pool.crews  # there, pieces cost next to nothing
    tasks = min(buckets, max(1, math.ceil(size / most), min(wanted, buckets // pool.crew)))
    rounds = math.ceil(math.log(tasks, FAN_OUT) - 1e-9)
    return tasks, rounds, math.ceil(tasks ** (1 / rounds) - 1e-9) if rounds else 1


def _taken(handles: list[Handle]) -> list[Handle]:
    taken = handles.copy()
    handles.clear()
    return taken


def _scattered(
    run: Run,
    lots: list[tuple[range, list[Handle]]],
    fan: int,
    place: Placer,
    task_bytes: int,
    keeps_order: bool,
) -> list[tuple[range, list[Handle]]]:
    """Each lot, a range of buckets with their pieces, as up to `fan` narrower ones."""
    narrower, work = [], []
    for span, parts in lots:
        edges = arrays.sorted_once(np.linspace(span.start, span.stop, fan + 1))
        own = [(range(*edges[at : at + 2]), list[Handle]()) for at in range(len(edges) - 1)]
        narrower += own
        if keeps_order:
            batches = batched_by_size(parts, task_bytes)
        else:
            batches = evenly(parts, sum(part.nbytes for part in parts) // task_bytes + 1)
        work += [(batch, edges, own) for batch in batches]
        parts.clear()
    calls = (Wide((_taken(batch), edges, place, run.pool.nodes > 1)) for batch, edges, _ in work)
    outcomes = run.map("regroup", scatter_rows, calls, 1, len(work))
    for outcome, (_, _, own) in zip(outcomes, work, strict=True):
        for (_, pieces), piece in zip(own, outcome.kept, strict=True):
            pieces.append(piece)
    return narrower


def scatter_rows(
    context: Context, parts: list[Handle], edges: list[int], place: Placer, will_travel: bool
) -> None:
    pieces = _dealt(context, parts, edges, place)
    for piece in context.map(Parcel.of, pieces) if will_travel else pieces:
        context.keep(piece)


def gather_buckets(context: Context, parts: list[Handle], buckets: range, place: Placer) -> None:
    edges = list(range(buckets.start, buckets.stop + 1))
    context.keep(*_dealt(context, parts, edges, place), stays=True)


def _dealt(context: Context, parts: list[Handle], edges: list[int], place: Placer) -> Iterable[Any]:
    """The merged rows of the buckets between each two edges."""
    cuts = list(context.map(partial(_cut, edges, place), parts))
    return context.map(lambda pieces: type(pieces[0]).merged(pieces), zip(*cuts, strict=True))


def _cut(edges: list[int], place: Placer, handle: Handle) -> list[Part]:
    part = handle.get()
    part = part.opened() if isinstance(part, Parcel) else part
    if len(edges) == 2:
        return [part]
    targets = np.repeat(np.arange(len(edges) - 1, dtype=np.uint16), np.diff(edges))
    targets = targets[place(part) - edges[0]]
    ends = np.cumsum(np.bincount(targets, minlength=len(edges) - 1))
    return list(map(part.take, np.split(np.argsort(targets, kind="stable"), ends[:-1])))
