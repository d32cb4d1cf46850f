"""The plan: small segments are dealt out, whole, to tasks, and a large one gets all workers."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.common.wording import counted
from basketry.data import labels as label_rules
from basketry.data.dataset import Dataset
from basketry.data.tally import Total
from basketry.itemsets.groups import BYTES_PER_ENTRY, TASKS_PER_WORKER
from basketry.itemsets.question import ItemsetQuestion
from basketry.output.question import Question, deliver
from basketry.output.sinks import Sink
from basketry.questions.segments.dividing import bucket_of, split_off, tally_segments
from basketry.questions.segments.tasks import (
    Job,
    answer_one,
    answer_segments,
    count_one,
    count_segments,
)
from basketry.runtime.exchange import WORKING_FACTOR, exchange
from basketry.runtime.run import Run
from basketry_workers import Handle

LEAST_TASK_ENTRIES = 20_000
LEAST_LARGE_ENTRIES = 200_000  # below this, one core is as quick as several


class PerSegment(Question):
    kind, kernels = ItemsetQuestion.kind, ()  # the catalogue goes by the whole's

    def __init__(self, whole: Question, asked: Any) -> None:
        """`whole` is the question as it would be for all the baskets together."""
        self.run, self.data, self.options, self._whole = whole.run, whole.data, asked, whole
        self.floor, self.ranked_by = 1, whole.ranked_by
        self._segments, self._entries = _segments_of(self.run, self.data)
        shown = pa.field("segment", self._segments.type)
        self.schema = whole.schema.insert(0, shown).append(pa.field("baskets", pa.int64()))

    def about(self) -> dict[str, Any]:
        about: dict[str, Any] = self._whole.about()
        about |= {"in_order": True} if self.options.top else {}
        if self.options.min_support and about.get("thresholds"):  # another count in each segment
            given = {"min_support": self.options.min_support, "min_count": self.options.min_count}
            about["thresholds"] = {
                name: own for name, own in (about["thresholds"] | given).items() if own is not None
            }
        return about

    def answer(self, sink: Sink) -> int:
        rows, kind, limit = 0, self._whole.kind, self.options.limit
        for job, buckets, large in self._in_order():
            calls = [(job, bucket, sink.encoder) for bucket in buckets]
            outcomes = self.run.map("segments", answer_segments, calls, 2)
            rows = deliver(self.run, outcomes, sink, kind, limit, rows)
            if large:
                rows += answer_one(self.run, job.get(), *large, sink)
            if rows > limit:
                raise kind.too_many(limit)
        return rows

    def count(self, _algorithm: str) -> dict[Any, dict[int, int]]:
        counts = []
        for job, buckets, large in self._in_order():
            for done in self.run.map("segments", count_segments, [(job, own) for own in buckets]):
                counts += done.value
            if large:
                counts.append(count_one(self.run, job.get(), large[1]))
        return dict(zip(label_rules.to_python(self._segments), counts, strict=True))

    def _in_order(self) -> Iterator[tuple[Handle, list[Handle], tuple[int, Dataset] | None]]:
        """Buckets of small segments, and then the rank and the baskets of the next large one."""
        run, data, buckets = self.run, self.data, self._buckets()
        large, segments = np.flatnonzero(buckets < 0), run.pool.share(self._segments)
        calls = [(shard, segments, large) for shard in data.shards]
        split, small = list(run.map("segments", split_off, calls)), []
        if len(large) < len(buckets):
            place = partial(bucket_of, self._segments, buckets)
            small = exchange(run, [done.kept[0] for done in split], buckets.max() + 1, place)
        visits = data.visits and replace(data.visits, shards=[])
        blank = replace(data, shards=[], counts=0 * data.counts, visits=visits)
        asked = type(self._whole), self.options, run.options, self.schema
        job, done = run.pool.share(Job(*asked, blank, self._segments, run.task_bytes)), 0
        for at, rank in enumerate(large.tolist()):
            own = blank.with_shards((piece.kept[at + 1], piece.value[at]) for piece in split)
            start, done = done, int(buckets[:rank].max(initial=-1)) + 1
            yield job, small[start:done], (rank, own)
        yield job, small[done:], None

    def _buckets(self) -> np.ndarray:
        """By segment, or -1 for a large one. A bucket holds consecutive small segments."""
        entries, tasks = self._entries, TASKS_PER_WORKER * self.run.pool.workers
        most = self.run.task_bytes // (WORKING_FACTOR * BYTES_PER_ENTRY)
        target = min(most, max(LEAST_TASK_ENTRIES, entries.sum() // tasks))
        is_large = entries > min(most, max(target, LEAST_LARGE_ENTRIES))
        marks = np.cumsum(np.where(is_large, 2 * target, entries))[~is_large] // max(1, target)
        buckets = np.full(len(entries), -1)
        buckets[~is_large] = np.unique(marks, return_inverse=True)[1]
        return buckets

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
