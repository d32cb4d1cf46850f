"""How large a search would be if items were independent. No answer depends on these guesses."""

import math

import numpy as np

from basketry.data.alphabet import Alphabet
from basketry.itemsets.query import Query

DEEPEST = 30
NODE_COST, VISIT_COST = 4, 200  # in gathered entries


def search_costs(counts: np.ndarray, baskets: int, query: Query) -> np.ndarray:
    """By leader, the work on the nodes below it."""
    if query.visit:
        return np.full(len(counts), float(VISIT_COST))
    shares = np.sort(counts)[::-1][:DEEPEST] / baskets
    needed = query.min_count / np.cumprod(shares)
    before = np.arange(len(counts))
    depths = np.minimum(np.searchsorted(needed, counts, "right"), before)
    depths = np.minimum(depths, min(query.max_length, DEEPEST) - 1)
    return np.ldexp(NODE_COST * np.minimum(before, counts), depths.astype(np.int32))


def seems_to_have(sets: int, alphabet: Alphabet, query: Query) -> bool:
    """Whether some of the commonest items give more sets, each taken as the rarest of them."""
    counts, items = np.sort(alphabet.counts), len(alphabet)
    while items >= sets.bit_length():
        length, share = 0, int(counts[-items]) / alphabet.baskets
        longest = min(items // 2, query.max_length, DEEPEST)
        while length < longest and alphabet.baskets * share ** (length + 1) >= query.min_count:
            length += 1
        if math.comb(items, length) > sets:
            return True
        items = items * 3 // 4
    return False
