"""CSV and its relatives: deciding between baskets and a table, and parsing tables with Arrow."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry import arrays
from basketry.errors import BasketryError
from basketry.readers import first_rows
from basketry.readers.first_rows import Row
from basketry.readers.labelling import Labelling, unquoted
from basketry.readers.lines import DROPPABLE_COLUMNS, Lines
from basketry.readers.plan import BLANK_ROWS, Ledger, Plan, Planning
from basketry.readers.tables import Tables, check_same_columns, respelled
from basketry.readers.text import ASCII_AT_FIRST, Block, Head, Text, TextPiece, text_pieces
from basketry.wording import counted, listed, typed

COMMENT = re.compile(r"#(\s|$)|sep=.?$")


def text_of(head: Head, planning: Planning, separator: str, **fields: Any) -> Text:
    is_sure = bool(planning.options.encoding) or ASCII_AT_FIRST in planning.facts
    return Text(head.file, head.encoding, separator, is_encoding_sure=is_sure, **fields)


def describe(texts: Sequence[Text]) -> str:
    separators = dict.fromkeys(
        {"\t": "tab", " ": "space", first_rows.WHOLE_LINE: "none"}.get(
            t.separator, repr(t.separator)
        )
        for t in texts
    )
    encodings = dict.fromkeys(text.encoding for text in texts)
    return f"separator {' and '.join(separators)}, {' and '.join(encodings)}"


class Delimited:
    """Some files that are read alike."""

    def __init__(self, name: str, heads: list[Head], planning: Planning, how: str = "") -> None:
        self.how = how  # for the note, where separator and encoding mean nothing
        self.name, self.planning, self.options = name, planning, planning.options
        self.files: list[tuple[Head, str, list[Row]]] = []
        for head in heads:
            separator = first_rows.choose_separator(
                head, self.options, self.files[0][1] if self.files else ","
            )
            rows = first_rows.rows_of(head.text, separator)
            while rows and COMMENT.match(separator.join(rows[0].cells)):
                del rows[0]
            if rows:
                self.files.append((head, separator, rows))
        if not self.files:
            raise BasketryError(f"{name} is empty.")
        _, self.separator, rows = self.files[0]
        self.names = first_rows.named_columns(self.options)
        self.rows = rows[first_rows.first_row(rows, self.names) :]  # if this is a table

    def is_lines(self) -> bool:
        """Whether each line is a basket of its fields, with nothing to do for the table readers."""
        options, rows = self.options, self.files[0][2]
        if options.basket or options.item or options.split or options.where or options.label:
            return False
        if options.layout:
            return options.layout == "lines"
        if all(row.width == 1 for row in rows) and any(self.separator in r.cells[0] for r in rows):
            return False  # whole baskets in quotes
        if self.separator == " " and all(c.isdigit() for row in rows for c in row.cells if c):
            is_long = len(rows) >= first_rows.ENOUGH_ROWS and all(row.width == 2 for row in rows)
            return (
                not is_long
                and len({cell for row in rows for cell in row.cells if cell} - {"0", "1"}) > 0
            )
        if options.drop or options.header:
            return self._is_padded()
        is_heading = rows[0].width > 1 and first_rows.looks_like_header(rows)
        if options.header is None and (is_heading or self._has_header()):
            return False
        return first_rows.looks_like_baskets(rows)

    def _is_padded(self) -> bool:
        """Whether rows of different lengths hold values that are not tied to a column."""
        body = self.rows[1:]
        pairs = {(at, cell) for row in body for at, cell in enumerate(row.cells) if cell}
        values = {cell for _, cell in pairs}
        has_gaps = any("" in row.cells[: row.width] for row in body)
        return (
            len({row.width for row in body}) > 1 and len(pairs) > len(values) > 2 and not has_gaps
        )

    def _has_header(self) -> bool:
        if self.options.header is not None:
            return self.options.header
        is_table = self.options.layout in ("table", "onehot") or bool(self.options.where)
        return bool(self.names) or is_table or first_rows.looks_like_header(self.rows)

    def lines(self, labelling: Labelling) -> Plan:
        has_header = self.options.header or bool(self.names)
        if (
            self.options.header is None
            and not has_header
            and first_rows.looks_like_header(self.files[0][2])
        ):
            first = self.files[0][2][0]
            raise BasketryError(
                f"{self.name}: the first line, {listed(first.cells[: first.width])}, may "
                "be a header. "
                f"Add {typed(header=True)} if it is, or {typed(header=False)} if it is a basket."
            )
        texts, dropped = [], 0
        for head, separator, rows in self.files:
            start = rows[first_rows.first_row(rows, self.names) if self.names else 0]
            texts.append(
                text_of(
                    head, self.planning, separator, preamble=start.end if has_header else start.line
                )
            )
        if self.options.drop:
            table = self.tables()
            for position in (
                table.columns.index(table.column("drop", n)) for n in self.options.drop
            ):
                if position >= DROPPABLE_COLUMNS:
                    raise BasketryError(
                        f"Only the first {DROPPABLE_COLUMNS} columns of lines can be dropped."
                    )
                dropped |= 1 << position
        parts = (Lines(piece, labelling, dropped) for piece in text_pieces(texts, self.planning))
        return Plan(
            parts,
            f"lines ({self.how or describe(texts)})",
            remarks=_above(texts[0].preamble - has_header),
        )

    def tables(self) -> Tables:
        has_header, texts = self._has_header(), list[Text]()
        for head, separator, rows in self.files:
            start = (
                rows[first_rows.first_row(rows, self.names) :]
                if has_header or first_rows.usual_width(rows)
                else rows
            )
            names = _column_names(start, has_header)
            if texts:
                own, first = _real(names), _real(texts[0].columns)
                check_same_columns(texts[0].file.name, first, head.file.name, own)
                names = respelled(names, texts[0].columns)
            preamble = start[0].end if has_header else start[0].line
            texts.append(text_of(head, self.planning, separator, preamble=preamble, columns=names))
        body = [row.cells for row in self.files[0][2] if row.line >= texts[0].preamble]
        sample = table_of(body, texts[0].columns, texts[0].columns)
        sample = _without_headers(sample, Ledger()) if has_header else sample
        unused = [
            n
            for n in sample.column_names
            if n.startswith(UNNAMED) and not any(sample[n].to_pylist())
        ]

        def pieces(columns: list[str]) -> Iterator[Parsed]:
            return (
                Parsed(piece, columns, has_header=has_header)
                for piece in text_pieces(texts, self.planning)
            )

        remarks = _above(texts[0].preamble - has_header)
        return Tables(
            self.name,
            sample.drop_columns(unused),
            pieces,
            self.how or describe(texts),
            True,
            has_header,
            remarks=remarks,
        )


UNNAMED = "unnamed column "


def _real(names: Sequence[str]) -> list[str]:
    return [name for name in names if not name.startswith(UNNAMED)]


def _above(lines: int) -> list[str]:
    return [f"{counted(lines, 'line')} above the data left out"] if lines > 0 else []


def _column_names(rows: Sequence[Row], has_header: bool) -> list[str]:
    if not has_header:
        return [str(at + 1) for at in range(max(len(row.cells) for row in rows))]
    width = first_rows.usual_width(rows) or max(row.width for row in rows)
    names = rows[0].cells + [""] * (width - len(rows[0].cells))
    return [name or f"{UNNAMED}{at + 1}" for at, name in enumerate(names)]


def table_of(
    rows: Sequence[Sequence[str]], names: Sequence[str], wanted: Sequence[str]
) -> pa.Table:
    """Some columns of rows that may be short."""
    places = range(len(names)) if wanted is names else [list(names).index(name) for name in wanted]
    columns = [arrays.texts([row[at] if at < len(row) else "" for row in rows]) for at in places]
    return pa.Table.from_arrays(columns, list(wanted))


def _without_headers(table: pa.Table, ledger: Ledger) -> pa.Table:
    """Files that were joined end to end repeat their header, perhaps after a byte order mark."""
    names, is_header = [n for n in _real(table.column_names) if not n.isdigit()], None
    for name in dict.fromkeys(names):
        spellings = arrays.texts([name, f" {name}", f"\ufeff{name}", f'\ufeff"{name}"'])
        column = table.column(table.column_names.index(name))
        is_name = arrays.to_numpy(pc.is_in(column, spellings))
        if not is_name.any() or (is_header is not None and (is_name != is_header).any()):
            return table  # a name that other rows hold is a value
        is_header = is_name
    if is_header is None:
        return table
    ledger.skipped["repeating the header"] += int(is_header.sum())
    return arrays.take(table, ~is_header)


class Parsed(NamedTuple):
    piece: TextPiece
    columns: list[str]
    quote: str = '"'
    has_header: bool = False

    def tables(self, ledger: Ledger) -> Iterator[pa.Table]:
        for block in self.piece.blocks(ledger):
            if block.size:
                table = self._parse(block, ledger)
                yield _without_headers(table, ledger) if self.has_header else table

    def _parse(self, block: Block, ledger: Ledger) -> pa.Table:
        from pyarrow import csv

        text, odd = block.text, dict[int, str]()

        def set_aside(row: Any) -> str:
            odd[row.number - 1] = row.text
            return "skip"

        has_quotes = self.quote.encode() in block.data
        table = csv.read_csv(
            pa.BufferReader(pa.py_buffer(block.data)[: block.size]),
            csv.ReadOptions(
                use_threads=False, block_size=block.size + 1, column_names=text.columns
            ),
            csv.ParseOptions(
                delimiter=text.separator,
                quote_char=self.quote,
                escape_char="\\" if self.quote == "'" else False,
                newlines_in_values=has_quotes,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(self.columns, pa.string()),
                include_columns=self.columns,
            ),
        )
        if has_quotes and any(pc.any(pc.starts_with(c, " ")).as_py() for c in table.columns):
            columns = [unquoted(arrays.whole(column), '^ +"') for column in table.columns]
            table = pa.Table.from_arrays(columns, self.columns)
        return self._repaired(block, table, odd, ledger) if odd else table

    def _repaired(
        self, block: Block, table: pa.Table, odd: dict[int, str], ledger: Ledger
    ) -> pa.Table:
        """Put back, each in its place, the rows that lack blank cells at their end or add some."""
        names, rows, places = block.text.columns, [], []
        for place, line in odd.items():
            found = first_rows.rows_of(line, block.text.separator)
            ledger.skipped[BLANK_ROWS] += not found
            if found and found[0].width > len(names):
                raise block.fault(
                    block.data.find(line.encode()),
                    f"the row has {found[0].width} fields, but there are {len(names)} columns. "
                    f"Put quotes around any value that holds {block.text.separator!r}.",
                )
            rows += [row.cells for row in found]
            places += [place] * len(found)
        regular = np.delete(np.arange(len(table) + len(odd)), list(odd))
        table = pa.concat_tables([table, table_of(rows, names, self.columns)])
        return arrays.take(table, np.argsort(np.append(regular, places), kind="stable"))
