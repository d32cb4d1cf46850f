"""The form for the last few candidates: a table with the count of every subset of them."""

import numpy as np

from basketry.itemsets.auto.kernels.node import Node, Search, pick, position_of, reach
from basketry.itemsets.auto.kernels.words import bits_of_first
from basketry.itemsets.kernels.families import count_families
from basketry.native.kernels.memory import take_ints, take_longs
from basketry.native.language import (
    INT_LANES,
    Ints,
    Longs,
    add_where,
    extract_bits,
    lanes_below,
    load,
    popcount,
    store,
    zeros,
)

LANE_BITS = 4
# For each 4-bit value, a bit for each of its subsets.
SUBSET_LANES = np.array(
    [sum(1 << lane for lane in range(16) if lane & value == lane) for value in range(16)], np.int32
)
# For each size, a bit for each of 64 cells whose index has that many bits.
CELLS_OF_SIZE = np.array(
    [sum(1 << cell for cell in range(64) if cell.bit_count() == size) for size in range(7)],
    np.uint64,
).view(np.int64)


def build_table(search: Search, node: Node, tabled: int, words: Longs, weights: Ints) -> None:
    """Count the subsets of the first candidates by summing over supersets, one bit at a time.

    Adding each word to a whole vector of cells does the sums of the four lowest bits.
    """
    used, size = bits_of_first(node, tabled), max(1 << tabled, 64)
    table = take_ints(search.arena, size)
    for at in range(0, size, INT_LANES):
        store(table, at, zeros(table))
    for row in range(len(words)):
        cell = extract_bits(words[row], used)
        at, lanes = cell & -INT_LANES, search.subset_lanes[cell & INT_LANES - 1]
        store(table, at, add_where(load(table, at), lanes, weights[row]))
    for bit in range(LANE_BITS, tabled):
        step, at = 1 << bit, 0
        while at < size:
            store(table, at, load(table, at) + load(table, at + step))
            at = (at | step) + INT_LANES & ~step
    node.table, node.tabled, node.cell = table, tabled, 0
    node.cells = take_longs(search.arena, tabled)
    for position in range(tabled):
        node.cells[position] = extract_bits(node.bits[position], used)
        table[node.cells[position]] = node.counts[position]  # rows without a pair were dropped


def count_in_table(search: Search, node: Node, chosen: int) -> int:
    """Find the candidates that are frequent together with one."""
    cell, found = node.cell | node.cells[chosen], 0
    for position in range(reach(search, node, chosen)):
        count = node.table[cell | node.cells[position]]
        search.found[found] = pick(count, position)
        found += count >= search.out.min_count
    return found


def share_table(search: Search, node: Node, chosen: int, child: Node) -> None:
    child.table, child.tabled = node.table, child.candidates
    child.cell = node.cell | node.cells[chosen]
    child.cells = take_longs(search.arena, child.candidates)
    for position in range(child.candidates):
        child.cells[position] = node.cells[position_of(search.picks[position])]


def count_whole_table(search: Search, node: Node) -> None:
    """Count the frequent subsets of a fresh table by size, 64 cells at a time."""
    table, sizes = node.table, search.picks
    table[0] = 0
    for size in range(node.tabled + 7):
        sizes[size] = 0
    for start in range(0, 1 << node.tabled, 64):
        rare = 0
        for lane in range(0, 64, INT_LANES):
            rare |= lanes_below(load(table, start + lane), search.out.min_count) << lane
        if rare != -1:
            for size in range(7):
                sizes[popcount(start) + size] += popcount(~rare & search.cells_of_size[size])
    for size in range(1, node.tabled + 1):
        count_families(search.out, node.fixed + size, node.optional, sizes[size])


def frequent_run_in_table(search: Search, node: Node) -> int:
    """How many candidates, from the first on, are frequent all together."""
    cell = node.cell
    for run in range(node.open):
        cell |= node.cells[run]
        if node.table[cell] < search.out.min_count:
            return run
    return node.open
