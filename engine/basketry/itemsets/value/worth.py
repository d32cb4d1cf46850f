"""Adding up the values of items, and of sets that another miner has found."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from basketry.data.alphabet import Alphabet
from basketry.data.dataset import Dataset
from basketry.data.shard import Shard
from basketry.itemsets.chunks import PlainSets, bundles, expand
from basketry.itemsets.counting import count_sets
from basketry.itemsets.query import Chunk
from basketry.itemsets.rows import Coding
from basketry.itemsets.value.kernels import add_up_items
from basketry.runtime.run import Run
from basketry.runtime.summing import summed
from basketry_workers import Context, Handle

ROOM_PER_SET = 2000  # in the driver and in the tasks, which get only part of the room


def item_figures(run: Run, data: Dataset, keys: pa.Array, required: pa.Array) -> np.ndarray:
    """In the baskets with the required items, a row each of counts, values and bounds, by key."""
    return summed(run, "value", _item_figures, data.shards, Coding(keys, required))


def _item_figures(_context: Context, shard: Shard, coding: Coding) -> np.ndarray:
    shard = shard.holding(coding.required)
    own, figures = (
        np.zeros((3, len(shard.labels)), np.int64),
        np.zeros((3, len(coding.keys) + 1), np.int64),
    )
    own[0] = shard.counts
    add_up_items(shard.offsets, shard.items, shard.values, own[1], own[2])
    figures[:, shard.positions_among(coding.keys)] = own
    return figures[:, :-1]


def item_worths(run: Run, data: Dataset) -> np.ndarray:
    return item_figures(run, data, data.keys, data.keys[:0])[1]


def with_values(
    run: Run, data: Dataset, alphabet: Alphabet, chunks: Iterable[Chunk]
) -> Iterator[Chunk]:
    """As many sets in each pass over the baskets as the memory allows."""
    if not data.value_scale or data.itemsets:  # which bring their values
        yield from chunks
        return
    worths = item_worths(run, data)
    for some in bundles(chunks, run.room // ROOM_PER_SET):
        sets = PlainSets.joined([expand(chunk.handle.get(), alphabet.places) for chunk in some])
        values = count_sets(run, data, sets.offsets, sets.items, worths)
        ends = np.cumsum([chunk.extent.rows for chunk in some])[:-1]
        calls = [
            (chunk.handle, own.copy())
            for chunk, own in zip(some, np.split(values, ends), strict=True)
        ]
        for chunk, outcome in zip(some, run.map("value", keep_with_values, calls), strict=True):
            yield chunk._replace(handle=outcome.kept[0])


def keep_with_values(context: Context, chunk: Handle, values: np.ndarray) -> None:
    context.keep(chunk.get()._replace(worth=values))
