"""Tables in memory: Arrow, pandas, Polars, and Python's records and columns."""

import contextlib
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from basketry.common.errors import BasketryError
from basketry.data.labels import label_of
from basketry.reading.columns import plain
from basketry.reading.flow import Flow, Reader, Ready
from basketry.reading.formats.columnar import slices
from basketry.reading.formats.python import column_from
from basketry.reading.tables import SAMPLE_ROWS, Tables


def is_a(data: Any, module: str, name: str) -> bool:
    """Without importing a library that the user has not."""
    return module in sys.modules and isinstance(data, getattr(sys.modules[module], name))


def from_columns(
    how: str, names: Sequence[Any], values: Callable[[int, slice], Any], reader: Reader
) -> Tables:
    """`values` gives some rows of a column. Only the columns that are needed must convert."""
    labels = [name[-1] if isinstance(name, tuple) else name for name in names]
    labels = [label_of(n) if isinstance(n, float | np.number) else n for n in labels]
    texts = [str(label).strip() for label in labels]

    def column(at: int, rows: slice) -> tuple[pa.Field, Any]:
        own = values(at, rows)
        if isinstance(own, pa.ChunkedArray):
            return pa.field(texts[at], own.type), own
        return column_from(texts[at], own)

    def sampled(at: int) -> tuple[pa.Field, Any]:
        with contextlib.suppress(BasketryError):
            return column(at, slice(SAMPLE_ROWS))
        return column_from(texts[at], [None] * len(values(at, slice(SAMPLE_ROWS))))

    def table(made: list[tuple[pa.Field, Any]]) -> pa.Table:
        if len({len(array) for _, array in made}) > 1:
            raise BasketryError("The columns differ in length.")
        return pa.Table.from_arrays([a for _, a in made], schema=pa.schema([f for f, _ in made]))

    def flow(wanted: list[str]) -> Flow:
        places = {name: at for at, name in enumerate(texts)}
        whole = table([column(places[name], slice(None)) for name in wanted])
        return Flow(map(Ready, slices(whole, reader.part_bytes(whole.nbytes)))).then(plain)

    integers = {text for text, label in zip(texts, labels, strict=True) if type(label) is int}
    sample = plain(table(list(map(sampled, range(len(texts))))))
    return Tables("the table", how, sample, flow, integer_names=integers)


def from_arrow(table: pa.Table, reader: Reader) -> Tables:
    return from_columns("Arrow", table.column_names, lambda at, rows: table[at][rows], reader)


def from_pandas(frame: Any, reader: Reader) -> Tables:
    index = [name for name in frame.index.names if name is not None and name not in frame.columns]
    series = [*map(frame.index.get_level_values, index), *(column for _, column in frame.items())]

    def values(at: int, rows: slice) -> Any:
        own = series[at].array[rows]
        return own.to_dense() if is_a(own.dtype, "pandas", "SparseDtype") else own

    found = from_columns("pandas", [*index, *frame.columns], values, reader)
    return replace(found, name="the data frame", index=found.columns[: len(index)])


def from_polars(frame: Any, reader: Reader) -> Tables:
    def values(at: int, rows: slice) -> Any:
        series = frame.to_series(at)[rows]
        if "Int128" in str(series.dtype) or "Object" in str(series.dtype):  # Arrow has neither
            return [
                v if type(v) is not int or v.bit_length() < 64 else str(v) for v in series.to_list()
            ]
        return pa.chunked_array(series)

    return replace(from_columns("Polars", frame.columns, values, reader), name="the data frame")


def from_records(records: Sequence[Any], reader: Reader) -> Tables:
    names = list(dict.fromkeys(name for record in records for name in record))
    return from_columns(
        "records", names, lambda at, rows: [r.get(names[at]) for r in records[rows]], reader
    )


def from_rows(rows: Sequence[Any], names: Sequence[str] | None, reader: Reader) -> Tables:
    def values(at: int, some: slice) -> list[Any]:
        return [row[at] if at < len(row) else None for row in rows[some]]

    numbers = [str(at + 1) for at in range(max(map(len, rows), default=0))]
    return replace(from_columns("rows", names or numbers, values, reader), has_header=bool(names))
