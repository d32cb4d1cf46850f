"""Counting given sets in a block: bit columns over the rows of each set's rarest item."""

from basketry.itemsets.kernels.blocks import Block
from basketry.native.kernel import kernel
from basketry.native.kernels.memory import Buffer, Stop, clear, longs_in, poll
from basketry.native.language import (
    LONG_LANES,
    Ints,
    Longs,
    drop_lowest,
    lane_sum,
    load,
    lowest_bit,
    popcount,
    popcounts,
    zeros,
)
from basketry.native.struct import Struct

STRIPE_ROWS = 4096  # rows at a time, which keeps a leader's columns in the cache


class Recount(Struct):
    """Sets of at least two codes, in the order of their leaders, which are not among `codes`."""

    leaders: Ints
    offsets: Longs
    codes: Ints
    counts: Longs
    column_of: Ints  # by code; zero, a spare column, between leaders
    columns: Buffer
    values: Buffer  # where the block has values, `counts` are sums of those
    stop: Stop


@kernel
def recount_sets(job: Recount, block: Block) -> None:
    first = 0
    while first < len(job.leaders):
        leader, last = job.leaders[first], first
        while last < len(job.leaders) and job.leaders[last] == leader:
            last += 1
        codes = job.codes[job.offsets[first] : job.offsets[last]]
        width = 1
        for at in range(len(codes)):
            if not job.column_of[codes[at]]:
                job.column_of[codes[at]] = width
                width += 1
        rows = block.occurrences[block.starts[leader - 1] : block.starts[leader]]
        for start in range(0, len(rows), STRIPE_ROWS):
            poll(job.stop)
            stripe = rows[start : min(start + STRIPE_ROWS, len(rows))]
            height = fill_columns(job, block.rows, stripe, leader, width)
            if len(block.values):
                list_values(job, block, stripe, leader, width, height)
            for row in range(first, last):
                job.counts[row] += (
                    value_of_set(job, row, width, height)
                    if len(block.values)
                    else count_set(job, row, height)
                )
        for at in range(len(codes)):
            job.column_of[codes[at]] = 0
        first = last


def fill_columns(job: Recount, rows: Ints, stripe: Ints, leader: int, width: int) -> int:
    height = (len(stripe) + 63 >> 6) + LONG_LANES - 1 & -LONG_LANES
    columns = longs_in(job.columns, width * height)
    clear(columns, width * height)
    for row in range(len(stripe)):
        at = stripe[row]
        while rows[at] != leader:
            columns[job.column_of[rows[at]] * height + (row >> 6)] |= 1 << (row & 63)
            at += 1
    return height


def count_set(job: Recount, row: int, height: int) -> int:
    codes, columns = job.codes[job.offsets[row] : job.offsets[row + 1]], longs_in(job.columns, 0)
    total = zeros(columns)
    for layer in range(0, height, LONG_LANES):
        common = load(columns, job.column_of[codes[0]] * height + layer)
        for at in range(1, len(codes)):
            common = common & load(columns, job.column_of[codes[at]] * height + layer)
        total = total + popcounts(common)
    return lane_sum(total)


def list_values(
    job: Recount, block: Block, stripe: Ints, leader: int, width: int, height: int
) -> None:
    """Lay out where the values of each word of the columns end, the leader's values, and theirs."""
    columns, end = longs_in(job.columns, 0), width * height + len(stripe)
    values = longs_in(job.values, end)
    for word in range(width * height):
        values[word] = end
        end += popcount(columns[word]) * (word >= height)  # the first column is a spare
    values = longs_in(job.values, end)
    for row in range(len(stripe)):
        at = stripe[row]
        while block.rows[at] != leader:
            if job.column_of[block.rows[at]]:
                word = job.column_of[block.rows[at]] * height + (row >> 6)
                values[values[word]] = block.values[at]
                values[word] += 1
            at += 1
        values[width * height + row] = block.values[at]


def value_of_set(job: Recount, row: int, width: int, height: int) -> int:
    codes, columns = job.codes[job.offsets[row] : job.offsets[row + 1]], longs_in(job.columns, 0)
    values, total = longs_in(job.values, 0), 0
    for layer in range(height):
        common = -1
        for at in range(len(codes)):
            common &= columns[job.column_of[codes[at]] * height + layer]
        while common:
            total += values[width * height + (layer << 6) + lowest_bit(common)]
            for at in range(len(codes)):
                word = job.column_of[codes[at]] * height + layer
                total += values[values[word] - popcount(columns[word] & -(common & -common))]
            common = drop_lowest(common)
    return total
