"""Opening whatever the user gave, in the format that it has."""

from dataclasses import replace
from functools import partial
from typing import Any

from basketry.common.errors import BasketryError
from basketry.common.options import Reading
from basketry.common.wording import SEPARATOR_NAMES, counted, named
from basketry.reading.columns import stacked
from basketry.reading.detect import formats, objects, outcome
from basketry.reading.detect.delimited import Delimited
from basketry.reading.detect.encodings import Head, read_head, read_short_head
from basketry.reading.fields import with_fields
from basketry.reading.files import FEW_FILES, File, Files, for_each
from basketry.reading.flow import Reader
from basketry.reading.formats import arff, columnar, delimited, json, lines, store, workbook
from basketry.reading.formats.python import Lists
from basketry.reading.formats.text import WHOLE_LINE, Text, blocks_of
from basketry.reading.joining import Lookup, joined
from basketry.reading.planning import plan_tables
from basketry.reading.tables import ENCODINGS, NoColumn, Plan, Tables, with_alike_columns

COLUMN_OPTIONS = {*objects.ROW_OPTIONS, "split", "drop", "bins"}


def plan_reading(data: Any, reader: Reader) -> Plan:
    """`data` is what `located` returned."""
    source = open_source(data, reader)
    if isinstance(source, Tables):
        formats.refuse_results(source.name, source.columns, reader.options)
        source = with_fields(source, reader.options)
        if reader.options.join is not None:
            source = joined(source, read_lookup("join", reader.options.join, True, reader), reader)
        return plan_tables(source, reader)
    if isinstance(source, Lists):
        allowed = "drop" if hasattr(data, "columns") else ""
        _refuse_column_options(reader.options, "lists or matrices", allowed)
        return source.plan(reader)
    return source


def read_lookup(option: str, data: Any, has_header: bool, reader: Reader) -> Lookup:
    """All of a further table, on the driver."""
    own = Reader(reader.run, Reading(layout="long", header=has_header), obstacles=reader.obstacles)
    source = open_source(objects.located(data), own)
    if not isinstance(source, Tables):
        raise BasketryError(f"{named(option)} must be a table with columns.")
    source = source.with_late_columns() if source.with_late_columns else source
    if twice := [name for name in source.columns if source.columns.count(name) > 1]:
        raise BasketryError(f"{named(option)}: several columns are named {twice[0]!r}.")
    held = own.hold(source.flow(source.columns), len)
    return Lookup(source, stacked([source.sample[:0], *(handle.get() for handle, _ in held)]))


def _refuse_column_options(options: Reading, what: str, allowed: str = "") -> None:
    if given := sorted(options.given().keys() & COLUMN_OPTIONS - {allowed}):
        raise NoColumn(f"{named(given[0])} needs data with columns, not {what}.")


def _refuse_query(options: Reading, what: str) -> None:
    if options.query:
        raise BasketryError(
            f"{named('query')} is for a database, and this is {what}. To choose rows, "
            f"use {named('where')}."
        )


def open_source(data: Any, reader: Reader) -> Tables | Lists | Plan:
    if not isinstance(data, Files):
        _refuse_query(reader.options, "data in memory")
        return objects.open_object(data, reader)
    if not (files := [file for file in data if file.size]):
        raise BasketryError(f"{data.name} is empty.")
    if formats.is_delta_table(data):
        from basketry.reading.formats.delta import read_delta

        _refuse_query(reader.options, formats.DELTA)
        return read_delta(data, reader)
    if not reader.options.as_is:
        formats.refuse_managed_tables(data)
    kind = formats.format_of(files := formats.with_magic(files, reader))
    if kind in formats.DATABASES:
        from basketry.reading.formats.databases import read_databases

        return read_databases(kind, Files(files), reader)
    _refuse_query(reader.options, kind)
    if kind == formats.STORE:
        _refuse_column_options(reader.options, kind)
        return store.read_stores(files, reader)
    if kind in (formats.PARQUET, formats.ARROW):
        return columnar.read_columnar(data.name, files, kind == formats.PARQUET, reader)
    if kind == formats.TEXT:
        return _open_text(data.name, _heads(files, reader.options.encoding, reader), reader)
    sheets = [workbook.sheet_as_csv(file, reader.options.sheet) for file in files]
    heads = _heads([file for file, _ in sheets], "utf-8", reader)
    found = Delimited(data.name, heads, replace(reader.options, separator=","))
    return replace(_open_delimited(found, lines.WORDS, reader), how=f"sheet {sheets[0][1]!r}")


def _heads(files: list[File], encoding: str | None, reader: Reader) -> list[Head]:
    """The first files settle how all are read, so less is kept of the others."""
    heads = [read_head(file, encoding) for file in files[:FEW_FILES]]
    heads += for_each(reader, partial(read_short_head, encoding), files[FEW_FILES:])
    return [head for head in heads if head.lines.strip()]


def _open_text(name: str, heads: list[Head], reader: Reader) -> Tables | Lists | Plan:
    if not heads:
        raise BasketryError(f"{name} is empty.")
    options, openings = reader.options, [(head.text, head.lines) for head in heads]
    kind = formats.format_of_text(heads[0], options)
    if (
        len(heads) == 1
        and formats.may_be_one_object(heads[0])
        and (lists := json.read_named_lists(heads[0].text, reader))
    ):
        return objects.open_object(lists, reader)
    if kind in (formats.JSON_LINES, formats.JSON_ARRAY):
        has_fields = bool(options.item and options.item.isdigit() and options.basket)
        rows = json.read_json(name, openings, kind == formats.JSON_ARRAY, has_fields, reader)
        if rows.columns == [json.LIST_COLUMN] and not (options.layout or options.as_is):
            objects.refuse_long_rows(rows.sample[0].to_pylist())
        return rows
    if kind == formats.ARFF:
        source = arff.read_arff(name, openings, reader)
        if isinstance(source, Plan):
            _refuse_column_options(options, "sparse ARFF")
        return source
    if kind == formats.PRINTED_LISTS:
        texts = [replace(head.text, columns=["1"]) for head in heads]
        first = list(delimited.rows_in(heads[0].lines, WHOLE_LINE, is_quoted=False))
        source = delimited.read_tables(name, f"{kind}, {ENCODINGS}", texts, first, False, reader)
        return replace(source, split=",")
    dialect, separator = formats.dialect_of(heads[0], options)
    if dialect == lines.NUMBERS:  # whose comments may hold any separator
        heads = [replace(head, lines=lines.blank_comments(head.lines)) for head in heads]
    if not separator:
        return _open_delimited(Delimited(name, heads, options), dialect, reader)
    has_values = dialect == lines.UTILITIES
    _refuse_column_options(options, f"the lines of {dialect.name}")
    reader.spellings.add(lines.spmf_names({head.text.file.name: head.lines for head in heads}))
    texts = [replace(head.text, separator=options.separator or separator) for head in heads]
    plan = _lines(texts, dialect, reader)
    if has_values:
        plan.value_scale = lines.scale_of_utilities(heads[0].lines)
        plan.flow = blocks_of(texts, reader).then(partial(lines.with_utilities, plan.value_scale))
    return plan


def _open_delimited(found: Delimited, dialect: lines.Dialect, reader: Reader) -> Tables | Plan:
    if not found.is_lines():
        return _tables(found, reader)
    if found.options.drop:
        table, names = _tables(found, reader), found.as_tables()[0].columns
        dialect = dialect.without(
            {names.index(table.column("drop", n)) for n in found.options.drop}
        )
    plan = _lines(texts := found.as_lines(), dialect, reader)
    plan.remarks += _above(texts[0], bool(found.options.header or found.names))
    return plan


def _tables(found: Delimited, reader: Reader) -> Tables:
    texts, has_header = found.as_tables(), found.has_header()
    first = [row for row in found.rows if row.start >= len(texts[0].preamble)]
    source = delimited.read_tables(found.name, _describe(texts), texts, first, has_header, reader)
    source = replace(source, remarks=_above(texts[0], has_header))
    names = {text.file.name: delimited.real_names(text.columns) for text in texts}
    return with_alike_columns(source, names, reader.options) if has_header else source


def _lines(texts: list[Text], dialect: lines.Dialect, reader: Reader) -> Plan:
    how = f"{dialect.name}, {_describe(texts)}".removeprefix(", ")
    plan = Plan(blocks_of(texts, reader).then(dialect), "lines", how, list(dialect.remarks), True)
    if not formats.takes_fields_as_they_are(reader.options):
        plan.review = partial(outcome.check_lines, texts[0].separator, reader.options)
    return plan


def _describe(texts: list[Text]) -> str:
    names = SEPARATOR_NAMES | {WHOLE_LINE: "none"}
    separators = dict.fromkeys(names.get(t.separator, repr(t.separator)) for t in texts)
    return f"separator {' and '.join(separators)}, {ENCODINGS}"


def _above(text: Text, has_header: bool) -> list[str]:
    above = len(text.preamble.splitlines()) - has_header
    return [f"{counted(above, 'line')} above the data left out"] if above > 0 else []
