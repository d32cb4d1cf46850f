"""Loaded baskets: handles to the shards, and the little that the driver knows about them."""

import bisect
import itertools
import sys
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.common.errors import BasketryError
from basketry.common.options import Asking
from basketry.common.wording import named, size_in_words
from basketry.data import labels as label_rules
from basketry.data.ancestry import Ancestry
from basketry.data.shard import Shard, positions_among
from basketry.data.tally import Tally, Total
from basketry_workers import Handle

MOST_BASKETS = 2**31 - 2
MOST_ITEMS = 2**30
MOST_BASKET_ITEMS = 10_000_000
BYTES_PER_ITEM, LABEL_COPIES = 100, 3  # that the driver holds, to plan a search


class Summary(NamedTuple):
    """What a task tells the driver about a shard."""

    items: Tally
    lengths: dict[int, int]

    @classmethod
    def of(cls, shard: Shard) -> Summary:
        used = shard.counts > 0
        histogram = np.bincount(shard.lengths)
        (occurring,) = histogram.nonzero()
        lengths = dict(zip(occurring.tolist(), histogram[occurring].tolist(), strict=True))
        return cls(Tally(arrays.take(shard.labels, used), shard.counts[used]), lengths)

    @staticmethod
    def condensed(summaries: list[Summary]) -> list[Summary]:
        """With the items of all in the first."""
        if len(summaries) < 2:
            return summaries
        tallies = [Tally.merged([s.items for s in summaries])] + [Tally.merged([])] * len(summaries)
        return [s._replace(items=own) for s, own in zip(summaries, tallies, strict=False)]


def _driver_bytes(items: int, label_bytes: int) -> int:
    return BYTES_PER_ITEM * items + LABEL_COPIES * label_bytes


def _check_limit(what: str, found: int, most: int) -> None:
    if found > most:
        raise BasketryError(f"The data has {found:,} {what}; the limit is {most:,}.")


class Segments(NamedTuple):
    """Where each item belongs to one segment, so that no basket joins two."""

    labels: pa.Array
    baskets: np.ndarray
    floors: np.ndarray  # the least counts
    of_item: np.ndarray  # by place: the item's segment
    places: np.ndarray  # by place: which of the source's items it is
    source: Dataset
    most_sets: int = sys.maxsize  # that a search may list

    def of_rows(self, rows: pa.Table | pa.RecordBatch) -> np.ndarray:
        """The segment of each row of a result."""
        return arrays.positions_in(arrays.whole(rows["segment"]), self.labels)

    def find(self, segments: np.ndarray, places: np.ndarray) -> np.ndarray:
        """The place of some of the source's items, each in a segment, or -1."""
        pairs = (segments, places), (self.of_item, self.places)
        keys = (arrays.from_numpy(high.astype(np.int64) << 32 | low) for high, low in pairs)
        return arrays.positions_in(*keys)


@dataclass
class Dataset:
    """An item has a key, by which shards know it, and a label to show, usually the same."""

    shards: list[Handle] = field(default_factory=list)
    keys: pa.Array = field(default_factory=lambda: label_rules.from_python([]))
    labels: pa.Array = None
    counts: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    lengths: Counter[int] = field(default_factory=Counter)
    sizes: list[int] = field(default_factory=list)  # baskets in each shard
    source: str | None = None  # the name of its files
    description: str = ""
    passes: int = 0  # over the source, to load it
    bins: dict[str, list[float]] = field(default_factory=dict)  # by a table's column; [] for none
    ignores_case: bool = False
    reading: dict[str, Any] = field(default_factory=dict)  # the options that shaped the baskets
    ancestry: Ancestry = field(default_factory=Ancestry)  # by place
    value_scale: int | None = None  # shards' values are so many times the real ones
    columns: tuple[str, ...] = ()  # that shards have by basket
    # Where baskets are pairs of visits: the visits. `data/visits.py` numbers the items.
    visits: Dataset | None = None
    other: Dataset | None = None  # that this one is compared with
    segments: Segments | None = None  # that are searched jointly
    itemsets: Any = None  # by place, where these stand in for the baskets

    @property
    def baskets(self) -> int:
        return self.lengths.total()

    @property
    def entries(self) -> int:
        return sum(length * baskets for length, baskets in self.lengths.items())

    @property
    def longest(self) -> int:
        return max(self.lengths, default=0)

    @property
    def firsts(self) -> list[int]:
        """The number of each shard's first basket."""
        return [0, *itertools.accumulate(self.sizes)][:-1]

    @property
    def driver_bytes(self) -> int:
        return _driver_bytes(len(self.keys), self.labels.nbytes)

    @classmethod
    def of(cls, shards: Iterable[tuple[Handle, Summary]], room: int) -> Dataset:
        data, items = cls(), Total()
        for shard, summary in shards:
            data.shards.append(shard)
            data.sizes.append(sum(summary.lengths.values()))
            data.lengths.update(summary.lengths)
            items.add(summary.items)
            _check_limit("baskets", data.baskets, MOST_BASKETS)
            _check_limit("items in one basket", data.longest, MOST_BASKET_ITEMS)
            _check_limit("distinct items", items.distinct, MOST_ITEMS)
            if _driver_bytes(items.distinct, items.merged_bytes) > room:
                raise BasketryError(
                    f"The data has over {items.distinct:,} distinct items, too many for the "
                    f"{size_in_words(room)} of memory that is free. Raise {named('memory')}."
                )
        is_whole = len(data.shards) == 1 and len(summary.items.counts)
        data.keys, data.counts, _ = summary.items if is_whole else items.merged()
        data.labels = data.keys
        _check_limit("distinct items", len(data.keys), MOST_ITEMS)
        return data

    @property
    def value_type(self) -> pa.DataType:
        return pa.int64() if self.value_scale == 1 else pa.float64()

    def in_value(self, units: np.ndarray) -> pa.Array:
        return as_values(units, self.value_scale)

    def with_shards(self, shards: Iterable[tuple[Handle, Summary]]) -> Dataset:
        """Other baskets of the same items, some of which may not occur."""
        own, counts = Dataset.of(shards, sys.maxsize), np.zeros(len(self.keys), np.int64)
        counts[positions_among(own.keys, self.keys)] = own.counts
        return replace(self, shards=own.shards, counts=counts, lengths=own.lengths, sizes=own.sizes)

    def need_values(self, option: str) -> None:
        if not self.value_scale:
            raise BasketryError(f"{option} needs {named('value')}: what each row is worth.")

    def least_count(self, options: Asking) -> int:
        return (
            int(self.segments.floors.min()) if self.segments else least_count(self.baskets, options)
        )

    def by_segment(self, numbers: np.ndarray) -> np.ndarray:
        """The sums of a number for each item. Without segments there is one."""
        if not self.segments:
            return numbers.sum(keepdims=True)
        return np.bincount(self.segments.of_item, numbers, len(self.segments.baskets))

    def for_items(self, values: np.ndarray) -> np.ndarray:
        """From a value for each segment to one for each item."""
        return values[self.segments.of_item] if self.segments else values

    def frequent(self, min_count: int) -> np.ndarray:
        """A mask of the items that reach a count, and their segment's own."""
        own = self.segments.floors[self.segments.of_item] if self.segments else 0
        return self.counts >= np.maximum(min_count, own)


def as_values(units: np.ndarray, scale: int | None) -> pa.Array:
    return arrays.from_numpy(units if scale == 1 else units / (scale or 1))


def least_count(baskets: int, options: Asking) -> int:
    """The lowest count that meets both thresholds, by the one division that defines support."""
    support, counts = options.min_support or 0, range(baskets + 1) if baskets else range(0)
    by_support = bisect.bisect_left(counts, support, key=lambda count: count / baskets)
    return max(1, by_support, min(options.min_count or 1, 2**62))
