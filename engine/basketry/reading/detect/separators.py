"""What parts the fields of a line, or the items of a cell.

CSV sniffers look for rows of one width, which baskets are not, and know nothing of items that
recur; so the choice between a few separators is made here.
"""

import itertools
import re
from collections import Counter
from collections.abc import Sequence

from basketry.common.errors import BasketryError
from basketry.common.options import Reading
from basketry.common.wording import choices, folded, typed
from basketry.reading.detect.encodings import Head
from basketry.reading.detect.first_rows import ENOUGH_ROWS, FEW_ROWS, TITLE_ROWS, usual_width
from basketry.reading.formats.delimited import COMMENT, Row, rows_in
from basketry.reading.formats.text import WHOLE_LINE
from basketry.reading.layouts.splitting import PRINTED
from basketry.reading.tables import SAMPLE_ROWS

SEPARATORS = (",", ";", "\t", "|", "::")
KEYED = re.compile(r"([\w#-]*\d+) ?(:|->|=>)[^:]+")
DECLARED = re.compile(r'"?sep=(.)"?\s*?[\r\n]')  # as Excel takes it


def first_rows_of(head: Head, separator: str) -> list[Row]:
    """Without comments."""
    if separator not in head.rows:
        rows = (r for r in rows_in(head.lines, separator) if not COMMENT.match(head.lines, r.start))
        first = 1 if DECLARED.match(head.lines) else 0
        head.rows[separator] = list(itertools.islice(rows, first, SAMPLE_ROWS))
    return head.rows[separator]


def named_columns(options: Reading) -> set[str]:
    names = [*options.basket, *options.drop, *options.fill, options.item, options.label]
    return {folded(name) for name in names if name and not name.isdigit()}


def choose_separator(head: Head, options: Reading, default: str) -> str:
    if options.separator:
        return options.separator
    if declared := DECLARED.match(head.lines):
        return declared[1]
    lines = [line for line in head.first_lines if not COMMENT.match(line)]
    text, names, scores = "\n".join(lines), named_columns(options), {}
    if head.text.file.ending == ".tsv" and not set(text.partition("\n")[0]) & set(",;|"):
        return "\t"
    if options.split and folded(text.partition("\n")[0]) in names:
        return WHOLE_LINE
    if options.layout != "lines" and (after_key := _after_key(lines)):
        return after_key
    for separator in filter(text.__contains__, SEPARATORS):
        rows = first_rows_of(head, separator)
        has_names = any(names & set(map(folded, row.cells)) for row in rows[:TITLE_ROWS])
        is_table = has_names or (usual_width(rows) > 1 and len(rows) >= FEW_ROWS)
        if separator == "::" and not is_table and _stands_inside_names(separator, lines):
            continue
        if split := sum(len(row.cells) > 1 for row in rows):
            width = usual_width(rows)
            scores[separator] = has_names, width > 1, split, width
        elif has_names:
            return separator
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)
    if not ranked or (len(ranked) == 1 and scores[ranked[0]][2] * 10 < len(lines)):
        return _space_or(head, text, ranked[0] if ranked else default, options)
    if len(ranked) > 1:
        first, second = scores[ranked[0]], scores[ranked[1]]
        if first[:2] == second[:2] and (first == second if first[1] else first[2] < 2 * second[2]):
            ranked = sorted(ranked[:2], key=",".__eq__)  # commas also stand inside numbers
            ways = ((typed(separator=s), f"{s!r} parts the fields") for s in ranked)
            raise BasketryError(f"{head.text.file.name}: the separator is in doubt.{choices(ways)}")
    return ranked[0]


def _stands_inside_names(mark: str, lines: list[str]) -> bool:
    """As in `Tea::Green,bun`: another separator gives fields that come again as often."""

    def variety(separator: str) -> float:
        fields = [field for line in lines for field in line.split(separator)]
        return len(set(fields)) / len(fields)

    others = [s for s in (*SEPARATORS, " ") if s != mark and any(s in line for line in lines)]
    return any(variety(other) <= variety(mark) for other in others)


def _after_key(lines: list[str]) -> str | None:
    """What follows the key in lines such as `T1: tea, bun`."""
    found = list(itertools.takewhile(bool, map(KEYED.fullmatch, lines)))
    keys = {match[1]: match[2] for match in found if match}
    return next(iter(keys.values())) if len(keys) == len(lines) >= FEW_ROWS else None


def _space_or(head: Head, text: str, other: str, options: Reading) -> str:
    """Spaces part numbers anywhere, and words outside CSV, where they belong to the items."""
    rows = first_rows_of(head, " ")
    if all(row.width == 1 for row in rows) or options.split:
        return other
    last = rows[-ENOUGH_ROWS:][1:]
    is_numeric = any(r.width > 1 for r in last) and all(
        "".join(r.cells).replace("-", "").isdigit() for r in last
    )
    is_csv = head.text.file.ending in (".csv", ".tsv") or '"' in text
    if is_numeric or not (is_csv or other in text):
        return " "
    if other in text or options.item or options.layout or options.header or options.as_is:
        return other
    ways = [(typed(separator=" "), "they part the items"), (typed(separator=","), "a line is one")]
    raise BasketryError(f"{head.text.file.name} has no separator but spaces.{choices(ways)}")


def joint_in(cells: Sequence[str]) -> str | None:
    """What parts the items, if cells look like whole baskets: it is common, and the parts recur."""
    if 2 * sum(bool(re.fullmatch(PRINTED, cell)) for cell in cells) > len(cells):
        return ","
    marks = Counter(m for cell in cells for m in set(re.findall(r"[^\w\s.'\"]+|\t", cell)))
    for joint in [*sorted(marks, key=lambda mark: (mark not in SEPARATORS, -marks[mark]))[:3], " "]:
        parts = [part.strip() for cell in set(cells) for part in cell.split(joint)]
        if joint in SEPARATORS:
            is_recurring = len(cells) < ENOUGH_ROWS or 3 * len(set(parts)) < 2 * len(parts)
        else:  # these also stand inside names, of which there are fewer than of their mixtures
            is_recurring = len(set(parts)) < len(set(cells)) >= FEW_ROWS
        if is_recurring and 4 * sum(joint in cell for cell in cells) > len(cells):
            return joint
    return None
