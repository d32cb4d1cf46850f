"""A shard: some whole baskets, with every item, in codes of its own."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.data import labels as label_rules
from basketry.data.kernels import shards as kernels
from basketry.native.kernels.memory import padded
from basketry.native.language import INT_LANES


@dataclass(frozen=True)
class Shard:
    """Basket i holds the labels at `items[offsets[i]:offsets[i + 1]]`, each once."""

    labels: pa.Array
    counts: np.ndarray  # by label: how many baskets hold it; may be zero
    offsets: np.ndarray
    items: np.ndarray  # with slack after them, for kernels
    keys: pa.Array | None = None  # by basket, where the source names its baskets

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def nbytes(self) -> int:
        parts = self.labels, self.counts, self.offsets, self.items, self.keys
        return sum(part.nbytes for part in parts if part is not None)

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def entries(self) -> np.ndarray:
        return self.items[: self.offsets[-1]]

    @classmethod
    def build(
        cls, labels: pa.Array, offsets: np.ndarray, codes: np.ndarray, keys: pa.Array | None = None
    ) -> "Shard":
        """From codes into labels. Labels may repeat or be missing, and baskets repeat codes."""
        mapping, distinct = arrays.encode(labels)
        counts = np.zeros(len(distinct) + 1, np.int64)
        ends = np.zeros(len(offsets), np.int32)
        items = padded(offsets[-1] - offsets[0], np.int32)
        seen = np.zeros(len(counts), np.int32)
        size = kernels.tidy_baskets(offsets, codes, mapping, seen, counts, ends[1:], items)
        return cls(distinct, counts[1:], ends, items[: size + INT_LANES], keys)

    @classmethod
    def from_pairs(
        cls, labels: pa.Array, baskets: np.ndarray, codes: np.ndarray, size: int
    ) -> "Shard":
        """From the basket number and the code of each item, in any order."""
        return cls.build(labels, *group_pairs(baskets, codes, size))

    @classmethod
    def merged(cls, shards: Sequence["Shard"]) -> "Shard":
        """Join the baskets that share a key."""
        if len(shards) == 1:
            return shards[0]
        numbers, keys = label_rules.encode(label_rules.joined([shard.keys for shard in shards]))
        baskets = np.repeat(numbers, np.concatenate([shard.lengths for shard in shards]))
        bases = arrays.offsets_of(np.array([len(shard.labels) for shard in shards]))
        codes = np.concatenate([s.entries + base for s, base in zip(shards, bases, strict=False)])
        labels = label_rules.joined([shard.labels for shard in shards])
        return replace(cls.from_pairs(labels, baskets, codes, len(keys)), keys=keys)

    def take(self, chosen: np.ndarray) -> "Shard":
        """Some baskets, by number, with only the labels they use."""
        offsets = arrays.offsets_of(self.offsets[chosen + 1] - self.offsets[chosen])
        items = arrays.empty(offsets[-1], np.int32)
        kernels.take_baskets(self.offsets, self.items, chosen, items)
        counts = np.bincount(items, minlength=len(self.labels))
        used = counts > 0
        renumbered = padded(len(items), np.int32)
        (np.cumsum(used, dtype=np.int32) - 1).take(items, out=renumbered[: len(items)], mode="clip")
        keys = None if self.keys is None else arrays.take(self.keys, chosen)
        return Shard(arrays.take(self.labels, used), counts[used], offsets, renumbered, keys)

    def slices(self, entries: int) -> Iterator[tuple[int, "Shard"]]:
        """Runs of baskets with about so many entries, each with the number of its first."""
        marks = np.arange(0, self.offsets[-1], max(1, entries))
        edges = np.unique([0, *np.searchsorted(self.offsets, marks), len(self)]).tolist()
        for start, stop in itertools.pairwise(edges):
            yield start, self if len(edges) == 2 else self.take(np.arange(start, stop))

    def positions_among(self, labels: pa.Array) -> np.ndarray:
        """Where each of the shard's labels stands among distinct ones of the whole data, or -1."""
        kind = labels.type if labels.type == self.labels.type else pa.string()
        own, labels = (label_rules.as_type(some, kind) for some in (self.labels, labels))
        if len(labels) <= len(own):
            return arrays.positions_in(own, labels)
        positions = np.full(len(own) + 1, -1, np.int32)  # a hash table of the fewer is enough
        positions[arrays.positions_in(labels, own)] = np.arange(len(labels), dtype=np.int32)
        return positions[:-1]

    def holding(self, required: pa.Array) -> "Shard":
        """The baskets that hold all of some labels."""
        if not len(required):
            return self
        marked = (self.positions_among(required) >= 0).view(np.uint8)
        held = arrays.empty(len(self), np.int32)
        kernels.count_marked(self.offsets, self.items, marked, held)
        return self.take(np.flatnonzero(held == len(required)))


def group_pairs(baskets: np.ndarray, codes: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Offsets by basket, and the codes in that order."""
    offsets = arrays.offsets_of(np.bincount(baskets, minlength=size))
    grouped = arrays.empty(len(codes), np.int32)
    kernels.group_by_basket(baskets.astype(np.int32, copy=False), codes, offsets.copy(), grouped)
    return offsets, grouped
