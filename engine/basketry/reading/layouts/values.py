"""The `long` and `lines` layouts: each value, list entry or part of a text is an item."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry.common import arrays
from basketry.data.labels import as_text
from basketry.reading.columns import are_valid, is_list, labelled
from basketry.reading.flow import Ledger
from basketry.reading.layouts.cells import Cells
from basketry.reading.layouts.splitting import split_cells


@dataclass(frozen=True)
class Values:
    columns: Sequence[str]
    missing: Sequence[str]
    split: str | None

    def __call__(self, table: pa.Table, _ledger: Ledger) -> Cells:
        return Cells.joined([self._cells(table, name) for name in self.columns])

    def _cells(self, table: pa.Table, name: str) -> Cells:
        codes, labels = labelled(table, name, self.missing)
        if not (is_list(table[name].type) or self.split):
            return Cells.of(codes, labels)
        rows = np.arange(len(table), dtype=np.int32)
        if is_list(table[name].type):
            rows, filled = _repeated(rows, table[name]), arrays.to_numpy(table[name].is_valid())
        else:
            filled = are_valid(codes, labels)
        if self.split:
            parted = pc.split_pattern if is_list(table[name].type) else split_cells
            lists = arrays.take(parted(as_text(labels), self.split), codes)
            codes, labels = labelled(pa.table({name: lists}), name, self.missing)
            rows = _repeated(rows, lists)
        return Cells(rows, codes, labels, filled)


def _repeated(rows: np.ndarray, lists: pa.Array | pa.ChunkedArray) -> np.ndarray:
    return np.repeat(rows, arrays.to_numpy(pc.list_value_length(lists)))
