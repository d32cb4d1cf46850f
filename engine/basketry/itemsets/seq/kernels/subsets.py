"""The second step of Meo's Seq: from the T< trees, last leader first, to itemsets in T> trees.

All T> trees share one table of nodes under a common root, node 0. A node stands for the items on
its path, and its own item is the first of them. While leader X is read, the only new nodes are
leaves with item X, so such a leaf is just a counter beside its parent until it survives pruning.
"""

import numpy as np

from basketry.itemsets.kernels.families import Collector, copy_items, report
from basketry.itemsets.seq.kernels.sequence_trees import (
    Sequences,
    index_sequences,
    read_sequence,
    store_tree,
)
from basketry.native.kernel import kernel
from basketry.native.kernels.filtering import append_lanes, lanes_left
from basketry.native.kernels.hashing import GOLDEN
from basketry.native.kernels.memory import Buffer, clear, ints_in, longs_in, poll
from basketry.native.kernels.sorting import sort_distinct
from basketry.native.language import (
    INT_LANES,
    LONG_LANES,
    Ints,
    Longs,
    add_where,
    highest_bit,
    lane_numbers,
    lanes_equal,
    load,
    low_bits,
    lowest_bit,
    prefetch,
    reinterpret,
    shift_down,
)
from basketry.native.struct import Struct

FIRST_SLOTS = 1 << 8
OUTGROWN = -1
MOST_SEQUENCES = 64  # in a batch; fewer if they could have more than so many subsets:
MOST_SUBSETS = 1 << 22


class Run(Struct):
    """The trees of consecutive leaders, as they were swapped out at one time."""

    trees: Ints
    offsets: Longs


class Batch(Struct):
    """The large items of some sequences, end to end, by place; and subsets of them."""

    items: Buffer
    owners: Buffer  # `the sequence's counter << 32 | its first place`
    bits: Buffer  # the item's bit in a signature
    before: Buffer  # the bits of the sequence's earlier items
    sets: Buffer  # `node << 32 | the place of its first item`
    tried: Buffer  # `node << 32 | the place of an item to add`


class Itemsets(Struct):
    """The T> trees."""

    ids: Ints  # by code; -1 for an item that is not large
    roots: Ints  # by code: the root of its T> tree, or 0
    nodes: int
    most_nodes: int
    parents: Buffer
    codes: Buffer
    depths: Buffer
    signatures: Buffer  # a bit, by code modulo 64, for each child that may get a leaf
    leaves: Buffer  # the counter of the node's leaf for the current leader
    edges: Buffer  # open addressing: pairs of `parent << 32 | code`, and the child
    slots: int
    prune_list: Buffer
    listed: int
    batch: Batch
    sequence: Ints
    path: Ints
    fixed: int  # how many items of `path` every itemset starts with
    out: Collector
    created: int
    pruned: int


@kernel
def second_step(sets: Itemsets, runs: list[Run], first: int, last: int, job: Sequences) -> int:
    """Read the trees of the codes in `range(first, last)`, backwards, as the paper does."""
    for leader in range(last - 1, first - 1, -1):
        if sets.ids[leader] >= 0:
            for at in range(len(runs)):
                tree, size = tree_of(runs[at], leader - first)
                read_tree(sets, tree, size, job)
            if not prune(sets, leader):
                return OUTGROWN
    return 0


def tree_of(run: Run, place: int) -> tuple[Ints, int]:
    return run.trees[run.offsets[place] :], run.offsets[place + 1] - run.offsets[place]


def read_tree(sets: Itemsets, tree: Ints, size: int, job: Sequences) -> None:
    """Several sequences at a time, so that the loops over their subsets are long."""
    at, together = 0, max(1, min(MOST_SEQUENCES, MOST_SUBSETS // sets.nodes))
    ints_in(sets.leaves, sets.nodes)
    ints_in(sets.prune_list, sets.nodes + 1)
    while at < size:
        poll(job.stop)
        taken = filled = 0
        while at < size and taken < together:
            length, counter, at = read_sequence(tree, at, sets.sequence)
            add_leaf(sets, 0, counter)
            items = ints_in(sets.batch.items, filled + length)
            copy_items(sets.sequence, length, items, filled)
            items[filled] = -counter  # in the leader's place
            taken, filled = taken + 1, filled + length
        if sets.out.max_length > sets.fixed + 1:
            create_subsets(sets, filled)


def create_subsets(sets: Itemsets, length: int) -> None:
    """Add the leader to every large subset of the rest of each sequence, the smallest first.

    A subset grows by any earlier item. Swapping `current_sets` into `previous_sets` after each
    item, as the paper's listing reads, would find only subsets without gaps.
    """
    batch, signatures = sets.batch, longs_in(sets.signatures, sets.nodes)
    size = large_items(batch, length, sets.roots)
    items = ints_in(batch.items, 0)
    owners = longs_in(batch.owners, 0)
    before = longs_in(batch.before, 0)
    while size:
        current_sets, likely, tries = longs_in(batch.sets, 0), 0, 0
        for at in range(size):
            node, place = halves(current_sets[at])
            add_leaf(sets, node, owners[place] >> 32)
            current_sets[likely] = current_sets[at]
            likely += signatures[node] & before[place] != 0
        for at in range(likely):
            node, place = halves(current_sets[at])
            tries = propose_children(
                batch, tries, node, signatures[node], halves(owners[place])[1], place
            )
        tried, current_sets, size = longs_in(batch.tried, 0), longs_in(batch.sets, tries), 0
        for at in range(tries):
            node, place = halves(tried[at])
            prefetch(sets.edges.data, 8 * home_of(sets, node << 32 | items[place]))
        for at in range(tries):
            node, place = halves(tried[at])
            child = child_of(sets, node, items[place])
            current_sets[size] = child << 32 | place
            size += child != 0


def halves(word: int) -> tuple[int, int]:
    return word >> 32, word & low_bits(32)


def large_items(batch: Batch, length: int, roots: Ints) -> int:
    """Keep the items that have a T> tree, each as a set of one; return how many."""
    items, sets = ints_in(batch.items, 0), longs_in(batch.sets, length)
    owners, bits = longs_in(batch.owners, length), longs_in(batch.bits, length)
    before = longs_in(batch.before, length)
    size = owner = seen = 0
    for at in range(length):
        item = items[at]
        opens, root = item >> 63, roots[max(0, item)]
        owner, seen = owner & ~opens | (-item << 32 | size) & opens, seen & ~opens
        bit = (root != 0) << (item & 63)
        items[size], sets[size] = item, root << 32 | size
        owners[size], bits[size], before[size] = owner, bit, seen
        seen |= bit
        size += root != 0
    return size


def propose_children(
    batch: Batch, tries: int, node: int, signature: int, start: int, end: int
) -> int:
    """Pair a node with each place in `range(start, end)` whose item may be its child."""
    tried, bits = longs_in(batch.tried, tries + end - start), longs_in(batch.bits, 0)
    for place in range(start, end, LONG_LANES):
        lanes = ~lanes_equal(load(bits, place) & signature, 0) & lanes_left(place, end, LONG_LANES)
        pairs = add_where(lane_numbers(tried), -1, node << 32 | place)
        tries = append_lanes(tried, tries, pairs, lanes)
    return tries


def add_leaf(sets: Itemsets, parent: int, counter: int) -> None:
    leaves = reinterpret(sets.leaves.data, np.int32)
    reinterpret(sets.prune_list.data, np.int32)[sets.listed] = parent
    sets.listed += leaves[parent] == 0
    leaves[parent] += counter


def home_of(sets: Itemsets, key: int) -> int:
    """The start of a cache line of edges."""
    return shift_down(key * GOLDEN, 63 - highest_bit(sets.slots)) & -LONG_LANES


def slot_of(sets: Itemsets, key: int) -> int:
    edges, at = longs_in(sets.edges, 0), home_of(sets, key)
    while edges[at] and edges[at] != key:
        at = at + 2 & 2 * sets.slots - 1
    return at


def child_of(sets: Itemsets, parent: int, code: int) -> int:
    """Zero if there is none. Only when its line is full may the child lie elsewhere."""
    key, edges = parent << 32 | code, reinterpret(sets.edges.data, np.int64)
    home = home_of(sets, key)
    at = home + (lowest_bit(lanes_equal(load(edges, home), key)) & LONG_LANES - 2)
    if edges[home + LONG_LANES - 2]:
        at = slot_of(sets, key)
    return edges[at + 1] * (edges[at] == key)


def prune(sets: Itemsets, leader: int) -> bool:
    """Delete the leaves without enough support; make nodes of the others, and report them."""
    prune_list, leaves, large = ints_in(sets.prune_list, 0), ints_in(sets.leaves, 0), 0
    for at in range(sets.listed):
        parent = prune_list[at]
        prune_list[large] = parent
        large += leaves[parent] >= sets.out.min_count
        leaves[parent] *= leaves[parent] >= sets.out.min_count
    sets.created += sets.listed
    sets.pruned += sets.listed - large
    sets.listed = 0
    if sets.nodes + large > sets.most_nodes:
        return False
    ordered = ints_in(sets.batch.sets, large)
    sort_distinct(prune_list, ordered, large, INT_LANES)
    for at in range(large):
        report_node(sets, add_node(sets, ordered[at], leader), leaves[ordered[at]])
        leaves[ordered[at]] = 0
    return True


def add_node(sets: Itemsets, parent: int, code: int) -> int:
    node = sets.nodes
    sets.nodes += 1
    ints_in(sets.parents, node + 1)[node] = parent
    ints_in(sets.codes, node + 1)[node] = code
    depths, signatures = ints_in(sets.depths, node + 1), longs_in(sets.signatures, node + 1)
    depths[node], signatures[node] = depths[parent] + 1, 0
    signatures[parent] |= (sets.fixed + depths[node] < sets.out.max_length) << (code & 63)
    if parent == 0:
        sets.roots[code] = node
    if 4 * node < sets.slots:
        link(sets, node)
    else:
        sets.slots = max(FIRST_SLOTS, 2 * sets.slots)
        clear(longs_in(sets.edges, 2 * sets.slots), 2 * sets.slots)
        for each in range(1, sets.nodes):
            link(sets, each)
    return node


def link(sets: Itemsets, node: int) -> None:
    key = ints_in(sets.parents, 0)[node] << 32 | ints_in(sets.codes, 0)[node]
    edges, slot = longs_in(sets.edges, 0), slot_of(sets, key)
    edges[slot], edges[slot + 1] = key, node


def report_node(sets: Itemsets, node: int, count: int) -> None:
    length = sets.fixed
    while node:
        sets.path[length] = sets.ids[ints_in(sets.codes, 0)[node]]
        node, length = ints_in(sets.parents, 0)[node], length + 1
    report(sets.out, count, sets.path, length, sets.path, 0)


class Alone(Struct):
    """Scratch for running Seq on one leader's tree, taken as a weighted database."""

    ids: Ints  # by code of the whole data
    tally: Ints
    seen: Ints
    large: Ints
    transactions: Buffer


@kernel
def mine_trees_alone(
    sets: Itemsets, runs: list[Run], first: int, last: int, job: Sequences, alone: Alone
) -> int:
    """The variant for several workers, which cannot prune with the results of later leaders."""
    for leader in range(last - 1, first - 1, -1):
        if alone.ids[leader] < 0:
            continue
        support, codes = count_items(sets, runs, leader - first, alone)
        sets.path[0], sets.fixed = alone.ids[leader], 1
        report(sets.out, support, sets.path, 1, sets.path, 0)
        if codes and sets.out.max_length > 1:
            job.length = large_transactions(sets, runs, leader - first, alone)
            job.transactions = ints_in(alone.transactions, 0)
            index_sequences(job, codes)
            sets.nodes, sets.slots = 1, 0
            clear(sets.roots, codes + 1)
            for code in range(codes, 0, -1):
                job.size = 0
                store_tree(job, code)
                read_tree(sets, ints_in(job.trees, 0), job.size, job)
                if not prune(sets, code):
                    return OUTGROWN
        for at in range(codes):
            alone.tally[alone.large[at]] = 0
    return 0


def count_items(sets: Itemsets, runs: list[Run], place: int, alone: Alone) -> tuple[int, int]:
    """The leader's support, and how many items are large with it; `tally` has their codes."""
    support = seen = large = 0
    for run in range(len(runs)):
        (tree, end), at = tree_of(runs[run], place), 0
        while at < end:
            length, counter, at = read_sequence(tree, at, sets.sequence)
            support += counter
            for position in range(1, length):
                alone.seen[seen] = item = sets.sequence[position]
                seen += alone.tally[item] == 0
                alone.tally[item] += counter
    for at in range(seen):
        item = alone.seen[at]
        alone.seen[large] = item
        large += alone.tally[item] >= sets.out.min_count and alone.ids[item] >= 0
        alone.tally[item] = 0
    sort_distinct(alone.seen, alone.large, large, INT_LANES)
    for at in range(large):
        alone.tally[alone.large[at]], sets.ids[at + 1] = at + 1, alone.ids[alone.large[at]]
    return support, large


def large_transactions(sets: Itemsets, runs: list[Run], place: int, alone: Alone) -> int:
    size = 0
    for run in range(len(runs)):
        (tree, end), at = tree_of(runs[run], place), 0
        while at < end:
            length, counter, at = read_sequence(tree, at, sets.sequence)
            transactions, start = ints_in(alone.transactions, size + length), size
            for position in range(1, length):
                transactions[size] = alone.tally[sets.sequence[position]]
                size += transactions[size] != 0
            transactions[size] = -counter
            size += size > start
    return size
