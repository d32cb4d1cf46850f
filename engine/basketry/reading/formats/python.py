"""Python's own lists, sets and dictionaries."""

import contextlib
import ctypes
import functools
import itertools
import struct
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.common.errors import BasketryError
from basketry.data.labels import as_labels, label_of, labels_from
from basketry.data.presence import is_present
from basketry.data.shard import Shard
from basketry.native.kernel import python_function
from basketry.reading.columns import MIXED, distinct
from basketry.reading.flow import Flow, Ledger, Reader
from basketry.reading.kernels.objects import FULL, Flattened, Interpreter, flatten_baskets
from basketry.reading.tables import Plan


class Lists(NamedTuple):
    """Baskets as offsets into their items."""

    offsets: np.ndarray
    items: pa.Array
    is_clean: bool = False
    keys: pa.Array | None = None

    def read(self, ledger: Ledger) -> Iterator[Shard]:
        codes, values = _encoded(self.items)
        labels = values if self.is_clean else as_labels(values)
        yield Shard.build(labels, self.offsets, codes, self.keys)

    def plan(self, reader: Reader) -> Plan:
        step = reader.part_bytes(8 * len(self.items)) // 8
        starts = np.searchsorted(self.offsets[:-1], np.arange(0, len(self.items) + 1, step))
        edges = arrays.sorted_once([*starts, len(self.offsets) - 1])
        return Plan(Flow(list(itertools.starmap(self._part, itertools.pairwise(edges)))))

    def _part(self, first: int, last: int) -> Lists:
        offsets, keys = self.offsets[first : last + 1], self.keys and self.keys[first:last]
        items = self.items[offsets[0] : offsets[-1]]
        return Lists((offsets - offsets[0]).astype(np.int32), items, self.is_clean, keys)


def _encoded(items: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """Small whole numbers are their own codes."""
    if items.type in (pa.int32(), pa.int64()) and len(items) and not items.null_count:
        values = arrays.to_numpy(items)
        if (highest := int(values.view(f"u{values.itemsize}").max())) < len(values):
            return values.astype(np.int32, copy=False), arrays.from_numpy(np.arange(highest + 1))
    return distinct(items)


def _has_known_layout() -> bool:
    """Whether lists and tuples lie in memory as the kernel reads them, and hold still meanwhile."""
    header, items = object.__basicsize__, ["one", "two", "three"]
    is_cpython = sys.implementation.name == "cpython" and struct.calcsize("P") == 8
    if not is_cpython or "free-threading" in sys.version or list.__basicsize__ != header + 24:
        return False

    def words(address: int, count: int) -> list[int]:
        return list((ctypes.c_int64 * count).from_address(address))

    fixed, addresses = tuple(items), list(map(id, items))
    return (
        all(words(id(own) + header - 8, 2) == [id(type(own)), 3] for own in (items, fixed))
        and words(id(fixed) + tuple.__basicsize__, 3) == addresses
        and words(words(id(items) + header + 8, 1)[0], 3) == addresses
    )


@functools.cache
def _interpreter() -> Interpreter | None:
    if not _has_known_layout():
        return None
    functions = {
        "as_long": "PyLong_AsLongLongAndOverflow",
        "as_utf8": "PyUnicode_AsUTF8AndSize",
        "clear_error": "PyErr_Clear",
    }
    addresses = {field: python_function(name) for field, name in functions.items()}
    types = {f"{kind.__name__}_type": id(kind) for kind in (list, tuple, int, str)}
    sizes = {"header": object.__basicsize__, "tuple_items": tuple.__basicsize__}
    tags = {"one_digit": _tag_of(int("123456789")), "shared_digit": _tag_of(7)}
    return Interpreter(**sizes, **tags, **addresses, **types)


def _tag_of(number: int) -> int:
    """The word before an integer's digit; one that no integer has, if the digit is not there."""
    tag, digit = struct.unpack("qi", ctypes.string_at(id(number) + object.__basicsize__, 12))
    return int(tag) if digit == number else -(2**63)


def _flattened(baskets: list[Any]) -> Lists | None:
    """Lists or tuples of only integers or only text, without a step in Python for each."""
    if not (python := _interpreter()):
        return None
    sample = [b for b in baskets[:: len(baskets) // 100 + 1] if isinstance(b, list | tuple)]
    expected = int(1.3 * len(baskets) * sum(map(len, sample)) / max(1, len(sample)))
    is_text = any(isinstance(item, str) for basket in sample for item in basket[:1])
    out = Flattened(len(baskets), expected, is_text)
    while (status := flatten_baskets(python, id(baskets), out)) == FULL:
        out.grow()
    return Lists(out.offsets[: out.rows + 1], out.items()) if status else None


def read_lists(data: Iterable[Any]) -> Lists:
    keys = None
    if isinstance(data, Mapping):
        data = dict(data)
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


def is_nested(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _items_of(basket: Any, at: int) -> Sequence[Any]:
    if not is_nested(basket):
        raise BasketryError(
            f"Basket {at} is {basket!r:.60}, not a list of items. Give a list of lists, "
            "such as [['tea', 'bun'], ['tea']]."
        )
    if isinstance(basket, Mapping):
        quantities = np.fromiter(basket.values(), object, len(basket))
        return list(itertools.compress(basket, is_present(quantities)))
    return basket.tolist() if isinstance(basket, np.ndarray) else list(basket)


def column_from(name: str, values: Any) -> tuple[pa.Field, pa.Array]:
    """A column of Python objects, which may mix integers and text, or be lists that do."""
    with contextlib.suppress(pa.ArrowException, OverflowError):
        array = pa.array(values, from_pandas=True)
        kind = getattr(array.type, "value_type", array.type)
        if not isinstance(kind, pa.BaseExtensionType):
            return pa.field(name, array.type), array
    values = list(values)
    if any(map(is_nested, values)):
        lists = read_lists(
            [value if isinstance(value, Iterable) else _alone(value) for value in values]
        )
        items = lists.items if lists.is_clean else as_labels(lists.items)
        array = arrays.list_array(lists.offsets.astype(np.int32), items)
    else:
        array = labels_from(values)
    return pa.field(name, array.type, metadata=MIXED), array


def _alone(value: Any) -> list[Any]:
    return [] if label_of(value) is None else [value]
