"""Spreadsheets, which are read as the CSV that their sheet would be saved as."""

import csv
import io
from typing import Any

from basketry.errors import BasketryError
from basketry.readers.files import File
from basketry.readers.first_rows import folded
from basketry.wording import listed, named, suggestion, typed

ENDINGS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def sheet_as_csv(file: File, sheet: str | None) -> tuple[File, str]:
    """The file with one sheet's cells as its content, and that sheet's name."""
    import python_calamine as calamine

    with file.open() as stored:
        content = io.BytesIO(stored.read())
    try:
        workbook = calamine.CalamineWorkbook.from_filelike(content)
        names = (
            workbook.sheet_names if sheet is None else [_named(file, workbook.sheet_names, sheet)]
        )
        sheets = {n: workbook.get_sheet_by_name(n, load_merged_cells=True) for n in names}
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
    text = io.StringIO()
    csv.writer(text).writerows(map(_shown, row) for row in _rows(filled[name]))
    return file.holding(text.getvalue().encode()), name


def _rows(sheet: Any) -> list[list[Any]]:
    """A cell merged over several rows, as an order's number often is, holds in each of them."""
    rows = sheet.to_python(skip_empty_area=False)
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or []:
        for row in rows[top + 1 : bottom + 1]:
            row[column : column + 1] = rows[top][column : column + 1]
    return list(rows)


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
