"""The form for few rows or many items: one bit column per candidate.

The columns' words are interleaved, so that one vector step counts eight candidates.
"""

from basketry.itemsets.auto.kernels.node import (
    FIELD,
    UNCLOSED,
    Node,
    Search,
    pick,
    position_of,
    reach,
)
from basketry.itemsets.kernels.blocks import END, WORD_BITS
from basketry.native.kernels.filtering import append_lanes, lanes_left
from basketry.native.kernels.memory import clear, ints_in, longs_in, take_longs
from basketry.native.language import (
    LONG_LANES,
    Longs,
    Vector,
    add_where,
    extract_bits,
    gather,
    lane_numbers,
    lanes_below,
    lanes_equal,
    load,
    low_bits,
    popcount,
    popcounts,
    shift_down,
    store,
    zeros,
)
from basketry.native.processor import FAST_PEXT


def count_in_columns(search: Search, node: Node, chosen: int) -> int:
    """Find the candidates that are frequent together with one."""
    columns, stride, size = node.columns, node.stride, node.height * node.stride
    wanted, found = reach(search, node, chosen), 0
    for step in range(0, wanted, LONG_LANES):
        # Those that are not open may end the search, so they go first.
        start = ((wanted - 1) & -LONG_LANES) - step if search.whole else step
        total, layer = zeros(columns), 0
        while layer < size:
            total = total + popcounts(load(columns, layer + start) & columns[layer + chosen])
            layer += stride
        frequent = ~lanes_below(total, search.out.min_count)
        frequent &= lanes_left(start, wanted, LONG_LANES)
        if search.whole:
            shut = frequent & ~low_bits(max(0, min(LONG_LANES, chosen + 1 - start)))
            if shut & lanes_equal(total, node.counts[chosen]):
                return UNCLOSED
        positions = add_where(lane_numbers(columns), -1, pick(0, start))
        found = append_lanes(search.found, found, positions ^ (total << 31), frequent)
    return found


def blank_columns(search: Search, child: Node, rows: int) -> Longs:
    """Room for the child's columns, and for one layer more, which steps may spill into."""
    child.stride = child.candidates + LONG_LANES - 1 & -LONG_LANES
    child.height = (rows + WORD_BITS - 1) // WORD_BITS
    child.columns = take_longs(search.arena, (child.height + 1) * child.stride)
    clear(child.columns, child.height * child.stride)
    return child.columns


def columns_from_rows(search: Search, child: Node, rows: int) -> None:
    columns, codes, row = blank_columns(search, child, rows), ints_in(search.gathered, 0), 0
    for at in range(search.gathered_size):
        code = codes[at]
        place = (row >> 6) * child.stride + max(code - 1, 0)
        columns[place] |= (code != END) << (row & 63)
        row += code == END


def layer_from_rows(search: Search, child: Node) -> None:
    """For rows that fit one layer, so that recoding them and dropping short ones gains nothing."""
    by_code, codes, row = search.found, ints_in(search.gathered, 0), 1
    for at in range(child.candidates):
        by_code[position_of(search.picks[at]) + 1] = 0
    for at in range(search.gathered_size):
        code = codes[at]
        by_code[code] |= row
        row <<= code == END
    columns = blank_columns(search, child, WORD_BITS)
    for at in range(child.candidates):
        columns[at] = by_code[position_of(search.picks[at]) + 1]


def rows_with(node: Node, chosen: int) -> int:
    rows = 0
    for layer in range(node.height):
        rows += popcount(node.columns[layer * node.stride + chosen])
    return rows


def mask_columns(search: Search, node: Node, chosen: int, child: Node) -> None:
    """Leave the chosen candidate's rows at their bits. Layers join while no two rows share one."""
    columns, stride = blank_columns(search, child, node.height * WORD_BITS), child.stride
    height, taken = 0, -1
    for layer in range(node.height):
        source = node.columns[layer * node.stride :]
        mask = source[chosen]
        if mask:
            is_clash = (mask & taken) != 0
            height, taken = height + is_clash, mask if is_clash else taken | mask
            target = columns[(height - 1) * stride :]
            for at in range(child.candidates):
                target[at] |= source[position_of(search.picks[at])] & mask
    child.height = height


def pack_columns(search: Search, node: Node, chosen: int, child: Node, rows: int) -> None:
    """Pack the bits of the chosen candidate's rows together."""
    columns, stride, filled = blank_columns(search, child, rows), child.stride, 0
    picks = search.picks
    for layer in range(node.height):
        source = node.columns[layer * node.stride :]
        mask, target, shift = source[chosen], columns[(filled >> 6) * stride :], filled & 63
        filled += popcount(mask)
        candidates = child.candidates if mask else 0
        if FAST_PEXT:  # which takes one word at a time
            for at in range(candidates):
                low, high = packed_at(source[position_of(picks[at])], mask, shift)
                target[at], target[at + stride] = target[at] ^ low, high
        else:
            for at in range(0, candidates, LONG_LANES):
                lanes = lanes_left(at, candidates, LONG_LANES)
                lows, highs = packed_at(gather(source, load(picks, at) & FIELD, lanes), mask, shift)
                store(target, at, load(target, at) ^ lows)
                store(target, at + stride, highs)


def packed_at[Word: (int, Vector)](words: Word, mask: int, shift: int) -> tuple[Word, Word]:
    """The bits under a mask, from the bit `shift` on; and those that spill into the next word."""
    packed = extract_bits(words, mask)
    return packed << shift, shift_down(shift_down(packed, 1), WORD_BITS - 1 - shift)


def gather_words_from_columns(
    search: Search, node: Node, chosen: int, child: Node, rows: int
) -> None:
    """Turn the chosen candidate's rows into words, in which bit i is the child's candidate i."""
    words, weights = longs_in(search.gathered, rows), ints_in(search.gathered_weights, rows)
    for row in range(rows):
        weights[row] = 1
    packed, filled = search.found, 0
    for layer in range(node.height):
        source = node.columns[layer * node.stride :]
        for at in range(child.candidates):
            packed[at] = extract_bits(source[position_of(search.picks[at])], source[chosen])
        for row in range(0, popcount(source[chosen]), 2 * LONG_LANES):
            low = high = zeros(words)
            for at in range(child.candidates):
                low = add_where(low, packed[at] >> row, 1 << at)
                high = add_where(high, packed[at] >> row + LONG_LANES, 1 << at)
            store(words, filled + row, low)
            store(words, filled + row + LONG_LANES, high)
        filled += popcount(source[chosen])
    search.gathered_size = rows


def frequent_run_in_columns(search: Search, node: Node) -> int:
    """How many candidates, from the first on, are frequent all together."""
    common = longs_in(search.gathered, node.height)
    for layer in range(node.height):
        common[layer] = node.columns[layer * node.stride]
    for run in range(1, node.open):
        count = 0
        for layer in range(node.height):
            common[layer] &= node.columns[layer * node.stride + run]
            count += popcount(common[layer])
        if count < search.out.min_count:
            return run
    return node.open
