"""The keys of the baskets that hold some items."""

import numpy as np
import pyarrow as pa

from basketry.apply.keys import in_ranges_of_keys, shown_keys
from basketry.common import arrays
from basketry.common.options import Holding
from basketry.data.dataset import Dataset
from basketry.data.lookup import find_items
from basketry.data.shard import Shard
from basketry.output.question import deliver
from basketry.output.sinks import Encoder, Sink
from basketry.runtime.run import Run
from basketry_workers import Context, Handle


def list_holders(run: Run, data: Dataset, options: Holding, sink: Sink) -> None:
    """In the order of their keys, or of their numbers if they have none."""
    masks = [find_items(data, "include", [item]) for item in options.include]
    masks.append(find_items(data, "exclude", options.exclude))
    wanted = run.pool.share([arrays.take(data.keys, mask) for mask in masks])
    shards, key_type = in_ranges_of_keys(run, data.shards)
    sink.start(schema := pa.schema({"basket": key_type or pa.int64()}), run.room)
    calls = (
        (own, wanted, at, schema, sink.encoder)
        for own, at in zip(shards, data.firsts, strict=False)
    )
    sink.rows += deliver(run, run.map("keys", keep_holders, calls), sink)


def keep_holders(
    context: Context,
    handle: Handle,
    wanted: Handle,
    first: int,
    schema: pa.Schema,
    encoder: Encoder,
) -> int:
    """A basket must hold an item of each wanted group, but none of the last."""
    shard: Shard = handle.get()
    *needed, barred = (shard.held_of(keys) > 0 for keys in wanted.get())
    keys = arrays.take(shard.keys_from(first), np.all([*needed, ~barred], axis=0))
    batch = pa.record_batch([shown_keys(keys, schema[0].type).sort()], schema)
    for payload in encoder(iter([batch] if len(batch) else [])):
        context.keep(payload)
    return len(batch)
