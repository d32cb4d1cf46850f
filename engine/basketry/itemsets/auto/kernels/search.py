"""The `auto` miner: one depth-first search for all, closed and maximal sets and generators."""

from basketry.itemsets.auto.kernels.forms import count_candidates, frequent_run, project
from basketry.itemsets.auto.kernels.node import (
    FIELD,
    LATE,
    UNCLOSED,
    Node,
    Search,
    count_of,
    pick,
    position_of,
)
from basketry.itemsets.auto.kernels.rows import pick_by_scanning
from basketry.itemsets.kernels.ancestry import are_related
from basketry.itemsets.kernels.families import (
    ALL,
    COUNT,
    GENERATORS,
    MAXIMAL,
    copy_items,
    count_families,
    report,
)
from basketry.native.kernel import kernel
from basketry.native.kernels.filtering import append_lanes, lanes_left
from basketry.native.kernels.memory import poll, take_ints
from basketry.native.kernels.sorting import sort_distinct
from basketry.native.language import LONG_LANES, lanes_below, load


@kernel
def search_leaders(search: Search) -> None:
    """Report every set below the children `next..last` of the first node."""
    depth = 0
    while depth >= 0:
        node = search.nodes[depth]
        # The child of a candidate grows only by those before it, so early ones stay too short.
        chosen = max(node.next, search.out.min_length - node.fixed - node.optional - 1)
        most = search.most_visited if depth else search.pause_after
        if chosen >= node.last or search.visited > most:
            search.arena.used = node.mark
            depth -= 1
            continue
        node.next = chosen + 1
        poll(search.stop)
        if depth == 0 and len(search.floors):
            search.out.min_count = search.floors[node.items[chosen]]
        child = search.nodes[depth + 1]
        child.blocks = search.spare_blocks[depth : depth + 1]
        if visit(search, node, chosen, child, depth == 0 and search.parts > 1):
            depth += 1
        else:
            search.arena.used = child.mark


@kernel
def open_node(search: Search) -> int:
    """Visit the last open candidate of the first node, given its child's counts in `tally`.

    Returns whether the search goes on below the child, whose candidates are then in `picks`.
    """
    node, child = search.nodes[0], search.nodes[1]
    begin(search, node, node.open - 1, child)
    found = pick_by_scanning(search, node.candidates + 1, node.candidates)
    goes_on = settle(search, node, node.open - 1, child, found, True)
    if goes_on:
        adopt_candidates(search, node, child)
    return goes_on


def visit(search: Search, node: Node, chosen: int, child: Node, is_split: bool) -> bool:
    """Report the child of a candidate. If it has children to visit, make it ready and say so."""
    begin(search, node, chosen, child)
    if child.count < search.out.min_count:
        return False
    is_leaf = not search.whole and (chosen == 0 or child.fixed == search.out.max_length)
    found = 0 if is_leaf or node.candidates == 1 else count_candidates(search, node, chosen)
    if not settle(search, node, chosen, child, found, not is_split or search.part == 0):
        return False
    is_last = not search.whole and child.fixed + 1 == search.out.max_length
    only_leaves = is_last or child.candidates == 1
    if only_leaves and search.out.mode == COUNT and search.kind == ALL and not is_split:
        count_families(search.out, child.fixed + 1, child.optional, child.open)
        return False
    adopt_candidates(search, node, child)
    if not only_leaves:
        project(search, node, chosen, child)
        if search.kind == MAXIMAL:
            # A set inside a frequent run, without the run's last item, is not maximal.
            child.next = frequent_run(search, child) - 1
    if is_split:
        child.next = max(child.next, first_child_of_part(search, child, search.part))
        child.last = first_child_of_part(search, child, search.part + 1)
    return True


def begin(search: Search, node: Node, chosen: int, child: Node) -> None:
    search.visited += 1
    search.path[node.fixed] = node.items[chosen]
    child.count, child.mark = node.counts[chosen], search.arena.used
    child.fixed, child.optional = node.fixed + 1, node.optional
    child.tabled = child.next = 0


def settle(search: Search, node: Node, chosen: int, child: Node, found: int, tell: bool) -> bool:
    """Sort out the frequent candidates and report the child; say whether to go below it."""
    child.candidates = child.open = 0
    if found and not search.whole:
        set_perfect_aside(search, node, chosen, child, found)
        if len(search.quotas) and search.quotas[node.items[chosen]]:
            put_others_first(search, node, child, search.quotas[node.items[chosen]])
    elif found == UNCLOSED or (found and not take_closure(search, node, chosen, child, found)):
        return False
    out = search.out
    if tell and (search.kind != MAXIMAL or child.candidates == 0):
        report(out, child.count, search.path, child.fixed, search.perfect, child.optional)
    child.last = child.open
    longest = child.fixed + child.optional + child.open
    return child.open > 0 and child.fixed < out.max_length and longest >= out.min_length


def set_perfect_aside(search: Search, node: Node, chosen: int, child: Node, found: int) -> None:
    """Perfect extensions become optional, and the other picks stay in `found`."""
    picks, perfect, kept, optional = search.found, search.perfect, 0, child.optional
    for at in range(found):
        picked = picks[at]
        position, count = position_of(picked), count_of(picked)
        if are_related(search.family, node.items[chosen], node.items[position]):
            continue
        picks[kept] = picked
        if search.kind == GENERATORS:  # unless one of the two items implies the other
            kept += (count != child.count) & (count != node.counts[position])
        else:
            is_optional = (count == child.count) & (optional < search.most_optional)
            perfect[optional] = node.items[position]
            optional, kept = optional + is_optional, kept + 1 - is_optional
    child.optional, child.open, child.candidates = optional, kept, kept


def put_others_first(search: Search, node: Node, child: Node, quota: int) -> None:
    """For a child whose items all have a quota: put the candidates without one first.

    Then every set below can still add those. If there are none, no set below is wanted.
    """
    picks, quotas, kept, others = search.found, search.quotas, 0, 0
    for at in range(child.optional):
        others += quotas[search.perfect[at]] == 0
    for at in range(child.open):
        is_other = quotas[node.items[position_of(picks[at])]] == 0
        picks[kept] = picks[at] if is_other else picks[at] | LATE
        others, kept = others + is_other, kept + (is_other or child.fixed < quota)
    child.open = child.candidates = kept if others else 0


def take_closure(search: Search, node: Node, chosen: int, child: Node, found: int) -> bool:
    """Perfect extensions join the set. Open picks stay in `found`, and the others go to `shut`.

    False if the closure of every set below holds an item that is not open.
    """
    picks, joining, imperfect = search.found, search.picks, pick(child.count - 1, 0)
    kept = shut = joined = 0
    for at in range(0, found, LONG_LANES):
        picked, lanes = load(picks, at), lanes_left(at, found, LONG_LANES)
        before = lanes & lanes_below(picked & FIELD, chosen)
        after = lanes & ~lanes_below(picked & FIELD, chosen + 1)
        perfect = lanes_below(picked, imperfect)
        if perfect & after:
            return False
        joined = append_lanes(joining, joined, picked, before & perfect)
        kept = append_lanes(picks, kept, picked, before & ~perfect)
        shut = append_lanes(search.shut, shut, picked, after)
    for at in range(joined):
        search.path[child.fixed + at] = node.items[position_of(joining[at])]
    child.fixed, child.open, child.candidates = child.fixed + joined, kept, kept + shut
    return True


def adopt_candidates(search: Search, node: Node, child: Node) -> None:
    """The open ones in the order of their picks, and then the others in any order."""
    picks = search.picks
    sort_distinct(search.found, picks, child.open, LONG_LANES)
    copy_items(search.shut, child.candidates - child.open, picks, child.open, LONG_LANES)
    items, counts = (
        take_ints(search.arena, child.candidates),
        take_ints(search.arena, child.candidates),
    )
    for at in range(child.candidates):
        items[at], counts[at] = node.items[position_of(picks[at])], count_of(picks[at])
    child.items, child.counts = items, counts


def first_child_of_part(search: Search, node: Node, part: int) -> int:
    """Cut a leader's children into ranges of about equal work."""
    total = done = 0.0
    for chosen in range(node.open):
        total += work_below(node, chosen)
    for chosen in range(node.open):
        if done * search.parts >= total * part and part < search.parts:
            return chosen
        done += work_below(node, chosen)
    return node.open


def work_below(node: Node, chosen: int) -> float:
    return float(node.counts[chosen]) * (chosen + 1) ** 2
