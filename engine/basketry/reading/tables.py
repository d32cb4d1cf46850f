"""What a format gives: `Tables` if it has columns, and else a `Plan` for its baskets."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pyarrow as pa

from basketry.common.errors import BasketryError
from basketry.common.options import Reading
from basketry.common.wording import folded, listed, named, suggestion
from basketry.data.dataset import Dataset
from basketry.reading.flow import Flow

SAMPLE_ROWS = 1000
ENCODINGS = "\0encodings"  # in `how`: they are known only when all is read


class NoColumn(BasketryError):
    """An option names a column that the data does not have."""


@dataclass
class Plan:
    flow: Flow  # of shards
    layout: str = ""  # for the note, with `how`; nothing if there was no choice to make
    how: str = ""
    remarks: list[str] = field(default_factory=list)
    is_untyped: bool = False  # whether items that are text may stand for integers
    is_scattered: bool = False  # whether baskets of different shards may share a key
    bins: dict[str, list[float]] = field(default_factory=dict)
    reading: dict[str, Any] = field(default_factory=dict)  # the options behind a store
    value_scale: int | None = None
    columns: tuple[str, ...] = ()  # that shards have by basket
    review: Callable[[Dataset], None] = lambda _: None  # refuses an outcome that is nonsense


@dataclass
class Tables:
    name: str
    how: str
    sample: pa.Table  # the first rows
    flow: Callable[[list[str]], Flow]  # of tables, given the columns that are needed
    untyped: Container[str] = ()  # columns that are text, whatever they mean
    has_header: bool = True
    layout: str | None = None  # with the next two: what the format settles
    split: str | None = None
    missing: tuple[str, ...] = ()
    categories: Sequence[str] = ()  # columns that are never binned
    index: Sequence[str] = ()  # columns that identify rows
    integer_names: Container[str] = ()  # columns that an integer names
    remarks: list[str] = field(default_factory=list)
    with_late_columns: Callable[[], Tables] | None = None  # if later rows may bring more
    numbered: Sequence[str] = ()  # the first file's columns, if the sample lacks some
    blank: Sequence[str] = ()  # of those, the ones with no name, and nothing in the first rows

    @property
    def columns(self) -> list[str]:
        return list(self.sample.column_names)

    def matches(self, wanted: str) -> list[str]:
        """The columns of a name, or else of that name in another case and spacing."""
        names = self.columns
        return [n for n in names if n == wanted] or [
            n for n in names if folded(n) == folded(wanted)
        ]

    def column(self, option: str, wanted: str) -> str:
        """A column by its name, or by its number from 1."""
        names, matches = self.columns, self.matches(wanted)
        if len(matches) == 1:
            return matches[0]
        numbered = [*self.numbered, *(name for name in names if name not in self.numbered)]
        if not matches and wanted.isdigit() and 0 < int(wanted) <= len(numbered):
            if (name := numbered[int(wanted) - 1]) in names or option == "drop":
                return name
            problem = "is blank" if name in self.blank else "is not in every file"
            raise NoColumn(f"{named(option)}: column {wanted} of {self.name} {problem}.")
        problem = "several columns are" if matches else "no column is"
        raise NoColumn(
            f"{named(option)}: {problem} named {wanted!r} in {self.name}."
            f"{'' if matches else suggestion(wanted, names)} Its columns are {listed(names)}."
        )


def named_alike(like: Sequence[str], names: Sequence[str]) -> list[str]:
    """A later file's column names as the first file writes them."""
    spelling = {folded(name): name for name in like}
    return [name if name in like else spelling.get(folded(name), name) for name in names]


def with_alike_columns(source: Tables, names: dict[str, list[str]], options: Reading) -> Tables:
    """`names` are by file. Files may differ in a column that is not used.

    A layout that takes all columns asks for the late ones, and then only a dropped one is unused.
    """
    (first, like), *others = names.items()
    odd = {file: set(like) ^ set(own) for file, own in others if set(like) != set(own)}

    def with_all() -> Tables:
        dropped = set(map(folded, options.drop))
        for file, differing in odd.items():
            if used := sorted(name for name in differing if folded(name) not in dropped):
                raise BasketryError(
                    f"{file}: its columns differ from those of {first}; only one has "
                    f"{listed(used)}. Give the files the same columns, or read them apart."
                )
        return source

    if not odd:
        return source
    shared = [
        at for at, n in enumerate(source.columns) if not any(n in own for own in odd.values())
    ]
    sample, numbered = source.sample.select(shared), source.numbered or source.columns
    return replace(source, sample=sample, numbered=numbered, with_late_columns=with_all)
