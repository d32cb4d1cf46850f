"""The state of the `auto` search.

A node is an itemset with the items that may extend it, its *candidates*, and the baskets that
hold it, in one of five forms. The first `open` candidates stand by falling count, ties in their
parent's order, except that any with a quota come last. The child of candidate j extends only by
those before j. So the order of results does not depend on the form. Closed and maximal searches
also carry the candidates that are no longer open, because these can disqualify a set.
"""

from basketry.itemsets.kernels.ancestry import Family
from basketry.itemsets.kernels.blocks import Block
from basketry.itemsets.kernels.families import Collector
from basketry.native.kernels.memory import Arena, Buffer, Stop
from basketry.native.language import Ints, Longs
from basketry.native.struct import Struct

ROWS, COLUMNS, WORDS, TABLE, COUNTED = range(5)

FIELD = (1 << 31) - 1
LATE = 1 << 62  # in a pick: it comes after those without this bit, whatever their counts
# In place of a number of picks: one that is not open is in all of the child's baskets.
UNCLOSED = -1


class Node(Struct):
    count: int
    fixed: int  # how many items of `Search.path` are this node's
    optional: int  # and how many of `Search.perfect`
    items: Ints
    counts: Ints
    candidates: int
    open: int
    next: int  # the children still to visit are next..last
    last: int
    mark: int  # the arena's height without this node

    form: int
    blocks: list[Block]  # ROWS, WORDS
    bits: Longs  # WORDS: each candidate's bit
    columns: Longs  # COLUMNS: `height` layers, each with one word for each of `stride` candidates
    height: int
    stride: int
    table: Ints  # WORDS, TABLE: the count of each subset of the first `tabled` candidates
    tabled: int
    cells: Longs  # each of those candidates' bit in the table's index
    cell: int  # this node's own index
    key: int  # COUNTED: with `check`, the key of the items chosen so far
    check: int
    partner_starts: Longs  # COUNTED, the first node: by candidate, those that are frequent with it
    partners: Ints


class Search(Struct):
    kind: int
    whole: bool  # whether candidates that are not open are carried
    most_optional: int
    part: int  # of a leader that is split among `parts` tasks
    parts: int
    out: Collector
    stop: Stop
    arena: Arena
    nodes: list[Node]
    spare_blocks: list[Block]  # one for each depth
    path: Ints
    perfect: Ints
    family: Family
    counted: Longs  # the one table of a count index, and its words
    words: Longs
    longest: int  # no row has more items
    visited: int
    most_visited: int
    pause_after: int  # past so many visits, no further leader is begun
    floors: Ints  # if any, by item: the least count below it as a leader
    quotas: Ints  # as a `Query` has them

    # Scratch for one step from a node to its child. `tally` and `recode` are zero between steps.
    tally: Ints
    recode: Ints
    found: Longs  # a pick for each candidate that is frequent in the child, by position
    shut: Longs  # of those, the ones that are not open
    picks: Longs  # those that become its candidates, in order
    gathered: Buffer
    gathered_weights: Buffer
    gathered_size: int
    spare: Buffer
    sums: Buffer
    merge_slots: Buffer
    single_bits: Longs
    subset_lanes: Ints
    cells_of_size: Longs


def pick(count: int, position: int) -> int:
    """A parent's candidate with its count in the child, as one word that sorts in child order."""
    return (FIELD - count) << 31 | position


def position_of(picked: int) -> int:
    return picked & FIELD


def count_of(picked: int) -> int:
    return FIELD - (picked >> 31 & FIELD)


def reach(search: Search, node: Node, chosen: int) -> int:
    """How many of a node's candidates must be counted for the child of `chosen`."""
    return node.candidates if search.whole else chosen
