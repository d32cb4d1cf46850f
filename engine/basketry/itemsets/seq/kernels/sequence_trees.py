"""The first step of Meo's Seq: each transaction's sequences, with counters, in T< trees.

A tree is laid out in preorder, which is also the compressed form of section 2.4: for each sequence
in order, `shared, rest, counter, items...`, where `shared` is the length of the prefix that it has
in common with the one before, leader included, and `rest` items, one for each new node, follow.

Transactions come as rising codes, each closed by its weight, negated.
"""

from basketry.itemsets.kernels.families import copy_items
from basketry.native.kernel import kernel
from basketry.native.kernels.memory import Buffer, Stop, clear, ints_in, poll
from basketry.native.language import (
    INT_LANES,
    Ints,
    Longs,
    lanes_below,
    lanes_equal,
    load,
    lowest_bit,
    prefetch,
)
from basketry.native.struct import Struct

RECORD = 3
AHEAD = 16


class Sequences(Struct):
    """Where in the transactions the sequences of each leader start."""

    transactions: Ints  # with slack after `length` codes
    length: int
    starts: Ints  # by code
    places: Buffer
    cursors: Buffer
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
    """Sort all sequences in one sweep.

    A sequence is its leader, then a sequence with a later leader. Going from the last sequence to
    the first, each one's extension to the left is the last of its leader that is not yet placed.
    """
    transactions, starts, cursors = job.transactions, job.starts, ints_in(job.cursors, codes + 1)
    clear(starts, codes + 2)
    for at in range(job.length):
        starts[max(0, transactions[at]) + 1] += transactions[at] > 0
    for code in range(codes + 1):
        starts[code + 1] += starts[code]
        cursors[code] = starts[code]
    places, spare = ints_in(job.places, job.length + 1), job.length
    for at in range(job.length - 1):  # sequences of one item come first
        code = max(0, transactions[at])
        is_last = (transactions[at] > 0) & (transactions[at + 1] < 0)
        places[cursors[code] if is_last else spare] = at
        cursors[code] += is_last
    for code in range(codes + 1):
        cursors[code] = starts[code + 1]
    for rank in range(starts[codes + 1] - 1, -1, -1):
        prefetch(transactions, places[max(0, rank - AHEAD)])
        at = places[rank] - 1
        code = max(0, transactions[at]) if at >= 0 else 0
        cursors[code] -= code > 0
        places[cursors[code] if code else spare] = at


def store_tree(job: Sequences, leader: int) -> None:
    """Sorted sequences are the tree's preorder; equal ones add their weights to one counter."""
    places, end = ints_in(job.places, 0), job.starts[leader + 1]
    previous, record = job.transactions, 0
    for rank in range(job.starts[leader], end):
        poll(job.stop)
        prefetch(job.transactions, places[min(rank + AHEAD, end - 1)])
        sequence = job.transactions[places[rank] :]
        length, shared = compare(sequence, previous)
        shared *= rank > job.starts[leader]
        if shared < length:
            record = job.size
            write_sequence(job, sequence, shared, length, -sequence[length])
        else:
            ints_in(job.trees, 0)[record + 2] -= sequence[length]
        previous = sequence


def compare(sequence: Ints, previous: Ints) -> tuple[int, int]:
    """The length of a sequence, and of the prefix that it shares with another."""
    length = shared = ends = 0
    while not ends:
        ends = lanes_below(load(sequence, length), 0)
        length += min(INT_LANES, lowest_bit(ends))
    same = INT_LANES
    while same == INT_LANES and shared < length:
        same = lowest_bit(~lanes_equal(load(sequence, shared) ^ load(previous, shared), 0))
        shared += same
    return length, min(shared, length)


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
