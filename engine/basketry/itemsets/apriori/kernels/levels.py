"""Apriori's steps: generating a level's candidates, and counting them in the transactions.

Large items are known by their rank, 0 for the commonest. An itemset lists them falling, so its
leader is first, and a level is such rows end to end, in rising lexicographic order.
"""

from basketry.itemsets.apriori.kernels.bit_encoding import Database, end_of, read_transaction
from basketry.itemsets.kernels.families import Collector, report
from basketry.native.kernel import kernel
from basketry.native.kernels.filtering import append_lanes, lanes_left, translate
from basketry.native.kernels.memory import Buffer, Stop, ints_in, poll
from basketry.native.kernels.sorting import sort_distinct
from basketry.native.language import (
    INT_LANES,
    Bytes,
    Ints,
    Longs,
    add_where,
    gather,
    lane_numbers,
    lanes_equal,
    load,
    low_bits,
    popcount,
    prefetch,
)
from basketry.native.struct import Struct

CACHED_NODES = 1 << 20
NODES_AHEAD = 6
TOGETHER = 32  # transactions that walk the tree at once, a bit each


class Level(Struct):
    itemsets: Ints
    counts: Ints


class Counting(Struct):
    rank_of: Ints  # by x; -1 for an item that is in no candidate
    transaction: Ints
    counts: Ints
    stop: Stop
    # Level 2: the pairs whose leaders are first..last, in a triangular array.
    first: int
    last: int
    # Later levels: the candidates' prefix tree, breadth first. Its first nodes are the ranks.
    length: int
    node_items: Ints  # zeros follow, so that every lane can be looked up
    children: Ints
    first_leaf: int
    present: Ints  # by rank: a bit for each of the waiting transactions that holds it
    frontier: Ints
    holders: Ints  # the same bits, for each node of the frontier


@kernel
def apriori_gen(large: Ints, k: int, most: int, votes: Ints, stop: Stop, out: Buffer) -> int:
    """From the large itemsets of length k - 1, write C_k; return its size, or -1 past `most`."""
    width, size, group = k - 1, 0, 0
    for row in range(len(large) // width):
        poll(stop)
        itemset = large[row * width : (row + 1) * width]
        if compare(large[group * width :], itemset, width - 1, width):
            group = row
        if group < row:
            size = join_and_prune(large, group, row, width, votes, out, size)
        if size > most:
            return -1
    return size


def join_and_prune(
    large: Ints, group: int, row: int, width: int, votes: Ints, out: Buffer, size: int
) -> int:
    """Join an itemset with the earlier ones that differ only in their last item.

    An item gets a vote from each further subset of the join that is large; prune those that miss
    one.
    """
    itemset = large[row * width : (row + 1) * width]
    for other in range(group, row):
        votes[large[(other + 1) * width - 1]] = 0
    for dropped in range(width - 1):
        other = first_with_prefix(large, width, itemset, dropped)
        while other * width < len(large) and not compare(
            large[other * width :], itemset, width - 1, dropped
        ):
            votes[large[(other + 1) * width - 1]] += 1
            other += 1
    candidates = ints_in(out, (size + row - group) * (width + 1))
    for other in range(group, row):
        item = large[(other + 1) * width - 1]
        if votes[item] == width - 1:
            for at in range(width):
                candidates[size * (width + 1) + at] = itemset[at]
            candidates[size * (width + 1) + width] = item
            size += 1
    return size


def compare(row: Ints, itemset: Ints, length: int, dropped: int) -> int:
    """The start of a row against an itemset without one position: negative if it sorts first."""
    for at in range(length):
        if row[at] != itemset[at + (at >= dropped)]:
            return row[at] - itemset[at + (at >= dropped)]
    return 0


def first_with_prefix(large: Ints, width: int, itemset: Ints, dropped: int) -> int:
    low, high = 0, len(large) // width
    while low < high:
        middle = (low + high) >> 1
        if compare(large[middle * width :], itemset, width - 1, dropped) < 0:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def build_prefix_tree(candidates: Ints, k: int, firsts: Longs, job: Counting) -> None:
    """Fill the tree. `firsts` holds where each depth's nodes start, the ranks' first of all."""
    rank = 0
    for row in range(len(candidates) // k):
        itemset = candidates[row * k : (row + 1) * k]
        while rank <= itemset[0]:
            job.children[rank], rank = firsts[1], rank + 1
        for depth in range(max(1, shared_with_previous(candidates, row, k)), k):
            job.node_items[firsts[depth]] = itemset[depth]
            if depth + 1 < k:
                job.children[firsts[depth]] = firsts[depth + 1]
            firsts[depth] += 1
    for unused in range(rank, firsts[0]):
        job.children[unused] = firsts[1]
    job.children[job.first_leaf] = firsts[k - 1]


@kernel
def count_prefixes(candidates: Ints, k: int, new_at: Longs, is_used: Bytes) -> None:
    """How many candidates first differ from the one before at each depth, and their items."""
    for row in range(len(candidates) // k):
        shared = shared_with_previous(candidates, row, k)
        new_at[shared] += 1
        for depth in range(shared, k):
            is_used[candidates[row * k + depth]] = 1


def shared_with_previous(candidates: Ints, row: int, k: int) -> int:
    shared = 0
    while row and candidates[row * k + shared] == candidates[(row - 1) * k + shared]:
        shared += 1
    return shared


@kernel
def count_level(database: Database, job: Counting) -> None:
    """Steps 4 to 6 of the paper: decode each transaction, and count the candidates in it."""
    transaction, cursor, waiting, roots = job.transaction, 0, 0, 0
    while cursor < end_of(database):
        poll(job.stop)
        decoded, cursor = read_transaction(database, cursor, transaction)
        length = translate(transaction, 0, decoded, job.rank_of, -1, transaction)
        if job.length == 2:
            count_pairs(job, transaction, length)
        elif length >= job.length:
            for at in range(length):
                job.frontier[roots] = rank = transaction[at]
                roots += job.present[rank] == 0
                job.present[rank] |= 1 << waiting
            waiting += 1
        if waiting == TOGETHER or cursor >= end_of(database):
            count_itemsets(job, roots)
            waiting = roots = 0


def count_pairs(job: Counting, ranks: Ints, length: int) -> None:
    ordered, base = job.frontier, job.first * (job.first - 1) >> 1
    sort_distinct(ranks, ordered, length, INT_LANES)
    for at in range(length):
        leader = ordered[at]
        if job.first <= leader < job.last:
            row = job.counts[(leader * (leader - 1) >> 1) - base :]
            for other in range(at):
                row[ordered[other]] += 1


def count_itemsets(job: Counting, roots: int) -> None:
    """Walk down the prefix tree level by level, keeping the nodes that some transaction holds."""
    frontier, holders = job.frontier, job.holders
    for at in range(roots):
        holders[at] = job.present[frontier[at]]
    visited, size = 0, roots
    for _ in range(job.length - 1):
        first, visited = visited, size
        for at in range(first, visited):
            if len(job.node_items) > CACHED_NODES:
                prefetch_children(job, frontier[min(at + NODES_AHEAD, visited - 1)])
            end = job.children[frontier[at] + 1]
            for child in range(job.children[frontier[at]], end, INT_LANES):
                own = gather(job.present, load(job.node_items, child), -1) & holders[at]
                held = lanes_left(child, end) & ~lanes_equal(own, 0)
                append_lanes(holders, size, own, held)
                nodes = add_where(lane_numbers(frontier), -1, child)
                size = append_lanes(frontier, size, nodes, held)
    for at in range(visited, size):
        job.counts[frontier[at] - job.first_leaf] += popcount(holders[at] & low_bits(TOGETHER))
    for at in range(roots):
        job.present[frontier[at]] = 0


def prefetch_children(job: Counting, node: int) -> None:
    for child in range(job.children[node], job.children[node + 1] + INT_LANES, INT_LANES):
        prefetch(job.node_items, child)


@kernel
def report_levels(
    levels: list[Level], ids: Ints, cursors: Ints, path: Ints, out: Collector
) -> None:
    """Merge the levels depth first: after an itemset come those that it is the start of."""
    depth = 0
    while depth >= 0:
        if depth == len(levels) or not extends(levels[depth], cursors[depth], depth, ids, path):
            depth -= 1
            continue
        row = cursors[depth]
        cursors[depth] += 1
        path[depth] = ids[levels[depth].itemsets[row * (depth + 1) + depth]]
        report(out, levels[depth].counts[row], path, depth + 1, path, 0)
        depth += 1


def extends(level: Level, row: int, depth: int, ids: Ints, path: Ints) -> bool:
    if row == len(level.counts):
        return False
    at = 0
    while at < depth and ids[level.itemsets[row * (depth + 1) + at]] == path[at]:
        at += 1
    return at == depth
