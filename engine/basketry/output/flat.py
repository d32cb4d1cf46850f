"""Rows for spreadsheets, SQL and BI tools: no lists, and codes beside labels."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry.common import arrays
from basketry.output.origin import origin_of
from basketry.output.sinks import Batches, Encoder, Sink
from basketry_workers import Handle

SIZE = "_size"
NEEDS_QUOTES = ',|^"'
type Codes = tuple[pa.Array, pa.Array] | None  # labels, and the code of each


class Flat(Sink):
    """Gives another sink its rows flat."""

    def __init__(self, sink: Sink) -> None:
        self.sink, self.retains, self.rows_per_task = sink, sink.retains, sink.rows_per_task
        self.kernels = sink.kernels

    def start(self, schema: pa.Schema, room: int) -> None:
        super().start(schema, room)
        self.sink.start(flattened(pa.Table.from_batches([], schema)).schema, room)
        self.encoder = partial(_encoded, self.sink.encoder, _codes_of(schema))

    def accept(self, payload: Any) -> None:
        self.sink.accept(payload)

    def take(self, kept: Handle) -> None:
        self.sink.take(kept)


def _encoded(encoder: Encoder, codes: Codes, batches: Batches) -> Iterator[Any]:
    return encoder(pa.record_batch(_columns(batch, codes)) for batch in batches)


def flattened(table: pa.Table) -> pa.Table:
    return pa.table(_columns(table, _codes_of(table.schema)), metadata=table.schema.metadata)


def _codes_of(schema: pa.Schema) -> Codes:
    origin = origin_of(schema)
    if not ((codes := origin.get("codes", {})) or "label" in origin.get("reading", {})):
        return None
    return arrays.texts(list(codes)), arrays.texts(list(codes.values()))


def _columns(rows: pa.Table | pa.RecordBatch, codes: Codes) -> dict[str, pa.Array]:
    columns = {}
    for name, column in zip(rows.column_names, rows.columns, strict=True):
        if not pa.types.is_list(column.type):
            columns[name] = column
            continue
        offsets, items = arrays.list_parts(column)
        ids, labels = arrays.encode(items)
        columns[name] = _joined(offsets, ids, labels := labels.cast(pa.string()))
        if codes:  # in their own order, which stays when the labels change
            own = pc.coalesce(codes[1].take(pc.index_in(labels, value_set=codes[0])), labels)
            order = arrays.to_numpy(pc.sort_indices(own))
            ids = arrays.each_sorted(offsets, np.argsort(order)[ids])
            columns[f"{name}_codes"] = _joined(offsets, ids, arrays.take(own, order))
        columns[name + SIZE] = arrays.from_numpy(np.diff(offsets).astype(np.int64))
    return columns


def quoted(label: str) -> str:
    """A label with a comma or a quote is quoted as in CSV, so that no two sets read alike."""
    return '"{}"'.format(label.replace('"', '""')) if re.search(NEEDS_QUOTES, label) else label


def _joined(offsets: np.ndarray, ids: np.ndarray, labels: pa.Array) -> pa.Array:
    if (odd := pc.match_substring_regex(labels, NEEDS_QUOTES)).true_count:
        own = arrays.texts(list(map(quoted, labels.filter(odd).to_pylist())))
        labels = pc.replace_with_mask(labels, odd, own)
    lists = arrays.list_array(offsets, arrays.take(labels, ids))
    return pc.binary_join(lists, arrays.text_scalar(", "))
