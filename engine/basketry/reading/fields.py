"""A field of a struct, or of each struct in a list, as the column `parent.field`."""

from dataclasses import replace
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from basketry.common import arrays
from basketry.common.errors import BasketryError
from basketry.common.options import Reading
from basketry.common.wording import folded, listed, named, typed
from basketry.data.labels import blank_out
from basketry.reading.columns import is_list
from basketry.reading.flow import Flow, Ledger
from basketry.reading.tables import Tables

type Path = tuple[str, ...]  # a column, and the fields that lead down from it


def field_names(options: Reading) -> set[str]:
    return {folded(name) for name in (*options.basket, options.item, options.label) if name}


def with_fields(source: Tables, options: Reading) -> Tables:
    """With the fields that the options name."""
    found = {
        ".".join(p): p for f in source.sample.schema for p in _paths((f.name,), f.type) if p[1:]
    }
    _refuse_struct_as_item(source, options, found)
    wanted = field_names(options) - set(map(folded, source.columns))
    paths = {name: path for name, path in found.items() if folded(name) in wanted}
    if not paths:
        return source

    def flow(columns: list[str]) -> Flow:
        parents = dict.fromkeys(paths[name][0] if name in paths else name for name in columns)
        return source.flow(list(parents)).then(partial(_selected, paths, columns))

    sample = source.sample
    for name, path in paths.items():
        sample = sample.append_column(name, _field(sample[path[0]], path[1:]))
    return replace(source, sample=sample, flow=flow)


def _refuse_struct_as_item(source: Tables, options: Reading, found: dict[str, Path]) -> None:
    """Or a field that the struct does not have."""
    if not options.item or folded(options.item) in map(folded, found):
        return
    parent = folded(options.item if source.matches(options.item) else options.item.split(".")[0])
    if fields := [name for name, path in found.items() if folded(path[0]) == parent]:
        raise BasketryError(
            f"{named('item')} must name one of the fields {listed(fields)}, as in "
            f"{typed(item=fields[0])}."
        )


def _paths(path: Path, kind: pa.DataType) -> list[Path]:
    kind = kind.value_type if is_list(kind) else kind
    if not pa.types.is_struct(kind):
        return [path]
    return [below for field in kind for below in _paths((*path, field.name), field.type)]


def _field(column: pa.Array | pa.ChunkedArray, path: Path) -> pa.Array:
    values = arrays.whole(column)
    if not path or pa.types.is_null(values.type):  # as where a file has only empty lists
        return values
    if not is_list(values.type):
        if not pa.types.is_struct(values.type) or values.type.get_field_index(path[0]) < 0:
            raise BasketryError(f"Some of the data has no field {path[0]!r}, but {values.type}.")
        return _field(pc.struct_field(values, path[0]), path[1:])
    offsets, entries = arrays.list_parts(values)
    if is_list((inner := _field(entries, path)).type):  # lists within the list are joined
        inner_offsets, inner = arrays.list_parts(inner)
        offsets = inner_offsets[offsets]
    return blank_out(arrays.list_array(offsets, inner), arrays.to_numpy(values.is_null()))


def _selected(
    paths: dict[str, Path], names: list[str], table: pa.Table, _ledger: Ledger
) -> pa.Table:
    for name, (parent, *below) in paths.items():
        if name in names:
            table = table.append_column(name, _field(table[parent], tuple(below)))
    return table.select(names)
