"""Tables and matrices in memory: pandas, Polars, Arrow streams, NumPy and SciPy."""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from basketry import arrays
from basketry.data.shard import group_pairs
from basketry.errors import BasketryError
from basketry.options import Reading
from basketry.readers.columnar import slices
from basketry.readers.first_rows import SAMPLE_ROWS, folded
from basketry.readers.plan import Planning
from basketry.readers.python import Lists, labels_from, table_from_columns
from basketry.readers.tables import Ready, Tables
from basketry.wording import typed


def is_a(data: Any, module: str, name: str) -> bool:
    """Without importing a library that the user has not."""
    return module in sys.modules and isinstance(data, getattr(sys.modules[module], name))


def is_sparse_matrix(data: Any) -> bool:
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(data))


def _pieces(table: pa.Table, planning: Planning) -> Iterator[Ready]:
    return map(Ready, slices(table, planning.part_bytes(table.nbytes)))


def from_arrow(table: pa.Table, how: str, planning: Planning) -> Tables:
    table = table.rename_columns([name.strip() for name in table.column_names])
    return Tables(
        "the table", table[:SAMPLE_ROWS], lambda names: _pieces(table.select(names), planning), how
    )


def from_pandas(frame: Any, planning: Planning) -> Tables:
    """Converts only the columns that are needed."""
    index = [name for name in frame.index.names if name is not None and name not in frame.columns]
    labels = [
        int(label) if isinstance(label, float) and label.is_integer() else label
        for label in (*index, *frame.columns)
    ]
    names = [str(label[-1] if isinstance(label, tuple) else label).strip() for label in labels]

    def table(wanted: set[str], rows: Any) -> pa.Table:
        series = [*map(rows.index.get_level_values, index), *(column for _, column in rows.items())]
        return table_from_columns(
            (
                name,
                column.sparse.to_dense() if is_a(column.dtype, "pandas", "SparseDtype") else column,
            )
            for name, column in zip(names, series, strict=True)
            if name in wanted
        )

    return Tables(
        "the data frame",
        table(set(names), frame.iloc[:SAMPLE_ROWS]),
        lambda wanted: _pieces(table(set(wanted), frame), planning),
        "pandas",
        index=names[: len(index)],
        integer_names={
            n for n, label in zip(names, labels, strict=True) if isinstance(label, int | np.integer)
        },
    )


def flag_frame(frame: Any, options: Reading) -> Lists | None:
    """A frame whose columns are all sparse or all boolean, read without passing through Arrow."""
    kinds = set(frame.dtypes)
    is_sparse = all(is_a(kind, "pandas", "SparseDtype") for kind in kinds)
    if (
        not kinds
        or options.layout not in (None, "onehot")
        or options.basket
        or options.item
        or options.where
    ):
        return None
    if not is_sparse and kinds != {np.dtype(bool)}:
        return None
    index = frame.index
    if any(index.names) and not index.is_unique:
        return None  # the table reader joins the rows of a basket
    dropped = set(map(folded, options.drop))
    if not dropped <= {folded(str(name)) for name in frame.columns}:
        return None  # the table reader names the nearest column
    frame = (
        frame.loc[:, [folded(str(n)) not in dropped for n in frame.columns]] if dropped else frame
    )
    labels = labels_from([name[-1] if isinstance(name, tuple) else name for name in frame.columns])
    lists = (
        from_sparse_columns(sparse_columns(frame), labels)
        if is_sparse
        else dense_matrix(frame.to_numpy(), labels)
    )
    return lists._replace(keys=labels_from(index.tolist())) if index.name else lists


def sparse_columns(frame: Any) -> list[Any]:
    """The frame's own accessor makes a Series of each column, which takes far longer."""
    if hasattr(frame, "_iter_column_arrays"):
        return list(frame._iter_column_arrays())
    return [series.array for _, series in frame.items()]


def from_sparse_columns(sparse: list[Any], labels: pa.Array) -> Lists:
    rows = [
        np.flatnonzero(np.asarray(column) > 0)
        if isinstance(column.fill_value, int | float | np.number | np.bool_)
        and column.fill_value > 0
        else column.sp_index.indices[column.sp_values > 0]
        for column in sparse
    ]
    columns = np.repeat(np.arange(len(rows), dtype=np.int32), list(map(len, rows)))
    return _from_pairs(np.concatenate(rows), columns, len(sparse[0]), labels)


def dense_matrix(matrix: np.ndarray, labels: pa.Array | None = None) -> Lists:
    present = matrix if matrix.dtype == bool else matrix > 0
    height, width = matrix.shape
    if present.flags.f_contiguous:
        columns, rows = np.divmod(np.flatnonzero(present.T), max(1, height))
    else:
        rows, columns = np.divmod(np.flatnonzero(present), max(1, width))
    return _from_pairs(rows, columns, height, labels or arrays.from_numpy(np.arange(width)))


def sparse_matrix(matrix: Any) -> Lists:
    entries = matrix.tocsr().tocoo()
    present = entries.data > 0
    labels = arrays.from_numpy(np.arange(matrix.shape[1]))
    return _from_pairs(entries.row[present], entries.col[present], matrix.shape[0], labels)


def _from_pairs(rows: np.ndarray, columns: np.ndarray, height: int, labels: pa.Array) -> Lists:
    offsets, codes = group_pairs(rows, columns.astype(np.int32), height)
    return Lists(
        offsets, pa.DictionaryArray.from_arrays(arrays.from_numpy(codes), labels, safe=False), True
    )


def is_flag_matrix(matrix: np.ndarray, layout: str | None) -> bool:
    if layout or matrix.dtype.kind not in "biuf":
        return layout == "onehot"
    if matrix.dtype == bool or not np.any((matrix > 1) | (matrix < 0)):
        return True
    raise BasketryError(
        f"The array holds numbers other than 0 and 1. Add {typed(layout='onehot')} if they are "
        f"quantities, or {typed(layout='lines')} if they are the items."
    )
