"""Recommending from a trie of antecedents, laid out depth first.

A rule's priority is its place in the order of preference, so lower is better.
"""

from basketry.native.kernel import kernel
from basketry.native.language import Bytes, Ints, Longs
from basketry.native.struct import Struct

NONE = 1 << 62
ITEM_BITS = 31
OTHER = -1 << 63  # the sign of every item that has no bit of its own


class Trie(Struct):
    # The rules, sorted by antecedent.
    antecedent_offsets: Ints
    antecedents: Ints
    consequent_offsets: Ints
    consequents: Ints
    priorities: Longs
    signs: Longs  # by item
    may_repeat: bool  # whether an item that the basket holds may be recommended

    # By node.
    items: Ints
    past: Ints  # the node after its subtree
    first_rule: Ints
    best: Longs  # the best priority in its subtree
    gives: Longs  # the signs of all consequents in its subtree
    roots: Ints  # by item: its node at the top, or -1


@kernel
def build_trie(trie: Trie, path: Ints) -> None:
    nodes = depth = 0
    for rule in range(len(trie.priorities)):
        items = trie.antecedents[trie.antecedent_offsets[rule] : trie.antecedent_offsets[rule + 1]]
        shared = 0
        while shared < min(depth, len(items)) and trie.items[path[shared]] == items[shared]:
            shared += 1
        depth = len(items)
        for at in range(shared, depth):
            path[at], trie.items[nodes], trie.first_rule[nodes] = nodes, items[at], rule
            trie.best[nodes], trie.gives[nodes] = NONE, 0
            nodes += 1
        trie.roots[items[0]] = path[0]
        signs = 0
        for at in range(trie.consequent_offsets[rule], trie.consequent_offsets[rule + 1]):
            signs |= trie.signs[trie.consequents[at]]
        for at in range(depth):
            trie.past[path[at]] = nodes
            trie.best[path[at]] = min(trie.best[path[at]], trie.priorities[rule])
            trie.gives[path[at]] |= signs
    trie.first_rule[nodes] = len(trie.priorities)


@kernel
def recommend_for(
    trie: Trie, offsets: Ints, items: Ints, held: Bytes, top: int, out: Longs
) -> None:
    """For each basket, `top` words of a priority above an item, in order. Unknown items are -1."""
    for row in range(len(offsets) - 1):
        basket = items[offsets[row] : offsets[row + 1]]
        chosen = out[row * top : (row + 1) * top]
        owned = 0
        for at in range(top):
            chosen[at] = NONE
        for at in range(len(basket)):
            if basket[at] >= 0:
                held[basket[at]] = 1
                owned |= 0 if trie.may_repeat else trie.signs[basket[at]] & ~OTHER
        for at in range(len(basket)):
            if basket[at] >= 0 and trie.roots[basket[at]] >= 0:
                walk(trie, trie.roots[basket[at]], held, owned, chosen)
        for at in range(len(basket)):
            held[max(0, basket[at])] = 0


def walk(trie: Trie, root: int, held: Bytes, owned: int, chosen: Longs) -> None:
    node = root
    while node < trie.past[root]:
        is_useful = (
            trie.gives[node] & ~owned != 0
            and trie.best[node] << ITEM_BITS < chosen[len(chosen) - 1]
        )
        if not (held[trie.items[node]] and is_useful):
            node = trie.past[node]
            continue
        for rule in range(trie.first_rule[node], trie.first_rule[node + 1]):
            for at in range(trie.consequent_offsets[rule], trie.consequent_offsets[rule + 1]):
                if trie.may_repeat or not held[trie.consequents[at]]:
                    offer(chosen, trie.priorities[rule] << ITEM_BITS | trie.consequents[at])
        node += 1


def offer(chosen: Longs, entry: int) -> None:
    """Insert in order, in place of the item's earlier entry or else of the last."""
    at = 0
    while at < len(chosen) - 1 and chosen[at] != NONE and (chosen[at] ^ entry) << 64 - ITEM_BITS:
        at += 1
    if entry < chosen[at]:
        while at and chosen[at - 1] > entry:
            chosen[at] = chosen[at - 1]
            at -= 1
        chosen[at] = entry
