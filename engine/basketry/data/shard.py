"""A shard: some whole baskets, with every item, in codes of its own."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry.common import arrays
from basketry.common.errors import BasketryError
from basketry.common.wording import named
from basketry.data import labels as label_rules
from basketry.data.kernels import shards as kernels
from basketry.native.kernels.memory import padded
from basketry.native.language import INT_LANES

SEGMENT, CUSTOMER, TIME = "segment", "customer", "time"  # labels, labels and numbers


@dataclass(frozen=True)
class Shard:
    """Basket i holds the labels at `items[offsets[i]:offsets[i + 1]]`, each once."""

    labels: pa.Array
    counts: np.ndarray  # by label: how many baskets hold it; may be zero
    offsets: np.ndarray
    items: np.ndarray  # with slack after them, for kernels
    keys: pa.Array | None = None  # by basket, where the source names its baskets
    values: np.ndarray | None = None  # by entry, in whole units of the dataset's scale
    columns: dict[str, pa.Array] = field(default_factory=dict)  # by basket

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def nbytes(self) -> int:
        parts = self.labels, self.counts, self.offsets, self.items, self.keys, self.values
        return sum(part.nbytes for part in (*parts, *self.columns.values()) if part is not None)

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def entries(self) -> np.ndarray:
        return self.items[: self.offsets[-1]]

    @classmethod
    def build(
        cls,
        labels: pa.Array,
        offsets: np.ndarray,
        codes: np.ndarray,
        keys: pa.Array | None = None,
        values: np.ndarray | None = None,
    ) -> Shard:
        """From codes into labels. Labels may repeat or be missing, and baskets repeat codes."""
        mapping, distinct = label_rules.encode(labels)
        counts = np.zeros(len(distinct) + 1, np.int64)
        ends = np.zeros(len(offsets), np.int32)
        items = padded(offsets[-1] - offsets[0], np.int32)
        seen = np.zeros(len(counts), np.int32)
        size = kernels.tidy_baskets(offsets, codes, mapping, seen, counts, ends[1:], items)
        sums = None
        if values is not None:
            sums = arrays.empty(size, np.int64)
            kernels.add_up_values(offsets, codes, mapping, values, ends, items, 0 * counts, sums)
        return cls(distinct, counts[1:], ends, items[: size + INT_LANES], keys, sums)

    @classmethod
    def from_pairs(
        cls,
        labels: pa.Array,
        baskets: np.ndarray,
        codes: np.ndarray,
        size: int,
        values: np.ndarray | None = None,
    ) -> Shard:
        """From the basket number and the code of each item, in any order."""
        if values is None:
            return cls.build(labels, *group_pairs(baskets, codes, size))
        offsets, order = group_pairs(baskets, np.arange(len(codes), dtype=np.int32), size)
        return cls.build(labels, offsets, codes.take(order), None, values.take(order))

    @classmethod
    def merged(cls, shards: Sequence[Shard]) -> Shard:
        """Join the baskets that share a key."""
        if len(shards) == 1:
            return shards[0]
        first, lengths = shards[0], np.concatenate([shard.lengths for shard in shards])
        numbers, keys = np.arange(len(lengths), dtype=np.int32), None
        if first.keys is not None:
            numbers, keys = label_rules.encode(label_rules.joined([shard.keys for shard in shards]))
        size = len(lengths) if keys is None else len(keys)
        bases = arrays.offsets_of(np.array([len(shard.labels) for shard in shards]))
        codes = np.concatenate([s.entries + base for s, base in zip(shards, bases, strict=False)])
        labels = label_rules.joined([shard.labels for shard in shards])
        values = None if first.values is None else np.concatenate([s.values for s in shards])
        whole = cls.from_pairs(labels, np.repeat(numbers, lengths), codes, size, values)
        columns = {n: _stacked([s.columns[n] for s in shards]) for n in first.columns}
        return replace(whole, keys=keys, columns=by_basket(columns, numbers, size))

    def take(self, chosen: np.ndarray) -> Shard:
        """Some baskets, by number, with only the labels they use."""
        offsets = arrays.offsets_of(self.offsets[chosen + 1] - self.offsets[chosen])
        items = arrays.empty(offsets[-1], np.int32)
        kernels.take_baskets(self.offsets, self.items, chosen, items)
        counts = np.bincount(items, minlength=len(self.labels))
        used = counts > 0
        renumbered = padded(len(items), np.int32)
        arrays.renumbered(used).take(items, out=renumbered[: len(items)], mode="clip")
        keys, values = None if self.keys is None else arrays.take(self.keys, chosen), None
        if self.values is not None:
            moved = np.repeat(self.offsets[chosen] - offsets[:-1], np.diff(offsets))
            values = self.values.take(moved + np.arange(len(items)))
        columns = {name: arrays.take(column, chosen) for name, column in self.columns.items()}
        labels = arrays.take(self.labels, used)
        return Shard(labels, counts[used], offsets, renumbered, keys, values, columns)

    def keys_from(self, first: int) -> pa.Array:
        """The baskets' keys, or else their numbers."""
        return arrays.from_numpy(first + np.arange(len(self))) if self.keys is None else self.keys

    def relabelled(self, labels: pa.Array) -> Shard:
        """With a new label, or none, in place of each."""
        shard = Shard.build(labels, self.offsets, self.entries, self.keys, self.values)
        return replace(shard, columns=self.columns)

    def slices(self, entries: int) -> Iterator[tuple[int, Shard]]:
        """Runs of baskets with about so many entries, each with the number of its first."""
        marks = np.arange(0, self.offsets[-1], max(1, entries))
        edges = arrays.sorted_once([0, *np.searchsorted(self.offsets, marks), len(self)])
        for start, stop in itertools.pairwise(edges):
            yield start, self if len(edges) == 2 else self.take(np.arange(start, stop))

    def positions_among(self, labels: pa.Array) -> np.ndarray:
        """Where each of the shard's labels stands among distinct ones of the whole data, or -1."""
        return positions_among(self.labels, labels)

    def holding(self, required: pa.Array) -> Shard:
        """The baskets that hold all of some labels."""
        if not len(required):
            return self
        return self.take(np.flatnonzero(self.held_of(required) == len(required)))

    def held_of(self, labels: pa.Array) -> np.ndarray:
        """How many of some labels each basket holds."""
        marked, held = self.positions_among(labels) >= 0, arrays.empty(len(self), np.int32)
        kernels.count_marked(self.offsets, self.items, marked.view(np.uint8), held)
        return held


def positions_among(own: pa.Array, labels: pa.Array) -> np.ndarray:
    """Both hold distinct labels. Integers match their text."""
    kind = labels.type if labels.type == own.type else pa.string()
    own, labels = (label_rules.as_type(some, kind) for some in (own, labels))
    if len(labels) <= len(own):
        return arrays.positions_in(own, labels)
    positions = np.full(len(own) + 1, -1, np.int32)  # a hash table of the fewer is enough
    positions[arrays.positions_in(labels, own)] = np.arange(len(labels), dtype=np.int32)
    return positions[:-1]


def _stacked(columns: list[pa.Array]) -> pa.Array:
    if not any(pa.types.is_floating(column.type) for column in columns):
        return label_rules.joined(columns)
    return pa.concat_arrays([column.cast(pa.float64(), safe=False) for column in columns])


def by_basket(columns: dict[str, pa.Array], baskets: np.ndarray, size: int) -> dict[str, pa.Array]:
    """Each basket's least value among its rows, whose basket numbers are given."""
    least = {}
    for name, column in columns.items():
        is_new = np.diff(baskets, prepend=-1) != 0  # most rows only repeat the one above
        is_new[1:] |= arrays.to_numpy(pc.not_equal(column[1:], column[:-1]), True)
        numbers, (codes, values) = baskets[is_new], label_rules.encode(arrays.take(column, is_new))
        # As text, since integers in one shard may be text in another.
        order = pc.sort_indices(values if name == TIME else values.cast(pa.string()))
        ranks = np.append(np.argsort(arrays.to_numpy(order)), len(values))
        np.minimum.at(lowest := np.full(size, len(values)), numbers, ranks[codes])
        if (
            name == CUSTOMER
            and (others := (ranks[codes] > lowest[numbers]) & (ranks[codes] < len(values))).any()
        ):
            one, other = (
                values.take(order)[own].as_py()
                for own in (lowest[numbers[others][0]], ranks[codes][others][0])
            )
            raise BasketryError(
                f"One basket has two customers, {one!r} and {other!r}. If each has basket numbers "
                f"of their own, give the customer's column as a further {named('basket')}."
            )
        least[name] = arrays.take(
            pa.concat_arrays([values.take(order), pa.nulls(1, values.type)]), lowest
        )
    return least


def group_pairs(baskets: np.ndarray, codes: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Offsets by basket, and the codes in that order."""
    offsets = arrays.offsets_of(np.bincount(baskets, minlength=size))
    if (baskets[1:] >= baskets[:-1]).all():  # as most exports have them
        return offsets, np.ascontiguousarray(codes)
    grouped = arrays.empty(len(codes), np.int32)
    kernels.group_by_basket(baskets.astype(np.int32, copy=False), codes, offsets.copy(), grouped)
    return offsets, grouped
