"""The form for the last few candidates: a table with the count of every subset of them."""

import numpy as np

from basketry.itemsets.auto.kernels.node import Node, Search, pick, position_of, reach
from basketry.itemsets.auto.kernels.words import bits_of_first
from basketry.itemsets.kernels.families import count_families
from basketry.native.kernels.memory import take_ints, take_longs
from basketry.native.language import (
    INT_LANES,
    LONG_LANES,
    Ints,
    Longs,
    Vector,
    add_where,
    drop_lowest,
    extract_bits,
    lanes_below,
    load,
    lowest_bit,
    popcount,
    popcounts,
    reinterpret,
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


def blank_table(search: Search, tabled: int) -> Ints:
    size = max(1 << tabled, 64)
    table = take_ints(search.arena, size)
    for at in range(0, size, INT_LANES):
        store(table, at, zeros(table))
    return table


def build_table(search: Search, node: Node, tabled: int, words: Longs, weights: Ints) -> None:
    """Count the subsets of the first candidates by summing over supersets, one bit at a time.

    Adding each word to a whole vector of cells does the sums of the four lowest bits.
    """
    used, table = bits_of_first(node, tabled), blank_table(search, tabled)
    for row in range(len(words)):
        cell = extract_bits(words[row], used)
        at, lanes = cell & -INT_LANES, search.subset_lanes[cell & INT_LANES - 1]
        store(table, at, add_where(load(table, at), lanes, weights[row]))
    for bit in range(LANE_BITS, tabled):
        step, at = 1 << bit, 0
        while at < 1 << tabled:
            store(table, at, load(table, at) + load(table, at + step))
            at = (at | step) + INT_LANES & ~step
    node.table, node.tabled, node.cell = table, tabled, 0
    node.cells = take_longs(search.arena, tabled)
    for position in range(tabled):
        node.cells[position] = extract_bits(node.bits[position], used)
        table[node.cells[position]] = node.counts[position]  # rows without a pair were dropped


def table_from_columns(search: Search, node: Node, chosen: int, child: Node) -> None:
    """Count the subsets of a few candidates in the parent's columns, a vector of cells at a time.

    A lane is two cells: without and with the first candidate. The next three candidates choose the
    lane, and the others the vector.
    """
    child.table, child.tabled = blank_table(search, child.candidates), child.candidates
    child.cell, child.cells = 0, search.single_bits
    lanes, by_vector = reinterpret(child.table, np.int64), search.found
    for layer in range(node.height):
        source = node.columns[layer * node.stride :]
        by_lane = only_in(column_of(search, source, child, 1), 0b10101010, source)
        by_lane = by_lane & only_in(column_of(search, source, child, 2), 0b11001100, source)
        by_lane = by_lane & only_in(column_of(search, source, child, 3), 0b11110000, source)
        first, by_vector[0] = column_of(search, source, child, 0), source[chosen]
        for at in range(max(1, 1 << child.candidates >> LANE_BITS)):
            if at:
                last = column_of(search, source, child, LANE_BITS + lowest_bit(at))
                by_vector[at] = by_vector[drop_lowest(at)] & last
            rows = by_lane & by_vector[at]
            counts = popcounts(rows) ^ popcounts(rows & first) << 32
            store(lanes, at * LONG_LANES, load(lanes, at * LONG_LANES) + counts)


def column_of(search: Search, layer: Longs, child: Node, at: int) -> int:
    """The rows that hold a candidate of the child; none, if it has fewer candidates."""
    rows = layer[position_of(search.picks[min(at, child.candidates - 1)])]
    return rows if at < child.candidates else 0


def only_in(rows: int, lanes: int, like: Longs) -> Vector:
    """These rows in the given lanes, and all rows in the others."""
    return add_where(add_where(zeros(like), lanes, rows), ~lanes, -1)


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
