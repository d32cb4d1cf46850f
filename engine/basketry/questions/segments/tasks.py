"""Answering for one segment, and for a bucket of them: jointly, or else one after another."""

import contextlib
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from basketry.common.errors import TooManyResults
from basketry.data.alphabet import with_segments
from basketry.data.dataset import Dataset, Summary
from basketry.data.shard import Shard
from basketry.itemsets.question import ItemsetQuestion
from basketry.output.question import Question
from basketry.output.sinks import Batches, Encoder, Memory, Sink
from basketry.questions.segments import joint
from basketry.questions.segments.dividing import baskets_of_each, ranks_of
from basketry.runtime.run import Run, on_own_cores
from basketry_workers import Context, Handle
from basketry_workers.store import Held

LEAST_KEPT_BYTES = 64_000_000


class Job(NamedTuple):
    question: type[Question]
    options: Any
    running: Any
    schema: pa.Schema
    blank: Dataset  # the items, with no shards
    segments: pa.Array  # in label order
    task_bytes: int


class InSegment(Sink):
    """Gives another sink the rows of one segment."""

    def __init__(self, sink: Sink, segment: pa.Array, baskets: int) -> None:
        self.sink, self.room = sink, sink.room
        self.retains, self.rows_per_task = sink.retains, sink.rows_per_task
        self.encoder = partial(_encoded, sink.encoder, segment, baskets)

    def accept(self, payload: Any) -> None:
        self.sink.accept(payload)

    def take(self, kept: Handle) -> None:
        self.sink.take(kept)


def _encoded(encoder: Encoder, segment: pa.Array, baskets: int, batches: Batches) -> Iterator[Any]:
    sizes = np.array([baskets])
    return encoder(with_segments(b, segment, sizes, np.zeros(len(b), np.int64)) for b in batches)


class Kept(Sink):
    """Leaves a task's payloads with its context."""

    def __init__(self, context: Context, encoder: Encoder) -> None:
        self.encoder, self._context = encoder, context

    def accept(self, payload: Any) -> None:
        self._context.keep(payload)


def answer_one(run: Run, job: Job, rank: int, data: Dataset, sink: Sink) -> int:
    segment, was_quiet, run.is_quiet = job.segments[rank : rank + 1], run.is_quiet, True
    try:
        return job.question(run, data, job.options).answer(InSegment(sink, segment, data.baskets))
    except TooManyResults as error:
        raise TooManyResults(f"In the segment {segment[0].as_py()!r}: {error.args[0]}") from None
    finally:
        run.is_quiet = was_quiet


def count_one(run: Run, job: Job, data: Dataset) -> dict[int, int]:
    return ItemsetQuestion(run, data, job.options).count(job.running.algorithm)


def answer_segments(context: Context, shared: Handle, bucket: Handle, encoder: Encoder) -> int:
    job, shard, rows = shared.get(), bucket.get(), []
    with _inside(context, job) as run, contextlib.suppress(joint.Unsuited):
        together, sink = _together(job, shard), Kept(context, encoder)
        return joint.answer(run, together, job.question, job.options, job.schema, sink)

    def batches(run: Run) -> Batches:
        for rank, data in _one_by_one(job, shard):
            (kept := Memory()).start(None, max(run.room, LEAST_KEPT_BYTES))
            rows.append(answer_one(run, job, rank, data, kept))
            yield from kept.batches

    with _inside(context, job) as run:
        for payload in encoder(batches(run)):
            context.keep(payload)
    return sum(rows)


def count_segments(context: Context, shared: Handle, bucket: Handle) -> list[dict[int, int]]:
    job, shard = shared.get(), bucket.get()
    with _inside(context, job) as run, contextlib.suppress(joint.Unsuited):
        return joint.count(run, _together(job, shard), job.options, job.schema)
    with _inside(context, job) as run:
        return [count_one(run, job, data) for _, data in _one_by_one(job, shard)]


@contextlib.contextmanager
def _inside(context: Context, job: Job) -> Iterator[Run]:
    with on_own_cores(context, job.task_bytes) as run:
        run.options, run.is_quiet = job.running, True
        yield run


def _together(job: Job, shard: Shard) -> Dataset:
    joint.check(job.options, job.running)
    return joint.together(job.blank, shard, job.segments, job.options)


def _one_by_one(job: Job, shard: Shard) -> Iterator[tuple[int, Dataset]]:
    present = np.unique(ranks := ranks_of(job.segments, shard))
    for rank, chosen in zip(present.tolist(), baskets_of_each(ranks, present), strict=True):
        own = shard.take(chosen)
        yield rank, job.blank.with_shards([(Held(own, own.nbytes), Summary.of(own))])
