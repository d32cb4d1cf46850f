"""Blocks of baskets: rows of codes with an occurrence list for each code, or merged words."""

from basketry.native.kernels.filtering import lanes_left
from basketry.native.kernels.hashing import GOLDEN
from basketry.native.kernels.memory import Buffer, clear, ints_in
from basketry.native.language import (
    INT_LANES,
    Ints,
    Longs,
    drop_lowest,
    extract_bits,
    highest_bit,
    lanes_below,
    lanes_equal,
    load,
    lowest_bit,
    shift_down,
)
from basketry.native.struct import Struct

END = 0  # ends a row; the code of a candidate is its position plus one
WORD_BITS = 64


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


def merge_words(words: Longs, weights: Ints, used: int, key: int, seen: Buffer, to: Block) -> int:
    """Merge words that agree under `key`, and drop those without a pair; return how many are left.

    The hash table is neither cleared nor probed: a missed merge costs time, not correctness.
    """
    shift = 62 - highest_bit(len(words) | 1)
    slots, size = ints_in(seen, 1 << 64 - shift), 0
    for at in range(len(words)):
        word = extract_bits(words[at], used)
        slot = shift_down((word & key) * GOLDEN, shift)
        to.words[size], to.weights[size] = word, 0
        place = min(slots[slot], size)
        place = place if (to.words[place] ^ word) & key == 0 else size
        to.words[place] &= word
        to.weights[place] += weights[at]
        slots[slot] = place
        size += (place == size) & (drop_lowest(word) != 0)
    return size
