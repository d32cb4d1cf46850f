"""Known baskets as rows in each layout, and the ways in which people save rows."""

import bz2
import csv
import gzip
import io
import json
import lzma
import zipfile
from xml.sax.saxutils import escape

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
from support import items_of


def _lines(baskets):
    return [(1000 + at, item, 1 + at % 3) for at, own in enumerate(baskets) for item in own]


def _padded(baskets, filler=None):
    width = max(map(len, baskets))
    return [own + [filler] * (width - len(own)) for own in baskets]


def _flags(baskets, yes, no):
    return [[yes if item in own else no for item in items_of(baskets)] for own in baskets]


def _numbered(rows, first=1):
    return [[first + at, *row] for at, row in enumerate(rows)]


def _headed(rows):
    return [[f"Item {at + 1}" for at in range(len(rows[0]))], *rows]


def _pivot(baskets):
    rows = [[*row, sum(filter(None, row))] for row in _flags(baskets, 2, None)]
    sums = [sum(filter(None, column)) for column in zip(*rows, strict=True)]
    header = ["Row Labels", *items_of(baskets), "Grand Total"]
    return [header, *_numbered(rows, 1000), ["Grand Total", *sums]]


def _cells(spell):
    return lambda baskets: [["order", "goods"], *_numbered([[spell(own)] for own in baskets])]


def _key_on_first_row(baskets):
    rows = [[None if n else 1000 + at, i] for at, b in enumerate(baskets) for n, i in enumerate(b)]
    return [["Receipt", "Product"], *rows]


# Each gives a header and rows.
TABLES = {
    "long": lambda b: [["basket", "item", "quantity"], *_lines(b)],
    "order lines": lambda b: [
        ["line_id", "order_id", "sku", "quantity"],
        *_numbered(_lines(b)),
    ],
    "by product": lambda b: [
        ["Invoice", "Description", "Qty"],
        *sorted(_lines(b), key=lambda line: line[1]),
    ],
    "key on the first row": _key_on_first_row,
    "one-hot": lambda b: [items_of(b), *_flags(b, 1, 0)],
    "one-hot with ids": lambda b: [["id", *items_of(b)], *_numbered(_flags(b, True, False))],
    "quantities": lambda b: [["order", *items_of(b)], *_numbered(_flags(b, 3, 0), 1000)],
    "pivot": _pivot,
    "padded": lambda b: _headed(_padded(b)),
    "padded with counts": lambda b: [
        ["Item(s)", *_headed(_padded(b))[0]],
        *([len(own), *row] for own, row in zip(b, _padded(b), strict=True)),
    ],
    "joined": _cells(lambda own: ", ".join(map(str, own))),
    "lists": _cells(str),
    "tuples": _cells(lambda own: str(tuple(own))),
    "sets": _cells(lambda own: f"frozenset({{{str(own)[1:-1]}}})"),
    "arrays": _cells(lambda own: str(np.array(own))),
    "JSON": _cells(json.dumps),
}
# Each gives rows alone.
LINES = {
    "lines": list,
    "padded lines": _padded,
    "padded with NA": lambda b: _padded(b, "NA"),
    "numbered": _numbered,
    "named": lambda b: [[f"T{at}", *own] for at, own in enumerate(b)],
    "counted": lambda b: [[len(own), *own] for own in b],
    "pairs": lambda b: [line[:2] for line in _lines(b)],
    "terminated": lambda b: [[*own, -1] for own in b],
}


def _each(spell):
    return lambda baskets: "".join(f"{spell(at, own)}\n" for at, own in enumerate(baskets))


def _arff(baskets, rows):
    header = "".join(f"@ATTRIBUTE '{item}' numeric\n" for item in items_of(baskets))
    return f"% made up\n@RELATION shop\n{header}@DATA\n{rows}"


def _sparse(baskets):
    def row(_, own):
        return "{" + ", ".join(f"{items_of(baskets).index(i)} 2" for i in sorted(own)) + "} % one"

    return _arff(baskets, _each(row)(baskets))


def _joined(joint, own):
    return joint.join(map(str, own))


# Each gives a text, by its file's name.
TEXTS = {
    "lists.txt": _each(lambda _, own: own),
    "sets.txt": _each(lambda _, own: "{" + str(own)[1:-1] + "}"),
    "keyed.txt": _each(lambda at, own: f"T{at}\t{_joined(',', own)}"),
    "colon.txt": _each(lambda at, own: f"T{at}: {_joined(', ', own)}"),
    "comments.txt": _each(lambda at, own: "# week, next\n" * (at % 9 == 0) + _joined(",", own)),
    "orange.basket": _each(lambda _, own: f"{own[0]}=2, gone=0, {_joined(', ', own[1:])}"),
    "lists.jsonl": _each(lambda _, own: json.dumps(own)),
    "objects.jsonl": _each(lambda at, own: json.dumps({"id": at, "goods": own})),
    "lists.json": lambda baskets: json.dumps(baskets, indent=1),
    "sparse.arff": _sparse,
}
NUMBER_TEXTS = {
    "fimi.dat": _each(lambda _, own: _joined(" ", own) + " "),
    "floats.csv": _each(lambda _, own: _joined(",", [own[0], *map(float, own[1:]), ""])),
    "utility.txt": _each(lambda _, own: f"{_joined(' ', own)}:{len(own)}:{' 1' * len(own)}"),
    "sequences.txt": _each(lambda _, own: f"{_joined(' -1 ', own + own[:1])} -1 -2"),
    "remarks.txt": _each(lambda at, own: "% a, b; é\n" * (at % 7 == 0) + _joined(" ", own)),
}


def as_csv(rows, separator=",", **dialect):
    text = io.StringIO()
    csv.writer(text, delimiter="\1", lineterminator="\n", **dialect).writerows(rows)
    if separator != ",":
        return text.getvalue().replace("\1", separator)
    csv.writer(text := io.StringIO(), lineterminator="\n", **dialect).writerows(rows)
    return text.getvalue()


def _zipped(content):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("export/data", content)
        archive.writestr("__MACOSX/._data", "")
    return packed.getvalue()


def _by_arrow(codec):
    return lambda content: pa.compress(content, codec, asbytes=True)


SEPARATORS = [",", ";", "\t", "|", "::"]
BREAKS = ["\n", "\r\n", "\n\n"]
ENCODINGS = ["utf-8", "utf-8-sig", "cp1252", "utf-16"]
PACKINGS = {
    "": bytes,
    ".gz": gzip.compress,
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
    ".zip": _zipped,
    ".zst": _by_arrow("zstd"),
    ".lz4": _by_arrow("lz4"),
}


def _runs(rows):
    """The rows over which a first cell reaches, if only the first of them has one."""
    starts = [at for at, row in enumerate(rows) if row[0] is not None]
    ends = [*starts[1:], len(rows)]
    return {start: end - start for start, end in zip(starts, ends, strict=True) if end > start + 1}


def write_xlsx(path, rows, is_merged=False):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(list(row))
    for start, size in _runs(rows).items() if is_merged else ():
        book.active.merge_cells(f"A{start + 1}:A{start + size}")
    book.save(path)


def write_ods(path, rows, is_merged=False):
    spans = _runs(rows) if is_merged else {}

    def row(at):
        span = f'table:number-rows-spanned="{spans[at]}"' if at in spans else ""
        cells = cell(rows[at][0], span) + "".join(map(cell, rows[at][1:]))
        return f"<table:table-row>{cells}</table:table-row>"

    def cell(value, span=""):
        if value is None:
            return "<table:covered-table-cell/>"
        kind = f'"float" office:value="{value}"' if type(value) is int else '"string"'
        text = f"<text:p>{escape(str(value))}</text:p>"
        return f"<table:table-cell {span} office:value-type={kind}>{text}</table:table-cell>"

    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text", "manifest")
    )
    body = "".join(map(row, range(len(rows))))
    sheet = f'<office:spreadsheet><table:table table:name="Sales">{body}</table:table>'
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", f"<manifest:manifest {spaces}/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body>{sheet}</office:spreadsheet>"
            "</office:body></office:document-content>",
        )


def as_table(rows):
    columns = [list(column) for column in zip(*rows[1:], strict=True)]
    mixed = [len({type(cell) for cell in column if cell is not None}) > 1 for column in columns]
    columns = [list(map(str, c)) if m else c for c, m in zip(columns, mixed, strict=True)]
    return pa.table(columns, list(map(str, rows[0])))


def _records(rows):
    return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]


# Each writes a header and rows to a path.
WRITERS = {
    "t.xlsx": write_xlsx,
    "merged.xlsx": lambda path, rows: write_xlsx(path, rows, is_merged=True),
    "t.ods": write_ods,
    "t.parquet": lambda path, rows: pq.write_table(as_table(rows), path, row_group_size=7),
    "t.arrow": lambda path, rows: pyarrow.feather.write_feather(as_table(rows), path, chunksize=5),
    "t.json": lambda path, rows: path.write_text(json.dumps(_records(rows))),
    "t.jsonl": lambda path, rows: path.write_text("\n".join(map(json.dumps, _records(rows)))),
}
