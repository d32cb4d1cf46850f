"""The itemsets of many segments in one search, which takes no planning for each.

An item in a segment counts as an item of its own. So no basket joins two segments, and each leader
brings its segment's threshold.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.common.options import ItemsetOptions, Running
from basketry.data import labels as label_rules
from basketry.data.alphabet import Alphabet
from basketry.data.dataset import Dataset, least_count
from basketry.data.lookup import find_items
from basketry.data.shard import Shard
from basketry.itemsets.auto.plan import Auto
from basketry.itemsets.chunks import chunks_of, expand
from basketry.itemsets.query import UNLIMITED, Query
from basketry.itemsets.schema import itemset_batch
from basketry.itemsets.searches import KINDS
from basketry.native.kernels.memory import padded
from basketry.output.sinks import rows_at_a_time
from basketry.runtime.run import Run
from basketry_workers.store import Held

USUAL_ITEMS = 8


def suits_joint_search(options: Any, running: Running, data: Dataset) -> bool:
    if type(options) is not ItemsetOptions or running.algorithm != "auto":
        return False
    is_plain = not (options.top or options.include or data.ancestry or data.value_scale)
    return (
        is_plain and options.kind != "generators" and (options.kind == "all" or not options.exclude)
    )


def with_segments(
    rows: pa.RecordBatch, segments: pa.Array, baskets: np.ndarray, ranks: np.ndarray
) -> pa.RecordBatch:
    """`ranks` says, by row, which of the segments it is of."""
    rows = rows.add_column(0, "segment", arrays.take(segments, ranks))
    return rows.append_column("baskets", arrays.from_numpy(baskets[ranks]))


def itemsets_of_all(
    run: Run,
    data: Dataset,
    options: ItemsetOptions,
    shard: Shard,
    segments: pa.Array,
    ranks: np.ndarray,
) -> Iterator[pa.RecordBatch]:
    """`ranks` are by basket. The rows come as each segment alone would give them."""
    places = shard.positions_among(data.keys)
    order = label_rules.label_order(arrays.take(data.labels, places))
    first, width = int(ranks.min()), max(1, len(order))
    own = (
        np.repeat((ranks - first).astype(np.int64) * width, shard.lengths)
        + np.argsort(order)[shard.entries]
    )
    codes, keys = label_rules.encode(arrays.from_numpy(own))
    (items := padded(len(codes), np.int32))[: len(codes)] = codes
    joint = Shard(keys, np.bincount(codes, minlength=len(keys)), shard.offsets, items)
    baskets = np.bincount(ranks - first)
    floors = np.array([min(least_count(n, options), n + 1) for n in baskets.tolist()], np.int32)
    tiers, ids = np.divmod(arrays.to_numpy(keys), width)
    is_kept = (joint.counts >= floors[tiers]) & ~find_items(data, "exclude", options.exclude)[
        places[order[ids]]
    ]
    kept = np.flatnonzero(is_kept)[np.argsort(arrays.to_numpy(keys)[is_kept])]
    labels = label_rules.for_results(arrays.take(data.labels, places[order[ids[kept]]]))[0]
    alphabet, tiers = (
        Alphabet(kept, arrays.take(keys, kept), labels, joint.counts[kept], len(shard)),
        tiers[kept],
    )
    lengths = options.min_length, min(options.max_length or UNLIMITED, UNLIMITED)
    query = Query(
        int(floors.min()),
        KINDS[options.kind],
        *lengths,
        limit=options.limit,
        tiers=tiers,
        floors=floors[tiers],
    )
    query = replace(
        query, chunk_rows=rows_at_a_time(run.task_bytes, alphabet.longest_label, USUAL_ITEMS)
    )
    run.pool.task_bytes = UNLIMITED  # no leader is split, which would lose its threshold
    whole = Dataset(
        [Held(joint, 0)], keys, keys, joint.counts, Counter({int(shard.lengths.max()): len(shard)})
    )
    for chunk in chunks_of(Auto(run, whole, alphabet, query)):
        offsets, ids, counts, _ = expand(chunk.handle.get(), alphabet.ids)
        own = tiers[ids[offsets[:-1]]]
        rows = itemset_batch(alphabet.labelled(offsets, alphabet.values[ids]), counts, baskets[own])
        yield with_segments(rows, segments[first:], baskets, own)
