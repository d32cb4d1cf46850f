"""`fill`: a blank cell takes the value above it, and never one from another file."""

import functools
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.reading import columns
from basketry.reading.flow import Flow, Kept, Ledger, Reader, consumed
from basketry.reading.regrouping import KEY

FILE = "\x1ffile"


def with_file(table: pa.Table, ledger: Ledger) -> pa.Table:
    codes = arrays.from_numpy(np.zeros(len(table), np.int32))
    file = arrays.texts([ascii(ledger.file)])
    return table.append_column(FILE, pa.DictionaryArray.from_arrays(codes, file))


def keys_filled(reader: Reader, flow: Flow, names: list[str], missing: Sequence[str]) -> Flow:
    """Each part is filled below the last row of the part before it, once that row is filled."""
    fill, pieces, above = functools.partial(_filled_below, names, missing), [], None
    flow = flow.then(columns.encoded)
    for handle, last in reader.hold(flow, functools.partial(_last_keys, names, missing)):
        pieces.append(Kept(handle, functools.partial(fill, above)))
        above = fill(above, last) if len(last) else above
    return Flow(consumed(pieces))


def _last_keys(names: list[str], missing: Sequence[str], table: pa.Table) -> pa.Table:
    keys = _filled_below(names, missing, None, table.select([*names, FILE]))
    return columns.take_rows(keys, np.arange(len(keys))[-1:])


def _filled_below(
    names: list[str], missing: Sequence[str], above: pa.Table | None, table: pa.Table
) -> pa.Table:
    if above is None or above[FILE].to_pylist() != table[FILE][:1].to_pylist():
        above = table[:0]
    keys = columns.stacked([above.select(names), table.select(names)])
    keys = _filled(keys, names, missing, np.zeros(len(keys), np.int64))[len(above) :]
    for field, column in zip(keys.schema, keys.columns, strict=True):
        table = table.set_column(table.column_names.index(field.name), field, column)
    return table


def within_baskets(
    names: list[str], missing: Sequence[str], table: pa.Table, _: Ledger
) -> pa.Table:
    """The table holds whole baskets, whose rows are in order but need not be together."""
    baskets, files = (columns.distinct(table[name])[0] for name in (KEY, FILE))
    return _filled(table, names, missing, arrays.encode_pairs(baskets, files)[0])


def _filled(
    table: pa.Table, names: list[str], missing: Sequence[str], groups: np.ndarray
) -> pa.Table:
    order = np.argsort(groups, kind="stable")
    starts_group = np.diff(groups[order], prepend=-1) != 0
    for name in names:
        is_own = columns.is_filled(table, name, missing)[order] | starts_group
        sources = np.empty_like(order)
        sources[order] = order[np.maximum.accumulate(np.where(is_own, np.arange(len(order)), 0))]
        at = table.column_names.index(name)
        table = table.set_column(at, table.field(at), arrays.take(table[name], sources))
    return table
