"""What the first rows of a text file say about it. Where they leave doubt, the user must choose.

CSV sniffers look for rows of one width, which baskets are not, and know nothing of items that
recur; so the choice between a few separators and between baskets and a table is made here.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from basketry.errors import BasketryError
from basketry.options import Reading
from basketry.readers.text import LONGEST_LINE, Head
from basketry.wording import typed

SEPARATORS = ",;\t|"
WHOLE_LINE = "\x1f"  # stands for no separator, in a file of one column
SAMPLE_ROWS = 1000
FLAGS = {"0", "1", ""}
TITLE_ROWS = 12  # how far down a header may stand
ENOUGH_ROWS = 20  # to judge by what does not occur
NUMBER = re.compile(r"[+-]?[\d.,]*\d")
HEADINGS = re.compile(
    r"t?id|(item|product|basket|transaction|order|column|article)s?[ _(]*(s\)|list|id|\d*)", re.I
)


class Row(NamedTuple):
    cells: list[str]
    line: int  # lines before it
    end: int  # and up to its end

    @property
    def width(self) -> int:
        """Without trailing blanks."""
        return max((at + 1 for at, cell in enumerate(self.cells) if cell), default=0)


def folded(name: str) -> str:
    return " ".join(name.split()).casefold()


def rows_of(text: str, separator: str) -> list[Row]:
    """The rows that are not blank."""
    csv.field_size_limit(max(LONGEST_LINE, csv.field_size_limit()))
    if separator == " ":
        text = text.replace("\t", " ")
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    rows, line = [], 0
    for raw in reader:
        if any(cells := [cell.strip() for cell in raw]):
            rows.append(Row(cells, line, reader.line_num))
        line = reader.line_num
        if len(rows) == SAMPLE_ROWS:
            break
    return rows


def usual_width(rows: Sequence[Row]) -> int:
    """The number of cells that all rows but titles and a few strays have, or zero."""
    body = rows[min(TITLE_ROWS, len(rows) // 2) :]
    widths = Counter(len(row.cells) for row in body).most_common(1)
    return widths[0][0] if widths and widths[0][1] >= 0.9 * len(body) else 0


def named_columns(options: Reading) -> set[str]:
    names = [*options.basket, *options.drop, options.item, options.label]
    return {folded(name) for name in names if name and not name.isdigit()}


def choose_separator(head: Head, options: Reading, default: str = ",") -> str:
    if options.separator:
        return options.separator
    if declared := re.match(r'"?sep=(.)"?\s*?[\r\n]', head.text):
        return declared[1]
    if head.file.ending == ".tsv" and not set(head.text.partition("\n")[0]) & set(",;|"):
        return "\t"
    names, scores = named_columns(options), {}
    if options.split and folded(head.text.lstrip().partition("\n")[0]) in names:
        return WHOLE_LINE
    for separator in filter(head.text.__contains__, SEPARATORS):
        rows = rows_of(head.text, separator)
        has_names = any(names & set(map(folded, row.cells)) for row in rows[:TITLE_ROWS])
        if split := sum(len(row.cells) > 1 for row in rows):
            width = usual_width(rows)
            scores[separator] = has_names, width > 1, split, width
        elif has_names:
            return separator
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)
    if not ranked or (len(ranked) == 1 and scores[ranked[0]][2] * 10 < head.text.count("\n")):
        return _space_or(head, ranked[0] if ranked else default, options)
    if len(ranked) > 1:
        first, second = scores[ranked[0]], scores[ranked[1]]
        if first[:2] == second[:2] and (first == second if first[1] else first[2] < 2 * second[2]):
            choices = " or ".join(typed(separator=s.replace("\t", "tab")) for s in ranked[:2])
            raise BasketryError(f"{head.file.name}: the separator is in doubt. Add {choices}.")
    return ranked[0]


def _space_or(head: Head, other: str, options: Reading) -> str:
    """Spaces part numbers anywhere, and words outside CSV, where they belong to the items."""
    rows = rows_of(head.text, " ")
    if all(row.width == 1 for row in rows) or options.split:
        return other
    last = rows[-ENOUGH_ROWS:][1:]
    is_numeric = any(row.width > 1 for row in last) and all(
        "".join(r.cells).isdigit() for r in last
    )
    is_csv = head.file.ending in (".csv", ".tsv") or '"' in head.text
    if is_numeric or not (is_csv or other in head.text):
        return " "
    if other in head.text or options.item or options.layout or options.header:
        return other
    raise BasketryError(
        f"{head.file.name} has no separator but spaces. Add {typed(separator='space')} if they "
        f"part the items, or {typed(separator=',')} if each line is one item."
    )


def first_row(rows: Sequence[Row], names: set[str]) -> int:
    """Where a table starts, below any title: the first row about as full as those after it."""
    top = rows[:TITLE_ROWS]
    hits = [len(names & set(map(folded, row.cells))) for row in top]
    widest = sorted(row.width for row in rows)[len(rows) * 3 // 4]
    first = max(range(len(top)), key=lambda at: (hits[at], 4 * top[at].width > 3 * widest, -at))
    above = {
        cell for row in rows[:first] for cell in row.cells if cell and not NUMBER.fullmatch(cell)
    }
    is_title = (
        hits[first]
        or usual_width(rows)
        or above.isdisjoint(cell for row in rows[first:] for cell in row.cells)
    )
    return first if is_title and (hits[first] or len(rows) > first + 2) else 0


def looks_like_header(rows: Sequence[Row]) -> bool:
    """Whether the first row could name columns: distinct words that never come again."""
    names = [cell for cell in rows[0].cells if cell]
    if all(map(HEADINGS.fullmatch, names)):
        return True
    if len(rows) < 2 or len(set(names)) < len(names):
        return False
    below = {cell for row in rows[1:] for cell in row.cells}
    if len(names) > 2 < len(rows) and FLAGS.isdisjoint(names) and _holds_flags(rows[1:]):
        return True
    if all(map(NUMBER.fullmatch, names)):  # they may number the columns
        if names in (list(map(str, range(start, start + len(names)))) for start in (0, 1)):
            words = [cell for row in rows[1:] for cell in row.cells[1:] if cell]
            if len(names) > 1 and words and not any(map(NUMBER.fullmatch, words)):
                return True
        numbers = set(filter(NUMBER.fullmatch, below)) - {"0", "1"}
        return len(names) > 2 and not numbers and len(rows) > 2
    if any(map(NUMBER.fullmatch, names)) and not below <= FLAGS:
        return False
    return below.isdisjoint(names) and rows[0].width >= max(2, *(row.width for row in rows))


def _holds_flags(rows: Sequence[Row]) -> bool:
    """Whether all is 0, 1 or blank, but for an id in front."""
    cells = {cell for row in rows for cell in row.cells[1:]}
    return {"0", "1"} <= cells <= FLAGS


def looks_like_baskets(rows: Sequence[Row]) -> bool:
    """Whether rows without a header are baskets, and not a table's."""
    filled = [[cell for cell in row.cells if cell] for row in rows]
    firsts, others = [cells[0] for cells in filled], [cell for c in filled for cell in c[1:]]
    is_keyed = len(rows) > 2 and bool(others) and set(firsts).isdisjoint(others)
    if is_keyed and all(map(NUMBER.search, firsts)) and not any(map(NUMBER.fullmatch, others)):
        return False  # an order number or a date, then items
    if (
        is_keyed
        and len(set(firsts)) == len(firsts) >= ENOUGH_ROWS
        and 2 * len(set(others)) < len(others)
    ):
        return False
    if 2 * sum(len(set(cells)) < len(cells) for cells in filled) > len(rows) >= ENOUGH_ROWS:
        return not usual_width(rows) and len(set(firsts + others)) > 2  # flags or categories
    is_rectangle = len({len(cells) for cells in filled[TITLE_ROWS:]}) == 1 and bool(others)
    return not (is_rectangle and len(rows) >= ENOUGH_ROWS)
