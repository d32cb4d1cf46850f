"""Encoding baskets once, to mine them many times."""

import os
from typing import Any

from basketry import __version__
from basketry.api import takes
from basketry.baskets import Baskets, as_baskets
from basketry.options import Reading, Running, sort_into
from basketry.output.atomic import replacing
from basketry.reading.formats.store import StoreWriter, as_section, shard_sections
from basketry.results import FileName
from basketry.runtime.run import start
from basketry_workers import Context, Handle


@takes(Reading, Running)
def encode(data: Any, output: FileName, **options: Any) -> Baskets:
    """Write baskets to a store, which is read without parsing, and return them as read from it."""
    reading, running = sort_into(options, Reading, Running)
    with replacing(os.fspath(output)) as file, start(running) as run:
        baskets = as_baskets(data, reading, run)
        baskets.refuse_overwriting(os.fspath(output))
        dataset, store = baskets.dataset(run), StoreWriter(file)
        outcomes = run.map("write", serialize_shard, [(shard,) for shard in dataset.shards])
        shards, has_keys = [], False
        for outcome in outcomes:
            shards.append([store.add(section.get()) for section in outcome.kept])
            has_keys |= outcome.value
        labels = None
        if dataset.labels is not dataset.keys:
            labels = store.add(as_section({"item": dataset.keys, "label": dataset.labels}))
        contents = {"shards": shards, "labels": labels, "has_keys": has_keys, "bins": dataset.bins}
        store.finish(contents | {"reading": dataset.reading, "written_by": __version__})
    return Baskets(output, Reading())


def serialize_shard(context: Context, handle: Handle) -> bool:
    shard = handle.get()
    for section in shard_sections(shard):
        context.keep(section)
    return shard.keys is not None
