"""What data in memory is: baskets, a table's records, rows or columns, or a one-hot matrix."""

import contextlib
import io
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from basketry.common.errors import CALLERS_OWN, BasketryError
from basketry.common.options import Reading
from basketry.common.wording import choices, typed
from basketry.data.presence import QUANTITY_TYPES, is_present
from basketry.reading.detect.first_rows import ENOUGH_ROWS, FEW_ROWS, looks_long
from basketry.reading.detect.formats import refuse_results
from basketry.reading.detect.samples import is_named_like_a_key
from basketry.reading.files import Files, find_files, identity_of, spooled
from basketry.reading.flow import Reader
from basketry.reading.formats import frames, matrices
from basketry.reading.formats.frames import is_a
from basketry.reading.formats.python import Lists, is_nested, read_lists
from basketry.reading.tables import SAMPLE_ROWS, Tables

ROW_OPTIONS = {"basket", "item", "label", "fill", "where", "having"}  # these take a table's columns
ROW_OPTIONS |= {"join", "parent", "per", "value", "customer", "time"}


class Fetched(list[Any]):
    """A database cursor's rows."""

    names: list[str]


def located(data: Any) -> Any:
    """Files for names or an open file; other data as something that can be read twice."""
    if isinstance(data, Files):
        return data
    is_many = (
        isinstance(data, list | tuple) and len(data) and isinstance(data[0], str | os.PathLike)
    )
    if isinstance(data, str | os.PathLike) or is_many:
        try:
            names = list(map(os.fspath, data if is_many else [data]))
            return Files(
                {
                    f.path or f.address or id(f): f for name in names for f in find_files(name)
                }.values()
            )
        except (BasketryError, TypeError) as error:
            hint = " A list of texts names files; baskets are a list of lists."
            kind = type(error) if isinstance(error, BasketryError) else BasketryError
            raise kind(error.args[0] + (hint if isinstance(data, list) else "")) from None
    if hasattr(data, "read") and hasattr(data, "seekable"):
        content = data.read()
        content = content.encode() if isinstance(content, str) else content
        file = spooled(str(getattr(data, "name", "the open file")), io.BytesIO(content))
        return Files([replace(file, identity=identity_of(data))])
    if hasattr(type(data), "origin") and hasattr(data, "to_arrow"):
        refuse_results("This result", data.schema.names, Reading())
    if is_ray_dataset(data):
        return data
    if is_a(data, "polars", "LazyFrame"):
        data = data.collect()
    if is_a(data, "pandas", "Series") or is_a(data, "polars", "Series"):
        return data.to_frame(data.name or "items")
    if is_a(data, "pandas", "DataFrame") or is_a(data, "polars", "DataFrame"):
        return data
    if hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__"):
        column = pa.chunked_array(data if hasattr(data, "__arrow_c_stream__") else [pa.array(data)])
        is_table = pa.types.is_struct(column.type)
        return pa.Table.from_struct_array(column) if is_table else pa.table({"items": column})
    if hasattr(data, "fetchall") and getattr(data, "description", None):
        rows = Fetched(data.fetchall())
        rows.names = [column[0] for column in data.description]
        return rows
    if _is_sparse_matrix(data) or isinstance(data, np.ndarray | list | Mapping):
        return data
    if not isinstance(data, Iterable) or isinstance(data, bytes):
        raise BasketryError(
            f"A {type(data).__name__} cannot be read. Give files, a table, a matrix or a "
            "list of lists."
        )
    try:
        return list(data)
    except OSError as error:
        error.add_note(CALLERS_OWN)
        raise


def is_ray_dataset(data: Any) -> bool:
    return is_a(data, "ray.data", "Dataset")


def _is_sparse_matrix(data: Any) -> bool:
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(data))


def open_object(data: Any, reader: Reader) -> Tables | Lists:
    """`data` is what `located` returned."""
    options = reader.options
    if isinstance(data, Lists):
        return data
    if is_ray_dataset(data):
        from basketry.reading.formats.ray_dataset import read_dataset

        return read_dataset(data, reader)
    if isinstance(data, pa.Table):
        return frames.from_arrow(data, reader)
    if is_a(data, "pandas", "DataFrame"):
        return _flag_frame(data, options) or frames.from_pandas(data, reader)
    if is_a(data, "polars", "DataFrame"):
        return frames.from_polars(data, reader)
    if _is_sparse_matrix(data):
        return matrices.from_sparse(data)
    wants_columns = bool(options.given().keys() & ROW_OPTIONS) or options.layout not in (
        None,
        "lines",
    )
    if isinstance(data, np.ndarray):
        if data.dtype.names:
            return frames.from_rows(data.tolist(), data.dtype.names, reader)
        if data.ndim == 2 and _is_flag_matrix(data, options):
            return matrices.from_dense(data)
        data = data.tolist()
    if isinstance(data, Mapping):
        if not (wants_columns or _looks_like_columns(data)):
            return read_lists(data)
        columns = [list(column) if is_nested(column) else [column] for column in data.values()]
        return frames.from_columns(
            "columns", list(data), lambda at, rows: columns[at][rows], reader
        )
    first = data[:SAMPLE_ROWS] if isinstance(data, list) else [data]
    if first and all(isinstance(row, Mapping) for row in first):
        is_records = wants_columns or (options.layout != "lines" and _looks_like_records(first))
        return frames.from_records(data, reader) if is_records else read_lists(data)
    names = getattr(data, "names", None) or _fields_of(first[0] if first else None)
    if (names or wants_columns) and all(
        hasattr(row, "__getitem__") and is_nested(row) for row in data
    ):
        return frames.from_rows(data, names, reader)
    if options.layout != "lines" and not options.as_is:
        refuse_long_rows(first)
        _refuse_flags(first)
    return read_lists(data)


def _fields_of(row: Any) -> list[str] | None:
    """The names in a named tuple, or in a database's row."""
    is_database_row = type(row).__name__ == "Row" and hasattr(row, "keys")
    return list(getattr(row, "_fields", None) or (row.keys() if is_database_row else [])) or None


def refuse_long_rows(rows: list[Any]) -> None:
    """Tuples are how databases give rows, so fewer of them than of lists leave no doubt."""
    if all(type(row) in (list, tuple) and 2 <= len(row) == len(rows[0]) <= 5 for row in rows):
        least = FEW_ROWS if rows and type(rows[0]) is tuple else ENOUGH_ROWS
        if looks_long([list(map(str, row)) for row in rows], least):
            ways = {typed(basket=1, item=2): "so", typed(layout="lines"): "each row is a basket"}
            problem = "Each row seems to be an order's number and one of its items."
            raise BasketryError(problem + choices(ways.items()))


def _refuse_flags(rows: list[Any]) -> None:
    is_matrix = all(type(row) in (list, tuple) and 2 < len(row) == len(rows[0]) for row in rows)
    cells = (cell for row in rows for cell in row)
    if (
        is_matrix
        and len(rows) >= FEW_ROWS
        and all(type(c) in (bool, int, float) and c in (0, 1) for c in cells)
    ):
        ways = {
            typed(layout="onehot"): "each column is an item",
            typed(layout="lines"): "they are the items",
        }
        raise BasketryError(
            f"The lists hold only 0 and 1, or true and false.{choices(ways.items())}"
        )


def _looks_like_records(rows: list[Mapping[Any, Any]]) -> bool:
    """And not like quantities by item, of which some would be absent from some baskets."""
    values = [value for row in rows for value in row.values()]
    if any(isinstance(value, str) or is_nested(value) for value in values):
        return True
    if any(
        isinstance(key, str) and is_named_like_a_key(key) and all(key in row for row in rows)
        for key in rows[0]
    ):
        return True
    numbers = np.array([value for value in values if isinstance(value, QUANTITY_TYPES)], float)
    is_even = len(rows) > 2 and all(row.keys() == rows[0].keys() for row in rows)
    return bool(is_even and is_present(numbers).sum() > 0.8 * len(values) and numbers.max() > 1)


def _looks_like_columns(data: Mapping[Any, Any]) -> bool:
    """Named lists of one length in which values repeat are a table, not baskets."""
    columns = list(data.values())
    are_named = all(isinstance(name, str) for name in data)
    if not are_named or not all(isinstance(c, list | tuple | np.ndarray) for c in columns):
        return False
    is_even = len(set(map(len, columns))) == 1
    return is_even and (
        {"basket", "item"} <= set(data) or any(len(set(map(str, c))) < len(c) for c in columns)
    )


def _flag_frame(frame: Any, options: Reading) -> Lists | None:
    """A frame whose columns are all sparse or all boolean, read without passing through Arrow."""
    kinds, index = set(frame.dtypes), frame.index
    is_sparse = all(is_a(kind, "pandas", "SparseDtype") for kind in kinds)
    is_flags = bool(kinds) and (is_sparse or kinds == {np.dtype(bool)})
    needs_table = options.given().keys() & ROW_OPTIONS or (any(index.names) and not index.is_unique)
    if is_flags and not needs_table and options.layout in (None, "onehot"):
        with contextlib.suppress(KeyError):  # the table reader knows other ways to name a column
            return matrices.from_frame(frame.drop(columns=list(options.drop)), is_sparse)
    return None


def _is_flag_matrix(matrix: np.ndarray, options: Reading) -> bool:
    if options.basket or options.layout or matrix.dtype.kind not in "biuf":
        return options.layout == "onehot" and not options.basket
    if matrix.dtype == bool or not np.any((matrix > 1) | (matrix < 0)):
        return True
    ways = {
        typed(layout="onehot"): "they are quantities",
        typed(layout="lines"): "they are the items",
    }
    raise BasketryError(f"The array holds numbers other than 0 and 1.{choices(ways.items())}")


def is_one_basket(data: Any) -> bool:
    is_flat = (
        getattr(data, "ndim", 1) == 1
        and not isinstance(data, Mapping)
        and not hasattr(data, "columns")
    )
    return (
        is_flat
        and is_nested(data)
        and (isinstance(data, Iterator) or not any(map(is_nested, data)))
    )
