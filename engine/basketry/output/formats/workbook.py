"""A result as an Excel workbook."""

import io
import math
import tempfile
from typing import IO, Any

import pyarrow as pa

from basketry.common.errors import BasketryError
from basketry.common.wording import typed
from basketry.output.display import is_numeric, shown
from basketry.output.glossary import meaning_of
from basketry.output.ordering import IDS, best_rows
from basketry.output.origin import baskets_of, origin_of, shown_origin
from basketry.output.thresholds import thresholds_of

MOST_ROWS = 1_048_575  # below the header
MOST_CHARACTERS = 32_767
EXACT_DIGITS = 15  # of a number in a cell
FORMATS = dict.fromkeys([*IDS, "rank"], "0") | {
    "support": "0.00#%",
    "confidence": "0.0%",
    "baskets": "#,##0",
    "value": "#,##0.00",
    "change": "0.0#%",
    "p": "0.00E+00",
    "leverage": "0.0000##",
    "fisher_p": "0.00E+00",
}


def check_rows(rows: int) -> None:
    if rows > MOST_ROWS:
        raise BasketryError(
            f"A sheet of Excel holds {MOST_ROWS:,} rows, and the result has more. Keep the best "
            f"with {typed(top=100000)}, or write .csv or .parquet."
        )


def write_workbook(table: pa.Table, file: IO[bytes]) -> None:
    import xlsxwriter

    with tempfile.TemporaryDirectory(prefix="basketry-") as folder:
        book = xlsxwriter.Workbook(
            content := io.BytesIO(), {"constant_memory": True, "tmpdir": folder}
        )
        origin = origin_of(table.schema)
        is_in_order = origin.get("in_order") or origin.get("ranked_by") not in table.column_names
        _write_rows(book, table if is_in_order else best_rows(table, origin["ranked_by"]))
        if table.schema.metadata:
            _write_settings(book.add_worksheet("Settings"), table.schema)
        _write_meanings(book, table.column_names)
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
    file.write(content.getbuffer())


def _write_rows(book: Any, table: pa.Table) -> None:
    names = table.column_names
    sheet = book.add_worksheet(origin_of(table.schema).get("kind", "rows").capitalize())
    for column, name in enumerate(names):
        number = FORMATS.get(
            name.removeprefix("first_").removeprefix("second_"),
            "#,##0" if name.endswith(("count", "size")) else "0.00",
        )
        if is_numeric(table, name):
            sheet.set_column(
                column,
                column,
                len(name) + 6,
                book.add_format({"num_format": number, "align": "right"}),
            )
        else:
            sheet.set_column(column, column, 45, book.add_format({"num_format": "@"}))
    sheet.write_row(0, 0, names, book.add_format({"bold": True, "bottom": 1}))
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(table), len(names) - 1)
    rows = (
        row
        for batch in table.to_batches(1 << 14)
        for row in zip(*batch.to_pydict().values(), strict=True)
    )
    for at, row in enumerate(rows, 1):
        for column, value in enumerate(row):
            if isinstance(value, list | str):
                _write_text(sheet, at, column, shown("", value))
            elif names[column] in IDS and abs(value) >= 10**EXACT_DIGITS:
                _write_text(sheet, at, column, str(value))
            elif math.isfinite(value):
                sheet.write_number(at, column, value)
            elif value > 0:
                sheet.write_string(at, column, "∞")


def _write_text(sheet: Any, row: int, column: int, text: str) -> None:
    """Always as text, so that nothing is taken for a formula or a link."""
    if len(text) > MOST_CHARACTERS:
        raise BasketryError(
            f"A set is longer than the {MOST_CHARACTERS:,} characters that a cell of Excel holds."
        )
    # xlsxwriter passes text of this shape on as its own markup; a joiner at the end breaks the
    # shape.
    is_like_markup = text.startswith("<r>") and text.endswith("</r>")
    sheet.write_string(row, column, f"{text}\u2060" if is_like_markup else text)


def _write_meanings(book: Any, names: list[str]) -> None:
    sheet = book.add_worksheet("Columns")
    sheet.set_column(0, 0, 22, book.add_format({"bold": True, "valign": "top"}))
    sheet.set_column(1, 1, 90, book.add_format({"text_wrap": True}))
    for row, name in enumerate(names):
        sheet.write_row(row, 0, [name, meaning_of(name)])


def _write_settings(sheet: Any, schema: pa.Schema) -> None:
    origin = shown_origin(schema)
    settings = {
        "source": origin.get("source"),
        "baskets": baskets_of(schema),
        "basketry": origin.get("version"),
    }
    settings |= {"mined_from": origin["mined_from"]} if "mined_from" in origin else {}
    if narrowed := origin.get("narrowed"):
        settings["rows"] = f"of {narrowed['from']:,}, {', then '.join(narrowed['steps'])}"
    settings |= thresholds_of(schema)
    sheet.set_column(0, 1, 28)
    for row, pair in enumerate(
        (settings | origin.get("reading", {}) | origin.get("options", {})).items()
    ):
        for column, value in enumerate(pair):
            _write_text(
                sheet,
                row,
                column,
                shown("", value)
                if isinstance(value, list)
                else ""
                if value is None
                else str(value),
            )
