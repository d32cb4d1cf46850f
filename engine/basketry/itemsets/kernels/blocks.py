"""Blocks of baskets: rows of codes with an occurrence list for each code, or merged words."""

from basketry.native.kernels.filtering import append_lanes, lanes_left
from basketry.native.kernels.hashing import GOLDEN
from basketry.native.kernels.memory import Buffer, clear, ints_in
from basketry.native.language import (
    INT_LANES,
    LONG_LANES,
    Ints,
    Longs,
    drop_lowest,
    extract_bits,
    highest_bit,
    lanes_below,
    lanes_equal,
    load,
    low_bits,
    lowest_bit,
    shift_down,
)
from basketry.native.struct import Struct

END = 0  # ends a row; the code of a candidate is its position plus one
WORD_BITS = 64
ROWS_AHEAD = 64  # enough to cover a load from main memory


class Block(Struct):
    """Some of a node's baskets, as rows or as words."""

    rows: Ints
    first_code: int
    starts: Ints  # by code less `first_code`: where its occurrences start
    occurrences: Ints  # where each row that holds the code starts
    values: Longs  # if any, beside the rows

    words: Longs
    weights: Ints
    size: int  # how many words


def row_ahead(occurrences: Ints, at: int) -> int:
    """Where the row starts that is worth prefetching at an occurrence."""
    return occurrences[min(at + ROWS_AHEAD, len(occurrences) - 1)]


def lanes_listed(block: Block, at: int, size: int, codes: int) -> int:
    """The lanes of the rows' vector at `at` whose codes have an occurrence list."""
    vector, first = load(block.rows, at), block.first_code
    return lanes_left(at, size) & lanes_below(vector, first + codes) & ~lanes_below(vector, first)


def count_occurrences(block: Block, size: int, codes: int) -> int:
    """Leave each list's start one slot up, ready for `list_occurrences`; return the total."""
    starts, rows = block.starts, block.rows
    clear(starts, codes + 2)
    for at in range(0, size, INT_LANES):
        lanes = lanes_listed(block, at, size, codes)
        while lanes:
            starts[rows[at + lowest_bit(lanes)] - block.first_code + 2] += 1
            lanes = drop_lowest(lanes)
    for slot in range(codes):
        starts[slot + 2] += starts[slot + 1]
    return starts[codes + 1]


def list_occurrences(block: Block, size: int, codes: int) -> None:
    starts, rows, occurrences = block.starts, block.rows, block.occurrences
    open_row = 0  # where the row starts that runs into the vector
    for at in range(0, size, INT_LANES):
        lanes, ends = lanes_listed(block, at, size, codes), lanes_equal(load(rows, at), END)
        while lanes:
            slot = rows[at + lowest_bit(lanes)] - block.first_code + 1
            earlier_ends = ends & lanes - 1 & ~lanes
            occurrences[starts[slot]] = (
                at + highest_bit(earlier_ends) + 1 if earlier_ends else open_row
            )
            starts[slot] += 1
            lanes = drop_lowest(lanes)
        open_row = at + highest_bit(ends) + 1 if ends else open_row


def rows_to_words(rows: Ints, words: Longs, weights: Ints) -> int:
    """Bit i of a word is code i + 1. Both targets need one element to spare."""
    word = size = 0
    for at in range(len(rows)):
        code = rows[at]
        words[size], weights[size] = word, 1
        size += code == END
        word = (word | 1 << (code - 1 & 63)) & -(code != END)
    return size


def append_words(source: Block, at: int, lanes: int, words: Longs, weights: Ints, size: int) -> int:
    """Append the marked ones among `INT_LANES` words from `at` on; return the new size."""
    append_lanes(weights, size, load(source.weights, at), lanes)
    size = append_lanes(words, size, load(source.words, at), lanes & low_bits(LONG_LANES))
    return append_lanes(words, size, load(source.words, at + LONG_LANES), lanes >> LONG_LANES)


def merge_words(words: Longs, weights: Ints, used: int, key: int, seen: Buffer, to: Block) -> int:
    """Merge words that agree under `key`, and drop those without a pair; return how many are left.

    The hash table is neither cleared nor probed: a missed merge costs time, not correctness. The
    gaps are closed afterwards, so that no word waits for the one before it.
    """
    shift = 62 - highest_bit(len(words) | 1)
    slots, merged, sums, size = ints_in(seen, 1 << 64 - shift), to.words, to.weights, 0
    for at in range(len(words)):
        word = extract_bits(words[at], used)
        slot = shift_down((word & key) * GOLDEN, shift)
        merged[at], sums[at] = word, 0
        place = min(slots[slot], at)
        place = place if (merged[place] ^ word) & key == 0 else at
        if key != -1:
            merged[place] &= word
        sums[place] += weights[at] * (drop_lowest(word) != 0)
        slots[slot] = place
    for at in range(0, len(words), INT_LANES):
        lanes = lanes_left(at, len(words)) & ~lanes_equal(load(sums, at), 0)
        size = append_words(to, at, lanes, merged, sums, size)
    return size
