"""Choosing the reader for whatever the user gave."""

import dataclasses
import io
import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from basketry import arrays
from basketry.data.labels import as_labels, as_text
from basketry.errors import BasketryError
from basketry.options import Reading
from basketry.readers import annotated, frames, json_rows, python, store, workbook
from basketry.readers.columnar import read_columnar
from basketry.readers.delimited import Delimited
from basketry.readers.files import File, find_files, spooled
from basketry.readers.labelling import Labelling
from basketry.readers.plan import Fault, Ledger, Plan, Planning
from basketry.readers.python import Lists
from basketry.readers.shaping import Shaping
from basketry.readers.tables import Tables, all_tables
from basketry.readers.text import read_head
from basketry.wording import counted, named

COLUMN_OPTIONS = ("basket", "item", "label", "split", "drop", "where", "bins")
ARROW_MAGIC = (b"ARROW1", b"\xff\xff\xff\xff")


class Files(list[File]):
    @property
    def name(self) -> str:
        return (
            self[0].name
            if len(self) == 1
            else f"{self[0].name} and {counted(len(self) - 1, 'other file')}"
        )


def located(data: Any) -> Any:
    """Files for names or an open file; other data as something that can be read twice."""
    is_many = (
        isinstance(data, list | tuple) and len(data) and isinstance(data[0], str | os.PathLike)
    )
    if isinstance(data, str | os.PathLike) or is_many:
        try:
            names = list(map(os.fspath, data if is_many else [data]))
            return Files({f.path or id(f): f for name in names for f in find_files(name)}.values())
        except (BasketryError, TypeError) as error:
            hint = (
                " A list of texts names files; baskets are a list of lists."
                if isinstance(data, list)
                else ""
            )
            raise BasketryError(f"{error.args[0]}{hint}") from None
    if hasattr(data, "read") and hasattr(data, "seekable"):
        content = data.read()
        content = content.encode() if isinstance(content, str) else content
        return Files([spooled(str(getattr(data, "name", "the open file")), io.BytesIO(content))])
    if frames.is_a(data, "polars", "LazyFrame"):
        data = data.collect()
    if frames.is_a(data, "pandas", "DataFrame"):
        return data
    if frames.is_a(data, "pandas", "Series"):
        return data.to_frame(data.name or "items")
    if hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__"):
        column = pa.chunked_array(data if hasattr(data, "__arrow_c_stream__") else [pa.array(data)])
        is_table = pa.types.is_struct(column.type)
        return pa.Table.from_struct_array(column) if is_table else pa.table({"items": column})
    if frames.is_sparse_matrix(data) or isinstance(data, np.ndarray | list | Mapping):
        return data
    if not isinstance(data, Iterable) or isinstance(data, bytes):
        raise BasketryError(
            f"A {type(data).__name__} cannot be read. Give files, a table, a matrix or a "
            "list of lists."
        )
    return list(data)


def plan_reading(data: Any, planning: Planning) -> Plan:
    """`data` is what `located` returned."""
    options = planning.options
    try:
        names = None if options.names is None else _read_names(options.names, planning)
        labelling = Labelling(isinstance(data, Files), options.missing, options.ignore_case, names)
        source = (
            _open_files(data, labelling, planning)
            if isinstance(data, Files)
            else _open(data, planning)
        )
    except Fault as fault:
        raise fault.placed(Ledger().lines) from None
    if isinstance(source, Tables):
        return Shaping(source, labelling, planning).plan()
    if isinstance(source, Lists):
        _refuse_column_options(
            options, "lists or matrices", "drop" if hasattr(data, "columns") else ""
        )
        return source.plan(dataclasses.replace(labelling, is_untyped=False), planning)
    return source


def _refuse_column_options(options: Reading, what: str, allowed: str = "") -> None:
    if given := sorted(options.given().keys() & set(COLUMN_OPTIONS) - {allowed}):
        raise BasketryError(f"{named(given[0])} needs data with columns, not {what}.")


def _open(data: Any, planning: Planning) -> Tables | Lists:
    options = planning.options
    if isinstance(data, Lists):
        return data
    if isinstance(data, pa.Table):
        return frames.from_arrow(data, "Arrow", planning)
    if frames.is_a(data, "pandas", "DataFrame"):
        return frames.flag_frame(data, options) or frames.from_pandas(data, planning)
    if frames.is_sparse_matrix(data):
        return frames.sparse_matrix(data)
    wants_columns = bool(options.basket or options.item) or options.layout not in (None, "lines")
    if isinstance(data, np.ndarray) and data.ndim == 2:
        if frames.is_flag_matrix(data, options.layout or ("long" if options.basket else None)):
            return frames.dense_matrix(np.asarray(data))
        data = data.tolist()
    is_records = isinstance(data, list) and bool(data) and isinstance(data[0], Mapping)
    if is_records and (
        wants_columns or not all(isinstance(v, int | float) for v in data[0].values())
    ):
        return frames.from_arrow(python.table_from_records(data), "records", planning)
    if isinstance(data, Mapping) and (wants_columns or python.looks_like_columns(data)):
        return frames.from_arrow(
            python.table_from_columns((str(n), c) for n, c in data.items()), "columns", planning
        )
    if wants_columns:
        records = [{str(at): cell for at, cell in enumerate(row, 1)} for row in data]
        return frames.from_arrow(python.table_from_records(records), "rows", planning)
    return python.read_lists(data)


def _format_of(file: File) -> str:
    magic = file.magic()
    if magic == store.MAGIC:
        return "a store"
    if magic.startswith(b"PAR1") or file.ending == ".parquet":
        return "Parquet"
    if magic.startswith(ARROW_MAGIC):
        return "Arrow"
    is_book = file.ending in workbook.ENDINGS and magic.startswith((b"PK", b"\xd0\xcf"))
    return "a workbook" if is_book else "text"


def _open_files(
    named_files: Files, labelling: Labelling, planning: Planning
) -> Tables | Lists | Plan:
    name, files = named_files.name, [file for file in named_files if file.size]
    if not files:
        raise BasketryError(f"{name} is empty.")
    kind = _format_of(files[0])
    if other := next((file for file in files if _format_of(file) != kind), None):
        raise BasketryError(
            f"{files[0].name} is {kind}, but {other.name} is {_format_of(other)}. "
            "Name files of one format, as with a pattern such as 'orders/*.csv'."
        )
    if kind in ("Parquet", "Arrow"):
        return read_columnar(name, files, kind == "Parquet", planning)
    if kind == "a store":
        _refuse_column_options(planning.options, "a store")
        return store.read_stores(files, dataclasses.replace(labelling, is_untyped=False), planning)
    sheet = ""
    if kind == "a workbook":
        files, sheets = map(
            list,
            zip(*(workbook.sheet_as_csv(f, planning.options.sheet) for f in files), strict=True),
        )
        options = dataclasses.replace(planning.options, separator=",", encoding="utf-8")
        planning, sheet = dataclasses.replace(planning, options=options), f"sheet {sheets[0]!r}"
    heads = [head for file in files if (head := read_head(file, planning)).text.strip()]
    if heads and json_rows.is_json(heads[0]):
        if len(heads) > 1 or not json_rows.is_one_array(heads[0]):
            return json_rows.read_json_lines(name, heads, planning)
        return _open(json_rows.read_array(heads[0]), planning)
    if heads and annotated.is_arff(heads[0]):
        source = annotated.read_arff(name, heads, labelling, planning)
        if isinstance(source, Plan):
            _refuse_column_options(planning.options, "sparse ARFF")
        return source
    if heads and annotated.is_spmf(heads[0]):
        _refuse_column_options(planning.options, "SPMF text")
        return annotated.read_spmf(heads, labelling, planning)
    text = Delimited(name, heads, planning, sheet)
    return text.lines(labelling) if text.is_lines() else text.tables()


def _read_names(names: Any, planning: Planning) -> tuple[pa.Array, pa.Array]:
    """Codes and their labels. A header row does no harm, as no item is called like a column."""
    if frames.is_a(names, "pandas", "Series"):
        names = names.to_dict()
    if isinstance(names, Mapping):
        columns = [python.labels_from(list(side)) for side in (names, names.values())]
    else:
        data = located(names)
        own = dataclasses.replace(planning, options=Reading(layout="long", header=False))
        source = (
            _open_files(data, Labelling(), own) if isinstance(data, Files) else _open(data, own)
        )
        if not isinstance(source, Tables) or len(source.columns) != 2:
            raise BasketryError(
                f"{named('names')} must be a table of two columns: items, and their new labels."
            )
        outcomes = own.scan(all_tables, ((piece,) for piece in source.pieces(source.columns)))
        table = pa.concat_tables(t for outcome, _ in outcomes for t in outcome.value[1])
        columns = [as_labels(arrays.whole(column)) for column in table.columns]
    pairs: dict[str, str] = {}
    for code, label in zip(*(as_text(column).to_pylist() for column in columns), strict=True):
        if code and label and pairs.setdefault(code, label) != label:
            raise BasketryError(
                f"{named('names')} gives {code!r} two labels: {pairs[code]!r} and {label!r}."
            )
    if not pairs:
        raise BasketryError(f"{named('names')} is empty.")
    return arrays.texts(list(pairs)), arrays.texts(list(pairs.values()))
