"""The form for dense data: each basket is the word V = Σ 2^x, and equal words share a weight."""

from basketry.itemsets.auto.kernels.node import Node, Search, pick, position_of, reach
from basketry.itemsets.kernels.blocks import Block, append_words, merge_words, rows_to_words
from basketry.itemsets.kernels.families import CLOSED
from basketry.native.kernels.filtering import lanes_left
from basketry.native.kernels.memory import ints_in, longs_in, take_ints, take_longs
from basketry.native.language import (
    INT_LANES,
    LONG_LANES,
    Ints,
    Longs,
    add_where,
    extract_bits,
    lanes_equal,
    load,
    lowest_bit,
    store,
    zeros,
)


def count_in_words(search: Search, node: Node, chosen: int) -> int:
    """Gather the words that hold a candidate, and find the candidates frequent among them."""
    size = 0
    for index in range(len(node.blocks)):
        size = gather_words(search, node.blocks[index], node.bits[chosen], size)
    search.gathered_size = size
    wanted, found = reach(search, node, chosen), 0
    sums = ints_in(search.sums, 64)
    words, weights = longs_in(search.gathered, 0)[:size], ints_in(search.gathered_weights, 0)
    for first_bit in range(0, node.candidates, 2 * INT_LANES):
        sum_bits(words, weights, first_bit, sums)
    for position in range(wanted):
        count = sums[lowest_bit(node.bits[position])]
        search.found[found] = pick(count, position)
        found += count >= search.out.min_count
    return found


def gather_words(search: Search, block: Block, bit: int, size: int) -> int:
    room = size + block.size
    words, weights = longs_in(search.gathered, room), ints_in(search.gathered_weights, room)
    for at in range(0, block.size, INT_LANES):
        low, high = load(block.words, at), load(block.words, at + LONG_LANES)
        without = lanes_equal(low & bit, 0) | lanes_equal(high & bit, 0) << LONG_LANES
        size = append_words(block, at, lanes_left(at, block.size) & ~without, words, weights, size)
    return size


def sum_bits(words: Longs, weights: Ints, first_bit: int, sums: Ints) -> None:
    """The total weight under each of 32 bits."""
    low = high = zeros(sums)
    for at in range(len(words)):
        word = words[at] >> first_bit
        low = add_where(low, word, weights[at])
        high = add_where(high, word >> INT_LANES, weights[at])
    store(sums, first_bit, low)
    store(sums, first_bit + INT_LANES, high)


def gather_words_from_rows(search: Search, rows: int) -> None:
    codes = ints_in(search.gathered, 0)[: search.gathered_size]
    words = longs_in(search.spare, rows)
    search.gathered_size = rows_to_words(codes, words, ints_in(search.gathered_weights, rows))
    search.gathered, search.spare = search.spare, search.gathered


def number_bits(search: Search, child: Node) -> None:
    """For gathered words in which bit i is the child's candidate i."""
    child.bits = take_longs(search.arena, child.candidates)
    for position in range(child.candidates):
        child.bits[position] = 1 << position


def inherit_bits(search: Search, node: Node, child: Node) -> None:
    """For gathered words that still use the parent's bits."""
    child.bits = take_longs(search.arena, child.candidates)
    for position in range(child.candidates):
        child.bits[position] = node.bits[position_of(search.picks[position])]


def bits_of_first(node: Node, candidates: int) -> int:
    mask = 0
    for position in range(candidates):
        mask |= node.bits[position]
    return mask


def keep_as_words(search: Search, child: Node) -> None:
    """Squeeze the bits that are no candidate's out of the gathered words, and merge equal words."""
    size, block = search.gathered_size, child.blocks[0]
    used = bits_of_first(child, child.candidates)
    for position in range(child.candidates):
        child.bits[position] = extract_bits(child.bits[position], used)
    # Closedness asks only whether all rows hold an item, and the AND of merged rows tells that.
    key = bits_of_first(child, child.open) if search.kind == CLOSED else -1
    block.words = take_longs(search.arena, size + LONG_LANES)  # read two vectors at a time
    block.weights = take_ints(search.arena, size)
    words, weights = longs_in(search.gathered, 0)[:size], ints_in(search.gathered_weights, 0)
    block.size = merge_words(words, weights, used, key, search.merge_slots, block)


def frequent_run_in_words(search: Search, node: Node) -> int:
    """How many candidates, from the first on, are frequent all together."""
    block, mask = node.blocks[0], node.bits[0]
    for run in range(1, node.open):
        mask |= node.bits[run]
        count = 0
        for at in range(block.size):
            count += block.weights[at] * (block.words[at] & mask == mask)
        if count < search.out.min_count:
            return run
    return node.open
