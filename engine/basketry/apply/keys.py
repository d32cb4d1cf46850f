"""Putting baskets in the order of their keys, across shards."""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry.common import arrays
from basketry.data import labels as label_rules
from basketry.data.labels import KEY_JOINT, as_text
from basketry.data.shard import Shard
from basketry.runtime.exchange import exchange
from basketry.runtime.run import Run
from basketry_workers import Context, Handle

SAMPLED_KEYS = 64  # of each shard, to cut the keys into ranges of about equal size


def in_ranges_of_keys(run: Run, shards: list[Handle]) -> tuple[list[Handle], pa.DataType | None]:
    """Shards whose keys follow each other, and the keys' type, if there are any."""
    looks = run.map("keys", sample_keys, [(shard,) for shard in shards])
    samples = [outcome.value for outcome in looks if outcome.value is not None]
    if not samples:
        return shards, None
    keys = label_rules.joined(samples)
    if len(shards) > 1:
        ranks = np.arange(1, len(shards)) * len(keys) // len(shards)
        place = partial(_range_of_keys, arrays.take(keys.sort(), ranks))
        shards = exchange(run, shards.copy(), len(shards), place)
    return shards, keys.type


def shown_keys(keys: pa.Array, kind: pa.DataType | None = None) -> pa.Array:
    """By default, as integers if all are."""
    if pa.types.is_string(keys.type):
        keys = pc.replace_substring(as_text(keys), KEY_JOINT, " | ")
        keys = keys if kind else label_rules.as_integers_if_all_are(keys)
    return keys.cast(kind or keys.type)


def sample_keys(_context: Context, shard: Handle) -> pa.Array | None:
    if not (keys := shard.get().keys):
        return None
    return arrays.take(shown_keys(keys), np.arange(SAMPLED_KEYS) * len(keys) // SAMPLED_KEYS)


def _range_of_keys(bounds: pa.Array, shard: Shard) -> np.ndarray:
    both = pa.concat_arrays([bounds, shown_keys(shard.keys_from(0), bounds.type)])
    ranks = arrays.to_numpy(pc.rank(both, tiebreaker="dense"))
    return np.searchsorted(ranks[: len(bounds)], ranks[len(bounds) :], "right")
