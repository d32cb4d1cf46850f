"""Picking sets that share no item."""

from basketry.itemsets.kernels.index import Sets, members
from basketry.native.kernel import kernel
from basketry.native.language import Bytes, Ints, Longs


@kernel
def mark_free(
    sets: Sets, segments: Ints, rows: Longs, takes: Bytes, takers: Ints, is_free: Bytes
) -> None:
    """Rows go by segment. `takers` holds, by item, the last segment in which it was taken."""
    for at in range(len(rows)):
        segment, items, clashes = segments[rows[at]], members(sets, rows[at]), 0
        for place in range(len(items)):
            clashes += takers[items[place]] == segment
        is_free[at] = clashes == 0
        for place in range(len(items) if takes[at] and not clashes else 0):
            takers[items[place]] = segment
