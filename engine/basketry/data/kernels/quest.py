"""Transactions as Agrawal and Srikant (1994, section 2.4.3) describe those of IBM Quest."""

from basketry.data.kernels.digits import write_integer
from basketry.native.kernel import kernel
from basketry.native.kernels.hashing import GOLDEN, scramble
from basketry.native.kernels.memory import Buffer, bytes_in, ints_in
from basketry.native.kernels.sorting import sort_distinct
from basketry.native.language import INT_LANES, Floats, Ints, Longs, shift_down
from basketry.native.struct import Struct

NEWLINE, SPACE = b"\n "
LONGEST_NUMBER = 11
PATIENCE = 100  # patterns in a row that add nothing, after which a transaction stays short


class Quest(Struct):
    offsets: Longs  # of the patterns' items
    items: Ints
    weights: Floats  # cumulative, up to 1
    corruption: Floats
    state: int
    pattern: Ints
    holder: Ints  # by item: the last transaction, from 1, that took it
    unsorted: Buffer
    ordered: Buffer
    text: Buffer


def uniform(quest: Quest) -> float:
    quest.state += GOLDEN
    return shift_down(scramble(quest.state), 11) / (1 << 53)


def pick_pattern(quest: Quest) -> int:
    """Toss the weighted coin, and corrupt that pattern; return how many items are left of it."""
    toss, low, span = uniform(quest), 0, len(quest.weights)
    while span > 1:
        half = span >> 1
        low += half * (quest.weights[low + half - 1] <= toss)
        span -= half
    length = quest.offsets[low + 1] - quest.offsets[low]
    for at in range(length):
        quest.pattern[at] = quest.items[quest.offsets[low] + at]
    while length and uniform(quest) < quest.corruption[low]:
        dropped = int(uniform(quest) * length)
        length -= 1
        quest.pattern[dropped] = quest.pattern[length]
    return length


@kernel
def write_transactions(quest: Quest, sizes: Longs) -> int:
    """One line of rising items for each size; returns the length of the text."""
    written = waiting = 0
    for transaction in range(len(sizes)):
        items, length, idle = ints_in(quest.unsorted, sizes[transaction] + len(quest.pattern)), 0, 0
        while length < sizes[transaction] and (idle < PATIENCE or length == 0):
            waiting = waiting or pick_pattern(quest)
            if length and length + waiting > sizes[transaction] and uniform(quest) < 0.5:
                break  # a pattern that does not fit moves to the next transaction half the time
            before = length
            for at in range(waiting):
                items[length] = item = quest.pattern[at]
                length += quest.holder[item] != transaction + 1
                quest.holder[item] = transaction + 1
            waiting, idle = 0, (idle + 1) * (length == before)
        ordered = ints_in(quest.ordered, length)
        sort_distinct(items, ordered, length, INT_LANES)
        text = bytes_in(quest.text, written + LONGEST_NUMBER * length)
        for at in range(length):
            written = write_integer(ordered[at], text, written) + 1
            text[written - 1] = SPACE if at + 1 < length else NEWLINE
    return written
