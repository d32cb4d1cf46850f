"""Many segments in one search, which takes no planning for each.

An item in a segment counts as an item of its own. So no basket joins two segments, and each leader
brings its segment's threshold. The rows come as each segment alone would give them.

A search for the top, or from named items, skips most sets when a segment is alone. Jointly more are
listed, which is tried only for as long as it is quicker.
"""

import contextlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry.common import arrays
from basketry.common.errors import TooManyResults
from basketry.common.options import ItemsetOptions, PartnerOptions, Running
from basketry.data import labels as label_rules
from basketry.data.ancestry import Ancestry
from basketry.data.dataset import Dataset, Segments, least_count
from basketry.data.shard import Shard
from basketry.itemsets.query import UNLIMITED
from basketry.itemsets.question import ItemsetQuestion
from basketry.native.kernels.memory import padded
from basketry.output.question import Question
from basketry.output.sinks import Batches, Memory, Sink
from basketry.questions.segments import rounds
from basketry.questions.segments.dividing import ranks_of
from basketry.runtime.run import Run
from basketry_workers.store import Held

SETS_PER_SEGMENT = 4000  # take less time to list than one segment's search takes to plan


class Unsuited(Exception):
    """The segments must be searched one by one."""


def check(options: Any, running: Running) -> None:
    is_suited = running.algorithm == "auto" and not getattr(options, "apart", False)
    if isinstance(options, ItemsetOptions):
        is_suited &= options.kind != "generators" and len(options.include) < 2
        is_suited &= options.min_value is None
    if not is_suited:
        raise Unsuited


def together(blank: Dataset, shard: Shard, segments: pa.Array, options: Any) -> Dataset:
    """A shard of consecutive segments. Its items are in order of segment, and then of label."""
    ranks = ranks_of(segments, shard)
    first, baskets = int(ranks.min()), np.bincount(ranks - ranks.min())
    own = shard.positions_among(blank.keys)  # -1 for an item of skipped rows only
    places = np.sort(own[own >= 0])
    places = places[label_rules.label_order(arrays.take(blank.labels, places))]
    order, width = np.zeros(len(blank.keys) + 1, np.int64), max(1, len(places))
    order[places] = np.arange(len(places))
    starts = np.repeat((ranks - first).astype(np.int64) * width, shard.lengths)
    codes, numbers = label_rules.encode(arrays.from_numpy(starts + order[own][shard.entries]))
    (items := padded(len(codes), np.int32))[: len(codes)] = codes
    counts, by_number = np.bincount(codes), np.argsort(arrays.to_numpy(numbers))
    joined = Shard(arrays.from_numpy(np.argsort(by_number)), counts, shard.offsets, items)
    of_item, ids = np.divmod(arrays.to_numpy(numbers)[by_number], width)
    floors = [min(least_count(n, options), n + 1) for n in baskets.tolist()]
    divided = Segments(
        segments[first : first + len(baskets)],
        baskets,
        np.array(floors, np.int32),
        of_item,
        places[ids],
        blank,
    )
    return Dataset(
        [Held(replace(joined, values=shard.values), 0)],
        arrays.from_numpy(np.arange(len(ids))),
        arrays.take(blank.labels, divided.places),
        counts[by_number],
        Counter({int(shard.lengths.max()): len(shard)}),
        reading=blank.reading,
        ancestry=_ancestry(divided),
        value_scale=blank.value_scale,
        segments=divided,
    )


def _ancestry(segments: Segments) -> Ancestry:
    if not segments.source.ancestry:
        return Ancestry()
    starts, ancestors = segments.source.ancestry.lists(len(segments.source.keys))
    lists = arrays.take(arrays.list_array(starts, arrays.from_numpy(ancestors)), segments.places)
    lower = arrays.to_numpy(lists.value_parent_indices())
    higher = segments.find(segments.of_item[lower], arrays.to_numpy(lists.flatten()))
    return Ancestry(lower[higher >= 0], higher[higher >= 0])


def answer(
    run: Run, data: Dataset, question: type[Question], options: Any, schema: pa.Schema, sink: Sink
) -> int:
    run.pool.task_bytes = UNLIMITED  # no leader is split, which would lose its threshold
    is_named = getattr(options, "antecedent", ()) or getattr(options, "consequent", ())
    if isinstance(options, PartnerOptions) or not (options.top or is_named):
        return question(run, data, options).answer(sink)

    def listing(data: Dataset, options: Any) -> pa.Table:
        (rows := Memory()).start(schema, run.room)
        with _within_budget(data, options) as (own, limited):
            question(run, own, limited).answer(rows)
        return rows.table()

    if rounds.suits(options):
        table = rounds.best_in_rounds(listing, data, options, schema)
    else:
        table = listing(data, options)
    sink.pour(table)
    return len(table)


def count(
    run: Run, data: Dataset, options: ItemsetOptions, schema: pa.Schema
) -> list[dict[int, int]]:
    """By segment, the number of itemsets of each length."""
    assert data.segments
    run.pool.task_bytes, lengths = UNLIMITED, LengthsBySegment(data)
    if options.top:
        answer(run, data, ItemsetQuestion, options, schema, lengths)
    else:
        with _within_budget(data, options) as (own, limited):
            ItemsetQuestion(run, own, limited).answer(lengths)
    counts: list[dict[int, int]] = [{} for _ in data.segments.baskets]
    for at, sets in sorted(lengths.found.items()):
        counts[at // lengths.width][at % lengths.width] = sets
    return counts


@contextlib.contextmanager
def _within_budget(data: Dataset, options: Any) -> Iterator[tuple[Dataset, Any]]:
    assert data.segments
    most = min(options.limit, SETS_PER_SEGMENT * len(data.segments.baskets))
    limited = replace(data, segments=data.segments._replace(most_sets=most))
    try:
        yield limited, replace(options, limit=most)
    except TooManyResults:
        raise Unsuited from None


class LengthsBySegment(Sink):
    """Counts itemsets by segment and length."""

    def __init__(self, data: Dataset) -> None:
        assert data.segments
        self.found, self.width = Counter[int](), data.longest + 1
        self.encoder = partial(_cells, data.segments, self.width)

    def accept(self, payload: np.ndarray) -> None:
        self.found.update({int(at): int(payload[at]) for at in np.flatnonzero(payload)})


def _cells(segments: Segments, width: int, batches: Batches) -> Iterator[np.ndarray]:
    for batch in batches:
        starts = segments.of_rows(batch).astype(np.int64) * width
        yield np.bincount(starts + arrays.to_numpy(pc.list_value_length(batch["items"])))
