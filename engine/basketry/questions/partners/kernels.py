"""Choosing an item's partners from the counts of the items in its baskets."""

from basketry.itemsets.auto.kernels.forms import count_candidates
from basketry.itemsets.auto.kernels.node import FIELD, Node, Search, count_of, pick, position_of
from basketry.itemsets.auto.kernels.rows import pick_by_scanning
from basketry.itemsets.kernels.ancestry import are_related
from basketry.native.kernel import kernel
from basketry.native.kernels.memory import Buffer, longs_in, poll
from basketry.native.language import Floats, Ints, Longs
from basketry.native.struct import Struct
from basketry.rules.kernels.ratios import lift

BY_LEVERAGE, BY_LIFT, BY_COUNT, APART = range(4)
ROW_WORDS = 4  # the item's id, the rank, the partner's id and their count


class Choice(Struct):
    order: int
    baskets: int
    totals: Longs  # if any, by item: the baskets of its segment
    by_count: Ints  # the candidates' positions, the commonest first and then by label
    # A heap of the best so far, with the worst on top. Ties go to the lower pick of count and id.
    scores: Floats
    picks: Longs
    size: int
    out: Buffer
    rows: int
    batch_rows: int
    lonely: Buffer  # for each item without a partner: its id, and how many items it was seen with
    lonely_items: int


@kernel
def choose_for_leaders(search: Search, choice: Choice) -> int:
    """Fill a batch from the first node's next leaders; return whether any are left."""
    node = search.nodes[0]
    while node.next < node.last and choice.rows < choice.batch_rows:
        poll(search.stop)
        if len(choice.totals):
            item = node.items[node.next]
            choice.baskets, search.out.min_count = choice.totals[item], search.floors[item]
        is_frequent = node.counts[node.next] >= search.out.min_count
        found = count_candidates(search, node, node.next) if is_frequent else 0
        choose(search, node, node.next, found, choice)
        node.next += 1
    return node.next < node.last


@kernel
def choose_from_tally(search: Search, choice: Choice) -> int:
    """The same for the last open candidate, given its counts."""
    node = search.nodes[0]
    found = pick_by_scanning(search, node.candidates + 1, node.candidates)
    choose(search, node, node.open - 1, found, choice)
    return False


def choose(search: Search, node: Node, chosen: int, found: int, choice: Choice) -> None:
    choice.size = 0
    if choice.order == APART:
        offer_avoided(search, node, chosen, found, choice)
    else:
        offer_attracted(search, node, chosen, found, choice)
    if not choice.size:
        lonely = longs_in(choice.lonely, 2 * choice.lonely_items + 2)[2 * choice.lonely_items :]
        lonely[0], lonely[1] = node.items[chosen], 0
        for at in range(found):
            lonely[1] += position_of(search.found[at]) != chosen
        choice.lonely_items += 1
    out = longs_in(choice.out, ROW_WORDS * (choice.rows + choice.size))[ROW_WORDS * choice.rows :]
    choice.rows += choice.size
    while choice.size:
        row = out[ROW_WORDS * (choice.size - 1) :]
        row[0], row[1] = node.items[chosen], choice.size
        row[2], row[3] = choice.picks[0] & FIELD, count_of(choice.picks[0])
        choice.size -= 1
        sink(choice, choice.scores[choice.size], choice.picks[choice.size])


def offer_attracted(search: Search, node: Node, chosen: int, found: int, choice: Choice) -> None:
    own, total = node.counts[chosen], choice.baskets
    for at in range(found):
        position, both = position_of(search.found[at]), count_of(search.found[at])
        other = node.counts[position]
        excess = both * total - own * other
        score = float(both if choice.order == BY_COUNT else excess)
        if choice.order == BY_LIFT:
            score = lift(both, own, other, total)
        is_short = choice.size < len(choice.scores)
        if (
            (is_short or score >= choice.scores[0])
            and excess > 0
            and may_pair(search, node, chosen, position)
        ):
            offer(choice, score, pick(both, node.items[position]))


def offer_avoided(search: Search, node: Node, chosen: int, found: int, choice: Choice) -> None:
    """An item falls short of chance by at most what chance gives, which is less for rarer ones."""
    together, own = search.recode, node.counts[chosen]
    for at in range(found):
        together[position_of(search.found[at])] = count_of(search.found[at])
    for at in range(node.candidates):
        position = choice.by_count[at]
        expected = own * node.counts[position]
        if choice.size == len(choice.scores) and expected <= choice.scores[0]:
            break
        shortfall = expected - together[position] * choice.baskets
        if shortfall > 0 and may_pair(search, node, chosen, position):
            offer(choice, float(shortfall), pick(together[position], node.items[position]))
    for at in range(found):
        together[position_of(search.found[at])] = 0


def may_pair(search: Search, node: Node, chosen: int, other: int) -> bool:
    return other != chosen and not are_related(search.family, node.items[chosen], node.items[other])


def is_worse(choice: Choice, at: int, score: float, picked: int) -> bool:
    return choice.scores[at] < score or (choice.scores[at] == score and choice.picks[at] > picked)


def offer(choice: Choice, score: float, picked: int) -> None:
    if choice.size == len(choice.scores):
        if is_worse(choice, 0, score, picked):
            sink(choice, score, picked)
        return
    at = choice.size
    choice.size += 1
    while at and not is_worse(choice, (at - 1) // 2, score, picked):
        choice.scores[at], choice.picks[at] = (
            choice.scores[(at - 1) // 2],
            choice.picks[(at - 1) // 2],
        )
        at = (at - 1) // 2
    choice.scores[at], choice.picks[at] = score, picked


def sink(choice: Choice, score: float, picked: int) -> None:
    """Put an entry in place of the worst."""
    at, child = 0, 1
    while child < choice.size:
        if child + 1 < choice.size:
            child += is_worse(choice, child + 1, choice.scores[child], choice.picks[child])
        if not is_worse(choice, child, score, picked):
            break
        choice.scores[at], choice.picks[at] = choice.scores[child], choice.picks[child]
        at, child = child, 2 * child + 1
    choice.scores[at], choice.picks[at] = score, picked
