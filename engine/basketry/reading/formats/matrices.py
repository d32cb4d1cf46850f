"""One-hot matrices: NumPy, SciPy, and the data frames that are such a matrix."""

from typing import Any

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.data.labels import labels_from
from basketry.data.presence import is_present
from basketry.data.shard import group_pairs
from basketry.reading.formats.python import Lists


def from_frame(frame: Any, is_sparse: bool) -> Lists:
    labels = labels_from([name[-1] if isinstance(name, tuple) else name for name in frame.columns])
    lists = (
        from_sparse_columns(sparse_columns(frame), labels)
        if is_sparse
        else from_dense(frame.to_numpy(), labels)
    )
    return lists._replace(keys=labels_from(frame.index.tolist())) if frame.index.name else lists


def sparse_columns(frame: Any) -> list[Any]:
    """The frame's own accessor makes a Series of each column, which takes far longer."""
    if hasattr(frame, "_iter_column_arrays"):
        return list(frame._iter_column_arrays())
    return [series.array for _, series in frame.items()]


def from_sparse_columns(sparse: list[Any], labels: pa.Array) -> Lists:
    is_filled = is_present(np.fromiter((column.fill_value for column in sparse), object))
    rows = [
        np.flatnonzero(is_present(column))
        if filled
        else column.sp_index.indices[is_present(column.sp_values)]
        for column, filled in zip(sparse, is_filled, strict=True)
    ]
    columns = np.repeat(np.arange(len(rows), dtype=np.int32), list(map(len, rows)))
    return _from_pairs(np.concatenate(rows), columns, len(sparse[0]), labels)


def from_dense(matrix: np.ndarray, labels: pa.Array | None = None) -> Lists:
    present, (height, width) = np.asarray(is_present(matrix)), matrix.shape
    if present.flags.f_contiguous:
        columns, rows = np.divmod(np.flatnonzero(present.T), max(1, height))
    else:
        rows, columns = np.divmod(np.flatnonzero(present), max(1, width))
    return _from_pairs(rows, columns, height, labels or arrays.from_numpy(np.arange(width)))


def from_sparse(matrix: Any) -> Lists:
    entries, labels = matrix.tocsr().tocoo(), arrays.from_numpy(np.arange(matrix.shape[1]))
    present = is_present(entries.data)
    return _from_pairs(entries.row[present], entries.col[present], matrix.shape[0], labels)


def _from_pairs(rows: np.ndarray, columns: np.ndarray, height: int, labels: pa.Array) -> Lists:
    offsets, codes = group_pairs(rows, columns.astype(np.int32), height)
    items = pa.DictionaryArray.from_arrays(arrays.from_numpy(codes), labels, safe=False)
    return Lists(offsets, items, True)
