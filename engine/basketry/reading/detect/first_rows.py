"""What the first rows of a text say: where the data starts, and whether it has a header."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence

from basketry.common.wording import folded
from basketry.reading.detect.notations import NO_VALUE
from basketry.reading.formats.delimited import Row

FLAGS = {"0", "1", "", "True", "False", "TRUE", "FALSE", "true", "false"}
TITLE_ROWS = 12  # how far down a header may stand
HEADER_ROWS = 300  # to judge a header by
FEW_ROWS, ENOUGH_ROWS = 5, 20  # to judge by a pattern, and by what does not occur
NUMBER = re.compile(r"[+-]?[\d.,]*\d")
HEADINGS = re.compile(
    r"t?id|(item|product|basket|transaction|order|column|article)s?[ _(]*(s\)|list|id|\d*)", re.I
)
type Cells = Sequence[Sequence[str]]  # by row


def usual_width(rows: Sequence[Row]) -> int:
    """The number of cells that all rows but titles and a few strays have, or zero."""
    body = rows[min(TITLE_ROWS, len(rows) // 2) :]
    widths = Counter(len(row.cells) for row in body).most_common(1)
    return widths[0][0] if widths and widths[0][1] >= 0.9 * len(body) else 0


def first_row(rows: Sequence[Row], names: set[str]) -> int:
    """Where a table starts, below any title: the first row about as full as those after it."""
    top = rows[:TITLE_ROWS]
    hits = [len(names & set(map(folded, row.cells))) for row in top]
    widest = sorted(row.width for row in rows)[len(rows) * 3 // 4]
    first = max(range(len(top)), key=lambda at: (hits[at], 4 * top[at].width > 3 * widest, -at))
    above = {c for row in rows[:first] for c in row.cells if c and not NUMBER.fullmatch(c)}
    is_title = usual_width(rows) or above.isdisjoint(c for row in rows[first:] for c in row.cells)
    return first if hits[first] or (is_title and len(rows) > first + 2) else 0


def first_record(rows: Sequence[Row]) -> int:
    """Where a table without a header starts. A row with few values is no title if they recur."""
    if not (width := usual_width(rows)):
        return 0
    first = first_row(rows, set())
    below = {cell for row in rows[first:] for cell in row.cells}
    keys = [row.cells[0] for row in rows[first:]]

    def is_record(row: Row) -> bool:
        key, *values = row.cells
        is_next = is_numbering([key, *keys])
        if not any(values):  # as a year above the table is too
            return key in below or (is_next and len(key) == len(keys[0]) and key < keys[0])
        is_known = all(cell in below or NUMBER.fullmatch(cell) for cell in values if cell)
        return is_known and (is_next or not key or not is_numbering(keys))

    even = (at for at in range(first) if len(rows[at].cells) == width)
    return next((at for at in even if is_record(rows[at])), first)


def set_apart(rows: Sequence[Row]) -> int:
    """How many rows are a title: they stand above the only blank rows, and never come again."""
    gaps = [at for at in range(1, len(rows)) if rows[at].start > rows[at - 1].end]
    if len(rows) < ENOUGH_ROWS or not gaps or gaps[-1] > 3:
        return 0
    title = [cell for row in rows[: gaps[-1]] for cell in row.cells if cell]
    is_new = set(title).isdisjoint(cell for row in rows[gaps[-1] :] for cell in row.cells)
    return gaps[-1] if is_new and not all(map(NUMBER.fullmatch, title)) else 0


def looks_like_header(rows: Sequence[Row]) -> bool:
    """Whether the first row could name columns: distinct words that hardly come again."""
    names = [cell for cell in rows[0].cells if cell]
    if all(map(HEADINGS.fullmatch, names)):
        return True
    rows = rows[:HEADER_ROWS]
    body = [row for row in rows[1:] if row.cells != rows[0].cells]  # joined files repeat it
    if not usual_width(rows) or len(body) < 0.8 * (len(rows) - 1):
        body = list(rows[1:])
    is_numbered = not NUMBER.fullmatch(names[0]) and is_numbering([row.cells[0] for row in rows])
    if not body or len(set(names)) < len(names) or is_numbered:
        return False
    strays = min(2, len(body) // FEW_ROWS) if usual_width(rows) else 0
    cells = [cell for row in body for cell in row.cells[1:]]
    is_flags = sum(cell not in FLAGS for cell in cells) <= strays and len(FLAGS & set(cells)) > 1
    if len(names) > 2 < len(rows) and not FLAGS.issuperset(names[1:]) and is_flags:
        return True
    if all(map(NUMBER.fullmatch, names)):  # they may number the columns
        is_counting = names in ([str(at + start) for at in range(len(names))] for start in (0, 1))
        if is_counting and len(names) > 1 and any(cells) and not any(map(NUMBER.fullmatch, cells)):
            return True
        numbers = filter(NUMBER.fullmatch, (cell for row in body for cell in row.cells))
        return len(names) > 2 and all(cell in FLAGS for cell in numbers) and len(rows) > 2
    if any(map(NUMBER.fullmatch, names)):  # a pivot has items with numbers, after a word
        is_pivot = usual_width(rows) > 2 and all(NUMBER.fullmatch(c) for c in cells if c)
        return (
            is_pivot and not NUMBER.search(names[0]) and all(r.cells[0] != names[0] for r in body)
        )
    if body[0].cells[0] == names[0]:  # an order's second row
        return False
    odd = sum(row.width > rows[0].width or not set(names).isdisjoint(row.cells) for row in body)
    return odd <= strays and rows[0].width >= 2


def is_numbering(cells: Sequence[str]) -> bool:
    """Whether cells differ in their numbers alone, as T1 and T2 do."""
    shapes = (re.sub(r"\d+", "0", cell) for cell in cells)
    first = next(shapes)
    return all(shape == first for shape in shapes) and len(set(cells)) > 1


def looks_like_baskets(rows: Sequence[Row]) -> bool:
    """Whether rows without a header are baskets, and not a table's."""
    filled = [[cell for cell in row.cells if cell] for row in rows]
    firsts, others = [cells[0] for cells in filled], [cell for c in filled for cell in c[1:]]
    is_keyed = len(rows) > 2 and bool(others) and set(firsts).isdisjoint(others)
    if is_keyed and all(map(NUMBER.search, firsts)) and not any(map(NUMBER.fullmatch, others)):
        return False  # an order number or a date, then items
    if (
        is_keyed
        and len(set(firsts)) == len(rows) >= FEW_ROWS
        and is_numbering(firsts)
        and not is_numbering(firsts + others)
    ):
        return False
    if usual_width(rows) and 2 * sum(c[-1].lower() in NO_VALUE for c in filled) > len(rows) > 2:
        return False  # padded with a word
    if (
        is_keyed
        and len(set(firsts)) == len(rows) >= ENOUGH_ROWS
        and 2 * len(set(others)) < len(others)
    ):
        return False
    if 2 * sum(len(set(cells)) < len(cells) for cells in filled) > len(rows) >= ENOUGH_ROWS:
        return not usual_width(rows) and len(set(firsts + others)) > 2  # flags or categories
    is_rectangle = len({len(cells) for cells in filled[TITLE_ROWS:]}) == 1 and bool(others)
    return not (is_rectangle and len(rows) >= ENOUGH_ROWS) and not any(
        looks_long(own, FEW_ROWS) for own in (filled, [row.cells for row in rows])
    )


def looks_long(rows: Cells, least_rows: int) -> bool:
    """Whether short rows of one length start with an order's number, which comes again."""
    firsts = [row[0] for row in rows if row]
    keys = [key for key, _ in itertools.groupby(firsts)]
    is_even = len(set(map(len, rows))) == 1 and len(rows) > least_rows and 2 <= len(rows[0]) <= 5
    has_runs = max(2, least_rows // 4) <= len(set(keys)) == len(keys) <= 0.8 * len(rows)
    is_scattered = max(ENOUGH_ROWS, len(rows) / ENOUGH_ROWS) <= len(set(keys)) <= 0.8 * len(rows)
    is_scattered = is_scattered and set(keys).isdisjoint(row[1] for row in rows if row[1:])
    return is_even and (has_runs or is_scattered) and all(map(NUMBER.search, keys))


def leading_counters(rows: Cells) -> int:
    """How many fields at the start of each row number the rows or count the row's items."""
    for at in itertools.count():
        column = [row[at] if at < len(row) else "" for row in rows]
        if len(rows) < FEW_ROWS or not all(re.fullmatch(r"\d{1,18}", cell) for cell in column):
            break
        numbers = list(map(int, column))
        steps = {later - earlier for earlier, later in itertools.pairwise(numbers)}
        sizes = [sum(map(bool, row[at + 1 :])) for row in rows]
        is_rising = steps == {1} or (len(rows) >= ENOUGH_ROWS and min(steps) > 0)
        if not any(sizes) or not (is_rising or (numbers == sizes and steps != {0})):
            break
    return at


def is_padded(rows: Cells) -> bool:
    """Whether rows of different lengths hold values that are not tied to a column."""
    pairs = {(at, cell) for row in rows for at, cell in enumerate(row) if cell}
    sizes = [sum(map(bool, row)) for row in rows]
    has_gaps = any("" in row[:size] for row, size in zip(rows, sizes, strict=True))
    values = {cell for _, cell in pairs}
    return (
        len(set(sizes)) > 1 and len(pairs) > 1.15 * len(values) and len(values) > 2 and not has_gaps
    )
