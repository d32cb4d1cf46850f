"""The form with no baskets: the counts of all frequent sets are known, and are looked up."""

from basketry.itemsets.auto.kernels.node import Node, Search, pick, reach
from basketry.itemsets.kernels.index import COUNT_BITS, find
from basketry.native.language import low_bits


def count_by_looking_up(search: Search, node: Node, chosen: int) -> int:
    """Find the candidates that are frequent together with one."""
    key, check = key_with(search, node, chosen)
    wanted, is_first, found = reach(search, node, chosen), len(node.partner_starts) > 0, 0
    first = node.partner_starts[chosen] if is_first else 0
    for at in range(first, node.partner_starts[chosen + 1] if is_first else wanted):
        position = node.partners[at] if is_first else at
        words = search.words[2 * node.items[position] :]
        slot = find(search.counted, key ^ words[0], check ^ words[1])
        count = search.counted[slot + 1] & low_bits(COUNT_BITS)
        search.found[found] = pick(count, position)
        found += count >= search.out.min_count and position < wanted and position != chosen
    return found


def key_with(search: Search, node: Node, chosen: int) -> tuple[int, int]:
    """Perfect extensions change no count, so they stay out of the key."""
    words = search.words[2 * node.items[chosen] :]
    return node.key ^ words[0], node.check ^ words[1]
