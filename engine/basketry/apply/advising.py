"""Recommending for every basket of a dataset, as a stream in the order of the baskets' keys."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry.apply.keys import in_ranges_of_keys, shown_keys
from basketry.apply.recommend import Recommender, usual_top
from basketry.common import arrays
from basketry.data.dataset import Dataset
from basketry.data.labels import as_text
from basketry.data.lookup import note_absent, places_of
from basketry.output.question import deliver
from basketry.output.sinks import Encoder, Sink, rows_at_a_time
from basketry.runtime.run import Run
from basketry_workers import Context, Handle
from basketry_workers.store import random_access


class Advising(NamedTuple):
    """A recommender, and the dataset's keys for its items."""

    recommender: Recommender
    keys: pa.Array
    items: np.ndarray  # by key; then -1
    top: int
    target: str | None
    is_target: np.ndarray  # by key, as `items`: whether it is a value of the column to predict

    @classmethod
    def of(
        cls, recommender: Recommender, data: Dataset, top: int | None, is_test: bool
    ) -> Advising:
        places = places_of(recommender.labels, recommender.codes, data)
        if is_test or (places < 0).all():  # a few baskets to advise lack most items
            note_absent(recommender.labels, places)
        items = np.full(len(data.keys) + 1, -1, np.int32)
        items[places[places >= 0]] = np.flatnonzero(places >= 0)
        target = recommender.target_among(recommender.origin.get("bins") or data.bins)
        is_target = np.zeros(len(items), bool)
        if target:
            is_target[:-1] = arrays.to_numpy(pc.starts_with(as_text(data.labels), f"{target}="))
        return cls(recommender, data.keys, items, usual_top(top, target), target, is_target)


class Ready(NamedTuple):
    """Baskets in the order of their keys, in the recommender's items."""

    keys: pa.Array
    offsets: np.ndarray
    items: np.ndarray

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in self)


def recommend_all(
    run: Run, data: Dataset, recommender: Recommender, top: int | None, sink: Sink
) -> None:
    advising = Advising.of(recommender, data, top, is_test=False)
    shared, (shards, key_type) = run.pool.share(advising), in_ranges_of_keys(run, data.shards)
    key_type = key_type or pa.int64()
    nothing = recommender.table(*np.zeros((3, 0), np.int64))
    sink.start(nothing.schema.insert(0, pa.field("basket", key_type)), run.room)
    longest = pc.max(pc.binary_length(as_text(recommender.labels))).as_py() or 0
    items = (
        recommender.fields["antecedents"].size + recommender.fields["consequents"].size
    ) // max(1, len(recommender.preferred))
    per_basket = max(1, min(advising.top, len(recommender.labels)))
    batch = rows_at_a_time(run.task_bytes, longest, items + 2) // per_basket + 1
    step = max(batch, sink.rows_per_task // per_basket)

    def calls() -> Iterator[tuple[Handle, Handle, range, Encoder]]:
        own = (
            (shard, shared, first, key_type)
            for shard, first in zip(shards, data.firsts, strict=False)
        )
        for outcome in run.map("recommend", make_ready, own, 1):
            for start in range(0, outcome.value, step):
                baskets = range(start, min(start + step, outcome.value), batch)
                yield outcome.kept[0], shared, baskets, sink.encoder

    sink.rows += deliver(run, run.map("recommend", recommend_some, calls(), 2), sink)


def make_ready(
    context: Context, handle: Handle, shared: Handle, first: int, key_type: pa.DataType
) -> int:
    shard, advising = handle.get(), shared.get()
    keys = shown_keys(shard.keys_from(first), key_type)
    if shard.keys is not None:
        order = arrays.to_numpy(pc.sort_indices(keys)).view(np.int64)
        shard, keys = shard.take(order), arrays.take(keys, order)
    shown = np.where(advising.is_target, -1, advising.items)[shard.positions_among(advising.keys)]
    context.keep(Ready(keys, shard.offsets, shown[shard.entries]), stays=True)
    return len(shard)


def recommend_some(
    context: Context, handle: Handle, shared: Handle, starts: range, encoder: Encoder
) -> int:
    ready, advising, rows = random_access(handle), shared.get(), []

    def batches() -> Iterator[pa.RecordBatch]:
        for start in starts:
            context.raise_if_stopped()
            offsets = ready.offsets[start : min(start + starts.step, starts.stop) + 1]
            baskets, *chosen = advising.recommender.choose(offsets, ready.items, advising.top)
            table = advising.recommender.table(*chosen)
            rows.append(len(table))
            keys = arrays.take(ready.keys, start + baskets)
            yield from table.add_column(0, "basket", keys).to_batches()

    for payload in encoder(batches()):
        context.keep(payload)
    return sum(rows)
