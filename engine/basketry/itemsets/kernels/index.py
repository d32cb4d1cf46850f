"""The count index: one flat hash table of itemsets for each leader.

A set is known by 96 bits, the XOR of its items' random words. Building fails if two sets of a
leader share them, so looking up a subset of a frequent set is exact. An absent set is mistaken for
a given present one with probability 2**-96.
"""

import numpy as np

from basketry.itemsets.kernels.families import HEADER, next_subset
from basketry.native.kernel import kernel
from basketry.native.kernels.hashing import GOLDEN, scramble
from basketry.native.kernels.memory import Buffer, longs_in
from basketry.native.language import (
    LONG_LANES,
    Bytes,
    Ints,
    Longs,
    drop_lowest,
    lanes_equal,
    load,
    low_bits,
    lowest_bit,
    prefetch,
    shift_down,
)
from basketry.native.struct import Struct

COUNT_BITS = 32
LAST_SLOT = 1 << LONG_LANES - 2  # of a line, as a lane's bit
PREFETCH_AHEAD = 48
BLOCK_SETS = 32


class Sets(Struct):
    """Set i is the item ids `items[offsets[i]:offsets[i + 1]]`, rising."""

    offsets: Ints
    items: Longs
    counts: Longs


class Table(Struct):
    slots: Longs  # pairs: 64 bits of the key; then 32 more above the count, or zero if empty


class Index(Struct):
    precedence: Ints  # by item id; a set's leader is its item of highest precedence
    words: Longs  # two by item id
    tables: list[Table]  # by precedence


@kernel
def draw_words(words: Longs) -> None:
    for at in range(len(words)):
        words[at] = scramble((at + 1) * GOLDEN) & ~low_bits(COUNT_BITS * (at & 1))


def identify(index: Index, ids: np.ndarray, skipped: int) -> tuple[int, int, int]:
    """The leader and key of a set without the positions whose bits are in `skipped`."""
    leader = key = check = 0
    for at in range(len(ids)):
        present = (skipped & 1) - 1
        leader = max(leader, index.precedence[ids[at]] & present)
        key ^= index.words[2 * ids[at]] & present
        check ^= index.words[2 * ids[at] + 1] & present
        skipped = shift_down(skipped, 1)
    return leader, key, check


def home_of(slots: Longs, key: int) -> int:
    """The start of a cache line of slots."""
    return LONG_LANES * shift_down(shift_down(key, 32) * (len(slots) >> 3), 32)


def find(slots: Longs, key: int, check: int) -> int:
    """Where a key is, or the empty slot where it would go."""
    home = home_of(slots, key)
    line = load(slots, home)  # nearly every search ends here, where it takes no guess
    at = home + (lowest_bit(lanes_equal(line, key) | lanes_equal(line, 0) | LAST_SLOT) & -2)
    while slots[at + 1] and (slots[at] != key or (slots[at + 1] ^ check) >> COUNT_BITS):
        at = at + 2 if at + 2 < len(slots) else 0
    return at


def count_by_key(index: Index, leader: int, key: int, check: int) -> int:
    slots = index.tables[leader].slots
    return slots[find(slots, key, check) + 1] & low_bits(COUNT_BITS)


def leaders_and_key(index: Index, ids: Longs) -> tuple[int, int, int, int]:
    """The two highest precedences in a set, and its key."""
    leader = second = key = check = 0
    for at in range(len(ids)):
        second = max(second, min(leader, index.precedence[ids[at]]))
        leader = max(leader, index.precedence[ids[at]])
        key ^= index.words[2 * ids[at]]
        check ^= index.words[2 * ids[at] + 1]
    return leader, second, key, check


def count_without_each(index: Index, sets: Sets, first: int, scratch: Buffer) -> Longs:
    """For each item of the next `BLOCK_SETS` sets, the count of its set without it.

    All their slots are on the way to the cache before the first is read.
    """
    last = min(first + BLOCK_SETS, len(sets.counts))
    size, entry = sets.offsets[last] - sets.offsets[first], 0
    counts = longs_in(scratch, 4 * size)
    probes = counts[size:]
    for row in range(first, last):
        ids = members(sets, row)
        leader, second, key, check = leaders_and_key(index, ids)
        for at in range(len(ids)):
            probes[entry] = own = second if index.precedence[ids[at]] == leader else leader
            probes[entry + 1] = key ^ index.words[2 * ids[at]]
            probes[entry + 2] = check ^ index.words[2 * ids[at] + 1]
            slots = index.tables[own].slots
            prefetch(slots, home_of(slots, probes[entry + 1]))
            entry += 3
    for at in range(size):
        counts[at] = count_by_key(index, probes[3 * at], probes[3 * at + 1], probes[3 * at + 2])
    return counts


def count_without(index: Index, ids: Longs, skipped: int) -> int:
    """The count of a subset, or zero if the index does not hold it."""
    leader, key, check = identify(index, ids, skipped)
    return count_by_key(index, leader, key, check)


def members(sets: Sets, row: int) -> Longs:
    return sets.items[sets.offsets[row] : sets.offsets[row + 1]]


@kernel
def identify_sets(index: Index, sets: Sets, leaders: Ints, entries: Longs) -> None:
    for row in range(len(sets.counts)):
        leaders[row], entries[2 * row], check = identify(index, members(sets, row), 0)
        entries[2 * row + 1] = check | sets.counts[row]


@kernel
def identify_families(
    index: Index, records: Ints, min_length: int, max_length: int, leaders: Ints, entries: Longs
) -> None:
    """The same without writing the sets out: each has its predecessor's key, with a few changes."""
    at = row = 0
    while at < len(records):
        count, fixed, optional = records[at], records[at + 1], records[at + 2]
        leader, key, check = identify(index, records[at + HEADER : at + HEADER + fixed], 0)
        spare, at = records[at + HEADER + fixed :], at + HEADER + fixed + optional
        taken, mask = 0, next_subset(0, fixed, optional, min_length, max_length)
        while mask < 1 << optional:
            changed, taken = taken ^ mask, mask
            while changed:
                words = index.words[2 * spare[lowest_bit(changed)] :]
                key, check, changed = key ^ words[0], check ^ words[1], drop_lowest(changed)
            leaders[row], entries[2 * row], entries[2 * row + 1] = leader, key, check | count
            row, mask = row + 1, next_subset(mask + 1, fixed, optional, min_length, max_length)


@kernel
def insert_entries(leaders: Ints, entries: Longs, first: int, starts: Longs, slots: Longs) -> int:
    """Fill the tables of the leaders from `first` on; return how many keys were taken already."""
    clashes = 0
    for row in range(len(leaders)):
        ahead = min(row + PREFETCH_AHEAD, len(leaders) - 1)
        table = table_of(leaders[ahead] - first, starts, slots)
        prefetch(table, home_of(table, entries[2 * ahead]))
        table = table_of(leaders[row] - first, starts, slots)
        if len(table):
            at = find(table, entries[2 * row], entries[2 * row + 1])
            clashes += table[at + 1] != 0
            table[at], table[at + 1] = entries[2 * row], entries[2 * row + 1]
    return clashes


def table_of(place: int, starts: Longs, slots: Longs) -> Longs:
    return slots[starts[place] : starts[place + 1]] if 0 <= place < len(starts) - 1 else slots[:0]


@kernel
def look_up_rules(index: Index, left: Sets, right: Sets, found: Longs) -> None:
    """Three numbers for each rule: what the index holds for both sides together, and for each."""
    for row in range(len(left.offsets) - 1):
        one, other = identify(index, members(left, row), 0), identify(index, members(right, row), 0)
        both = max(one[0], other[0]), one[1] ^ other[1], one[2] ^ other[2]
        found[3 * row] = count_by_key(index, *both)
        found[3 * row + 1] = count_by_key(index, *one)
        found[3 * row + 2] = count_by_key(index, *other)


@kernel
def mark_generators(
    index: Index, sets: Sets, baskets: int, scratch: Buffer, verdicts: Bytes
) -> None:
    """The index holds every generator, and each subset of a generator is one."""
    for first in range(0, len(sets.counts), BLOCK_SETS):
        smaller, base = count_without_each(index, sets, first, scratch), sets.offsets[first]
        for row in range(first, min(first + BLOCK_SETS, len(sets.counts))):
            start, end, least = sets.offsets[row] - base, sets.offsets[row + 1] - base, baskets
            for at in range(start, end if end - start > 1 else 0):
                least = min(least, smaller[at])
            verdicts[row] = least > sets.counts[row]


@kernel
def strike_subsets(index: Index, sets: Sets, only_equal: bool) -> None:
    """Set to 1 the flag of each set one item smaller; those never struck are maximal or closed.

    The flag is the top bit of the count, which no count needs.
    """
    for row in range(len(sets.counts)):
        ids = members(sets, row)
        for at in range(len(ids) if len(ids) > 1 else 0):
            leader, key, check = identify(index, ids, 1 << at)
            slots = index.tables[leader].slots
            place = find(slots, key, check) + 1
            if not only_equal or slots[place] & low_bits(COUNT_BITS - 1) == sets.counts[row]:
                slots[place] |= 1 << COUNT_BITS - 1


@kernel
def mark_unstruck(index: Index, sets: Sets, verdicts: Bytes) -> None:
    for row in range(len(sets.counts)):
        verdicts[row] = count_without(index, members(sets, row), 0) == sets.counts[row]


@kernel
def first_without_subsets(index: Index, sets: Sets, scratch: Buffer) -> int:
    """The first set with a subset of one item less that is absent, or rarer than itself; or -1."""
    for block in range(0, len(sets.counts), BLOCK_SETS):
        smaller = count_without_each(index, sets, block, scratch)
        for row in range(block, min(block + BLOCK_SETS, len(sets.counts))):
            length = len(members(sets, row))
            for at in range(length if length > 1 else 0):
                if smaller[at] < sets.counts[row]:
                    return row
            smaller = smaller[length:]
    return -1
