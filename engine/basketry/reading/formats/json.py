"""JSON Lines and JSON arrays, with an object or a list for each row. DuckDB parses them.

Values come as the text that they were written as, so no digit is lost and no text becomes a date.
"""

import contextlib
import functools
import json
import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry.common import arrays, sql
from basketry.common.errors import BasketryError
from basketry.common.wording import folded
from basketry.reading import columns
from basketry.reading.fields import field_names
from basketry.reading.flow import Flow, Kept, Ledger, Reader, Ready, Step
from basketry.reading.formats.text import Block, Text, blocks_of
from basketry.reading.tables import ENCODINGS, SAMPLE_ROWS, Tables

LIST_COLUMN = "items"
MIXED = ["JSON"]  # the structure of lists of several types


def parse(rows: pa.Array, expressions: str) -> pa.Table:
    """Expressions of `v`, for rows that are each the text of a JSON value."""
    return columns.plain(sql.select(pa.table({"v": rows}), expressions))


def typed_as(value: str, structure: Any) -> str:
    """SQL for a JSON value in a structure such as `{"items": ["VARCHAR"]}`."""
    written = json.dumps(structure).replace('"NULL"', '"VARCHAR"').replace('"JSON"', '"VARCHAR"')
    function = "from_json_strict" if isinstance(structure, list) else "from_json"
    return f"{function}({value}, {sql.literal(written)})"


def structure_of(rows: pa.Array) -> Any:
    """By key, or for a list in one entry: a type's name, or again a structure."""
    return json.loads(parse(rows, "json_group_structure(v::JSON)")[0][0].as_py() or "{}")


def keys_in(rows: pa.Array) -> dict[str, Any]:
    """The structure of each key of some objects, or of some lists as the one key `items`."""
    structure = structure_of(rows)
    if isinstance(structure, list):
        return {LIST_COLUMN: structure}
    return structure if isinstance(structure, dict) else {}


def lines_of(block: Block, _ledger: Ledger | None = None, is_checked: bool = True) -> pa.Array:
    """The lines that are not blank. Each must hold a JSON object or list."""
    ends = np.flatnonzero(block.array == ord("\n" if b"\n" in block.data else "\r")) + 1
    offsets = np.append(0, ends).astype(np.int32)
    lines = pc.ascii_trim_whitespace(arrays.text_array(offsets, block.data))
    is_filled = arrays.to_numpy(pc.binary_length(lines)) > 0
    is_valid = np.any([arrays.to_numpy(pc.starts_with(lines, mark)) for mark in "{["], axis=0)
    if is_checked or (is_filled & ~is_valid).any():
        is_valid &= arrays.to_numpy(parse(lines, "json_valid(v)")[0])
    if len(faults := np.flatnonzero(is_filled & ~is_valid)):
        raise block.fault(offsets[faults[0]], "this is not a JSON object or list on one line.")
    return lines if is_filled.all() else arrays.take(lines, is_filled)


def _whole(text: Text, reader: Reader) -> bytes:
    """A file that is one value has to be read whole."""
    blocks = (b for p in blocks_of([text], reader).pieces for b in p.read(reader.ledger))
    return b"".join(block.data[: block.size] for block in blocks)


def read_named_lists(text: Text, reader: Reader) -> dict[str, list[Any]] | None:
    """Of a file that is one object of lists: baskets by their keys, or columns by their names."""
    with contextlib.suppress(ValueError, RecursionError):
        found = json.loads(_whole(text, reader))
        if not (single := [key for key, value in found.items() if not isinstance(value, list)]):
            return dict(found)
        if not (reader.options.item or reader.options.as_is):
            raise BasketryError(
                f"{text.file.name} has lists under some keys, but none under {single[0]!r}. Write "
                "a list for each basket."
            )
    return None


def _elements(text: Text, reader: Reader) -> pa.Array:
    whole = _whole(text, reader)
    document = arrays.text_array(np.array([0, len(whole)]), whole, pa.large_string())
    try:
        return arrays.whole(parse(document, "unnest(json_extract(v, '$[*]'))::VARCHAR")[0])
    except sql.SqlError as error:
        raise BasketryError(f"{text.file.name} is not JSON: {error.args[0][:200]}") from None


def _parts(text: Text, rows: pa.Array, reader: Reader) -> list[Ready]:
    step = 1 + len(rows) * reader.part_bytes(rows.nbytes) // max(1, rows.nbytes)
    return [Ready(rows[at : at + step], Ledger(text.file.name)) for at in range(0, len(rows), step)]


def _table(paths: dict[str, tuple[str, Any]], rows: pa.Array | Block, ledger: Ledger) -> pa.Table:
    """`paths` gives each column's place in a row and its structure."""
    if isinstance(rows, Block):
        try:
            return _table(paths, lines_of(rows, is_checked=False), ledger)
        except BasketryError:
            lines_of(rows)  # which names the line, if one is at fault
            raise
    flat = [name for name, (_, structure) in paths.items() if isinstance(structure, str)]
    wanted = [f"json_extract_string(v, [{', '.join(sql.literal(paths[n][0]) for n in flat)}])"]
    nested = [name for name in paths if name not in flat]
    for path, structure in map(paths.__getitem__, nested):
        if path.startswith("$"):
            wanted.append(f"json_extract_string(v, {sql.literal(path)})")
            continue
        as_text = ["VARCHAR"] if isinstance(structure, list) and not _is_nested(structure) else None
        value = f"(v->{sql.literal(path)})" if path else "v"
        if structure == MIXED:
            value = f"if(json_type({value}) in ('ARRAY', 'NULL'), {value}, json_array({value}))"
        wanted.append(typed_as(value, as_text or structure))
    try:
        found = parse(rows, ", ".join(wanted if flat else wanted[1:]))
    except sql.SqlError as error:
        problem = f"its rows differ in shape ({error.args[0][:200]})"
        raise BasketryError(f"{ledger.file} cannot be read: {problem}.") from None
    cells = pc.list_flatten(found[0]) if flat else None
    table = {
        n: arrays.take(cells, np.arange(len(rows)) * len(flat) + at) for at, n in enumerate(flat)
    }
    for name in flat:
        _refuse_late_lists(name, paths[name][0], rows, table[name], ledger)
    table |= zip(nested, found.columns[bool(flat) :], strict=True)
    return pa.table({name: table[name] for name in paths})


def _refuse_late_lists(
    name: str, path: str, rows: pa.Array, cells: pa.Array, ledger: Ledger
) -> None:
    """Where the first rows have single values, a later list would pass for a text."""
    odd = arrays.to_numpy(pc.starts_with(cells, "["), False)
    if odd.any() and _holds_lists(arrays.take(rows, odd), path):
        raise BasketryError(
            f"{ledger.file} cannot be read: {name!r} holds a list in some rows, but not in "
            "the first ones. Write a list in every row."
        )


def _holds_lists(rows: pa.Array, path: str) -> bool:
    return "ARRAY" in parse(rows, f"json_type(v, {sql.literal(path)})")[0].unique().to_pylist()


def _is_nested(structure: list[Any]) -> bool:
    return not isinstance(structure[0], str)


def read_json(
    name: str, heads: list[tuple[Text, str]], is_array: bool, has_fields: bool, reader: Reader
) -> Tables:
    """With `has_fields`, a row that is a list is not a basket, but has columns by number."""
    texts = [text for text, _ in heads]
    if is_array:
        whole = [(text, _elements(text, reader)) for text in texts]
        rows, first = Flow([part for own in whole for part in _parts(*own, reader)]), whole[0][1]
    else:
        rows = blocks_of(texts, reader)
        first = lines_of(Block.of(texts[0], heads[0][1].encode()))
    structure = structure_of(first := first[:SAMPLE_ROWS])
    if isinstance(structure, list) and has_fields:
        width = parse(first, "max(json_array_length(v))")[0][0].as_py()
        paths = {str(at + 1): (f"/{at}", structure[0]) for at in range(width)}
    else:
        paths = _paths(structure) | _fields(structure, field_names(reader.options))

    def source(paths: dict[str, tuple[str, Any]], rows: Flow) -> Tables:
        def step(names: list[str]) -> Step:
            return functools.partial(_table, {name: paths[name] for name in names})

        if not paths:
            raise BasketryError(f"{name} must hold a JSON object or a list for each row.")
        paths = {  # some programs write a list of one as its value
            name: (path, MIXED if kind == "JSON" and _holds_lists(first, path) else kind)
            for name, (path, kind) in paths.items()
        }
        untyped = [n for n, (_, kind) in paths.items() if kind not in ("VARCHAR", ["VARCHAR"])]
        sample = step(list(paths))(first, Ledger(name))
        return Tables(name, f"JSON, {ENCODINGS}", sample, lambda n: rows.then(step(n)), untyped)

    def with_late_keys() -> Tables:
        held, late = [], dict(paths)
        whole = (rows if is_array else rows.then(lines_of)).then(_with_file)
        for handle, seen in reader.hold(whole, _structure_of_held):
            held.append(Kept(handle))
            late |= {key: path for key, path in _paths(seen).items() if key not in late}
        return source(late, Flow(held).then(_from_file))

    found = source(paths, rows)
    return replace(found, with_late_columns=with_late_keys if isinstance(structure, dict) else None)


def _with_file(rows: pa.Array, ledger: Ledger) -> pa.Table:
    """While they are held, rows keep their file's name, which later steps need."""
    return pa.table({"v": rows}, metadata={"file": os.fsencode(ledger.file)})


def _structure_of_held(held: pa.Table) -> Any:
    return structure_of(arrays.whole(held[0]))


def _from_file(held: pa.Table, ledger: Ledger) -> pa.Array:
    ledger.file = os.fsdecode(held.schema.metadata[b"file"])
    return arrays.whole(held[0])


def _paths(structure: Any) -> dict[str, tuple[str, Any]]:
    if not isinstance(structure, dict):
        return {LIST_COLUMN: ("", structure)} if isinstance(structure, list) else {}
    return {key: (_pointer(key), own) for key, own in structure.items()}


def _pointer(*keys: str) -> str:
    return "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys)


def _fields(structure: Any, wanted: set[str]) -> dict[str, tuple[str, Any]]:
    """Fields inside objects, named as in `lines.sku`. Like other values they come as written."""

    def below(own: Any, keys: tuple[str, ...], path: str) -> Iterator[tuple[str, tuple[str, Any]]]:
        if isinstance(own, list):
            yield from below(own[0], keys, f"{path}[*]")
        elif isinstance(own, dict):
            for key, inner in own.items():
                yield from below(
                    inner, (*keys, key), f"{path}.{json.dumps(key, ensure_ascii=False)}"
                )
        elif len(keys) > 1 and folded(name := ".".join(keys)) in wanted:
            yield name, (path, [own]) if "[*]" in path else (_pointer(*keys), own)

    if isinstance(structure, list):
        return dict(below(structure, (LIST_COLUMN,), "$"))
    return dict(below(structure, (), "$"))
