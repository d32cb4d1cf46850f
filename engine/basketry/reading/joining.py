"""`join`: each row gains the columns of the row with its key in another table."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.common.errors import BasketryError
from basketry.common.options import Reading
from basketry.common.wording import folded, listed, named, typed
from basketry.data import labels as label_rules
from basketry.reading import columns
from basketry.reading.flow import Flow, Ledger, Reader
from basketry.reading.tables import NoColumn, Tables
from basketry_workers import Handle


class Lookup(NamedTuple):
    """A whole table that another's rows look something up in."""

    source: Tables
    rows: pa.Table


def joined(source: Tables, other: Lookup, reader: Reader) -> Tables:
    ours, theirs = _join_columns(source, other.source, reader.options)
    codes, keys = _keys(other.rows, theirs)
    keys = arrays.take(keys, codes)
    _refuse_repeats(keys, theirs, other.source.name)
    known = set(map(folded, source.columns))
    added = {
        f"{n}_joined" if folded(n) in known else n: n for n in other.source.columns if n != theirs
    }
    rows = columns.take_rows(other.rows, is_keyed := arrays.to_numpy(keys.is_valid()))
    keys = arrays.take(keys, is_keyed)

    def step(names: list[str]) -> partial[pa.Table]:
        wanted = [name for name in names if name in added]
        own = columns.encoded(rows.select([added[n] for n in wanted]), Ledger()).rename_columns(
            wanted
        )
        return partial(_with_columns, ours, reader.run.pool.share((keys, own)))

    def flow(names: list[str]) -> Flow:
        own = dict.fromkeys([*(name for name in names if name not in added), ours])
        return source.flow(list(own)).then(step(names), partial(_only, names))

    def with_late_columns() -> Tables:
        assert source.with_late_columns
        return joined(source.with_late_columns(), other, reader)

    untyped = {n for n in source.columns if n in source.untyped}
    untyped |= {name for name, own in added.items() if own in other.source.untyped}
    return replace(
        source,
        sample=step(list(added))(source.sample, Ledger()),
        flow=flow,
        untyped=untyped,
        with_late_columns=source.with_late_columns and with_late_columns,
    )


def _join_columns(source: Tables, other: Tables, options: Reading) -> tuple[str, str]:
    if on := options.on:
        ours, sign, theirs = (on, "", on) if source.matches(on) else on.partition("=")
        return source.column("on", ours), other.column("on", theirs if sign else ours)
    shared = [name for name in source.columns if other.matches(name)]
    if len(shared) == 1:
        return shared[0], other.matches(shared[0])[0]
    if shared:
        raise BasketryError(
            f"{source.name} and {other.name} share the columns {listed(shared)}. Say which to join "
            f"on, as with {typed(on=shared[0])}."
        )
    likely = next(iter(source.matches(options.item)), None) if options.item else None
    raise NoColumn(
        f"{named('join')}: the tables share no column. One has {listed(source.columns)}, and the "
        f"other {listed(other.columns)}. Name the two to join on, as with "
        f"{typed(on=f'{likely or source.columns[-1]}={other.columns[0]}')}."
    )


def _keys(table: pa.Table, name: str) -> tuple[np.ndarray, pa.Array]:
    """As text, so that 7, 7.0 and "7" match."""
    if pa.types.is_nested(table[name].type):
        raise BasketryError(
            f"{named('join')} needs one key in each row, but {name!r} holds several."
        )
    codes, labels = columns.labelled(table, name, ())
    return codes, label_rules.without_zero_fractions(label_rules.as_text(labels))


def _refuse_repeats(keys: pa.Array, column: str, table: str) -> None:
    codes, distinct = arrays.encode(keys)
    if (rows := np.bincount(codes[codes >= 0])).max(initial=0) > 1:
        raise BasketryError(
            f"{named('join')}: {rows.max()} rows of {table} have "
            f"{distinct[rows.argmax()].as_py()!r} in {column!r}. Each key may have one row."
        )


def _with_columns(on: str, shared: Handle, table: pa.Table, ledger: Ledger) -> pa.Table:
    (keys, added), (codes, own) = shared.get(), _keys(table, on)
    rows = arrays.positions_in(own, keys).take(codes)
    ledger.joined.update(matched=int((rows >= 0).sum()), unmatched=int((rows < 0).sum()))
    places = label_rules.blank_out(arrays.from_numpy(rows), rows < 0)
    for field, column in zip(added.schema, added.columns, strict=True):
        table = table.append_column(field, column.take(places))
    return table


def _only(names: list[str], table: pa.Table, _ledger: Ledger) -> pa.Table:
    return table.select(names)
