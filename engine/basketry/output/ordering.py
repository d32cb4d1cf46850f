"""The one order in which rows are ranked: by a measure, then count, then size, then labels."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry.common import arrays
from basketry.common.options import LOWER_IS_BETTER
from basketry.output.origin import set_columns


def badness(table: pa.Table, by: str, reverse: bool = False) -> np.ndarray:
    """A measure turned so that lower is better, with undefined values last."""
    values = arrays.to_numpy(table[by].cast(pa.float64()), np.nan)
    turned = values if (by in LOWER_IS_BETTER) != reverse else -values
    return np.where(np.isnan(turned), np.inf, turned)


def best_rows(table: pa.Table, by: str, top: int | None = None, reverse: bool = False) -> pa.Table:
    scores = badness(table, by, reverse)
    if top is not None and top < len(scores):
        near = scores <= np.partition(scores, top - 1)[top - 1]
        table, scores = arrays.take(table, near), scores[near]
    sets = [arrays.list_parts(table[name]) for name in set_columns(table.schema)]
    sizes = np.sum([np.diff(offsets) for offsets, _ in sets], axis=0)
    keys = [arrays.from_numpy(key) for key in (scores, -arrays.to_numpy(table["count"]), sizes)]
    keys += [arrays.as_sortable_bytes(offsets, _ranks(labels)) for offsets, labels in sets]
    names = list(map(str, range(len(keys))))
    order = pc.sort_indices(pa.Table.from_arrays(keys, names), [(n, "ascending") for n in names])
    return table.take(order[:top])


def _ranks(labels: pa.Array) -> np.ndarray:
    codes, distinct = arrays.encode(labels)
    return arrays.to_numpy(pc.rank(distinct))[codes]
