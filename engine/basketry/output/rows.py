"""What any table of answers can do, and the plain one that recommendations and counts come in."""

import os
from typing import Any

import pyarrow as pa

from basketry.common.extras import optional
from basketry.common.wording import counted
from basketry.output import display, frames, targets
from basketry.output.flat import flattened
from basketry.output.origin import with_marks

SHOWN_ROWS = 10
FileName = str | os.PathLike[str]


class Tabular:
    def to_arrow(self) -> pa.Table:
        """The rows as an Arrow table, which is not a copy."""
        raise NotImplementedError

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        """For DuckDB, Polars and any other reader of Arrow streams."""
        return with_marks(self.to_arrow()).__arrow_c_stream__(requested_schema)

    def __arrow_c_schema__(self) -> Any:
        return with_marks(self.to_arrow()[:0]).schema.__arrow_c_schema__()

    def to_pandas(self) -> Any:
        """A pandas frame, in which sets are tuples, so that they group, merge and sort."""
        return frames.to_pandas(with_marks(self.to_arrow()))

    def to_polars(self) -> Any:
        """A Polars frame, in which sets are lists."""
        return optional("polars", "frames").from_arrow(with_marks(self.to_arrow()))

    def flat(self) -> Rows:
        """With each set as plain text, its size, and its items' codes if they have labels."""
        return Rows(flattened(self.to_arrow()))

    def write(self, output: FileName, *, flat: bool = False) -> None:
        """Save to a .parquet, .csv, .jsonl, .arrow, .xlsx or .html file, or to a folder/."""
        table = self.to_arrow()
        with targets.opened(os.fspath(output), flat) as sink:
            sink.fill(table)


class Rows(Tabular):
    """An Arrow table that prints readably. It has every method of `pyarrow.Table`."""

    def __init__(self, table: pa.Table, noun: str = "row") -> None:
        self._table, self._noun = table, noun

    def to_arrow(self) -> pa.Table:
        return self._table

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") and name not in ("__array__", "__dataframe__"):
            raise AttributeError(name)
        return getattr(self._table, name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *dir(self._table)]

    def __len__(self) -> int:
        return len(self._table)

    def __getitem__(self, key: str | int | slice) -> Any:
        """An Arrow column by its name or number, or a slice of the rows."""
        return Rows(self._table[key], self._noun) if isinstance(key, slice) else self._table[key]

    def equals(self, other: Any, check_metadata: bool = False) -> bool:
        """Whether other `Rows`, or an Arrow table, hold the same."""
        table = other.to_arrow() if isinstance(other, Rows) else other
        return isinstance(table, pa.Table) and self._table.equals(table, check_metadata)

    __eq__ = equals

    def _summary(self) -> str:
        return counted(len(self), self._noun) + f"; the first {SHOWN_ROWS}" * (
            len(self) > SHOWN_ROWS
        )

    def __repr__(self) -> str:
        return f"{self._summary()}\n{display.plain_table(self._table[:SHOWN_ROWS])}"

    def _repr_html_(self) -> str:
        return display.html_table(self._summary(), self._table[:SHOWN_ROWS])
