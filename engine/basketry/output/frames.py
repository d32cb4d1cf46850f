"""Results as data frames, and data frames as results."""

import gc
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.common.errors import BasketryError
from basketry.common.extras import optional
from basketry.common.wording import counted
from basketry.data import labels as label_rules
from basketry.output.origin import SETS, baskets_of, changed_origin, integers_in, origin_of
from basketry.reading.formats.frames import is_a
from basketry.reading.formats.python import is_nested

ROUNDED = 0.005  # the most by which a support with two decimals is off
RECORDED = "baskets", "basketry"  # the keys of metadata that go along, as a frame's `attrs`


class NoSuchRow(BasketryError, IndexError):
    """An IndexError too, as for a list."""


class Sets(np.ndarray):
    """A column of tuples. NumPy would compare each with the single items of another."""

    def __eq__(self, other: Any) -> Any:
        if isinstance(other, np.ndarray):
            return np.asarray(self) == np.asarray(other)
        items = set(other if is_nested(other) else [other])
        return np.array([set(own) == items for own in self.tolist()], bool)

    def __ne__(self, other: Any) -> Any:
        return ~(self == other)


def python_sets(offsets: np.ndarray, items: np.ndarray, kind: Callable[[Any], Any]) -> np.ndarray:
    """An array of the sets `items[offsets[i]:offsets[i + 1]]`, made a length at a time."""
    lengths, made = np.diff(offsets), np.empty(len(offsets) - 1, object)
    was_collecting = gc.isenabled()
    gc.disable()  # or it would search the new sets for cycles again and again
    try:
        for length in np.unique(lengths).tolist():
            rows = np.flatnonzero(lengths == length)
            columns: list[Any] = [items[offsets[rows] + at].tolist() for at in range(length)]
            made[rows] = np.fromiter(map(kind, zip(*columns, strict=True)), object, len(rows))
    finally:
        if was_collecting:
            gc.enable()
    return made


def column_of(table: pa.Table, name: str) -> np.ndarray:
    """With sets as tuples, and with labels that are integers among text as those."""
    column, origin = table[name], origin_of(table.schema)
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return arrays.to_numpy(column, np.nan)
    is_set = pa.types.is_list(column.type)
    offsets, items = arrays.list_parts(column) if is_set else (np.zeros(0), column)
    is_item = is_set or name in origin.get("sides", ())
    integers = integers_in(origin) if is_item else {}
    codes, labels = arrays.encode(items)
    values = np.array([integers.get(own, own) for own in labels.to_pylist()], object)[codes]
    return python_sets(offsets, values, tuple) if is_set else values


def to_pandas(table: pa.Table) -> Any:
    pandas, metadata = optional("pandas", "frames"), table.schema.metadata or {}
    frame = pandas.DataFrame({name: column_of(table, name) for name in table.column_names})
    frame.attrs = {key: metadata[key.encode()].decode() for key in RECORDED if metadata}
    return frame


def chosen_rows(key: Any, size: int) -> np.ndarray:
    """The positions for a number, a slice, a mask or several numbers."""
    if is_a(key, "pandas", "Series"):  # whose index says which row each value is for
        if key.dtype != bool or sorted(key.index) != list(range(size)):
            raise BasketryError("A Series must say True or False for each row's number.")
        key = key.sort_index().to_numpy()
    try:
        return np.arange(size)[key]
    except IndexError as error:
        raise NoSuchRow(f"The result has {counted(size, 'row')}: {error}.") from None


def from_frame(frame: Any) -> pa.Table:
    """Of a pandas frame or any Arrow stream. Sets may be lists, tuples, sets or arrays."""
    if is_a(frame, "pandas", "DataFrame"):
        sets = {name: _python_parts(name, frame[name].tolist()) for name in SETS if name in frame}
        table = pa.table({str(n): pa.array(own) for n, own in frame.items() if n not in sets})
        names = list(map(str, frame.columns))
        metadata = {key: str(frame.attrs[key]) for key in RECORDED if key in frame.attrs}
    elif hasattr(frame, "__arrow_c_stream__"):
        table = pa.table(frame)
        names, metadata = table.column_names, table.schema.metadata
        sets = {name: _arrow_parts(name, table[name]) for name in SETS if name in names}
    else:
        raise BasketryError(f"A {type(frame).__name__} is no data frame.")
    lists, integers = _as_results_hold_them(sets)
    table = pa.table({n: lists[n] if n in lists else table[n] for n in names}, metadata=metadata)
    return changed_origin(table, integer_labels=integers) if integers else table


def _python_parts(name: str, cells: list[Any]) -> tuple[np.ndarray, pa.Array]:
    if odd := [cell for cell in cells if not is_nested(cell)][:1]:
        raise _no_sets(name, repr(odd[0]))
    offsets = arrays.offsets_of(np.fromiter(map(len, cells), np.int64, len(cells)))
    return offsets, label_rules.labels_from(list(itertools.chain.from_iterable(cells)))


def _arrow_parts(name: str, column: pa.ChunkedArray) -> tuple[np.ndarray, pa.Array]:
    if not pa.types.is_nested(column.type):
        raise _no_sets(name, column.type)
    offsets, items = arrays.list_parts(column)
    return offsets, label_rules.as_labels(items)


def _no_sets(name: str, found: Any) -> BasketryError:
    return BasketryError(f"The column {name!r} must hold sets of items, not {found!s:.60}.")


def _as_results_hold_them(
    sets: dict[str, tuple[np.ndarray, pa.Array]],
) -> tuple[dict[str, pa.Array], list[int]]:
    """Of one type, each in label order; and the labels that are integers among text."""
    parts = [items for _, items in sets.values()]
    if any(own.null_count or not np.diff(offsets).all() for offsets, own in sets.values()):
        raise BasketryError("A set of the frame is empty, or holds a blank item.")
    codes, labels = arrays.encode(label_rules.joined(parts or [label_rules.from_python([])]))
    order = label_rules.label_order(labels)
    shown, integers = label_rules.for_results(arrays.take(labels, order))
    ids, lists = np.split(np.argsort(order)[codes], np.cumsum(list(map(len, parts)))), {}
    for (name, (offsets, _)), own in zip(sets.items(), ids, strict=False):
        lists[name] = arrays.list_array(
            offsets, arrays.take(shown, arrays.each_sorted(offsets, own))
        )
    return lists, integers


def check_figures(rows: pa.Table, is_exact: bool) -> None:
    """All rows must have been counted in the same baskets, or in their segment's."""
    if "count" not in (names := rows.column_names):
        return
    counts = arrays.to_numpy(rows["count"])
    total = arrays.to_numpy(rows["baskets"]) if "baskets" in names else baskets_of(rows.schema)
    sides = [arrays.to_numpy(rows[name]) for name in names if name.endswith("_count")]
    if (
        any(((counts > own) | (own > total)).any() for own in [counts, *sides])
        or (counts < 0).any()
    ):
        raise BasketryError("The frame's counts are impossible: a part exceeds its whole.")
    supports = arrays.to_numpy(rows["support"]) if "support" in names else counts / total
    if not np.allclose(
        supports * total, counts, 1e-6, 0 if is_exact else ROUNDED * np.max(total, initial=0)
    ):
        raise BasketryError(
            "The frame's supports fit no one number of baskets. Give the rows of one run, and "
            "`baskets` if the supports were rounded."
        )
