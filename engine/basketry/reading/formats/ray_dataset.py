"""A Ray Dataset, whose blocks go straight to the tasks."""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import pyarrow as pa

from basketry.common import arrays
from basketry.common.errors import BasketryError
from basketry.common.wording import listed
from basketry.reading.columns import plain
from basketry.reading.flow import MOST_PART_BYTES, Flow, Ledger, Reader
from basketry.reading.formats.columnar import slices
from basketry.reading.tables import SAMPLE_ROWS, Tables
from basketry_workers import Context, Handle
from basketry_workers.ray.datasets import as_arrow, blocks_of


class Block(NamedTuple):
    handle: Handle
    columns: list[str]
    is_long: bool = True

    def read(self, ledger: Ledger) -> Iterator[pa.Table]:
        table = as_arrow(self.handle)
        if absent := set(self.columns) - set(table.column_names):
            raise BasketryError(f"Some blocks of the dataset lack the column {listed(absent)}.")
        ledger.bytes_read += self.handle.nbytes
        yield from map(plain, slices(table.select(self.columns), MOST_PART_BYTES))


def read_dataset(dataset: Any, reader: Reader) -> Tables:
    blocks = blocks_of(dataset)
    if not (first := next(blocks, None)):
        raise BasketryError("The dataset is empty.")
    (outcome,) = reader.run.map("plan", first_rows, [(first,)])
    unread = [itertools.chain([first], blocks)]

    def flow(columns: list[str]) -> Flow:
        return Flow(Block(own, columns) for own in (unread.pop() if unread else blocks_of(dataset)))

    return Tables("the dataset", "Ray", outcome.value, flow)


def first_rows(_context: Context, block: Handle) -> pa.Table:
    table = plain(as_arrow(block)[:SAMPLE_ROWS])
    return pa.table(
        [pa.concat_arrays([arrays.whole(c)]) for c in table.columns], table.column_names
    )
