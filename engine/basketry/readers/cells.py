"""The items in a table's columns."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry import arrays
from basketry.data import labels as label_rules
from basketry.data.labels import as_text
from basketry.errors import BasketryError
from basketry.readers.labelling import Labelling
from basketry.wording import named

MIXED = {b"basketry": b"labels"}  # marks a column of Python objects that is labels already
KEY_JOINT = "\x1f"
ID_NAME = re.compile(
    r"(?i:^(unnamed.*|index|tid|key)$|(^|[\W_])(id|no|nr|number)$)|[a-z](Id|ID|No)$"
)


class Cells(NamedTuple):
    """Item `codes[i]`, a position in `values`, stands in the row `rows[i]`."""

    rows: np.ndarray
    codes: np.ndarray
    values: pa.Array
    filled: np.ndarray  # by row: whether it held a list or a value at all


def is_list(kind: pa.DataType) -> bool:
    kinds = (
        pa.ListType,
        pa.LargeListType,
        pa.FixedSizeListType,
        pa.ListViewType,
        pa.LargeListViewType,
    )
    return isinstance(kind, kinds)


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def distinct(column: pa.Array | pa.ChunkedArray) -> tuple[np.ndarray, pa.Array]:
    """Codes into values, of which the last is the missing one."""
    if isinstance(column, pa.ChunkedArray) and pa.types.is_dictionary(column.type):
        column = column.unify_dictionaries()
    array = arrays.whole(column)
    if pa.types.is_nested(array.type):
        raise BasketryError(
            f"A column holds {array.type} where text or numbers are needed. Unnest it first, "
            f"or choose other columns with {named('item')} or {named('drop')}."
        )
    if pa.types.is_dictionary(array.type):
        codes, values = arrays.to_numpy(array.indices.cast(pa.int32()), -1), array.dictionary
    elif pa.types.is_null(array.type):
        codes, values = np.full(len(array), -1, np.int32), arrays.texts([])
    else:
        codes, values = label_rules.encode(array)
    if array.null_count or pa.types.is_null(array.type):
        codes = np.where(codes < 0, np.int32(len(values)), codes)
    return codes, pa.concat_arrays([values, pa.nulls(1, values.type)])


def clean_column(table: pa.Table, name: str, labelling: Labelling) -> tuple[np.ndarray, pa.Array]:
    codes, raw = distinct(table[name])
    return codes, labelling.values(raw, table.field(name).metadata == MIXED)


def cells_of(table: pa.Table, name: str, labelling: Labelling, split: str | None = None) -> Cells:
    rows = np.arange(len(table), dtype=np.int32)
    if is_list(table[name].type):
        offsets, items = arrays.list_parts(table[name])
        codes, raw = distinct(items)
        values = labelling.values(raw, table.field(name).metadata == MIXED)
        filled = arrays.to_numpy(table[name].is_valid())
        return Cells(np.repeat(rows, np.diff(offsets)), codes, values, filled)
    codes, values = clean_column(table, name, labelling)
    filled = arrays.to_numpy(values.is_valid())[codes]
    if split is None:
        return Cells(rows, codes, values, filled)
    offsets, items = arrays.list_parts(arrays.take(_split(as_text(values), split), codes))
    codes, raw = distinct(items)
    return Cells(np.repeat(rows, np.diff(offsets)), codes, labelling.values(raw), filled)


def _split(text: pa.Array, split: str) -> pa.Array:
    """A list that was saved as `['a', 'b']` or `{a,b}` loses its brackets and quotes."""
    is_bracketed = pc.match_substring_regex(text, r"^(\[[^\[\]]*\]|\{[^{}]*\})$")
    if not pc.any(is_bracketed).as_py():
        return pc.split_pattern(text, split)
    item = rf"""\s*(?:'([^']*)'|"([^"]*)"|((?s).*?))\s*(?:{re.escape(split.strip() or split)}|$)"""
    inner = pc.replace_substring_regex(
        pc.utf8_slice_codeunits(text, 1, -1), item, rf"\1\2\3{KEY_JOINT}"
    )
    return pc.split_pattern(
        pc.if_else(is_bracketed, inner, pc.replace_substring(text, split, KEY_JOINT)), KEY_JOINT
    )


def keys_of(table: pa.Table, names: list[str], labelling: Labelling) -> tuple[np.ndarray, pa.Array]:
    """Each row's basket among the distinct keys, or -1 where any key column is blank."""
    numbers, keys = _key_column(table, names[0], labelling)
    for name in names[1:]:
        others, values = _key_column(table, name, labelling)
        is_full = (numbers >= 0) & (others >= 0)
        pairs, first, second = arrays.encode_pairs(numbers[is_full], others[is_full])
        numbers = np.full(len(table), -1, np.int32)
        numbers[is_full] = pairs
        parts = arrays.take(as_text(keys), first), arrays.take(as_text(values), second)
        keys = pc.binary_join_element_wise(*parts, arrays.text_scalar(KEY_JOINT))
    return numbers, keys


def _key_column(table: pa.Table, name: str, labelling: Labelling) -> tuple[np.ndarray, pa.Array]:
    codes, values = clean_column(table, name, labelling)
    if is_text(values.type):  # whole numbers, as most keys are, regroup faster
        values = label_rules.as_integers_if_all_are(as_text(values))
    mapping, keys = arrays.encode(values)
    return mapping[codes], keys
