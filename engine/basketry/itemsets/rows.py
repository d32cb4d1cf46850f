"""Baskets as sorted rows of codes: what leader groups are made of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.data.alphabet import Alphabet
from basketry.data.dataset import Dataset
from basketry.data.shard import Shard
from basketry.itemsets.kernels import ranking as kernels
from basketry.itemsets.kernels.blocks import WORD_BITS, Block
from basketry.native.kernels.memory import SLACK, Buffer, padded
from basketry.native.language import INT_LANES


class Coding(NamedTuple):
    """Which baskets become rows, and how. The item `keys[i]` gets the code i + 1."""

    keys: pa.Array
    required: pa.Array
    whole: bool = False
    shortest: int = 2
    has_values: bool = False

    @classmethod
    def of_everything(cls, data: Dataset) -> tuple[Coding, Alphabet]:
        """Every item, in label order: the papers' one pass cannot know which are large."""
        everything = Alphabet.of(data, data.counts > 0)
        return cls(everything.keys, everything.keys[:0], shortest=1), everything


@dataclass(frozen=True)
class Rows:
    """Rows end to end, each closed by END. Spilled or sent, codes take as few bytes as they can."""

    codes: np.ndarray
    size: int
    highest: int
    values: np.ndarray | None = None  # beside the codes

    @property
    def nbytes(self) -> int:
        return self.codes.nbytes + (0 if self.values is None else self.values.nbytes)

    def __reduce__(self) -> tuple[Any, ...]:
        narrow = self.codes[: self.size].astype(np.min_scalar_type(self.highest), copy=False)
        return Rows, (narrow, self.size, self.highest, self.values)

    @classmethod
    def of(cls, shard: Shard, coding: Coding) -> tuple[Rows, np.ndarray]:
        """A shard's rows, and by code how many entries the search will gather from them."""
        shard = shard.holding(coding.required)
        codes = shard.positions_among(coding.keys) + np.int32(1)
        rows = padded(int(shard.counts[codes > 0].sum()) + len(shard), np.int32)
        volumes = np.zeros(len(coding.keys) + 1, np.int64)
        marks = np.zeros(len(coding.keys) // WORD_BITS + 1, np.int64)
        rule = 0 if coding.has_values else coding.shortest, coding.whole
        size = kernels.rank_baskets(
            shard.offsets, shard.items, codes, *rule, Buffer(), rows, volumes, marks
        )
        values = arrays.empty(size, np.int64) if coding.has_values else None
        if values is not None:
            kernels.align_values(
                shard.offsets, shard.items, codes, shard.values, rows, 0 * volumes, values
            )
        return cls(rows, size, len(coding.keys), values), volumes[1:]

    @classmethod
    def joined(cls, pieces: Sequence[Rows]) -> Rows:
        """Rows that kernels can read."""
        size = sum(piece.size for piece in pieces)
        first = pieces[0]
        if first.codes.dtype == np.int32 and first.size == size <= len(first.codes) - SLACK // 4:
            return first
        codes = padded(size, np.int32)
        np.concatenate([piece.codes[: piece.size] for piece in pieces], out=codes[:size])
        return cls(codes, size, first.highest, _values_of(pieces))

    @classmethod
    def packed(cls, pieces: Sequence[Rows]) -> Rows:
        """Pieces as one, in their own narrow type."""
        if len(pieces) == 1:
            return pieces[0]
        codes = np.concatenate([piece.codes[: piece.size] for piece in pieces])
        return cls(codes, len(codes), pieces[0].highest, _values_of(pieces))

    def cut(self, edges: Sequence[int], whole: bool) -> list[Rows]:
        """A self-contained piece for the leaders between each two edges."""
        group_of = np.full(self.highest + 1, -1, np.int32)
        group_of[edges[0] + 1 : edges[-1] + 1] = np.repeat(
            np.arange(len(edges) - 1), np.diff(edges)
        )
        sizes = np.zeros(len(edges) - 1, np.int64)
        kernels.size_pieces(self.codes, self.size, group_of, whole, sizes)
        starts = arrays.offsets_of(sizes + INT_LANES, np.int64)

        def pieces_of(source: np.ndarray) -> list[np.ndarray]:
            pieces = arrays.empty(starts[-1], np.int32)
            kernels.cut_rows(self.codes, source, self.size, group_of, whole, starts.copy(), pieces)
            return [
                pieces[at : at + n] for at, n in zip(starts.tolist(), sizes.tolist(), strict=False)
            ]

        narrow = np.min_scalar_type(self.highest)
        cuts = [Rows(own.astype(narrow), len(own), self.highest) for own in pieces_of(self.codes)]
        if self.values is None:
            return cuts
        places, values = (
            pieces_of(np.arange(1, len(self.codes) + 1, dtype=np.int32)),
            np.append(0, self.values),
        )
        return [replace(cut, values=values[own]) for cut, own in zip(cuts, places, strict=True)]

    def with_occurrences(self, leaders: range) -> Indexed:
        starts = padded(len(leaders) + 3, np.int32)
        block = Block(rows=self.codes, first_code=leaders.start + 1, starts=starts)
        total = kernels.size_occurrences(block, self.size, len(leaders))
        block.occurrences = padded(total + 1, np.int32)
        kernels.fill_occurrences(block, self.size, len(leaders))
        fields = {name: getattr(block, name) for name in ROW_FIELDS}
        fields |= {} if self.values is None else {"values": self.values}
        return Indexed({"first_code": block.first_code}, fields)

    def for_search(self, leaders: range) -> Indexed:
        """As merged words if the codes fit in one, else with occurrence lists."""
        if not _fits_words(self.highest, self.values is not None):
            return self.with_occurrences(leaders)
        codes = self.codes[: self.size]
        return _as_words(self.size - int(np.count_nonzero(codes)), kernels.encode_rows, codes)


def _fits_words(codes: int, has_values: bool) -> bool:
    return codes <= WORD_BITS and not has_values


def _as_words(rows: int, encode: Callable[..., int], *source: np.ndarray) -> Indexed:
    words, weights = padded(rows, np.int64), padded(rows, np.int32)
    block = Block(words=padded(rows, np.int64), weights=padded(rows, np.int32))
    size = kernels.fill_words(words[: encode(*source, words, weights)], weights, Buffer(), block)
    kept = {name: getattr(block, name)[: size + INT_LANES].copy() for name in ("words", "weights")}
    return Indexed({"size": size}, kept)


def _values_of(pieces: Sequence[Rows]) -> np.ndarray | None:
    return None if pieces[0].values is None else np.concatenate([piece.values for piece in pieces])


ROW_FIELDS = "rows", "starts", "occurrences"


class Indexed(NamedTuple):
    """The fields of a `Block`."""

    numbers: dict[str, int]
    fields: dict[str, np.ndarray]

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.fields.values())

    @staticmethod
    def of(shard: Shard, coding: Coding, leaders: range) -> tuple[Indexed, np.ndarray]:
        """As `Rows.of` and `for_search` give, but words need no rows. Their volumes are a guess."""
        if not _fits_words(size := len(coding.keys), coding.has_values):
            rows, volumes = Rows.of(shard, coding)
            return rows.with_occurrences(leaders), volumes
        shard = shard.holding(coding.required)
        positions = shard.positions_among(coding.keys)
        bits = np.left_shift(positions >= 0, positions & WORD_BITS - 1, dtype=np.int64)
        counts = np.bincount(positions + 1, shard.counts, size + 1)[1:]
        others = counts.sum() if coding.whole else counts.cumsum()
        volumes = (counts * (1 + others / max(1, len(shard)))).astype(np.int64)
        source = shard.offsets, shard.items, bits
        return _as_words(len(shard), kernels.encode_baskets, *source), volumes

    def block(self) -> Block:
        return Block(**self.numbers, **self.fields)
