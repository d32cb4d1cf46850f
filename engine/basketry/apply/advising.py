"""Recommending for every basket of a dataset, as a stream in the order of the baskets' keys."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry.apply.recommend import Recommender, usual_top
from basketry.common import arrays
from basketry.data import labels as label_rules
from basketry.data.dataset import Dataset
from basketry.data.labels import KEY_JOINT, as_text
from basketry.data.lookup import note_absent, places_of
from basketry.data.shard import Shard
from basketry.output.sinks import Encoder, Sink, rows_at_a_time
from basketry.runtime.exchange import exchange
from basketry.runtime.run import Run
from basketry_workers import Context, Handle
from basketry_workers.store import random_access

SAMPLED_KEYS = 64  # of each shard, to cut the keys into ranges of about equal size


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
    ) -> "Advising":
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
    shared, (shards, sizes, key_type) = run.pool.share(advising), _in_ranges_of_keys(run, data)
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
        firsts = np.cumsum([0, *sizes]).tolist()
        own = (
            (shard, shared, first, key_type) for shard, first in zip(shards, firsts, strict=False)
        )
        for outcome in run.map("recommend", make_ready, own, 1):
            for start in range(0, outcome.value, step):
                baskets = range(start, min(start + step, outcome.value), batch)
                yield outcome.kept[0], shared, baskets, sink.encoder

    for outcome in run.map("recommend", recommend_some, calls(), 2):
        sink.rows += outcome.value
        with run.phase("write"):
            for payload in outcome.kept:
                sink.take(payload)


def _in_ranges_of_keys(run: Run, data: Dataset) -> tuple[list[Handle], list[int], pa.DataType]:
    """Shards whose keys follow each other; for baskets with no keys, the shards' sizes."""
    looks = run.map("recommend", sample_keys, [(shard,) for shard in data.shards])
    samples = [outcome.value for outcome in looks if outcome.value is not None]
    if not samples:
        return data.shards, data.sizes, pa.int64()
    keys, shards = label_rules.joined(samples), data.shards
    if len(shards) > 1:
        ranks = np.arange(1, len(shards)) * len(keys) // len(shards)
        place = partial(_range_of_keys, arrays.take(keys.sort(), ranks))
        shards = exchange(run, shards.copy(), len(shards), place)
    return shards, [0] * len(shards), keys.type


def _shown(keys: pa.Array, kind: pa.DataType | None = None) -> pa.Array:
    """By default, as integers if all are."""
    if pa.types.is_string(keys.type):
        keys = pc.replace_substring(as_text(keys), KEY_JOINT, " | ")
        keys = keys if kind else label_rules.as_integers_if_all_are(keys)
    return keys.cast(kind or keys.type)


def sample_keys(_context: Context, shard: Handle) -> pa.Array | None:
    if not (keys := shard.get().keys):
        return None
    return arrays.take(_shown(keys), np.arange(SAMPLED_KEYS) * len(keys) // SAMPLED_KEYS)


def _range_of_keys(bounds: pa.Array, shard: Shard) -> np.ndarray:
    both = pa.concat_arrays([bounds, _shown(shard.keys_from(0), bounds.type)])
    ranks = arrays.to_numpy(pc.rank(both, tiebreaker="dense"))
    return np.searchsorted(ranks[: len(bounds)], ranks[len(bounds) :], "right")


def make_ready(
    context: Context, handle: Handle, shared: Handle, first: int, key_type: pa.DataType
) -> int:
    shard, advising = handle.get(), shared.get()
    keys = _shown(shard.keys_from(first), key_type)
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
