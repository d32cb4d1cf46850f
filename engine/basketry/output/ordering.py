"""The one order in which rows are ranked: by a measure, then count, then size, then labels."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry.common import arrays
from basketry.common.options import LOWER_IS_BETTER
from basketry.output.origin import set_columns

IDS = "basket", "item", "partner", "segment"  # which may be numbers, but measure nothing
COUNTS = "count", "first_count", "second_count"


class Bar(NamedTuple):
    """Where a row stands, but for its labels. Lower is better."""

    badness: float
    rarity: int  # its count, negated
    size: int

    @classmethod
    def of(cls, row: pa.Table, by: str) -> Bar:
        return cls(float(badness(row, by)[0]), -row["count"][0].as_py(), int(sizes_of(row)[0]))

    def is_reached_by(self, badness: Any, counts: np.ndarray, sizes: Any) -> np.ndarray:
        by_ties = (-counts < self.rarity) | ((-counts == self.rarity) & (sizes <= self.size))
        return (badness < self.badness) | ((badness == self.badness) & by_ties)


def turned(values: np.ndarray, by: str, reverse: bool = False) -> np.ndarray:
    """A measure's values so that lower is better."""
    return values if (by in LOWER_IS_BETTER) != reverse else -values


def badness(table: pa.Table, by: str, reverse: bool = False) -> np.ndarray:
    """With undefined values last."""
    values = turned(arrays.to_numpy(table[by].cast(pa.float64()), np.nan), by, reverse)
    return np.where(np.isnan(values), np.inf, values)


def sizes_of(table: pa.Table) -> np.ndarray:
    lengths = (arrays.to_numpy(pc.list_value_length(table[n])) for n in set_columns(table.schema))
    return sum(lengths, np.zeros(len(table), np.int64))


def counts_of(table: pa.Table) -> np.ndarray:
    counts = (arrays.to_numpy(table[n]) for n in COUNTS if n in table.column_names)
    return sum(counts, np.zeros(len(table), np.int64))


def best_rows(table: pa.Table, by: str, top: int | None = None, reverse: bool = False) -> pa.Table:
    scores = badness(table, by, reverse)
    if top is not None and top < len(scores):
        near = scores <= np.partition(scores, top - 1)[top - 1]
        table, scores = arrays.take(table, near), scores[near]
    return arrays.take(table, order_by(table, scores)[:top])


def order_by(table: pa.Table, *scores: np.ndarray) -> np.ndarray:
    """The rows' positions, from the lowest scores on. Count, size and labels break ties."""
    sets = [arrays.list_parts(table[name]) for name in set_columns(table.schema)]
    keys = [arrays.from_numpy(key) for key in (*scores, -counts_of(table), sizes_of(table))]
    keys += [arrays.as_sortable_bytes(offsets, _ranks(labels)) for offsets, labels in sets]
    names = list(map(str, range(len(keys))))
    order = pc.sort_indices(pa.Table.from_arrays(keys, names), [(n, "ascending") for n in names])
    return arrays.to_numpy(order).view(np.int64)


def sorted_rows(table: pa.Table, columns: Sequence[str], reverse: Sequence[bool]) -> pa.Table:
    """Figures go best first, and labels and sets in rising order. Ties keep their order."""
    keys = []
    for name, is_reversed in zip(columns, reverse, strict=True):
        if is_figure(table.schema, name):
            keys.append(badness(table, name, is_reversed))
            continue
        column = arrays.whole(table[name])
        if pa.types.is_list(column.type):
            offsets, labels = arrays.list_parts(column)
            column = arrays.as_sortable_bytes(offsets, _ranks(labels))
        ranks = arrays.to_numpy(pc.rank(column, tiebreaker="dense")).view(np.int64)
        keys.append(-ranks if is_reversed else ranks)
    return arrays.take(table, np.lexsort(keys[::-1]))


def is_figure(schema: pa.Schema, name: str) -> bool:
    kind = schema.field(name).type
    return name not in IDS and bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))


def best_by_segment(table: pa.Table, by: str, top: int) -> pa.Table:
    """The best rows of each segment. Segments are runs of rows, and keep their order."""
    segments, scores = arrays.encode(table["segment"])[0], badness(table, by)
    starts = arrays.offsets_of(np.bincount(segments), np.int64)
    lasts = np.minimum(starts[:-1] + min(top, len(table)), starts[1:]) - 1
    is_near = scores <= scores[np.lexsort((scores, segments))[lasts]][segments]
    near, segments = arrays.take(table, is_near), segments[is_near]
    order = order_by(near, segments, scores[is_near])
    return arrays.take(near, order[arrays.ranks_in_runs(segments[order]) < top])


def _ranks(labels: pa.Array) -> np.ndarray:
    codes, distinct = arrays.encode(labels)
    return arrays.to_numpy(pc.rank(distinct))[codes]
