"""Both papers' listings in plain Python, step for step. Imports nothing from the product."""

from collections import Counter
from itertools import combinations


def apriori_gen(large):
    joined = {(*p, q[-1]) for p in large for q in large if p[:-1] == q[:-1] and p[-1] < q[-1]}
    return {c for c in joined if all(s in large for s in combinations(c, len(c) - 1))}


def apriori(baskets, min_count):
    """The number of candidates at each level."""
    candidates, sizes = {(item,) for basket in baskets for item in basket}, []
    while candidates:
        sizes.append(len(candidates))
        counts = Counter(c for basket in baskets for c in candidates if set(c) <= set(basket))
        candidates = apriori_gen({c for c in candidates if counts[c] >= min_count})
    return sizes


class Node:
    def __init__(self):
        self.children, self.count = {}, 0

    def walk(self, path=()):
        for item, child in sorted(self.children.items()):
            yield (*path, item), child
            yield from child.walk((*path, item))


def add_leaf(parent, leader, counter, prune_list):
    if leader not in parent.children:
        parent.children[leader] = Node()
        prune_list.append(parent)
    parent.children[leader].count += counter


def create_subsets(roots, sequence, counter, prune_list):
    leader, previous_sets = sequence[0], []
    add_leaf(roots, leader, counter, prune_list)
    for item in reversed(sequence[1:]):
        current_sets = [p.children[item] for p in [roots, *previous_sets] if item in p.children]
        for node in current_sets:
            add_leaf(node, leader, counter, prune_list)
        previous_sets += current_sets


def seq(baskets, min_count):
    """The itemsets, and the numbers of T< nodes, of T> nodes made, and of those pruned."""
    ascending, descending, made, pruned = Node(), Node(), 0, 0
    for transaction in map(sorted, map(set, baskets)):
        for start in range(len(transaction)):
            node = ascending
            for item in transaction[start:]:
                node = node.children.setdefault(item, Node())
            node.count += 1
    for leader in sorted(ascending.children, reverse=True):
        tree, prune_list = ascending.children[leader], []
        sequences = [(s, n.count) for s, n in [((leader,), tree), *tree.walk((leader,))] if n.count]
        if sum(counter for _, counter in sequences) < min_count:
            continue
        for sequence, counter in sequences:
            create_subsets(descending, sequence, counter, prune_list)
        made += len(prune_list)
        for parent in prune_list:
            if parent.children[leader].count < min_count:
                del parent.children[leader]
                pruned += 1
    itemsets = {path[::-1]: node.count for path, node in descending.walk()}
    return itemsets, sum(1 for _ in ascending.walk()), made, pruned
