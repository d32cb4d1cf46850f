"""Splitting frequent sets into rules, by lookups in the count index.

Within a set, a side is a mask of positions. Moving an item to the consequent never raises
confidence, so a consequent that fails is never grown.
"""

from basketry.itemsets.kernels.index import (
    BLOCK_SETS,
    COUNT_BITS,
    Index,
    Sets,
    count_without,
    count_without_each,
    members,
)
from basketry.native.kernel import kernel
from basketry.native.kernels.memory import Buffer, Stop, longs_in, poll
from basketry.native.language import (
    LONG_LANES,
    Bytes,
    Floats,
    Longs,
    drop_lowest,
    highest_bit,
    lanes_below,
    load,
    low_bits,
    lowest_bit,
    popcount,
)
from basketry.native.struct import Struct
from basketry.rules.kernels.fisher import log_p_value
from basketry.rules.kernels.ratios import confidence, lift

ANTECEDENT, CONSEQUENT = 1, 2
LONGEST_RULE = 64
TEST_TRIES = 16  # a test of significance costs as much as trying so many splits


class RuleSearch(Struct):
    index: Index
    stop: Stop
    baskets: int
    segment_of: Longs  # if there are segments, by item id
    totals: Longs  # and that segment's baskets
    item_counts: Longs  # by item id
    sides: Bytes  # by item id: where it may stand; empty if all may stand anywhere
    min_confidence: float
    max_antecedent: int
    max_consequent: int
    min_lift: float
    non_redundant: bool
    log_levels: Floats  # if any, by segment and rule length: the log of the largest significant p
    has_tests: bool  # whether any of these three is asked for
    only_count: bool
    batch_rows: int
    scratch: Buffer
    row: int  # of the set at hand
    # For a search for the top: by set, the confidence that can reach the bar; and the work done.
    least_confidences: Floats
    tries: int
    most_tries: int

    # The rules of a batch: `row << 32 | the antecedent's count`, and the consequent's positions.
    splits: Buffer
    rules: int
    items: int
    consequent_items: int


@kernel
def find_rules(search: RuleSearch, sets: Sets, first: int) -> int:
    """Fill a batch with the rules of the sets from `first` on; return the next set."""
    search.rules = search.items = search.consequent_items = 0
    for block in range(first, len(sets.counts), BLOCK_SETS):
        smaller = count_without_each(search.index, sets, block, search.scratch)
        for row in range(block, min(block + BLOCK_SETS, len(sets.counts))):
            if search.rules >= search.batch_rows:
                return row
            poll(search.stop)
            ids, search.row = members(sets, row), row
            if len(search.least_confidences):
                search.min_confidence = search.least_confidences[row]
            if len(ids) > 1 and search.min_confidence <= 1:
                split_set(search, ids, sets.counts[row], smaller)
            smaller = smaller[len(ids) :]
    return len(sets.counts)


def split_set(search: RuleSearch, ids: Longs, count: int, smaller: Longs) -> None:
    forced, movable = 0, low_bits(len(ids))
    for at in range(len(ids) if len(search.sides) else 0):
        forced |= (search.sides[ids[at]] == CONSEQUENT) << at
        movable ^= (search.sides[ids[at]] != ANTECEDENT | CONSEQUENT) << at
    if popcount(forced) > search.max_consequent:
        return
    if forced and not try_consequent(search, ids, count, forced):
        return
    if not forced:
        movable = try_single_consequents(search, ids, count, smaller, movable)
    if search.max_consequent > max(1, popcount(forced)):
        grow_consequents(search, ids, count, forced, movable)


def try_single_consequents(
    search: RuleSearch, ids: Longs, count: int, smaller: Longs, movable: int
) -> int:
    """Return the positions that make a confident consequent alone; only they can be combined."""
    confident, bound = 0, least_unsure_count(search, count)
    for at in range(0, len(ids), LONG_LANES):
        confident |= lanes_below(load(smaller, at), bound) << at
    confident &= movable
    if len(ids) - 1 > search.max_antecedent:
        return confident
    kept = those_passing(search, ids, count, smaller, confident) if search.has_tests else confident
    splits = room_for(search, popcount(kept), len(ids), 1)
    for at in range(popcount(kept)):
        splits[2 * at] = search.row << 32 | smaller[lowest_bit(kept)]
        splits[2 * at + 1], kept = kept & -kept, drop_lowest(kept)
    return confident


def those_passing(
    search: RuleSearch, ids: Longs, count: int, smaller: Longs, positions: int
) -> int:
    passing = 0
    while positions:
        right = positions & -positions
        passing |= right * passes_tests(search, ids, count, right, smaller[lowest_bit(right)])
        positions ^= right
    return passing


def least_unsure_count(search: RuleSearch, count: int) -> int:
    """The lowest antecedent count that fails, by the one division that defines confidence."""
    near = int(min(count * (1 / search.min_confidence), 1 << COUNT_BITS))
    passing = confidence(count, near) >= search.min_confidence
    return near + passing + (confidence(count, near + 1) >= search.min_confidence)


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


def spend(search: RuleSearch, tries: int) -> None:
    search.tries += tries
    if search.tries > search.most_tries:
        raise OverflowError("The search for rules has used up its work.")


def count_of_side(search: RuleSearch, ids: Longs, side: int) -> int:
    if drop_lowest(side) == 0:
        return search.item_counts[ids[lowest_bit(side)]]
    return count_without(search.index, ids, ~side)


def try_consequent(search: RuleSearch, ids: Longs, count: int, right: int) -> bool:
    """Keep the rule if it passes every test; return whether it is confident."""
    left = low_bits(len(ids)) ^ right
    if not left:
        return False
    spend(search, 1)
    left_count = count_of_side(search, ids, left)
    is_confident = confidence(count, left_count) >= search.min_confidence
    if popcount(left) > search.max_antecedent:
        return is_confident
    if is_confident and (
        not search.has_tests or passes_tests(search, ids, count, right, left_count)
    ):
        split = room_for(search, 1, len(ids), popcount(right))
        split[0], split[1] = search.row << 32 | left_count, right
    return is_confident


def room_for(search: RuleSearch, rules: int, length: int, consequent_length: int) -> Longs:
    """Count some more rules, and return where to note them."""
    at = 0 if search.only_count else 2 * search.rules
    search.rules += rules
    search.items += rules * length
    search.consequent_items += rules * consequent_length
    return longs_in(search.splits, at + 2 * rules)[at:]


def passes_tests(search: RuleSearch, ids: Longs, count: int, right: int, left_count: int) -> bool:
    left = low_bits(len(ids)) ^ right
    total = baskets_for(search, ids)
    rule_lift = lift(count, left_count, count_of_side(search, ids, right), total)
    if rule_lift < search.min_lift:
        return False
    if len(search.log_levels) and not is_productive(search, ids, count, left, left_count):
        return False
    return not (search.non_redundant and is_redundant(search, ids, count, left, left_count))


def baskets_for(search: RuleSearch, ids: Longs) -> int:
    return search.totals[ids[0]] if len(search.totals) else search.baskets


def is_productive(search: RuleSearch, ids: Longs, count: int, left: int, left_count: int) -> bool:
    """Whether a rule beats chance, and each rule with one antecedent item fewer, significantly."""
    segment = search.segment_of[ids[0]] if len(search.totals) else 0
    level = search.log_levels[segment * (LONGEST_RULE + 1) + len(ids)]
    everything = low_bits(len(ids))
    spend(search, TEST_TRIES)
    right_count = count_of_side(search, ids, everything ^ left)
    if log_p_value(count, left_count, right_count, baskets_for(search, ids)) > level:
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
        spend(search, 1)
        both, alone = count_of_side(search, ids, part | right), count_of_side(search, ids, part)
        if both * left_count >= count * alone:
            return True
        part = part - 1 & left
    return False
