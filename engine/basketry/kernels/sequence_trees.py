"""The first step of Meo's Seq: each transaction's sequences, with counters, in T< trees.

A tree is laid out in preorder, which is also the compressed form of section 2.4: for each sequence
in order, `shared, rest, counter, items...`, where `shared` is the length of the prefix that it has
in common with the one before, leader included, and `rest` items, one for each new node, follow.

Transactions come as rising codes, each closed by its weight, negated.
"""

from basketry.kernels.families import copy_items
from basketry.kernels.memory import Buffer, Stop, clear, ints_in, longs_in, poll
from basketry.kernels.sorting import sort_distinct
from basketry.native.kernel import kernel
from basketry.native.language import (
    INT_LANES,
    LONG_LANES,
    Ints,
    Longs,
    lanes_below,
    load,
    low_bits,
    lowest_bit,
    prefetch,
)
from basketry.native.struct import Struct

RECORD = 3


class Sequences(Struct):
    """Where in the transactions the sequences of each leader start."""

    transactions: Ints  # with slack after `length` codes
    length: int
    starts: Ints  # by code
    places: Buffer
    keys: Buffer
    sorted_keys: Buffer
    stack: Buffer
    stop: Stop
    trees: Buffer
    size: int
    nodes: int


@kernel
def find_sequences(job: Sequences, codes: int) -> None:
    index_sequences(job, codes)


@kernel
def store_trees(job: Sequences, first: int, ends: Longs) -> None:
    """Write the trees of consecutive leaders, from the code `first` on."""
    for at in range(len(ends)):
        store_tree(job, first + at)
        ends[at] = job.size


def index_sequences(job: Sequences, codes: int) -> None:
    transactions, starts = job.transactions, job.starts
    clear(starts, codes + 3)
    for at in range(job.length):
        starts[max(0, transactions[at]) + 2] += 1
    for code in range(codes + 1):
        starts[code + 2] += starts[code + 1]
    places = ints_in(job.places, job.length)
    for at in range(job.length):
        code = max(0, transactions[at])
        places[starts[code + 1]] = at
        starts[code + 1] += 1


def store_tree(job: Sequences, leader: int) -> None:
    """Sort the leader's sequences item by item; each run of equal items is a node."""
    first, count = job.starts[leader], job.starts[leader + 1] - job.starts[leader]
    places, transactions = ints_in(job.places, 0)[first:], job.transactions
    stack = longs_in(job.stack, 3 * count + 3)
    stack[0], stack[1], stack[2] = 0, count, 1
    height, shared = 3 * (count > 0), 0
    while height:
        poll(job.stop)
        height -= 3
        low, high, depth = stack[height], stack[height + 1], stack[height + 2]
        shared = min(shared, depth - 1)
        if high - low == 1:
            prefetch(transactions, places[min(low + 4, count - 1)])
            depth = length_of(transactions[places[low] :])
        else:
            sort_by_item(job, places[low:high], depth)
        counter = 0
        sequence = transactions[places[low] :]
        while low < high and transactions[places[low] + depth] < 0:
            counter -= transactions[places[low] + depth]
            low += 1
        if counter:
            write_sequence(job, sequence, shared, depth, counter)
            shared = depth
        height = push_children(transactions[depth:], places, low, high, depth, stack, height)


def length_of(sequence: Ints) -> int:
    done = ends = 0
    while not ends:
        ends = lanes_below(load(sequence, done), 0)
        done += INT_LANES
    return done - INT_LANES + lowest_bit(ends)


def sort_by_item(job: Sequences, places: Ints, depth: int) -> None:
    keys, ordered = longs_in(job.keys, len(places)), longs_in(job.sorted_keys, len(places))
    for at in range(len(places)):
        prefetch(job.transactions, places[min(at + 8, len(places) - 1)])
        keys[at] = max(0, job.transactions[places[at] + depth]) << 32 | places[at]
    sort_distinct(keys, ordered, len(places), LONG_LANES)
    for at in range(len(places)):
        places[at] = ordered[at] & low_bits(32)


def push_children(
    items: Ints, places: Ints, low: int, high: int, depth: int, stack: Longs, height: int
) -> int:
    """The last child first, so that the first is taken next."""
    end = high
    for at in range(high - 1, low - 1, -1):
        if at == low or items[places[at - 1]] != items[places[at]]:
            stack[height], stack[height + 1], stack[height + 2] = at, end, depth + 1
            height, end = height + 3, at
    return height


def write_sequence(job: Sequences, sequence: Ints, shared: int, length: int, counter: int) -> None:
    at, rest = job.size, length - shared
    job.size += RECORD + rest
    job.nodes += rest
    trees = ints_in(job.trees, job.size)
    trees[at], trees[at + 1], trees[at + 2] = shared, rest, counter
    copy_items(sequence[shared:], rest, trees, at + RECORD)


def read_sequence(trees: Ints, at: int, sequence: Ints) -> tuple[int, int, int]:
    """Turn the previous sequence into the next; return its length, counter and end."""
    shared, rest = trees[at], trees[at + 1]
    copy_items(trees[at + RECORD :], rest, sequence, shared)
    return shared + rest, trees[at + 2], at + RECORD + rest
