"""Writing a batch of rules straight into Arrow's buffers."""

from basketry.itemsets.kernels.families import copy_items
from basketry.itemsets.kernels.index import Sets, members
from basketry.native.kernel import kernel
from basketry.native.kernels.memory import longs_in
from basketry.native.language import (
    LONG_LANES,
    Ints,
    Longs,
    drop_lowest,
    low_bits,
    lowest_bit,
    prefetch,
)
from basketry.native.struct import Struct
from basketry.rules.kernels.splitting import RuleSearch, count_of_side

OVERRUN = 64 + LONG_LANES  # the longest set, and a vector


class Side(Struct):
    offsets: Ints
    items: Longs  # with room for `OVERRUN` more
    counts: Longs


@kernel
def write_columns(
    search: RuleSearch, sets: Sets, values: Longs, counts: Longs, left: Side, right: Side
) -> None:
    """`values` is what to write for each item id."""
    splits = longs_in(search.splits, 0)
    base = sets.offsets[splits[0] >> 32]
    size = sets.offsets[(splits[2 * search.rules - 2] >> 32) + 1] - base
    entries = longs_in(search.scratch, size + OVERRUN)
    for at in range(size):
        entries[at] = values[sets.items[base + at]]
    left_end = right_end = left.offsets[0] = right.offsets[0] = 0
    for rule in range(search.rules):
        row, positions = splits[2 * rule] >> 32, splits[2 * rule + 1]
        ids, own = members(sets, row), entries[sets.offsets[row] - base :]
        counts[rule], left.counts[rule] = sets.counts[row], splits[2 * rule] & low_bits(32)
        right.counts[rule] = count_of_side(search, ids, positions)
        prefetch(left.items, left_end + 32 * LONG_LANES)
        start = 0  # copying too much, but as much each time, keeps the loops predictable
        while positions:
            gap, positions = lowest_bit(positions), drop_lowest(positions)
            copy_items(own[start:], len(ids), left.items, left_end, LONG_LANES)
            right.items[right_end] = own[gap]
            left_end, right_end, start = left_end + gap - start, right_end + 1, gap + 1
        copy_items(own[start:], len(ids), left.items, left_end, LONG_LANES)
        left_end += len(ids) - start
        left.offsets[rule + 1], right.offsets[rule + 1] = left_end, right_end
