"""Itemsets and rules as objects."""

import contextlib
import functools
import importlib
import os
from collections.abc import Iterator
from typing import Any, Self

import pyarrow as pa

from basketry.data.dataset import Dataset
from basketry.data.labels import label_of
from basketry.errors import BasketryError
from basketry.miners.query import UNLIMITED
from basketry.options import Mining, Reading, Running, sort_into
from basketry.output import display, files
from basketry.output.ordering import best_rows
from basketry.output.saved import Streamed
from basketry.output.schema import SIDES, baskets_of, origin_of, set_columns
from basketry.reading.detect.objects import is_one_basket
from basketry.rereading import other_baskets
from basketry.runtime.run import Run, start
from basketry.wording import counted, listed, suggestion, without_secrets

SHOWN_ROWS = 10
FileName = str | os.PathLike[str]


class Result:
    """Rows in Arrow, in memory or in the file that they were streamed to."""

    noun: str
    ranked_by: str

    def __init__(self, rows: pa.Table | Streamed, stats: dict[str, Any] | None = None) -> None:
        self._rows = rows
        self.stats = stats or {}

    def __len__(self) -> int:
        return self._rows.size if isinstance(self._rows, Streamed) else len(self._rows)

    def to_arrow(self) -> pa.Table:
        if isinstance(self._rows, Streamed):
            self._rows = self._rows.read()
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
                yield row

    def to_pandas(self) -> Any:
        """Sets are Arrow-backed lists, or plain lists where integers and text are mixed."""
        pandas, table = _optional("pandas"), self.to_arrow()
        if self.origin.get("integer_labels"):
            return pandas.DataFrame(list(self), columns=table.column_names)
        return table.to_pandas(
            types_mapper=lambda kind: pandas.ArrowDtype(kind) if pa.types.is_list(kind) else None
        )

    def to_polars(self) -> Any:
        return _optional("polars").from_arrow(self.to_arrow())

    def write(self, output: FileName) -> None:
        """Save to a .parquet, .csv, .jsonl, .arrow, .xlsx or .html file, or to a folder/."""
        table = self.to_arrow()
        with files.opened(os.fspath(output)) as sink:
            sink.start(table.schema, UNLIMITED)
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
        names = [name for name in table.column_names if name not in set_columns(table.schema)]
        if by is not None and by not in names:
            raise BasketryError(
                f"There is no column {by!r}.{suggestion(by, names)} Sort by one of {listed(names)}."
            )
        return by or self.ranked_by

    def plot(self) -> Any:
        """The report's charts, for a notebook."""
        from basketry.report.page import plot_result

        return plot_result(self.to_arrow())

    def _preview(self) -> tuple[str, pa.Table]:
        """Rows that were put in an order keep it; else the best are shown."""
        table = self.to_arrow()
        is_mined = bool(self.stats) and not self.origin.get("options", {}).get("top")
        summary = f"{counted(len(self), self.noun)} in {counted(self.baskets, 'basket')}"
        if len(self) > SHOWN_ROWS:
            best = f"best {SHOWN_ROWS} by {self.ranked_by}"
            summary += f"; the {best if is_mined else f'first {SHOWN_ROWS}'}"
        rows = best_rows(table, self.ranked_by, SHOWN_ROWS) if is_mined else table[:SHOWN_ROWS]
        return summary, rows

    def __repr__(self) -> str:
        if isinstance(self._rows, Streamed):
            return f"<{counted(len(self), self.noun)} in {without_secrets(self._rows.target)}>"
        summary, table = self._preview()
        return f"{summary}\n{display.plain_table(table)}"

    def _repr_html_(self) -> str | None:
        return None if isinstance(self._rows, Streamed) else display.html_table(*self._preview())


class Itemsets(Result):
    """Columns: items, count, support."""

    noun, ranked_by = "itemset", "count"


class Rules(Result):
    """Columns: antecedent, consequent, three counts, then the measures."""

    noun, ranked_by = "rule", "leverage"

    @functools.cached_property
    def _recommender(self) -> Any:
        from basketry.driver.recommend import Recommender

        return Recommender.of(self.to_arrow())

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_recommender"}

    def recommend(self, data: Any = None, /, top: int | None = None, **options: Any) -> pa.Table:
        """Items to add to a basket, best first, each with the rule behind it; by default five.

        Only rules with lift above 1 count. Given `Baskets`, a table, a list of lists, or files with
        reading options, it recommends for every basket, and each row also has its basket's key.
        Where all consequents are one column of a table, it hides that and predicts one value.
        """
        data, top = options.pop("basket", []) if data is None else data, Mining(top=top).top
        items = [data] if isinstance(data, str | int) else data
        if not options and is_one_basket(items):
            return self._recommender.for_basket(list(map(label_of, items)), top)
        from basketry.driver.recommend import recommend_all

        with self._on(data, options, is_filtered=False) as (run, dataset):
            return recommend_all(run, dataset, self._recommender, top)

    @contextlib.contextmanager
    def _on(
        self, data: Any, options: dict[str, Any], is_filtered: bool = True
    ) -> Iterator[tuple[Run, Dataset]]:
        reading, running = sort_into(options, Reading, Running)
        with start(running) as run:
            yield run, other_baskets(data, reading, run, self.origin, is_filtered)

    def recount(self, data: Any, **options: Any) -> "Rules":
        """The same rules, in the same order, with their counts and measures in other baskets."""
        from basketry.driver.recount import recount_rules

        with self._on(data, options) as (run, dataset):
            return Rules(recount_rules(run, dataset, self.to_arrow()))

    def evaluate(
        self, data: Any, top: int | None = None, seed: int = 0, **options: Any
    ) -> dict[str, Any]:
        """Hide one item of each basket of two or more, and see how often it is recommended.

        Returns `baskets` tested, `hit_rate`, `coverage` (the share that got any recommendation),
        and `bestseller_hit_rate`, from offering the commonest items of the mined data instead.
        Where all consequents are one `column` of a table, that is hidden, and the baseline is to
        predict its `majority_class`.
        """
        from basketry.driver.evaluate import evaluate

        with self._on(data, options) as (run, dataset):
            top = Mining(top=top).top
            return evaluate(run, dataset, self._recommender, self._bestsellers(), top, seed)

    def _bestsellers(self) -> list[str]:
        counts = dict(self.origin.get("top_items", []))
        if not counts:  # a CSV file keeps only what its rules tell
            counts = {
                r[side][0]: r[f"{side}_count"] for r in self for side in SIDES if len(r[side]) == 1
            }
        return [str(label) for label in sorted(counts, key=lambda label: -counts[label])]


def _optional(library: str) -> Any:
    try:
        return importlib.import_module(library)
    except ImportError:
        raise BasketryError(f"This needs {library}: pip install {library}") from None
