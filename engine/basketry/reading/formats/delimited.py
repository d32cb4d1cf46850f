"""CSV and its relatives as tables, parsed by Arrow."""

import csv
import functools
import io
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry.common import arrays
from basketry.reading.flow import BLANK_ROWS, Flow, Ledger, Reader
from basketry.reading.formats.lines import without_comments
from basketry.reading.formats.text import LONGEST_LINE, STAND_IN, Block, Text, blocks_of
from basketry.reading.tables import Tables

UNNAMED = "unnamed column "
COMMENT = re.compile(r"#(\s|$)")
UNQUOTED_COMMENT = rb'#(?= [^"\r\n]*[\r\n])'  # a quote might close a cell of several lines


class Row(NamedTuple):
    cells: list[str]
    width: int  # without trailing blanks
    start: int  # in the text
    end: int


def real_names(names: Sequence[str]) -> list[str]:
    return [name for name in names if not name.startswith(UNNAMED)]


def rows_in(lines: str, separator: str, is_quoted: bool = True) -> Iterator[Row]:
    """The rows that are not blank, whatever their widths."""
    csv.field_size_limit(max(LONGEST_LINE, csv.field_size_limit()))
    source, start = io.StringIO(lines.replace("\t", " ") if separator == " " else lines, ""), 0
    delimiter = separator if len(separator) == 1 else STAND_IN
    parted = (line.replace(separator, delimiter) for line in source)
    quoting: Any = csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE
    for raw in csv.reader(parted, delimiter=delimiter, skipinitialspace=True, quoting=quoting):
        if delimiter != separator:
            raw = [cell.replace(delimiter, separator) for cell in raw]
        cells, width = list(map(str.strip, raw)), len(raw)
        while width and not cells[width - 1]:
            width -= 1
        if width:
            yield Row(cells, width, start, source.tell())
        start = source.tell()


def read_tables(
    name: str, how: str, texts: list[Text], first: list[Row], has_header: bool, reader: Reader
) -> Tables:
    """`first` are the first rows of data."""
    later = (n for text in texts for n in text.columns if n.startswith(UNNAMED) or not has_header)
    names = [*texts[0].columns, *(n for n in dict.fromkeys(later) if n not in texts[0].columns)]
    sample = _table_of([row.cells for row in first], names, range(len(names)))
    sample = _without_headers(sample, Ledger()) if has_header else sample
    unused = [n for n in names if n.startswith(UNNAMED) and not any(sample[n].to_pylist())]

    def flow(columns: list[str]) -> Flow:
        blocks, parsed = blocks_of(texts, reader), functools.partial(parse, columns)
        if has_header:
            return blocks.then(parsed, _without_headers)
        return blocks.then(functools.partial(without_comments, UNQUOTED_COMMENT), parsed)

    sample = sample.drop_columns(unused)
    return Tables(name, how, sample, flow, set(names), has_header, numbered=names, blank=unused)


def parse(columns: list[str], block: Block, ledger: Ledger, is_strict: bool = False) -> pa.Table:
    from pyarrow import csv

    text, odd = block.text, dict[int, str]()

    def set_aside(row: Any) -> str:
        odd[row.number - 1] = row.text
        return "skip"

    has_quotes = text.is_quoted and b'"' in block.data
    table = csv.read_csv(
        pa.BufferReader(pa.py_buffer(block.data)[: block.size] if block.size else b"\n"),
        csv.ReadOptions(use_threads=False, block_size=block.size + 1, column_names=text.columns),
        csv.ParseOptions(
            delimiter=text.delimiter,
            quote_char=has_quotes and '"',
            newlines_in_values=has_quotes,
            ignore_empty_lines=is_strict,
            invalid_row_handler=set_aside,
        ),
        csv.ConvertOptions(
            check_utf8=False,
            column_types=dict.fromkeys(columns, pa.string()),
            include_columns=columns,
            include_missing_columns=True,  # another file may be wider
        ),
    )
    spaced = (column.filter(pc.starts_with(column, " ")) for column in table.columns)
    is_spaced = has_quotes and any(pc.any(pc.match_substring(own, '"')).as_py() for own in spaced)
    if is_spaced or STAND_IN.encode() in block.data:
        table = pa.table([text.as_written(arrays.whole(c), '^ +"') for c in table.columns], columns)
    return _repaired(block, table, odd, ledger, is_strict) if odd else table


def _repaired(
    block: Block, table: pa.Table, odd: dict[int, str], ledger: Ledger, is_strict: bool
) -> pa.Table:
    """Put back, each in its place, the rows that lack blank cells at their end or add some."""
    text, rows, places = block.text, [], []
    for place, line in odd.items():
        row = next(rows_in(line, text.delimiter, text.is_quoted), None)
        if row is None or (row.width == 1 and COMMENT.match(line)):
            ledger.skipped["comments" if row else BLANK_ROWS] += 1
        elif is_strict or row.width > len(text.columns):
            raise block.fault(
                block.data.find(line.encode()),
                f"the row has {row.width} fields, but there are {len(text.columns)} columns. "
                f"Put quotes around any value that holds {text.separator!r}.",
            )
        else:
            rows.append([cell.replace(STAND_IN, text.separator) for cell in row.cells])
            places.append(place)
    regular = np.delete(np.arange(len(table) + len(odd)), list(odd))
    names = [*text.columns, *table.column_names]
    table = pa.concat_tables(
        [table, _table_of(rows, names, list(map(names.index, table.column_names)))]
    )
    return arrays.take(table, np.argsort(np.append(regular, places), kind="stable"))


def _table_of(rows: list[list[str]], names: Sequence[str], wanted: Sequence[int]) -> pa.Table:
    """Some columns of rows that may be short."""
    columns = [arrays.texts([row[at] if at < len(row) else "" for row in rows]) for at in wanted]
    return pa.Table.from_arrays(columns, [names[at] for at in wanted])


def _without_headers(table: pa.Table, ledger: Ledger) -> pa.Table:
    """Files that were joined end to end repeat their header, perhaps after a byte order mark."""
    is_header = None
    for name, column in zip(table.column_names, table.columns, strict=True):
        if not (name.startswith(UNNAMED) or name.isdigit()):
            spellings = arrays.texts([name, f" {name}", f"\ufeff{name}", f'\ufeff"{name}"'])
            is_name = arrays.to_numpy(pc.is_in(column, spellings))
            if not is_name.any() or (is_header is not None and (is_name != is_header).any()):
                return table  # a name that other rows hold is a value
            is_header = is_name
    if is_header is None:
        return table
    ledger.skipped["repeating the header"] += int(is_header.sum())
    return arrays.take(table, ~is_header)
