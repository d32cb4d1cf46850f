"""The top rows of many segments at once, where a row's count limits how good it can be.

Each round lists rows jointly, down to a count that is each segment's own. The shortest rows come
first, since they win ties: the bar that they set keeps most longer ones out.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.common.options import ItemsetOptions, RuleOptions
from basketry.data.dataset import Dataset, Segments
from basketry.itemsets.query import UNLIMITED
from basketry.output.ordering import Bar, badness, best_by_segment, sizes_of
from basketry.rules.bounds import badness_of
from basketry.rules.measures import Counts
from basketry.rules.top import BOUNDED_BY_COUNT

STEP = 3  # a round goes no further than to this fraction of the counts that are covered

type Listing = Callable[[Dataset, Any], pa.Table]


def suits(options: Any) -> bool:
    """Significance and maximality change with the threshold, so theirs cannot move."""
    if type(options) is RuleOptions:
        is_fixed = bool(options.significance)
    else:
        is_fixed = type(options) is not ItemsetOptions or options.kind == "maximal"
    return not is_fixed and bool(options.top) and options.by in BOUNDED_BY_COUNT


def best_in_rounds(listing: Listing, data: Dataset, options: Any, schema: pa.Schema) -> pa.Table:
    """`listing` gives each segment's top among the rows that reach its floor."""
    assert data.segments
    segments, rows = data.segments, pa.Table.from_batches([], schema)
    shortest = max(options.min_length, 2 if isinstance(options, RuleOptions) else 1)
    longest = min(options.max_length or UNLIMITED, data.longest)
    for first, last in (shortest, min(shortest, longest)), (shortest + 1, longest):
        covered = np.zeros(len(segments.baskets), np.int64)  # no set has a count this high
        np.maximum.at(covered, segments.of_item, (data.counts + 1) * (first <= last))
        while ((needed := _least_counts(rows, segments, options, first, covered)) < covered).any():
            floors = np.maximum(needed, covered // STEP)
            own = np.where(needed < covered, floors, segments.baskets + 1).astype(np.int32)
            found = listing(
                replace(data, segments=segments._replace(floors=own)),
                replace(options, min_length=first, max_length=last),
            )
            is_new = arrays.to_numpy(found["count"]) < covered[segments.of_rows(found)]
            rows, covered = pa.concat_tables([rows, arrays.take(found, is_new)]), floors
            rows = arrays.take(rows, np.argsort(segments.of_rows(rows), kind="stable"))
            rows = best_by_segment(rows, options.by, options.top)
    return rows


def _least_counts(
    rows: pa.Table, segments: Segments, options: Any, size: int, covered: np.ndarray
) -> np.ndarray:
    """By segment, the lowest count with which a row may still get in, or else the one covered."""
    spans = np.maximum(0, covered - segments.floors)
    owners = np.repeat(np.arange(len(spans)), spans)
    counts = segments.floors[owners] + arrays.ranks_in_runs(owners)
    hopes = badness_of(Counts(counts, counts, counts, segments.baskets[owners]), options.by)
    bars = Bar(*(column[owners] for column in _bars(rows, segments, options)))
    reaches, least = bars.is_reached_by(hopes, counts, size), covered.copy()
    np.minimum.at(least, owners[reaches], counts[reaches])
    return least


def _bars(rows: pa.Table, segments: Segments, options: Any) -> list[Any]:
    """The fields of a `Bar`, by segment. Any row reaches that of a segment with too few."""
    held = np.bincount(segments.of_rows(rows), minlength=len(segments.baskets))
    is_full = held == options.top
    lasts = arrays.take(rows, np.cumsum(held)[is_full] - 1)
    bars = np.full((3, len(held)), np.inf)
    bars[:, is_full] = badness(lasts, options.by), -arrays.to_numpy(lasts["count"]), sizes_of(lasts)
    return list(bars)
