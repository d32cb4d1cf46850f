"""Slow, obvious answers, straight from the definitions. Imports nothing from the product."""

from collections import Counter
from fractions import Fraction
from itertools import combinations
from math import comb


def in_order(items):
    return tuple(sorted(items, key=lambda item: (isinstance(item, str), item)))


def subsets(items, longest=None):
    items = in_order(set(items))
    sizes = range(1, min(len(items), longest or len(items)) + 1)
    return [subset for size in sizes for subset in combinations(items, size)]


def frequent(baskets, min_count, longest=None):
    counts = Counter(subset for basket in baskets for subset in subsets(basket, longest))
    return {items: count for items, count in counts.items() if count >= min_count}


def count(baskets, items):
    return sum(set(items) <= set(basket) for basket in baskets)


def is_of_kind(kind, items, found, baskets):
    larger = (
        n for other, n in found.items() if len(other) > len(items) and set(items) < set(other)
    )
    if kind == "closed":
        return found[items] not in larger
    if kind == "maximal":
        return not any(larger)
    if kind == "generators":
        smaller = combinations(items, len(items) - 1)
        return all(found.get(subset, len(baskets)) > found[items] for subset in smaller)
    return True


def itemsets(
    baskets,
    min_count=1,
    kind="all",
    min_length=1,
    max_length=None,
    include=(),
    exclude=(),
    top=None,
):
    found = frequent(baskets, min_count, max_length if kind == "all" else None)
    rows = [
        (items, n)
        for items, n in found.items()
        if min_length <= len(items) <= (max_length or len(items))
        and set(include) <= set(items)
        and not set(exclude) & set(items)
        and is_of_kind(kind, items, found, baskets)
    ]
    return sorted(rows, key=lambda row: (-row[1], len(row[0]), row[0]))[:top]


def fisher_p(both, left, right, total):
    ways = sum(comb(right, k) * comb(total - right, left - k) for k in range(both, left + 1))
    return Fraction(ways, comb(total, left))


def rules(
    baskets,
    min_count=1,
    min_confidence=0.5,
    min_lift=0,
    max_antecedent=None,
    max_consequent=None,
    max_length=None,
    antecedent=(),
    consequent=(),
    exclude=(),
    non_redundant=False,
    significance=None,
):
    """Rows of antecedent, consequent and the three counts."""
    found, total = frequent(baskets, min_count, max_length), len(baskets)

    def is_allowed(left, right):
        return (
            0 < len(left) <= (max_antecedent or len(left))
            and len(right) <= (max_consequent or len(right))
            and set(left) <= set(antecedent or left)
            and set(right) <= set(consequent or right)
            and not set(exclude) & {*left, *right}
        )

    def splits(items):
        pairs = ((tuple(i for i in items if i not in right), right) for right in subsets(items))
        return [pair for pair in pairs if is_allowed(*pair)]

    def both(left, right):
        return found[in_order(left + right)]

    def is_redundant(left, right):
        ours = Fraction(both(left, right), found[left])
        return any(Fraction(both(s, right), found[s]) >= ours for s in subsets(left)[:-1])

    def is_productive(left, right):
        length = len(left + right)
        singles = in_order(items[0] for items in found if len(items) == 1)
        possible = sum(len(splits(items)) for items in combinations(singles, length))
        parents = combinations(left, len(left) - 1) if len(left) > 1 else []
        tables = [(found[right], total), *((both(p, right), found[p]) for p in parents)]
        worst = max(fisher_p(both(left, right), found[left], *table) for table in tables)
        return worst <= significance / possible / 2 ** (length - 1)

    return sorted(
        (left, right, n, found[left], found[right])
        for items, n in found.items()
        for left, right in splits(items)
        if n / found[left] >= min_confidence
        and n * total / (found[left] * found[right]) >= min_lift
        and not (non_redundant and is_redundant(left, right))
        and (not significance or is_productive(left, right))
    )


def findings(baskets, top=20, max_antecedent=2, min_confidence=0, significance=0.05, **options):
    """Rows as `rules` gives them."""

    def rank(rule):
        left, right, both, left_count, right_count = rule
        excess = both * len(baskets) - left_count * right_count
        return -excess, -Fraction(both, left_count), -both, len(left + right), left, right

    options |= {"max_antecedent": max_antecedent, "max_consequent": 1}
    found, used, holders = [], set(), []
    for rule in sorted(
        rules(baskets, min_confidence=min_confidence, significance=significance, **options),
        key=rank,
    ):
        items = {*rule[0], *rule[1]}
        shared = (
            rule[0]
            if options.get("consequent")
            else rule[1]
            if options.get("antecedent")
            else items
        )
        held = {at for at, basket in enumerate(baskets) if items <= set(basket)}
        if used.isdisjoint(shared) and all(5 * len(held & h) < 4 * len(held | h) for h in holders):
            found.append(rule)
            holders.append(held)
            used.update(shared)
    return found[:top]


def partners(baskets, top=5, of=(), by="leverage", min_count=2, apart=False, exclude=()):
    """Rows of item, rank, partner and the three counts, the commonest items first."""
    counts, total = Counter(frequent(baskets, 1, 2)), len(baskets)
    items = [item for item in in_order({i for b in baskets for i in b}) if item not in exclude]
    rows = []
    for item in sorted(items, key=lambda item: -counts[item,]):
        ranked = []
        for other in items if not of or item in of else ():
            both, own, its = counts[in_order({item, other})], counts[item,], counts[other,]
            excess = both * total - own * its
            score = {"leverage": excess, "lift": Fraction(both, its)}.get(by, both)
            if other != item and (excess < 0 if apart else excess > 0 and both >= min_count):
                ranked.append((excess if apart else -score, -both, other, both, own, its))
        rows += [(item, rank, *row[2:]) for rank, row in enumerate(sorted(ranked)[:top], 1)]
    return rows
