"""Spreadsheets, which are read as the CSV that their sheet would be saved as."""

import csv
import io
import zipfile
from collections.abc import Iterable, Iterator
from typing import Any
from xml.etree import ElementTree

from basketry.common.errors import BasketryError
from basketry.common.wording import folded, listed, named, suggestion, typed
from basketry.reading.files import File

ENDINGS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def sheet_as_csv(file: File, sheet: str | None) -> tuple[File, str]:
    """The file with one sheet's cells as its content, and that sheet's name."""
    import python_calamine as calamine

    with file.open() as stored:
        content = io.BytesIO(stored.read())
    has_ranges = file.ending not in (".ods", ".xlsb")  # calamine finds no merged cells in these
    try:
        workbook = calamine.CalamineWorkbook.from_filelike(content)
        names = (
            workbook.sheet_names if sheet is None else [_named(file, workbook.sheet_names, sheet)]
        )
        sheets = {n: workbook.get_sheet_by_name(n, load_merged_cells=has_ranges) for n in names}
        filled = {name: cells for name, cells in sheets.items() if cells.height}
    except calamine.CalamineError as error:
        raise BasketryError(f"{file.name} cannot be read as a workbook: {error}") from None
    if not filled:
        raise BasketryError(f"{file.name} is empty.")
    name = max(filled, key=lambda name: filled[name].height)
    if len(filled) > 1:
        raise BasketryError(
            f"{file.name} has the sheets {listed(filled)}. Choose one, as in {typed(sheet=name)}."
        )
    ranges = (has_ranges and filled[name].merged_cell_ranges) or []
    merged = _merged_in_ods(content, name) if file.ending == ".ods" else ranges
    text = io.StringIO()
    csv.writer(text).writerows(map(_shown, row) for row in _rows(filled[name], merged))
    return file.holding(text.getvalue().encode()), name


def _rows(sheet: Any, merged: Iterable[Any]) -> list[list[Any]]:
    """A cell merged over several rows, as an order's number often is, holds in each of them."""
    rows = sheet.to_python(skip_empty_area=False)
    for (top, column), (bottom, _) in merged:
        for row in rows[top + 1 : bottom + 1]:
            row[column : column + 1] = rows[top][column : column + 1]
    return list(rows)


def _merged_in_ods(content: io.BytesIO, sheet: str) -> Iterator[Any]:
    """The first and last place of each cell that spans rows."""
    name, row = None, 0
    with zipfile.ZipFile(content).open("content.xml") as document:
        for event, element in ElementTree.iterparse(document, ("start", "end")):
            if (event, element.tag) == ("start", f"{ODS}table"):
                name, row = element.get(f"{ODS}name"), 0
            elif (event, element.tag) == ("end", f"{ODS}table-row"):
                column = 0
                for cell in element:
                    if name == sheet and (rows := cell.get(f"{ODS}number-rows-spanned")):
                        yield (row, column), (row + int(rows) - 1, column)
                    column += int(cell.get(f"{ODS}number-columns-repeated", 1))
                row += int(element.get(f"{ODS}number-rows-repeated", 1))
                element.clear()


def _named(file: File, names: list[str], sheet: str) -> str:
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    if name := (numbered | {folded(name): name for name in names}).get(folded(sheet)):
        return name
    raise BasketryError(
        f"{named('sheet')}: {file.name} has no sheet {sheet!r}.{suggestion(sheet, names)} "
        f"Its sheets are {listed(names)}."
    )


def _shown(cell: Any) -> Any:
    """Spreadsheets hold every number as a float."""
    return int(cell) if type(cell) is float and cell.is_integer() else cell
