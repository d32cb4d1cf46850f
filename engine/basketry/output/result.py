"""What every result can do with its rows."""

import os
import sys
from collections.abc import Iterator
from typing import Any, Protocol, Self

import pyarrow as pa

from basketry.common.errors import BasketryError
from basketry.common.extras import optional
from basketry.common.options import Mining
from basketry.common.wording import counted, listed, suggestion, without_secrets
from basketry.output import display, targets
from basketry.output.ordering import best_rows
from basketry.output.origin import baskets_of, origin_of, set_columns
from basketry.output.question import Kind
from basketry.output.thresholds import thresholds_line

SHOWN_ROWS, MOST_SENTENCES = 10, 20
FileName = str | os.PathLike[str]


class Elsewhere(Protocol):
    """Rows in a file or on a cluster, which are fetched when they are first needed."""

    @property
    def schema(self) -> pa.Schema: ...

    @property
    def size(self) -> int: ...

    def read(self, kind: Kind, /) -> pa.Table: ...


class Result:
    """Rows in Arrow: in memory, in the file that they were streamed to, or on a cluster."""

    kind: Kind

    def __init__(self, rows: pa.Table | Elsewhere, stats: dict[str, Any] | None = None) -> None:
        self._rows = rows
        self.stats = stats or {}

    def __len__(self) -> int:
        return len(self.to_arrow()) if self._is_here else self._rows.size

    @property
    def _is_here(self) -> bool:
        return isinstance(self._rows, pa.Table)

    def to_arrow(self) -> pa.Table:
        if not self._is_here:
            self._rows = self._rows.read(self.kind)
        return self._rows

    @property
    def schema(self) -> pa.Schema:
        return self._rows.schema

    @property
    def baskets(self) -> int:
        """The number of baskets that the rows were counted in."""
        return baskets_of(self.schema)

    @property
    def origin(self) -> dict[str, Any]:
        """How the result was made: basketry's version, the source and the options."""
        return origin_of(self.schema)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """Each row as a dictionary."""
        table = self.to_arrow()
        integers = {str(number): number for number in self.origin.get("integer_labels", [])}
        for batch in table.to_batches(1024):
            for row in batch.to_pylist():
                for name in set_columns(table.schema) if integers else []:
                    row[name] = [integers.get(label, label) for label in row[name]]
                row |= {name: integers.get(row[name], row[name]) for name in self.kind.sides}
                yield row

    def to_pandas(self) -> Any:
        """Sets are Arrow-backed lists, or plain lists where integers and text are mixed."""
        pandas, table = optional("pandas", "frames"), self.to_arrow()
        if self.origin.get("integer_labels"):
            return pandas.DataFrame(list(self), columns=table.column_names)
        return table.to_pandas(
            types_mapper=lambda kind: pandas.ArrowDtype(kind) if pa.types.is_list(kind) else None
        )

    def to_polars(self) -> Any:
        return optional("polars", "frames").from_arrow(self.to_arrow())

    def to_ray(self) -> Any:
        """A Ray Dataset. What was mined from one has stayed on the cluster, and is not copied."""
        import ray

        if not ray.is_initialized():
            raise BasketryError("A Ray Dataset needs a running Ray: call ray.init first.")
        from basketry_workers.ray.datasets import dataset_of

        own = getattr(self._rows, "to_ray", None)
        return own() if own else dataset_of([self.to_arrow()])

    def write(self, output: FileName) -> None:
        """Save to a .parquet, .csv, .jsonl, .arrow, .xlsx or .html file, or to a folder/."""
        table = self.to_arrow()
        with targets.opened(os.fspath(output)) as sink:
            sink.start(table.schema, sys.maxsize)
            sink.pour(table)

    def filter(self, where: str) -> Self:
        """The rows that meet a SQL condition, such as `lift > 2 and 'tea' in antecedent`."""
        from basketry.output.filtering import rows_meeting

        return type(self)(rows_meeting(self.to_arrow(), where))

    def sort(self, by: str | None = None, *, reverse: bool = False) -> Self:
        """The best rows first; by default itemsets by count and rules by leverage."""
        return type(self)(best_rows(self.to_arrow(), self._measure(by), None, reverse))

    def top(self, rows: int = SHOWN_ROWS, by: str | None = None) -> Self:
        """The first rows of `sort`."""
        return type(self)(best_rows(self.to_arrow(), self._measure(by), Mining(top=rows).top))

    def head(self, rows: int = SHOWN_ROWS) -> Self:
        return type(self)(self.to_arrow()[:rows])

    def _measure(self, by: str | None) -> str:
        table = self.to_arrow()
        names = [
            n
            for n in table.column_names
            if display.is_numeric(table, n) and n not in self.kind.sides
        ]
        if by is not None and by not in names:
            raise BasketryError(
                f"There is no column {by!r}.{suggestion(by, names)} Sort by one of {listed(names)}."
            )
        return by or self.kind.ranked_by

    def plot(self) -> Any:
        """The report's charts, for a notebook."""
        from basketry.output.report.page import plot_result

        return plot_result(self.to_arrow())

    def _preview(self) -> tuple[str, pa.Table]:
        """Rows that were put in an order keep it; else the best are shown."""
        table = self.to_arrow()
        is_ranked = self.origin.get("in_order") or self.origin.get("options", {}).get("top")
        is_mined, noun = bool(self.stats) and not is_ranked, self.origin["noun"]
        most = MOST_SENTENCES if self.origin.get("as_sentences") else SHOWN_ROWS
        whole = "visit pair" if "next" in self.origin else "basket"
        summary = f"{counted(len(self), noun)} in {counted(self.baskets, whole)}"
        if len(self) > most:
            best = f"best {most} by {self.kind.ranked_by}"
            summary += f"; the {best if is_mined else f'first {most}'}"
        rows = best_rows(table, self.kind.ranked_by, most) if is_mined else table[:most]
        return f"{summary}. {line}" if (line := thresholds_line(table.schema)) else summary, rows

    def __repr__(self) -> str:
        if not self._is_here:
            place = without_secrets(getattr(self._rows, "target", "a cluster's memory"))
            return f"<{counted(len(self), self.kind.noun)} in {place}>"
        summary, table = self._preview()
        if self.origin.get("as_sentences"):
            lines = enumerate(display.sentences(table, self.baskets), 1)
            return "\n".join([summary, *(f"{at:>2}. {line}" for at, line in lines)])
        return f"{summary}\n{display.plain_table(table)}"

    def _repr_html_(self) -> str | None:
        return display.html_table(*self._preview()) if self._is_here else None
