"""Depth first over sets by their value, with the two bounds of EFIM (Zida et al.).

Value is not anti-monotone, but a row adds to no superset more than the set's own value there plus
the positive values of the items that may still join, or else nothing. A node's rows are a block
in which the END before each row holds, as its value, what the node's set is worth in that row.
"""

from basketry.itemsets.kernels.ancestry import Family, are_related
from basketry.itemsets.kernels.blocks import (
    END,
    Block,
    count_occurrences,
    list_occurrences,
    row_ahead,
)
from basketry.native.kernel import kernel
from basketry.native.kernels.memory import (
    Arena,
    Buffer,
    Stop,
    clear,
    longs_in,
    poll,
    take_ints,
    take_longs,
)
from basketry.native.kernels.sorting import sort_distinct
from basketry.native.language import INT_LANES, Ints, Longs, prefetch
from basketry.native.struct import Struct


class Level(Struct):
    """By candidate: its id, and with it the set's count, value and bound for what lies below."""

    items: Ints
    counts: Longs
    values: Longs
    hopes: Longs
    blocks: list[Block]
    next: int
    last: int
    mark: int


class ValueSearch(Struct):
    min_value: int
    min_count: int
    min_length: int
    max_length: int
    part: int  # of a leader that is split among `parts` tasks
    parts: int
    family: Family
    stop: Stop
    arena: Arena
    levels: list[Level]
    depth: int
    path: Ints
    visited: int
    most_visited: int
    # By code, zero between steps: the local bound, the count, and the code in the child.
    bounds: Longs
    tally: Ints
    recode: Ints
    # Lists of codes: those met in a child's rows, and those that it keeps.
    seen: Ints
    kept: Ints
    # A batch: three numbers for each set, its count, value and length; and the sets' ids.
    figures: Buffer
    ids: Buffer
    rows: int
    entries: int
    batch_rows: int


@kernel
def add_up_items(offsets: Ints, items: Ints, values: Longs, worths: Longs, bounds: Longs) -> None:
    """Each item's own value, and the positive value of the baskets that hold it."""
    for basket in range(len(offsets) - 1):
        positive = 0
        for at in range(offsets[basket], offsets[basket + 1]):
            positive += max(0, values[at])
        for at in range(offsets[basket], offsets[basket + 1]):
            worths[items[at]] += values[at]
            bounds[items[at]] += positive


@kernel
def search_by_value(search: ValueSearch, spare_blocks: list[Block]) -> int:
    """Fill a batch with the next sets; return whether there may be more."""
    search.rows = search.entries = 0
    while search.depth >= 0 and search.rows < search.batch_rows:
        depth = search.depth
        level, child = search.levels[depth], search.levels[depth + 1]
        chosen = max(level.next, search.min_length - depth - 1)
        if chosen >= level.last or search.visited > search.most_visited:
            search.arena.used, search.depth = level.mark, depth - 1
            continue
        poll(search.stop)
        level.next, search.path[depth] = chosen + 1, level.items[chosen]
        search.visited += 1
        is_own = depth > 0 or search.part == 0
        if is_own and level.values[chosen] >= search.min_value and depth + 1 >= search.min_length:
            report(search, level.counts[chosen], level.values[chosen], depth + 1)
        if chosen and level.hopes[chosen] >= search.min_value and depth + 1 < search.max_length:
            child.blocks, child.mark = spare_blocks[depth : depth + 1], search.arena.used
            search.depth += project(search, level, chosen, child)
    return search.depth >= 0


def report(search: ValueSearch, count: int, value: int, length: int) -> None:
    figures = longs_in(search.figures, 3 * search.rows + 3)[3 * search.rows :]
    figures[0], figures[1], figures[2] = count, value, length
    ids = longs_in(search.ids, search.entries + length)[search.entries :]
    for at in range(length):
        place = at
        while place and ids[place - 1] > search.path[at]:
            ids[place], place = ids[place - 1], place - 1
        ids[place] = search.path[at]
    search.rows, search.entries = search.rows + 1, search.entries + length


def rows_with(block: Block, code: int) -> Ints:
    """Where they start."""
    return block.occurrences[
        block.starts[code - block.first_code] : block.starts[code - block.first_code + 1]
    ]


def project(search: ValueSearch, level: Level, chosen: int, child: Level) -> bool:
    """Give the child the items that may join it, and their rows; say whether there are any."""
    seen = rows = kept = size = 0
    for index in range(len(level.blocks)):
        seen = bound_locally(search, level.blocks[index], chosen + 1, seen)
        rows += len(rows_with(level.blocks[index], chosen + 1))
    for at in range(seen):
        code = search.seen[at]
        is_kept = search.bounds[code] >= search.min_value and search.tally[code] >= search.min_count
        if is_kept and not are_related(search.family, level.items[chosen], level.items[code - 1]):
            search.seen[kept], kept, size = code, kept + 1, size + search.tally[code]
        else:
            search.bounds[code] = search.tally[code] = 0
    if kept:
        sort_distinct(search.seen, search.kept, kept, INT_LANES)
        adopt(search, level, chosen, child, kept)
        fill(search, level, chosen, child, kept, size + min(rows, size) + 2)
    return kept > 0


def bound_locally(search: ValueSearch, block: Block, code: int, seen: int) -> int:
    rows, values, starts = block.rows, block.values, rows_with(block, code)
    for row in range(len(starts)):
        ahead = row_ahead(starts, row)
        prefetch(rows, ahead)
        prefetch(values, ahead)
        start = end = starts[row]
        bound = values[start - 1] if start else 0
        while rows[end] != code:
            bound, end = bound + max(0, values[end]), end + 1
        bound = max(0, bound + values[end])
        for at in range(start, end):
            search.seen[seen] = rows[at]
            seen += search.tally[rows[at]] == 0
            search.tally[rows[at]] += 1
            search.bounds[rows[at]] += bound
    return seen


def adopt(search: ValueSearch, level: Level, chosen: int, child: Level, kept: int) -> None:
    child.items, child.counts = take_ints(search.arena, kept), take_longs(search.arena, kept)
    child.values, child.hopes = take_longs(search.arena, kept), take_longs(search.arena, kept)
    clear(child.values, kept)
    clear(child.hopes, kept)
    child.next, child.last = 0, kept
    for at in range(kept):
        code = search.kept[at]
        child.items[at], child.counts[at] = level.items[code - 1], search.tally[code]
        search.recode[code], search.bounds[code], search.tally[code] = at + 1, 0, 0
        if search.depth == 0:  # parts go by the codes, which do not depend on the threshold
            part = min(search.parts - 1, int(search.parts * (code / chosen) ** 3))
            child.next += part < search.part
            child.last -= part > search.part


def fill(
    search: ValueSearch, level: Level, chosen: int, child: Level, kept: int, room: int
) -> None:
    block, size = child.blocks[0], 0
    block.rows, block.values = take_ints(search.arena, room), take_longs(search.arena, room)
    for index in range(len(level.blocks)):
        size = copy_rows(search, level.blocks[index], chosen + 1, child, size)
    block.rows[size], block.first_code = END, 1
    for at in range(kept):
        search.recode[search.kept[at]] = 0
    block.starts = take_ints(search.arena, kept + 3)
    block.occurrences = take_ints(search.arena, count_occurrences(block, size + 1, kept) + 1)
    list_occurrences(block, size + 1, kept)


def copy_rows(search: ValueSearch, source: Block, code: int, child: Level, size: int) -> int:
    """Without the items that were dropped, which tightens the bound on each one's subtree."""
    rows, values, starts, block = (
        source.rows,
        source.values,
        rows_with(source, code),
        child.blocks[0],
    )
    for row in range(len(starts)):
        start = end = starts[row]
        while rows[end] != code:
            end += 1
        own, place, rest = values[end] + (values[start - 1] if start else 0), size + 1, 0
        block.rows[size], block.values[size] = END, own
        for at in range(start, end):
            new = search.recode[rows[at]]
            if new:
                block.rows[place], block.values[place], place = new, values[at], place + 1
                child.values[new - 1] += own + values[at]
                child.hopes[new - 1] += max(0, own + values[at] + rest)
                rest += max(0, values[at])
        size = place if place > size + 1 else size
    return size
