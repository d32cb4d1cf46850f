"""The second step of Meo's Seq: from the T< trees, last leader first, to itemsets in T> trees.

All T> trees share one table of nodes under a common root, node 0. A node stands for the items on
its path, and its own item is the first of them. While leader X is read, the only new nodes are
leaves with item X, so such a leaf is just a counter beside its parent until it survives pruning.
"""

from basketry.kernels.families import Collector, report
from basketry.kernels.filtering import append_lanes, lanes_left
from basketry.kernels.hashing import GOLDEN
from basketry.kernels.memory import Buffer, clear, ints_in, longs_in, poll
from basketry.kernels.sequence_trees import Sequences, index_sequences, read_sequence, store_tree
from basketry.kernels.sorting import sort_distinct
from basketry.native.kernel import kernel
from basketry.native.language import (
    INT_LANES,
    LONG_LANES,
    Ints,
    Longs,
    gather,
    highest_bit,
    lanes_equal,
    load,
    lowest_bit,
    shift_down,
)
from basketry.native.struct import Struct

FIRST_SLOTS = 1 << 8
OUTGROWN = -1


class Run(Struct):
    """The trees of consecutive leaders, as they were swapped out at one time."""

    trees: Ints
    offsets: Longs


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
    sets: Buffer
    sequence: Ints
    large: Ints  # its items that have a T> tree
    path: Ints
    fixed: int  # how many items of `path` every itemset starts with
    out: Collector
    created: int
    pruned: int


@kernel
def second_step(sets: Itemsets, runs: list[Run], first: int, last: int, job: Sequences) -> int:
    """Read the trees of the codes first..last, from the last one, as the paper does."""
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
    at = 0
    ints_in(sets.leaves, sets.nodes)
    ints_in(sets.prune_list, sets.nodes + 1)
    ints_in(sets.sets, 2 * sets.nodes)
    while at < size:
        poll(job.stop)
        length, counter, at = read_sequence(tree, at, sets.sequence)
        create_subsets(sets, length, counter)


def create_subsets(sets: Itemsets, full_length: int, counter: int) -> None:
    """Add the leader to every large subset of the rest of `sets.sequence`.

    The sets accumulate. Swapping `current_sets` into `previous_sets`, as the paper's listing reads,
    would find only subsets without gaps.
    """
    found, size = ints_in(sets.sets, 0), 0
    signatures, large, length = ints_in(sets.signatures, 0), sets.large, 0
    for at in range(1, full_length, INT_LANES):
        items, lanes = load(sets.sequence, at), lanes_left(at, full_length)
        length = append_lanes(
            large, length, items, lanes & ~lanes_equal(gather(sets.roots, items, lanes), 0)
        )
    add_leaf(sets, 0, counter)
    for at in range(length - 1 if sets.out.max_length > sets.fixed + 1 else -1, -1, -1):
        item, previous_sets = large[at], size
        found[size] = sets.roots[item]
        size = likely = size + 1
        for earlier in range(0, previous_sets, INT_LANES):
            parents, lanes = load(found, earlier), lanes_left(earlier, previous_sets)
            half = gather(signatures[item >> 5 & 1 :], parents + parents, lanes)
            likely = append_lanes(
                found, likely, parents, lanes & ~lanes_equal(half & 1 << (item & 31), 0)
            )
        for place in range(previous_sets + 1, likely):
            found[size] = child_of(sets, found[place], item)
            size += found[size] != 0
    for at in range(size):
        add_leaf(sets, found[at], counter)


def add_leaf(sets: Itemsets, parent: int, counter: int) -> None:
    leaves = ints_in(sets.leaves, 0)
    ints_in(sets.prune_list, 0)[sets.listed] = parent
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
    key, edges = parent << 32 | code, longs_in(sets.edges, 0)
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
    ordered = ints_in(sets.sets, large)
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
