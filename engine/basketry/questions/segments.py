"""`per`: any question, answered for each segment as if it were alone.

Small segments are dealt out, whole, to tasks. A large one gets all of the run's workers.
"""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.common.errors import TooManyResults
from basketry.common.wording import counted
from basketry.data import labels as label_rules
from basketry.data.alphabet import with_segments
from basketry.data.dataset import Dataset, Summary
from basketry.data.shard import SEGMENT, Shard, positions_among
from basketry.data.tally import Tally, Total
from basketry.itemsets.question import ItemsetQuestion
from basketry.output.question import Question, deliver
from basketry.output.sinks import Batches, Encoder, Memory, Sink
from basketry.questions.joint import Joint, suits_joint_search
from basketry.questions.next import NoPairs
from basketry.runtime.exchange import WORKING_FACTOR, exchange
from basketry.runtime.run import Run, on_own_cores
from basketry_workers import Context, Handle
from basketry_workers.store import Held

LEAST_TASK_ENTRIES, TASKS_PER_WORKER = 20_000, 4
LEAST_LARGE_ENTRIES = 200_000  # below this, one core is as quick as several
BYTES_PER_ENTRY, LEAST_KEPT_BYTES = 8, 64_000_000


class Job(NamedTuple):
    question: type[Question]
    options: Any
    running: Any
    blank: Dataset  # the items, with no shards
    segments: pa.Array  # in label order
    task_bytes: int


class PerSegment(Question):
    kind, kernels = ItemsetQuestion.kind, ()  # the catalogue goes by the whole's

    def __init__(self, whole: Question, data: Dataset, asked: Any) -> None:
        """`whole` is the question as it would be for all the baskets together."""
        self.run, self.data, self.options, self._whole = whole.run, whole.data, asked, whole
        self.floor, self.ranked_by, self._baskets = 1, whole.ranked_by, data
        self._segments, self._entries = _segments_of(self.run, data)
        shown = pa.field("segment", self._segments.type)
        self.schema = whole.schema.insert(0, shown).append(pa.field("baskets", pa.int64()))

    def about(self) -> dict[str, Any]:
        about, given = self._whole.about(), self.options.given()
        if "thresholds" in about:  # a share comes to another count in each
            own = {"min_count": self.options.min_count or about["thresholds"].get("min_count")}
            own = {
                name: given[name] for name in ("min_support", "min_count") if name in given
            } or own
            about["thresholds"] = {
                n: v
                for n, v in (about["thresholds"] | {"min_count": None} | own).items()
                if v is not None
            }
        return about | ({"in_order": True} if self.options.top else {})

    def answer(self, sink: Sink) -> int:
        rows, kind, limit = 0, self._whole.kind, self.options.limit
        for job, own in self._in_order():
            if isinstance(own, list):
                calls = [(job, bucket, sink.encoder) for bucket in own]
                outcomes = self.run.map("segments", answer_segments, calls, 2)
                rows = deliver(self.run, outcomes, sink, kind, limit, rows)
            else:
                rank, data = own
                rows += _answer(self.run, job.get(), rank, data, partial(InSegment, sink))
            if rows > limit:
                raise kind.too_many(limit)
        return rows

    def count(self) -> dict[Any, dict[int, int]]:
        counts = []
        for job, own in self._in_order():
            if isinstance(own, list):
                calls = [(job, bucket) for bucket in own]
                counts += [
                    n
                    for done in self.run.map("segments", count_segments, calls)
                    for n in done.value
                ]
            else:
                counts.append(_count(self.run, job.get(), own[1]))
        return dict(zip(label_rules.to_python(self._segments), counts, strict=True))

    def _in_order(self) -> Iterator[tuple[Handle, Any]]:
        """Runs of buckets of small segments, and large segments as their rank and dataset."""
        run, data, entries = self.run, self._baskets, self._entries
        most = run.task_bytes // (WORKING_FACTOR * BYTES_PER_ENTRY)
        target = min(
            most, max(LEAST_TASK_ENTRIES, entries.sum() // (TASKS_PER_WORKER * run.pool.workers))
        )
        is_large = entries > min(most, max(target, LEAST_LARGE_ENTRIES))
        # A bucket holds consecutive small segments.
        marks = np.cumsum(np.where(is_large, 2 * target, entries))[~is_large] // max(1, target)
        buckets = np.full(len(entries), -1)
        buckets[~is_large] = np.unique(marks, return_inverse=True)[1]
        large, segments = np.flatnonzero(is_large), run.pool.share(self._segments)
        split = list(
            run.map("segments", split_off, [(shard, segments, large) for shard in data.shards])
        )
        place = partial(_bucket_of, self._segments, buckets)
        small = (
            exchange(run, [done.kept[0] for done in split], buckets.max() + 1, place)
            if len(marks)
            else []
        )
        blank = replace(data, shards=[], counts=0 * data.counts)
        job = run.pool.share(
            Job(type(self._whole), self.options, run.options, blank, self._segments, run.task_bytes)
        )
        done = 0
        for at, rank in enumerate(large.tolist()):
            yield job, small[done : (done := int(buckets[:rank].max(initial=-1)) + 1)]
            yield job, (rank, blank.with_shards((own.kept[at + 1], own.value[at]) for own in split))
        yield job, small[done:]

    def why_empty(self) -> str:
        return f"None of the {counted(len(self._segments), 'segment')} has a row that qualifies."


def _segments_of(run: Run, data: Dataset) -> tuple[pa.Array, np.ndarray]:
    """In label order, with their entries and baskets together."""
    total = Total()
    for outcome in run.map("segments", tally_segments, [(shard,) for shard in data.shards]):
        total.add(outcome.value)
    segments, entries, _ = total.merged()
    order = label_rules.label_order(segments)
    return arrays.take(segments, order), entries[order]


def tally_segments(_context: Context, handle: Handle) -> Tally:
    shard: Shard = handle.get()
    codes, segments = label_rules.encode(shard.columns[SEGMENT])
    return Tally(segments, np.bincount(codes, shard.lengths + 1, len(segments)))


def ranks_of(segments: pa.Array, shard: Shard) -> np.ndarray:
    """By basket: its segment's position among some, or -1."""
    codes, own = label_rules.encode(shard.columns[SEGMENT])
    return positions_among(own, segments)[codes]


def _bucket_of(segments: pa.Array, buckets: np.ndarray, shard: Shard) -> np.ndarray:
    return buckets[ranks_of(segments, shard)]


def split_off(
    context: Context, handle: Handle, segments: Handle, large: np.ndarray
) -> list[Summary]:
    """Keep the baskets of all small segments, and then those of each large one."""
    shard, summaries = handle.get(), []
    ranks = ranks_of(segments.get(), shard)
    if len(shard.columns) == 1:  # only pairing visits needs the keys
        shard = replace(shard, keys=None)
    context.keep(
        shard.take(np.flatnonzero(~np.isin(ranks, large))) if len(large) else shard, stays=True
    )
    for rank in large:
        context.keep(own := shard.take(np.flatnonzero(ranks == rank)), stays=True)
        summaries.append(Summary.of(own))
    return summaries


def one_segment(run: Run, data: Dataset, segment: pa.Array) -> Dataset:
    outcomes = run.map("segments", keep_segment, [(shard, segment) for shard in data.shards])
    return data.with_shards((outcome.kept[0], outcome.value) for outcome in outcomes)


def keep_segment(context: Context, handle: Handle, segment: pa.Array) -> Summary:
    shard: Shard = handle.get()
    context.keep(own := shard.take(np.flatnonzero(ranks_of(segment, shard) == 0)), stays=True)
    return Summary.of(own)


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


def _answer(
    run: Run, job: Job, rank: int, data: Dataset, sink_for: Callable[[pa.Array, int], Sink]
) -> int:
    segment, was_quiet, run.is_quiet = job.segments[rank : rank + 1], run.is_quiet, True
    try:
        question = job.question(run, data, job.options)
        return question.answer(sink_for(segment, question.data.baskets))
    except NoPairs:
        return 0
    except TooManyResults as error:
        raise TooManyResults(f"In the segment {segment[0].as_py()!r}: {error.args[0]}") from None
    finally:
        run.is_quiet = was_quiet


def _count(run: Run, job: Job, data: Dataset) -> dict[int, int]:
    return ItemsetQuestion(run, data, job.options).count(job.running.algorithm)


@contextlib.contextmanager
def _inside(context: Context, job: Job) -> Iterator[Run]:
    with on_own_cores(context, job.task_bytes) as run:
        run.options = job.running
        yield run


def _datasets(job: Job, shard: Shard) -> Iterator[tuple[int, Dataset]]:
    ranks = ranks_of(job.segments, shard)
    order = np.argsort(ranks, kind="stable")
    for chosen in np.split(order, np.flatnonzero(np.diff(ranks[order])) + 1):
        own = shard.take(chosen)
        yield (
            int(ranks[chosen[0]]),
            job.blank.with_shards([(Held(own, own.nbytes), Summary.of(own))]),
        )


class Kept(Sink):
    """Leaves a task's payloads with its context."""

    def __init__(self, context: Context, encoder: Encoder) -> None:
        self.encoder, self._context = encoder, context

    def accept(self, payload: Any) -> None:
        self._context.keep(payload)


def _joint(run: Run, job: Job, shard: Shard) -> Joint | None:
    if not suits_joint_search(job.options, job.running, job.blank):
        return None
    return Joint(run, job.blank, job.options, shard, job.segments, ranks_of(job.segments, shard))


def answer_segments(context: Context, shared: Handle, bucket: Handle, encoder: Encoder) -> int:
    job, shard, rows = shared.get(), bucket.get(), []

    def batches(run: Run) -> Batches:
        for rank, data in _datasets(job, shard):
            (kept := Memory()).start(None, max(run.room, LEAST_KEPT_BYTES))
            rows.append(_answer(run, job, rank, data, partial(InSegment, kept)))
            yield from kept.batches

    with _inside(context, job) as run:
        if joint := _joint(run, job, shard):
            return joint.answer(Kept(context, encoder))
        for payload in encoder(batches(run)):
            context.keep(payload)
    return sum(rows)


def count_segments(context: Context, shared: Handle, bucket: Handle) -> list[dict[int, int]]:
    job, shard = shared.get(), bucket.get()
    with _inside(context, job) as run, contextlib.suppress(TooManyResults):
        if joint := _joint(run, job, shard):
            return joint.counts()
    with _inside(context, job) as run:
        return [_count(run, job, data) for _, data in _datasets(job, shard)]
