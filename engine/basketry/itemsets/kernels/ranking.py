"""From a shard's baskets to the blocks that the search starts from."""

from basketry.itemsets.kernels.blocks import (
    END,
    Block,
    count_occurrences,
    list_occurrences,
    merge_words,
    rows_to_words,
)
from basketry.itemsets.kernels.families import copy_items
from basketry.native.kernel import kernel
from basketry.native.kernels.filtering import translate
from basketry.native.kernels.memory import Buffer, ints_in
from basketry.native.kernels.sorting import sort_by_marking, sort_distinct
from basketry.native.language import INT_LANES, Ints, Longs, lanes_equal, load, lowest_bit, prefetch


@kernel
def rank_baskets(
    offsets: Ints,
    items: Ints,
    codes: Ints,
    shortest: int,
    whole: bool,
    scratch: Buffer,
    rows: Ints,
    volumes: Longs,
    marks: Longs,
) -> int:
    """Write each basket as a sorted row of its items' nonzero codes; return the size written."""
    size = 0
    for basket in range(len(offsets) - 1):
        start, end = offsets[basket], offsets[basket + 1]
        kept = ints_in(scratch, end - start)
        length = translate(items, start, end, codes, 0, kept)
        if length >= shortest:
            if length > max(INT_LANES, 2 * len(marks)):
                sort_by_marking(kept, rows[size:], length, marks)
            else:
                sort_distinct(kept, rows[size:], length, INT_LANES)
            rows[size + length] = END
            size += length + 1
    add_volumes(rows, 0, size, 1, volumes)
    if whole:
        add_volumes(rows, size - 1, -1, -1, volumes)
    return size


def add_volumes(rows: Ints, first: int, last: int, step: int, volumes: Longs) -> None:
    """Each entry adds its place in its row, counted from 1 in the direction of `step`."""
    place = 0
    for at in range(first, last, step):
        place = (place + 1) & -(rows[at] != END)
        volumes[rows[at]] += place


@kernel
def align_values(
    offsets: Ints, items: Ints, codes: Ints, values: Longs, rows: Ints, by_code: Longs, out: Longs
) -> None:
    """Put each entry's value beside its place in the rows, of which every basket has one."""
    place = 0
    for basket in range(len(offsets) - 1):
        for at in range(offsets[basket], offsets[basket + 1]):
            by_code[codes[items[at]]] = values[at]
        while rows[place] != END:
            out[place] = by_code[rows[place]]
            place += 1
        out[place] = 0
        place += 1


@kernel
def size_occurrences(block: Block, size: int, codes: int) -> int:
    return count_occurrences(block, size, codes)


@kernel
def fill_occurrences(block: Block, size: int, codes: int) -> None:
    list_occurrences(block, size, codes)


@kernel
def encode_baskets(offsets: Ints, items: Ints, bits: Longs, words: Longs, weights: Ints) -> int:
    """Each basket as the word with its items' bits; return how many."""
    for basket in range(len(offsets) - 1):
        word = 0
        for at in range(offsets[basket], offsets[basket + 1]):
            word |= bits[items[at]]
        words[basket], weights[basket] = word, 1
    return len(offsets) - 1


@kernel
def encode_rows(rows: Ints, words: Longs, weights: Ints) -> int:
    return rows_to_words(rows, words, weights)


@kernel
def fill_words(words: Longs, weights: Ints, seen: Buffer, block: Block) -> int:
    """Merge the words into the block; return how many are left."""
    return merge_words(words, weights, -1, -1, seen, block)


@kernel
def size_pieces(rows: Ints, size: int, group_of: Ints, whole: bool, sizes: Longs) -> None:
    """How much `cut_rows` will write for each group."""
    start = 0
    while start < size:
        end = end_of_row(rows, start)
        for at in range(start if whole else start + 1, end):
            group = group_of[rows[at]]
            is_last = (group >= 0) & (group != group_of[rows[at + 1]])
            sizes[max(0, group)] += is_last * ((end if whole else at + 1) - start + 1)
        start = end + 1


@kernel
def cut_rows(
    rows: Ints, source: Ints, size: int, group_of: Ints, whole: bool, ends: Longs, pieces: Ints
) -> None:
    """Copy each row once to each group that it has a leader in, as far as that group needs it.

    Group g is written from `ends[g]`, which advances. Codes of no group have the group -1. What is
    copied is `source`: the rows, or an array beside them.
    """
    start = 0
    while start < size:
        end = end_of_row(rows, start)
        for at in range(start if whole else start + 1, end):
            group = group_of[rows[at]]
            if group >= 0 and group != group_of[rows[at + 1]]:
                length = (end if whole else at + 1) - start
                prefetch(pieces, ends[group] + 3 * INT_LANES)
                copy_items(source[start:], length, pieces, ends[group])
                pieces[ends[group] + length] = END
                ends[group] += length + 1
        start = end + 1


def end_of_row(rows: Ints, at: int) -> int:
    while not lanes_equal(load(rows, at), END):
        at += INT_LANES
    return at + lowest_bit(lanes_equal(load(rows, at), END))
