"""Whether text with separators holds baskets or a table, and from which row on."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from basketry.common.errors import BasketryError
from basketry.common.options import Reading
from basketry.common.wording import choices, folded, listed, typed
from basketry.reading.detect import first_rows, headers
from basketry.reading.detect.encodings import Head
from basketry.reading.detect.formats import refuse_results, takes_fields_as_they_are
from basketry.reading.detect.objects import ROW_OPTIONS
from basketry.reading.detect.outcome import check_decimal_commas
from basketry.reading.detect.separators import choose_separator, first_rows_of, named_columns
from basketry.reading.formats.delimited import COMMENT, UNNAMED, Row, real_names, rows_in
from basketry.reading.formats.text import UNCLOSED, Block, Text
from basketry.reading.tables import named_alike

RULE = re.compile(r":?-{2,}:?")  # as SQL shells and Markdown draw below a header


class Opening(NamedTuple):
    """One file's first rows."""

    text: Text
    lines: str
    rows: list[Row]

    def below(self, first: int, has_header: bool) -> Text:
        """The file from a row on, or from below that row if it is the header."""
        row = self.rows[first]
        start = row.end if has_header else row.start
        for under in self.rows[first + 1 : first + 2] if has_header else ():
            start = under.end if all(map(RULE.fullmatch, filter(None, under.cells))) else start
        for above in self.rows[: first + has_header]:  # a quote there would swallow rows of data
            if any("\n" in cell and cell.count(self.text.separator) > 1 for cell in above.cells):
                block = Block.of(self.text, self.lines.encode())
                raise block.fault(len(self.lines[: above.start].encode()), UNCLOSED)
        return replace(self.text, preamble=self.lines[:start])


class Delimited:
    """Some files that are read alike."""

    def __init__(self, name: str, heads: list[Head], options: Reading, default: str = ",") -> None:
        self.name, self.options, self.names = name, options, named_columns(options)
        self.files: list[Opening] = []
        needs_names = self.names or _implies_header(options)
        for head in heads:
            default = choose_separator(head, options, default)
            text = replace(head.text, separator=default, is_quoted=True)
            block = Block.of(text, head.lines.encode())
            if (
                0
                <= (quote := block.open_quote())
                < (block.size if head.is_all else block.size // 8)
            ):
                raise block.fault(quote, UNCLOSED)
            if rows := first_rows_of(head, default):
                if options.header or (options.header is None and needs_names):
                    rows = _with_header_in_comment(head, rows, default, self.names)
                self.files.append(Opening(text, head.lines, rows))
                refuse_results(text.file.name, rows[0].cells, options)
        if not self.files:
            only = " but for lines that start with `# `, which are comments"
            raise BasketryError(f"{name} is empty{only * bool(COMMENT.match(heads[0].lines))}.")
        self.rows = self.files[0].rows
        corner, *top = self.rows[0].cells
        if not (corner or options.as_is) and len(top) > 2 and len(set(top)) == 1 and top[0]:
            raise BasketryError(
                f"{name} seems to have several header rows, since the first only repeats "
                f"{top[0]!r}. Save it with one row of column names."
            )
        self.table_rows = self.rows[first_rows.first_row(self.rows, self.names) :]

    def is_lines(self) -> bool:
        """Whether each line is a basket of its fields, with nothing to do for the table readers."""
        options, rows, separator = self.options, self.rows, self.files[0].text.separator
        if options.given().keys() & {*ROW_OPTIONS, "split"}:
            return False
        if options.layout:
            return options.layout == "lines"
        cells = [[cell for cell in row.cells if cell] for row in rows]
        if options.drop or options.header:
            is_numbered = not options.drop and first_rows.leading_counters(cells[1:])
            return first_rows.is_padded([r.cells for r in self.table_rows[1:]]) and not is_numbered
        if options.as_is and not self.has_header():
            return True
        if all(row.width == 1 for row in rows) and any(separator in r.cells[0] for r in rows):
            return False  # whole baskets in quotes
        if first_rows.leading_counters(cells):
            return False
        if separator == " " and all(cell.isdigit() for row in cells for cell in row):
            is_pairs = len(rows) >= first_rows.ENOUGH_ROWS and all(len(row) == 2 for row in cells)
            is_flags = {cell for row in cells for cell in row} <= first_rows.FLAGS
            return not (
                is_pairs or is_flags or first_rows.looks_long(cells, first_rows.ENOUGH_ROWS)
            )
        is_heading = rows[0].width > 1 and first_rows.looks_like_header(rows)
        if options.header is None and (is_heading or self.has_header()):
            return False
        return first_rows.looks_like_baskets(rows)

    def has_header(self) -> bool:
        options = self.options
        if options.header is not None:
            return options.header
        if self.names:
            return True
        rows = self.table_rows
        if options.layout == "onehot":
            key = {int(number) - 1 for number in options.basket}
            if (is_basket := headers.starts_with_flags(rows, key)) is None:
                raise self._header_in_doubt(rows[0], "a basket")
            return not is_basket
        if options.layout == "table" and headers.may_be_record(rows):
            raise self._header_in_doubt(rows[0], "a record")
        if _implies_header(options):
            return True
        if len(rows) == 1 and COMMENT.match(self.files[0].lines, rows[0].end):  # keys as `# 1001`
            raise self._header_in_doubt(rows[0], "data, and comments follow")
        is_header = first_rows.looks_like_header(rows)
        if not (options.basket and options.item):
            return is_header
        if not headers.stands_out(rows) if is_header else headers.may_number_columns(rows):
            raise self._header_in_doubt(rows[0], "data")
        return is_header

    def _header_in_doubt(self, row: Row, otherwise: str) -> BasketryError:
        ways = [(typed(header=True), "it is"), (typed(header=False), f"it is {otherwise}")]
        line = listed(filter(None, row.cells))
        return BasketryError(
            f"{self.name}: the first line, {line}, may be a header.{choices(ways)}"
        )

    def as_lines(self) -> list[Text]:
        has_header = self.options.header or bool(self.names)
        if (
            self.options.header is None
            and not has_header
            and first_rows.looks_like_header(self.rows)
        ):
            raise self._header_in_doubt(self.rows[0], "a basket")
        first = self.files[0]
        is_checked = not (self.options.layout or self.options.as_is or '"' in first.lines)
        if is_checked and first.text.separator == ",":
            check_decimal_commas([row.cells for row in first.rows])
        return [file.below(self._first_line(file, has_header), has_header) for file in self.files]

    def _first_line(self, file: Opening, has_header: bool) -> int:
        """The header's row, or else the first basket's."""
        if not has_header:
            return 0 if takes_fields_as_they_are(self.options) else first_rows.set_apart(file.rows)
        first = first_rows.first_row(file.rows, self.names)
        return first if self.names or first_rows.looks_like_header(file.rows[first:]) else 0

    def as_tables(self) -> list[Text]:
        has_header, texts = self.has_header(), list[Text]()
        for file in self.files:
            if has_header:
                first = first_rows.first_row(file.rows, self.names)
            else:
                first = first_rows.first_record(file.rows)
            names = _column_names(file.rows[first:], has_header)
            if has_header and _lacks_first_name(file.rows[first:]):
                if not file.lines.startswith('"', file.rows[first].start):  # as R's do
                    raise BasketryError(
                        f"{file.text.file.name}: the header has one name fewer than the rows "
                        "have fields. Add a name for the first or the last column."
                    )
                names = [f"{UNNAMED}1", *names[:-1]]
            if texts and has_header:
                own = named_alike(real_names(texts[0].columns), real_names(names))
                names = [name if name.startswith(UNNAMED) else own.pop(0) for name in names]
            texts.append(replace(file.below(first, has_header), columns=names))
        return texts


def _implies_header(options: Reading) -> bool:
    """Whether the options need columns to have names."""
    on = [] if options.join is None else (options.on or "by name").split("=")[:1]
    texts = options.where, options.having, options.per, options.value, options.time
    return options.layout in ("table", "onehot") or any(
        text and not text.isdigit() for text in (*texts, options.customer, *options.parent, *on)
    )


def _with_header_in_comment(
    head: Head, rows: list[Row], separator: str, names: set[str]
) -> list[Row]:
    """A header such as `# of kids,city` looks like a comment, and stands just above the rows."""
    lines, first = head.lines, rows[0]
    *_, above = None, *rows_in(lines[: first.start], separator)
    if not (above and COMMENT.match(lines, above.start) and len(above.cells) == len(first.cells)):
        return rows
    if names:
        own, below = (len(names & set(map(folded, row.cells))) for row in (above, first))
        return [above, *rows] if own > below else rows
    comment, spaced = lines[above.start : above.end].strip(), f"{separator} "
    is_sentence = spaced in comment and spaced not in lines[first.start : first.end]
    is_apart = above.end < first.start and all(row.start == first.end for row in rows[1:2])
    if (is_sentence and is_apart) or first_rows.looks_like_header(rows):
        return rows
    if is_sentence or is_apart:
        raise BasketryError(
            f"{head.text.file.name}: {comment!r:.80} may be a title or the header. Delete a "
            "title, or take the `# ` off a header."
        )
    return [above, *rows]


def _lacks_first_name(rows: Sequence[Row]) -> bool:
    """Whether rows may start with names of their own, which R writes with no heading."""
    header, *body = rows
    is_wider = all(row.width == len(header.cells) + 1 for row in body)
    return is_wider and len({row.cells[0] for row in body}) == len(body) > 1


def _column_names(rows: Sequence[Row], has_header: bool) -> list[str]:
    if not has_header:
        return [str(at + 1) for at in range(max(len(row.cells) for row in rows))]
    width = first_rows.usual_width(rows) or max(row.width for row in rows)
    names = rows[0].cells + [""] * (width - len(rows[0].cells))
    return [
        re.sub(r"\s*[\r\n]\s*", " ", name) or f"{UNNAMED}{at + 1}" for at, name in enumerate(names)
    ]
