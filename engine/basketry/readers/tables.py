"""Sources with columns, whatever their format."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import pyarrow as pa

from basketry.errors import BasketryError
from basketry.readers.first_rows import folded
from basketry.readers.plan import Ledger
from basketry.wording import listed, named, suggestion
from basketry_workers import Context


class TablePiece(Protocol):
    """What one task reads. It must pickle."""

    def tables(self, ledger: Ledger) -> Iterator[pa.Table]: ...


class Ready(NamedTuple):
    """Rows that the driver has at hand."""

    table: pa.Table

    def tables(self, ledger: Ledger) -> Iterator[pa.Table]:
        yield self.table


def all_tables(_context: Context, piece: TablePiece) -> tuple[Ledger, list[pa.Table]]:
    """A task, for sources small enough for the driver to hold."""
    ledger = Ledger()
    return ledger, list(piece.tables(ledger))


@dataclass
class Tables:
    name: str
    sample: pa.Table  # the first rows
    pieces: Callable[[list[str]], Iterable[TablePiece]]  # given the columns that are needed
    how: str
    is_untyped: bool = False  # whether all columns are text, whatever they mean
    has_header: bool = True
    layout: str | None = None  # where the format settles it
    missing: tuple[str, ...] = ()
    categories: Sequence[str] = ()  # columns that are never binned
    index: Sequence[str] = ()  # columns that identify rows
    integer_names: Container[str] = ()  # columns that an integer names
    remarks: list[str] = field(default_factory=list)

    @property
    def columns(self) -> list[str]:
        return list(self.sample.column_names)

    def column(self, option: str, wanted: str) -> str:
        """A column by its name in any case and spacing, or by its number from 1."""
        names = self.columns
        matches = [n for n in names if n == wanted] or [
            n for n in names if folded(n) == folded(wanted)
        ]
        if len(matches) == 1:
            return matches[0]
        if not matches and wanted.isdigit() and 0 < int(wanted) <= len(names):
            return names[int(wanted) - 1]
        problem = "several columns are" if matches else "no column is"
        raise BasketryError(
            f"{named(option)}: {problem} named {wanted!r} in {self.name}."
            f"{'' if matches else suggestion(wanted, names)} Its columns are {listed(names)}."
        )


def check_same_columns(
    first: str, expected: Sequence[str], other: str, found: Sequence[str]
) -> None:
    if differing := set(map(folded, expected)) ^ set(map(folded, found)):
        names = [name for name in (*expected, *found) if folded(name) in differing]
        raise BasketryError(
            f"{other}: its columns differ from those of {first}; only one has "
            f"{listed(names)}. Give the files the same columns, or read them apart."
        )


def respelled(names: Sequence[str], like: Sequence[str]) -> list[str]:
    """A later file's column names as the first file writes them."""
    spelling = {folded(name): name for name in like}
    return [name if name in like else spelling.get(folded(name), name) for name in names]
