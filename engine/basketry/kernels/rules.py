"""Splitting frequent sets into rules, by lookups in the count index.

Within a set, a side is a mask of positions. Moving an item to the consequent never raises
confidence, so a consequent that fails is never grown.
"""

from basketry.kernels.fisher import log_p_value
from basketry.kernels.index import (
    Index,
    Sets,
    count_each_without_one,
    count_without,
    members,
    prefetch_subsets,
)
from basketry.kernels.memory import Buffer, Stop, ints_in, longs_in, poll
from basketry.kernels.ratios import confidence, lift
from basketry.native.kernel import kernel
from basketry.native.language import (
    LONG_LANES,
    Bytes,
    Floats,
    Longs,
    drop_lowest,
    highest_bit,
    load,
    low_bits,
    lowest_bit,
    popcount,
    store,
)
from basketry.native.struct import Struct

ANTECEDENT, CONSEQUENT = 1, 2
UNSURE, CONFIDENT, KEPT = range(3)
# Rows in one batch: enough to hide Python's overhead, few enough to stay in the cache.
BATCH_ROWS = 1 << 15


class Side(Struct):
    """One side of the rules of a batch."""

    offsets: Buffer
    items: Buffer
    counts: Buffer
    size: int


class RuleSearch(Struct):
    index: Index
    stop: Stop
    baskets: int
    item_counts: Longs  # by item id
    values: Longs  # by item id: what to write for it
    sides: Bytes  # by item id: where it may stand
    min_confidence: float
    min_lift: float
    max_antecedent: int
    max_consequent: int
    non_redundant: bool
    log_levels: Floats  # by rule length: the log of the largest significant p; empty for no test
    only_count: bool
    smaller: Longs  # scratch, by position in the set at hand: the count without that item
    own_values: Longs  # and its value

    rows: int
    counts: Buffer
    antecedents: Side
    consequents: Side
    best: Floats  # the highest confidence tried, and the highest lift of a confident rule


@kernel
def find_rules(search: RuleSearch, sets: Sets, row: int) -> int:
    """Fill a batch with the rules of the sets from `row` on; return the next row."""
    while row < len(sets.counts) and search.rows < BATCH_ROWS:
        poll(search.stop)
        ids = members(sets, row)
        prefetch_subsets(search.index, sets, row)
        if len(ids) > 1:
            split_set(search, ids, sets.counts[row])
        row += 1
    return row


def split_set(search: RuleSearch, ids: Longs, count: int) -> None:
    forced = movable = 0
    for at in range(len(ids)):
        search.own_values[at] = search.values[ids[at]]
        forced |= (search.sides[ids[at]] == CONSEQUENT) << at
        movable |= (search.sides[ids[at]] == ANTECEDENT | CONSEQUENT) << at
    if popcount(forced) > search.max_consequent:
        return
    if forced and not try_consequent(search, ids, count, forced):
        return
    if not forced:
        movable = try_single_consequents(search, ids, count, movable)
    if search.max_consequent > max(1, popcount(forced)):
        grow_consequents(search, ids, count, forced, movable)


def try_single_consequents(search: RuleSearch, ids: Longs, count: int, movable: int) -> int:
    """Return the positions that make a confident consequent alone; only they can be combined."""
    confident = kept = 0
    count_each_without_one(search.index, ids, search.smaller)
    while movable:
        bit = movable & -movable
        verdict = judge(search, ids, count, bit, search.smaller[lowest_bit(movable)])
        confident |= bit * (verdict != UNSURE)
        kept |= bit * (verdict == KEPT)
        movable ^= bit
    if kept and not search.only_count:
        write_single_consequents(search, ids, count, kept)
    search.rows += popcount(kept)
    return confident


def grow_consequents(search: RuleSearch, ids: Longs, count: int, forced: int, movable: int) -> None:
    """Depth first over subsets of `movable`; `rest` holds the positions that may come next."""
    chosen, rest = 0, movable
    while rest or chosen:
        if rest:
            bit = rest & -rest
            rest ^= bit
            right = forced | chosen | bit
            is_confident = right == bit or try_consequent(search, ids, count, right)
            if is_confident and popcount(right) < search.max_consequent:
                chosen |= bit
        else:
            top = highest_bit(chosen)
            chosen ^= 1 << top
            rest = movable & ~low_bits(top + 1)


def count_of_side(search: RuleSearch, ids: Longs, side: int) -> int:
    if drop_lowest(side) == 0:
        return search.item_counts[ids[lowest_bit(side)]]
    return count_without(search.index, ids, ~side)


def try_consequent(search: RuleSearch, ids: Longs, count: int, right: int) -> bool:
    """Write the rule if it passes every test; return whether it is confident."""
    left = low_bits(len(ids)) ^ right
    if not left:
        return False
    left_count = count_of_side(search, ids, left)
    verdict = judge(search, ids, count, right, left_count)
    if verdict == KEPT and not search.only_count:
        longs_in(search.counts, search.rows + 1)[search.rows] = count
        write_side(search, search.antecedents, left, left_count)
        write_side(search, search.consequents, right, count_of_side(search, ids, right))
    search.rows += verdict == KEPT
    return verdict != UNSURE


def judge(search: RuleSearch, ids: Longs, count: int, right: int, left_count: int) -> int:
    is_short = len(ids) - popcount(right) <= search.max_antecedent
    rule_confidence = confidence(count, left_count)
    if is_short and rule_confidence > search.best[0]:
        search.best[0] = rule_confidence
    is_confident = rule_confidence >= search.min_confidence
    has_tests = search.min_lift > 0 or search.non_redundant or len(search.log_levels) > 0
    if has_tests and is_confident and is_short:
        return CONFIDENT + passes_tests(search, ids, count, right, left_count)
    return is_confident * (CONFIDENT + is_short)


def passes_tests(search: RuleSearch, ids: Longs, count: int, right: int, left_count: int) -> bool:
    left = low_bits(len(ids)) ^ right
    rule_lift = lift(count, left_count, count_of_side(search, ids, right), search.baskets)
    search.best[1] = max(search.best[1], rule_lift)
    if rule_lift < search.min_lift:
        return False
    if len(search.log_levels) and not is_productive(search, ids, count, left, left_count):
        return False
    return not (search.non_redundant and is_redundant(search, ids, count, left, left_count))


def is_productive(search: RuleSearch, ids: Longs, count: int, left: int, left_count: int) -> bool:
    """Whether a rule beats chance, and each rule with one antecedent item fewer, significantly."""
    level, everything = search.log_levels[len(ids)], low_bits(len(ids))
    right_count = count_of_side(search, ids, everything ^ left)
    if log_p_value(count, left_count, right_count, search.baskets) > level:
        return False
    rest = left if drop_lowest(left) else 0
    while rest:
        bit = rest & -rest
        parent_both = count_of_side(search, ids, everything ^ bit)
        if (
            log_p_value(count, left_count, parent_both, count_of_side(search, ids, left ^ bit))
            > level
        ):
            return False
        rest ^= bit
    return True


def is_redundant(search: RuleSearch, ids: Longs, count: int, left: int, left_count: int) -> bool:
    """Whether part of the antecedent gives the consequent with at least the same confidence."""
    right, part = low_bits(len(ids)) ^ left, left - 1 & left
    while part:
        both, alone = count_of_side(search, ids, part | right), count_of_side(search, ids, part)
        if both * left_count >= count * alone:
            return True
        part = part - 1 & left
    return False


def write_side(search: RuleSearch, side: Side, positions: int, count: int) -> None:
    items = longs_in(side.items, side.size + popcount(positions))
    while positions:
        items[side.size] = search.own_values[lowest_bit(positions)]
        side.size += 1
        positions = drop_lowest(positions)
    ints_in(side.offsets, search.rows + 2)[search.rows + 1] = side.size
    longs_in(side.counts, search.rows + 1)[search.rows] = count


def write_single_consequents(search: RuleSearch, ids: Longs, count: int, positions: int) -> None:
    """Most rules are these. An antecedent is the whole set, with its tail copied over the gap."""
    left, right, values, length = (
        search.antecedents,
        search.consequents,
        search.own_values,
        len(ids),
    )
    row, rows = search.rows, search.rows + length + 1
    counts = longs_in(search.counts, rows)
    left_counts, right_counts = longs_in(left.counts, rows), longs_in(right.counts, rows)
    left_ends, right_ends = ints_in(left.offsets, rows), ints_in(right.offsets, rows)
    left_items = longs_in(left.items, left.size + (length + 2) * length)
    right_items = longs_in(right.items, right.size + length)
    while positions:
        gap = lowest_bit(positions)
        for at in range(0, length, LONG_LANES):
            store(left_items, left.size + at, load(values, at))
        for at in range(gap, gap + length, LONG_LANES):
            store(left_items, left.size + at, load(values, at + 1))
        right_items[right.size] = values[gap]
        left.size, right.size = left.size + length - 1, right.size + 1
        counts[row], left_counts[row] = count, search.smaller[gap]
        right_counts[row] = search.item_counts[ids[gap]]
        left_ends[row + 1], right_ends[row + 1] = left.size, right.size
        row, positions = row + 1, drop_lowest(positions)
