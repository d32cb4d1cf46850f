"""Writing a batch of rules straight into Arrow's buffers."""

from basketry.kernels.index import Sets, members
from basketry.kernels.memory import longs_in
from basketry.kernels.rules import RuleSearch, count_of_side
from basketry.native.kernel import kernel
from basketry.native.language import (
    LONG_LANES,
    Ints,
    Longs,
    drop_lowest,
    load,
    low_bits,
    lowest_bit,
    store,
)
from basketry.native.struct import Struct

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
        start = 0
        while positions:
            gap, positions = lowest_bit(positions), drop_lowest(positions)
            copy_longs(own[start:], len(ids), left.items[left_end:])
            right.items[right_end] = own[gap]
            left_end, right_end, start = left_end + gap - start, right_end + 1, gap + 1
        copy_longs(own[start:], len(ids), left.items[left_end:])
        left_end += len(ids) - start
        left.offsets[rule + 1], right.offsets[rule + 1] = left_end, right_end


def copy_longs(source: Longs, length: int, target: Longs) -> None:
    """Copying more than is needed, but as much each time, keeps the loop predictable."""
    for at in range(0, length, LONG_LANES):
        store(target, at, load(source, at))
