"""Rows that stay on a cluster, as the blocks of a Ray Dataset."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pyarrow as pa

from basketry.output.question import Kind
from basketry.output.sinks import Batches, Sink
from basketry_workers import Handle
from basketry_workers.ray.datasets import dataset_of


class OnCluster(Sink):
    rows_per_task = 1 << 19

    def start(self, schema: pa.Schema, room: int) -> None:
        super().start(schema, room)
        self.encoder = partial(_as_table, schema)
        self.blocks: list[Any] = []  # handles, or tables that the driver made

    def accept(self, payload: Any) -> None:
        self.blocks.append(payload)

    def take(self, kept: Handle) -> None:
        self.accept(kept)

    @property
    def size(self) -> int:
        return self.rows

    def read(self, _kind: Kind) -> pa.Table:
        tables = (own if isinstance(own, pa.Table) else own.get() for own in self.blocks)
        return pa.concat_tables([self.schema.empty_table(), *tables])

    def to_ray(self) -> Any:
        return dataset_of(self.blocks or [self.schema.empty_table()])


def _as_table(schema: pa.Schema, batches: Batches) -> Iterator[pa.Table]:
    if len(table := pa.Table.from_batches(batches, schema)):
        yield table
