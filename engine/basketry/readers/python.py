"""Python's own lists, sets and dictionaries."""

import contextlib
import ctypes
import datetime
import decimal
import enum
import functools
import itertools
import numbers
import struct
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from basketry import arrays
from basketry.data import labels as label_rules
from basketry.data.shard import Shard
from basketry.errors import BasketryError
from basketry.kernels.memory import Buffer
from basketry.kernels.objects import Flattened, Interpreter, flatten_baskets
from basketry.options import Label
from basketry.readers.cells import MIXED, distinct
from basketry.readers.labelling import Labelling
from basketry.readers.plan import Ledger, Plan, Planning

PRINTABLE_TYPES = (
    numbers.Number,
    decimal.Decimal,
    datetime.date,
    datetime.time,
    uuid.UUID,
    enum.Enum,
)


class Lists(NamedTuple):
    """Baskets as offsets into their items."""

    offsets: np.ndarray
    items: pa.Array
    is_clean: bool = False
    keys: pa.Array | None = None
    labelling: Labelling = Labelling()

    def shards(self, ledger: Ledger) -> Iterator[Shard]:
        codes, raw = _encoded(self.items)
        labels = self.labelling.labels(self.labelling.values(raw, self.is_clean), codes, ledger)
        yield Shard.build(labels, self.offsets, codes, self.keys)

    def plan(self, labelling: Labelling, planning: Planning) -> Plan:
        step = planning.part_bytes(8 * len(self.items)) // 8
        starts = np.searchsorted(self.offsets[:-1], np.arange(0, len(self.items) + 1, step))
        edges = np.unique([*starts, len(self.offsets) - 1]).tolist()
        return Plan([self._part(a, b, labelling) for a, b in itertools.pairwise(edges)])

    def _part(self, first: int, last: int, labelling: Labelling) -> "Lists":
        offsets, keys = self.offsets[first : last + 1], self.keys and self.keys[first:last]
        items = self.items[offsets[0] : offsets[-1]]
        return Lists((offsets - offsets[0]).astype(np.int32), items, self.is_clean, keys, labelling)


def _encoded(items: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """Small whole numbers are their own codes."""
    if items.type == pa.int64() and len(items) and not items.null_count:
        values = arrays.to_numpy(items)
        if (highest := int(values.view(np.uint64).max())) < len(values):
            return values.astype(np.int32), arrays.from_numpy(np.arange(highest + 1))
    return distinct(items)


@functools.cache
def _interpreter() -> Interpreter:
    functions = {
        "as_long": "PyLong_AsLongLongAndOverflow",
        "as_utf8": "PyUnicode_AsUTF8AndSize",
        "clear_error": "PyErr_Clear",
    }
    addresses = {
        n: ctypes.cast(ctypes.pythonapi[f], ctypes.c_void_p).value for n, f in functions.items()
    }
    types = {f"{kind.__name__}_type": id(kind) for kind in (list, tuple, int, str)}
    header, probe = object.__basicsize__, int("123456789")
    tag, digit = struct.unpack("qi", ctypes.string_at(id(probe) + header, 12))
    layout = {"tuple_items": tuple.__basicsize__, "one_digit": tag if digit == probe else -(2**63)}
    return Interpreter(header=header, **layout, **addresses, **types)


def _flattened(baskets: list[Any]) -> Lists | None:
    """Lists or tuples of only integers or only text, without a step in Python for each."""
    sample = baskets[:: len(baskets) // 100 + 1]
    expected = int(
        1.3 * len(baskets) * np.mean([len(b) for b in sample if isinstance(b, list | tuple)] or [0])
    )
    is_text = any(isinstance(b, list | tuple) and b and isinstance(b[0], str) for b in sample)
    offsets = np.zeros(len(baskets) + 1, np.int64)
    out = Flattened(
        integers=Buffer(8 * expected, for_output=True),
        text=Buffer(16 * expected * is_text, for_output=True),
        text_offsets=Buffer(4 * expected * is_text),
        answer=np.zeros(1, np.int64),
    )
    if not flatten_baskets(_interpreter(), id(baskets), offsets, out):
        return None
    if out.item_type == id(str):
        return Lists(
            offsets, arrays.text_array(out.text_offsets.view(np.int32, out.size + 1), out.text.data)
        )
    return Lists(offsets, arrays.from_numpy(out.integers.view(np.int64, out.size)))


def read_lists(data: Iterable[Any]) -> Lists:
    keys = None
    if isinstance(data, Mapping):
        keys, data = labels_from(list(data)), data.values()
    baskets = data if type(data) is list else list(data)
    lists = _flattened(baskets)
    if lists is None:
        baskets = [_items_of(basket, at) for at, basket in enumerate(baskets)]
        lists = _flattened(baskets)
    if lists is None:
        offsets = arrays.offsets_of(np.fromiter(map(len, baskets), np.int64), np.int64)
        lists = Lists(offsets, labels_from([item for basket in baskets for item in basket]), True)
    return lists._replace(keys=keys)


def _items_of(basket: Any, at: int) -> Sequence[Any]:
    if isinstance(basket, str | bytes) or not isinstance(basket, Iterable):
        raise BasketryError(
            f"Basket {at} is {basket!r:.60}, not a list of items. Give a list of lists, "
            "such as [['tea', 'bun'], ['tea']]."
        )
    if isinstance(basket, Mapping):
        return [item for item, quantity in basket.items() if quantity]
    return basket.tolist() if isinstance(basket, np.ndarray) else list(basket)


def is_nested(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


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


def looks_like_columns(data: Mapping[Any, Any]) -> bool:
    """Named lists of one length in which values repeat are a table, not baskets."""
    columns = list(data.values())
    if not all(
        isinstance(name, str) and isinstance(data[name], list | tuple | np.ndarray) for name in data
    ):
        return False
    is_even = len(set(map(len, columns))) == 1
    return is_even and (
        {"basket", "item"} <= set(data) or any(len(set(map(str, c))) < len(c) for c in columns)
    )


def label_of(value: Any) -> Label | None:
    if isinstance(value, str):
        return label_rules.clean_text(value) or None
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if not isinstance(value, PRINTABLE_TYPES) and type(value).__name__ not in (
        "Period",
        "Interval",
    ):
        raise BasketryError(f"An item must be text or a number, not {value!r:.60}.")
    if isinstance(value, numbers.Integral) or (
        isinstance(value, float | np.floating) and value.is_integer()
    ):
        if not -(2**63) <= int(value) < 2**63:
            raise BasketryError(f"The item {value} does not fit in 64 bits; give it as text.")
        return int(value)
    return str(value) if value == value else None  # NaN differs from itself


def labels_from(values: list[Any]) -> pa.Array:
    """Any Python values as labels, missing where they are none."""
    known: dict[Any, int] = {}
    try:
        codes = [known.setdefault((type(value), value), len(known)) for value in values]
        labels = [label_of(value) for _, value in known]
        found = label_rules.from_python([0 if label is None else label for label in labels])
    except (TypeError, UnicodeError) as error:
        raise BasketryError(f"An item must be valid text or a number: {error}.") from None
    return arrays.take(
        label_rules.blank_out(found, np.array([n is None for n in labels], bool)),
        np.array(codes, np.int64),
    )


def column_from(name: str, values: Any) -> tuple[pa.Field, pa.Array]:
    """A column of Python objects, which may mix integers and text, or be lists that do."""
    with contextlib.suppress(
        pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError, OverflowError
    ):
        array = pa.array(values, from_pandas=True)
        if not isinstance(getattr(array.type, "value_type", array.type), pa.BaseExtensionType):
            return pa.field(name, array.type), array
    values = list(values)
    if any(map(is_nested, values)):
        lists = read_lists([value if isinstance(value, Iterable) else [] for value in values])
        items = lists.items if lists.is_clean else label_rules.as_labels(lists.items)
        array = arrays.list_array(lists.offsets.astype(np.int32), items)
    else:
        array = labels_from(values)
    return pa.field(name, array.type, metadata=MIXED), array


def table_from_columns(columns: Iterable[tuple[str, Any]]) -> pa.Table:
    made = [column_from(name, values) for name, values in columns]
    return pa.Table.from_arrays(
        [array for _, array in made], schema=pa.schema([f for f, _ in made])
    )


def table_from_records(records: Sequence[Mapping[str, Any]]) -> pa.Table:
    names = dict.fromkeys(name for record in records for name in record)
    return table_from_columns(
        (str(name), [record.get(name) for record in records]) for name in names
    )
