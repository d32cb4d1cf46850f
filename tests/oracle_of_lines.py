"""Slow, obvious answers about order lines, as dictionaries. Imports nothing from the product."""

from collections import Counter, defaultdict
from fractions import Fraction
from itertools import combinations, pairwise
from math import comb

import oracle


def grouped(lines, column):
    groups = defaultdict(list)
    for line in lines:
        if line[column] is not None:
            groups[line[column]].append(line)
    return dict(sorted(groups.items()))


def levels(line, parents):
    return [line["sku"], *(f"{name}={line[name]}" for name in parents if line[name] is not None)]


def baskets(lines, parents=()):
    """Each as its items' values."""
    found = []
    for own in grouped(lines, "basket").values():
        found.append(values := Counter())
        for line in own:
            for item in levels(line, parents):
                values[item] += line["amount"] or 0
    return found


def is_free(lines, parents):
    """A test of whether some items hold none with its ancestor."""
    pairs = {pair for line in lines for pair in combinations(levels(line, parents), 2)}
    return lambda items: not any(low in items and high in items for low, high in pairs)


def value(baskets, items):
    return sum(own[item] for own in baskets if set(items) <= set(own) for item in items)


def itemsets(baskets, free, min_count=1, kind="all", min_value=None, by="count", top=None, **rest):
    """Rows of items, count and value, the best first."""
    found = {items: n for items, n in oracle.frequent(baskets, min_count).items() if free(items)}
    rows = [
        (items, n, value(baskets, items))
        for items, n in oracle.itemsets(baskets, min_count, **rest)
        if items in found and oracle.is_of_kind(kind, items, found, baskets)
    ]
    rows = [row for row in rows if min_value is None or row[2] >= min_value]
    return sorted(rows, key=lambda row: -row[2] * (by == "value"))[:top]


def visit_pairs(lines, new_only):
    """A basket for each, whose items start with 0 if they came first and with 1 if next."""
    pairs = []
    for own in grouped(lines, "customer").values():
        visits = sorted(
            (min(line["day"] for line in visit), key, {line["sku"] for line in visit})
            for key, visit in grouped(own, "basket").items()
        )
        for (*_, first), (*_, second) in pairwise(visits):
            later = second - first if new_only else second
            pairs.append([f"0{item}" for item in first] + [f"1{item}" for item in later])
    return pairs


def two_sided_p(first, first_total, second, second_total):
    both = first + second
    ways = [comb(first_total, k) * comb(second_total, both - k) for k in range(both + 1)]
    return Fraction(sum(own for own in ways if own <= ways[first]), sum(ways))
