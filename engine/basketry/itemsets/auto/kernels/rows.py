"""The form for sparse data: rows of codes, reached through occurrence lists.

Rows lie end to end, each closed by END, so most passes are one loop with no branch.
"""

from basketry.itemsets.auto.kernels.node import FIELD, Node, Search, pick, position_of, reach
from basketry.itemsets.kernels.blocks import (
    END,
    WORD_BITS,
    Block,
    count_occurrences,
    list_occurrences,
    row_ahead,
)
from basketry.native.kernels.filtering import append_lanes, lanes_left
from basketry.native.kernels.memory import ints_in, take_ints
from basketry.native.kernels.sorting import sort_distinct
from basketry.native.language import (
    INT_LANES,
    LONG_LANES,
    Ints,
    drop_lowest,
    gather,
    lanes_below,
    lanes_equal,
    load,
    lowest_bit,
    popcount,
    prefetch,
    store,
    zeros,
)

SCANNED_PER_ENTRY = 32  # cells of the tally that cost as much to scan as one entry to reread


def count_in_rows(search: Search, node: Node, chosen: int) -> int:
    """Gather the rows that hold a candidate, and find the candidates frequent among them."""
    # Rows are sorted, so the candidates before `chosen` are a prefix.
    until = END if search.whole else chosen + 1
    size = 0
    for index in range(len(node.blocks)):
        size = gather_rows(search, node.blocks[index], chosen + 1, until, size)
    search.gathered_size = size
    rows = ints_in(search.gathered, size)
    tally_codes(rows, size, search.tally)
    codes = (node.candidates if until == END else chosen) + 1
    if codes < SCANNED_PER_ENTRY * size:
        return pick_by_scanning(search, codes, reach(search, node, chosen))
    return pick_by_rereading(search, rows[:size], reach(search, node, chosen))


def tally_codes(rows: Ints, size: int, tally: Ints) -> None:
    """Four at a time, so that no code is loaded after a store that might change it."""
    store(rows, size, zeros(rows))
    for at in range(0, size, 4):
        first, second, third, fourth = rows[at], rows[at + 1], rows[at + 2], rows[at + 3]
        tally[first] += 1
        tally[second] += 1
        tally[third] += 1
        tally[fourth] += 1
    tally[END] = 0


def gather_rows(search: Search, block: Block, code: int, until: int, size: int) -> int:
    rows, occurrences = block.rows, block.occurrences
    first, last = block.starts[code - block.first_code], block.starts[code - block.first_code + 1]
    for occurrence in range(first, last):
        ahead = row_ahead(occurrences, occurrence)
        prefetch(rows, ahead)
        prefetch(rows, ahead + INT_LANES - 1)  # a vector spans two cache lines
        size = copy_row(rows, occurrences[occurrence], until, room_for_row(search, size), size)
    return size


def room_for_row(search: Search, size: int) -> Ints:
    return ints_in(search.gathered, size + search.longest + 1)


def copy_row(rows: Ints, at: int, until: int, target: Ints, size: int) -> int:
    """Append a row up to the code `until`, and return the new size."""
    done = stops = 0
    while not stops:
        vector = load(rows, at + done)
        store(target, size + done, vector)
        stops = lanes_equal(vector, until)
        done += INT_LANES
    end = size + done - INT_LANES + lowest_bit(stops)
    target[end] = END
    return end + 1


def pick_by_scanning(search: Search, codes: int, wanted: int) -> int:
    """Pick the frequent among the first `wanted` candidates, and clear the tally."""
    tally, found = search.tally, 0
    for start in range(0, codes, WORD_BITS):
        frequent = -1
        for lane in range(0, WORD_BITS, INT_LANES):
            frequent ^= lanes_below(load(tally, start + lane), search.out.min_count) << lane
        while frequent:
            code = start + lowest_bit(frequent)
            search.found[found] = pick(tally[code], code - 1)
            found += code <= wanted
            frequent = drop_lowest(frequent)
        for lane in range(0, WORD_BITS, INT_LANES):
            store(tally, start + lane, zeros(tally))
    return found


def pick_by_rereading(search: Search, rows: Ints, wanted: int) -> int:
    """The same, when the rows are much shorter than the tally."""
    tally, codes, found, min_count = search.tally, search.picks, 0, search.out.min_count
    for at in range(len(rows)):
        code = rows[at]
        codes[found] = code << 31 | tally[code]
        found += (tally[code] >= min_count) & (code <= wanted)
        tally[code] = 0
    if not search.whole:  # the order of optional items is that of their picks
        sort_distinct(codes, search.found, found, LONG_LANES)
        codes = search.found
    for at in range(found):
        search.found[at] = pick(codes[at] & FIELD, (codes[at] >> 31) - 1)
    return found


def recode_rows(search: Search, child: Node) -> int:
    """Rewrite the gathered rows in the child's codes, and return how many hold a pair."""
    rows, recode = ints_in(search.gathered, 0), search.recode
    for position in range(child.candidates):
        recode[position_of(search.picks[position]) + 1] = position + 1
    size = 0
    for at in range(0, search.gathered_size, INT_LANES):
        old, lanes = load(rows, at), lanes_left(at, search.gathered_size)
        new = gather(recode, old, lanes)
        size = append_lanes(rows, size, new, lanes & (lanes_equal(old, END) | ~lanes_equal(new, 0)))
    for position in range(child.candidates):
        recode[position_of(search.picks[position]) + 1] = 0
    return drop_short_rows(search, rows, size)


def drop_short_rows(search: Search, rows: Ints, length: int) -> int:
    """Single items are counted already. A code stays if it is, or ends, part of a longer row."""
    size = kept = 0
    history = 0  # a bit for each item of this vector, after those of the two places before it
    for at in range(0, length, INT_LANES):
        codes, lanes = load(rows, at), lanes_left(at, length)
        items = lanes & ~lanes_equal(codes, END)
        history = (history >> INT_LANES) | (items << 2)
        item_before, item_two_before = history >> 1, history
        item_after = ~lanes_equal(load(rows, at + 1), END)
        ends_pair = (lanes & ~items) & item_before & item_two_before
        in_pair = items & (item_before | item_after)
        size = append_lanes(rows, size, codes, ends_pair | in_pair)
        kept += popcount(ends_pair)
    search.gathered_size = size
    return kept


def keep_as_rows(search: Search, child: Node) -> None:
    size, block = search.gathered_size, child.blocks[0]
    rows, gathered = take_ints(search.arena, size), ints_in(search.gathered, 0)
    for at in range(size):
        rows[at], gathered[at] = gathered[at], 0
    block.rows, block.first_code = rows, 1
    block.starts = take_ints(search.arena, child.open + 3)
    block.occurrences = take_ints(search.arena, count_occurrences(block, size, child.open) + 1)
    list_occurrences(block, size, child.open)
    if not search.whole:
        sort_rows(block, child.open, gathered)


def sort_rows(block: Block, codes: int, filled: Ints) -> None:
    """Deal each code in turn to its rows. `filled` is by a row's start, and starts as zeros."""
    for code in range(codes):
        for occurrence in range(block.starts[code], block.starts[code + 1]):
            start = block.occurrences[occurrence]
            block.rows[start + filled[start]] = code + 1
            filled[start] += 1
