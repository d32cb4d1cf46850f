"""A table's columns as codes into their distinct values."""

import re
import uuid
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry.common import arrays
from basketry.common.errors import BasketryError
from basketry.common.wording import named
from basketry.data import labels as label_rules
from basketry.data.labels import KEY_JOINT, as_text
from basketry.reading.flow import Ledger

PLAIN_NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)")
LAST_ZEROS = r"^(-?\d+)(?:\.0+|,00?|(\.\d*[1-9])0+)$"
MIXED = {b"basketry": b"labels"}  # marks a column of Python objects that is labels already


def is_list(kind: pa.DataType) -> bool:
    return pa.types.is_list(kind)


def is_text(kind: pa.DataType) -> bool:
    return pa.types.is_string(kind.value_type if pa.types.is_dictionary(kind) else kind)


def is_number(kind: pa.DataType) -> bool:
    return bool(
        pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    )


def plain(table: pa.Table, _ledger: Ledger | None = None) -> pa.Table:
    """With one Arrow type for each kind of value, the one that all of Arrow's functions take."""
    for at, field in enumerate(table.schema):
        if (kind := _plain_type(field.type)) != field.type:
            table = table.set_column(
                at, field.with_type(kind), _cast(arrays.whole(table[at]), kind)
            )
    return table


def _plain_type(kind: pa.DataType) -> pa.DataType:
    if kind in (pa.large_string(), pa.string_view(), pa.uuid()):
        return pa.string()
    if isinstance(kind, pa.BaseExtensionType):
        return _plain_type(kind.storage_type)
    if pa.types.is_dictionary(kind) and is_text(_plain_type(kind.value_type)):
        return pa.dictionary(pa.int32(), pa.string())
    if pa.types.is_dictionary(kind) or pa.types.is_run_end_encoded(kind):
        return _plain_type(kind.value_type)
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_plain_type(field.type)) for field in kind])
    if hasattr(kind, "value_type"):
        return pa.list_(_plain_type(kind.value_type))
    if pa.types.is_decimal(kind) and kind.bit_width < 128:
        return pa.decimal128(kind.precision, kind.scale)
    return {pa.binary_view(): pa.binary(), pa.float16(): pa.float32()}.get(kind, kind)


def _cast(array: pa.Array, kind: pa.DataType) -> pa.Array:
    if array.type == pa.uuid():
        ids = [str(uuid.UUID(bytes=raw)) if raw else "" for raw in array.storage.to_pylist()]
        return label_rules.clean(arrays.texts(ids))
    if isinstance(array, pa.ExtensionArray):
        return _cast(array.storage, kind)
    if pa.types.is_run_end_encoded(array.type):
        return _cast(pc.run_end_decode(array), kind)
    if pa.types.is_dictionary(array.type) and not pa.types.is_dictionary(kind):
        return _cast(array.dictionary, kind).take(array.indices)
    if is_list(kind):
        offsets, items = arrays.list_parts(array)
        lists = arrays.list_array(offsets, _cast(items, kind.value_type))
        return label_rules.blank_out(lists, arrays.to_numpy(array.is_null()))
    return array.cast(kind)


def distinct(column: pa.Array | pa.ChunkedArray) -> tuple[np.ndarray, pa.Array]:
    """Codes into values, of which the last is the missing one."""
    array = arrays.whole(column)
    if pa.types.is_nested(array.type):
        raise BasketryError(
            f"A column holds {array.type} where text or numbers are needed. Unnest it first, "
            f"or choose other columns with {named('item')} or {named('drop')}."
        )
    if pa.types.is_dictionary(array.type):
        codes, values = arrays.to_numpy(array.indices, -1), array.dictionary
    elif pa.types.is_null(array.type):
        codes, values = np.full(len(array), -1, np.int32), arrays.texts([])
    else:
        codes, values = label_rules.encode(array)
    if array.null_count:
        codes = np.where(codes < 0, np.int32(len(values)), codes)
    return codes, pa.concat_arrays([values, pa.nulls(1, values.type)])


def labelled(table: pa.Table, name: str, missing: Sequence[str]) -> tuple[np.ndarray, pa.Array]:
    """Codes into labels, which are missing for blanks; of a list column, for its entries."""
    column = table[name]
    codes, values = distinct(pc.list_flatten(column) if is_list(column.type) else column)
    if table.field(name).metadata != MIXED:
        values = label_rules.as_labels(values)
    return codes, without(values, missing)


def without(labels: pa.Array, missing: Sequence[str]) -> pa.Array:
    """A number is missing with any zeros at the end of its fraction: 7 as 7.0, or 9.5 as 9.500."""
    has_numbers = any(PLAIN_NUMBER.fullmatch(text.strip()) for text in missing)
    if not (has_numbers if pa.types.is_integer(labels.type) else missing):
        return labels
    texts = [as_text(labels), arrays.texts(list(map(label_rules.clean_text, missing)))]
    if has_numbers:
        texts = [pc.replace_substring_regex(own, LAST_ZEROS, r"\1\2") for own in texts]
    return label_rules.blank_out(labels, arrays.positions_in(*texts) >= 0)


def with_column(name: str, values: pa.Array) -> pa.Array:
    """Labels such as `aisle=tea`."""
    column, sign = arrays.texts([name, "="])
    return pc.binary_join_element_wise(column, values, sign)


def with_blanks(column: pa.ChunkedArray, missing: Sequence[str]) -> pa.ChunkedArray:
    """In a column of numbers, NaN and those that are `missing` are blanks, as they are in text."""
    absent = [float(text) for text in missing if PLAIN_NUMBER.fullmatch(text.strip())]
    if not (pa.types.is_floating(column.type) or (absent and is_number(column.type))):
        return column
    numbers = arrays.to_numpy(
        column if pa.types.is_floating(column.type) else column.cast(pa.float64(), safe=False)
    )
    is_blank = np.isnan(numbers) | np.isin(numbers, np.array(absent, numbers.dtype))
    return pa.chunked_array([label_rules.blank_out(arrays.whole(column), is_blank)])


def is_filled(table: pa.Table, name: str, missing: Sequence[str]) -> np.ndarray:
    kind = table[name].type
    if pa.types.is_nested(kind) or (pa.types.is_timestamp(kind) and kind.tz):
        return arrays.to_numpy(table[name].is_valid())
    return are_valid(*labelled(table, name, missing))


def are_valid(codes: np.ndarray, labels: pa.Array) -> np.ndarray:
    if labels.null_count == 1 and not labels[-1].is_valid:  # as `distinct` mostly leaves them
        return codes != len(labels) - 1
    return arrays.to_numpy(labels.is_valid()).take(codes)


def encoded(table: pa.Table, _ledger: Ledger) -> pa.Table:
    """A table to be held: with each text once, and none of the buffers that it was cut from."""
    columns = [
        _used(*distinct(column))
        if is_text(column.type)
        else pa.concat_arrays([arrays.whole(column)])
        for column in table.columns
    ]
    return _with_columns(table, columns)


def take_rows(table: pa.Table, rows: np.ndarray) -> pa.Table:
    """By position or by mask, and with only the texts that these rows hold."""
    if rows.dtype == bool and rows.all():
        return table
    table = arrays.take(table, rows)
    return _with_columns(
        table, [_used(*distinct(c)) if pa.types.is_dictionary(c.type) else c for c in table.columns]
    )


def _used(codes: np.ndarray, values: pa.Array) -> pa.Array:
    is_used = np.zeros(len(values), bool)
    is_used[codes] = True
    if not is_used[:-1].all():
        codes, values = (
            arrays.renumbered(is_used).take(codes),
            arrays.take(values, is_used),
        )
    indices = arrays.from_numpy(codes)
    if values.null_count:  # Arrow wants what is missing in the codes, and not among the values
        is_missing = arrays.to_numpy(values.is_null())
        indices = label_rules.blank_out(indices, is_missing[codes]) if is_used[-1] else indices
        values = values[:-1] if is_missing[-1] else values
    return pa.DictionaryArray.from_arrays(indices, values, safe=False)


def _with_columns(table: pa.Table, columns: list[pa.Array]) -> pa.Table:
    fields = [field.with_type(new.type) for field, new in zip(table.schema, columns, strict=True)]
    return pa.Table.from_arrays(columns, schema=pa.schema(fields))


def stacked(tables: Sequence[pa.Table]) -> pa.Table:
    """Where the tables give a column types that have no common one, it is text."""
    try:
        return pa.concat_tables(tables, promote_options="permissive").combine_chunks()
    except pa.ArrowInvalid, pa.ArrowTypeError:
        is_odd = [len({table[n].type for table in tables}) > 1 for n in tables[0].column_names]

    def as_written(column: pa.ChunkedArray) -> pa.Array:
        codes, values = distinct(column)
        return arrays.take(as_text(label_rules.as_labels(values)), codes)

    return stacked(
        [
            _with_columns(
                t, [as_written(c) if odd else c for c, odd in zip(t, is_odd, strict=True)]
            )
            for t in tables
        ]
    )


def keys_of(
    table: pa.Table, names: Sequence[str], missing: Sequence[str]
) -> tuple[np.ndarray, pa.Array]:
    """Each row's basket among the distinct keys, or -1 where any key column is blank."""
    numbers, keys = _key_column(table, names[0], missing)
    for name in names[1:]:
        others, values = _key_column(table, name, missing)
        is_full = (numbers >= 0) & (others >= 0)
        pairs, first, second = arrays.encode_pairs(numbers[is_full], others[is_full])
        numbers = np.full(len(table), -1, np.int32)
        numbers[is_full] = pairs
        parts = arrays.take(as_text(keys), first), arrays.take(as_text(values), second)
        keys = pc.binary_join_element_wise(*parts, arrays.text_scalar(KEY_JOINT))
    return numbers, keys


def _key_column(table: pa.Table, name: str, missing: Sequence[str]) -> tuple[np.ndarray, pa.Array]:
    if is_list(table[name].type):
        raise BasketryError(f"{named('basket')}: the column {name!r} holds lists.")
    if is_text(table[name].type) and table.field(name).metadata != MIXED:  # saves hashing the text
        table = pa.table({name: label_rules.as_integers_if_all_are(arrays.whole(table[name]))})
    codes, values = labelled(table, name, missing)
    keys = label_rules.as_keys(values)[:-1]  # the last is the missing one
    if pa.types.is_integer(table[name].type) and not (keys.null_count or table[name].null_count):
        return codes, keys  # which are distinct already
    mapping, keys = label_rules.encode(keys)
    return np.append(mapping, np.int32(-1)).take(codes), keys
