"""What every result can do with its rows."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol, Self, overload

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.common.errors import BasketryError
from basketry.common.options import Mining
from basketry.common.uris import without_secrets
from basketry.common.wording import counted, listed, note, suggestion
from basketry.output import display, frames
from basketry.output.glossary import meaning_of
from basketry.output.ordering import best_rows, is_figure, sorted_rows
from basketry.output.origin import (
    baskets_of,
    changed_origin,
    integers_in,
    origin_of,
    ranking_of,
    set_columns,
    with_marks,
)
from basketry.output.question import Kind
from basketry.output.rows import SHOWN_ROWS, Rows, Tabular
from basketry.output.saved import as_result
from basketry.output.thresholds import thresholds_line

MOST_SENTENCES = 20


class Elsewhere(Protocol):
    """Rows in a file or on a cluster, which are fetched when they are first needed."""

    @property
    def schema(self) -> pa.Schema: ...

    @property
    def size(self) -> int: ...

    def read(self, kind: Kind, /) -> pa.Table: ...


class Result(Tabular):
    """Rows in Arrow: in memory, in the file that they were streamed to, or on a cluster."""

    kind: Kind

    def __init__(self, rows: pa.Table | Elsewhere, stats: dict[str, Any] | None = None) -> None:
        self._rows = rows
        self.stats = stats or {}

    @classmethod
    def from_frame(cls, frame: Any, baskets: int | None = None) -> Self:
        """From pandas, Polars, DuckDB or Arrow, with the columns that such a result has.

        The number of `baskets` follows from the supports, unless those were rounded.
        """
        table = frames.from_frame(frame)
        if baskets is not None:
            metadata = (table.schema.metadata or {}) | {b"baskets": str(int(baskets))}
            table = table.replace_schema_metadata(metadata)
        if foreign := [n for n in table.column_names if not meaning_of(n) and n != "next"]:
            note(f"A result has no place for the columns {listed(foreign)}, so they are left out.")
        table = as_result("The frame", table.drop_columns(foreign), [cls.kind])[1]
        frames.check_figures(table, is_exact=baskets is None)
        return cls(table)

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
        """The columns and their types."""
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
        table = with_marks(self.to_arrow())
        integers = integers_in(self.origin)
        for batch in table.to_batches(1024):
            for row in batch.to_pylist():
                for name in set_columns(table.schema) if integers else []:
                    row[name] = [integers.get(label, label) for label in row[name]]
                row |= {name: integers.get(row[name], row[name]) for name in self.kind.sides}
                yield row

    @overload
    def __getitem__(self, key: int) -> dict[str, Any]: ...
    @overload
    def __getitem__(self, key: str) -> np.ndarray: ...
    @overload
    def __getitem__(self, key: list[str]) -> Rows: ...
    @overload
    def __getitem__(self, key: slice | np.ndarray) -> Self: ...
    def __getitem__(self, key: Any) -> Any:
        """A row by its number; a column or some, by name; or the rows of a slice or a mask."""
        table = self.to_arrow()
        if isinstance(key, str):
            column = frames.column_of(table, self._column(key))
            return column.view(frames.Sets) if key in set_columns(table.schema) else column
        if isinstance(key, list) and key and all(isinstance(name, str) for name in key):
            return Rows(
                table.select(list(map(self._column, dict.fromkeys(key)))), self.origin["noun"]
            )
        if isinstance(key, slice) and key.step is None:
            start, stop, _ = key.indices(len(table))
            step = f"rows {start + 1:,} to {stop:,}" if start else f"the first {stop:,}"
            return self._narrowed(table[start : max(start, stop)], step, in_order=True)
        if (rows := frames.chosen_rows(key, len(table))).ndim == 0:
            return next(iter(type(self)(table[int(rows) : int(rows) + 1])))
        order = {} if np.all(np.diff(rows) > 0) else {"in_order": True}
        return self._narrowed(arrays.take(table, rows), "some chosen rows", **order)

    def _narrowed(self, rows: pa.Table, step: str, **changes: Any) -> Self:
        """The origin records what was left out, and how."""
        before = self.origin.get("narrowed", {"from": len(self), "steps": []})
        if len(rows) < len(self):
            changes["narrowed"] = before | {"steps": [*before["steps"], step]}
        return type(self)(changed_origin(rows, **changes))

    def _column(self, name: str) -> str:
        if name not in (names := self.schema.names):
            raise BasketryError(
                f"There is no column {name!r}.{suggestion(str(name), names)} "
                f"The columns are {listed(names)}."
            )
        return name

    def to_ray(self) -> Any:
        """A Ray Dataset. What was mined from one has stayed on the cluster, and is not copied."""
        import ray

        if not ray.is_initialized():
            raise BasketryError("A Ray Dataset needs a running Ray: call ray.init first.")
        from basketry_workers.ray.datasets import dataset_of

        own = getattr(self._rows, "to_ray", None)
        return own() if own else dataset_of([self.to_arrow()])

    def filter(self, where: str) -> Self:
        """The rows that meet a SQL condition, such as `lift > 2 and 'tea' in antecedent`."""
        from basketry.output.filtering import rows_meeting

        return self._narrowed(rows_meeting(self.to_arrow(), where), f"those with {where}")

    def sort(
        self, by: str | Sequence[str] | None = None, *, reverse: bool | Sequence[bool] = False
    ) -> Self:
        """By a column or several: the best figures first, and labels from A to Z.

        By default, by what they were mined by. `reverse` may be one for each column.
        """
        table, columns = self.to_arrow(), self._columns(by)
        turned = list(reverse) if isinstance(reverse, Sequence) else [reverse] * len(columns)
        if len(turned) != len(columns):
            raise BasketryError(f"`reverse` needs one value for each of {listed(columns)}.")
        order = self._order(columns, turned[0])
        if is_figure(table.schema, columns[-1]):
            table, earlier = best_rows(table, columns[-1], None, turned.pop()), columns[:-1]
        else:
            table, earlier = best_rows(table, self._columns(None)[0]), columns
        table = sorted_rows(table, earlier, turned) if earlier else table
        return type(self)(changed_origin(table, **order))

    def top(self, rows: int = SHOWN_ROWS, by: str | Sequence[str] | None = None) -> Self:
        """The first rows of `sort`."""
        top, columns = Mining(top=rows).top, self._columns(by)
        if len(columns) == 1 and is_figure(self.schema, columns[0]):
            best = best_rows(self.to_arrow(), columns[0], top)
        else:
            best = self.sort(columns).to_arrow()[:top]
        order = self._order(columns, False)
        which = "first" if order["own_order"] else "best"
        return self._narrowed(
            best, f"the {which} {len(best):,} by {' and '.join(columns)}", **order
        )

    def _order(self, columns: list[str], is_reversed: bool) -> dict[str, Any]:
        own_order = bool(is_reversed) or not is_figure(self.schema, columns[0])
        return {"in_order": True, "sorted_by": columns, "own_order": own_order}

    def head(self, rows: int = SHOWN_ROWS) -> Self:
        """The first rows, in the order that they have."""
        return self[:rows]

    def _columns(self, by: str | Sequence[str] | None) -> list[str]:
        names = [by] if isinstance(by, str) else by or [ranking_of(self.schema)]
        return list(map(self._column, names))

    def plot(self) -> Any:
        """The report's charts, for a notebook."""
        from basketry.output.report.plots import plot_result

        return plot_result(self.to_arrow())

    def _preview(self) -> tuple[str, pa.Table]:
        """Rows that were put in an order keep it; else the best are shown."""
        table = self.to_arrow()
        origin, by = self.origin, ranking_of(table.schema)
        is_in_order = origin.get("in_order") or origin.get("options", {}).get("top")
        most = MOST_SENTENCES if origin.get("as_sentences") else SHOWN_ROWS
        whole = "visit pair" if "next" in origin else "basket"
        summary = f"{counted(len(self), origin['noun'])} in {counted(self.baskets, whole)}"
        if len(self) > most:
            summary += f"; the first {most}" if is_in_order else f"; the best {most} by {by}"
        rows = table[:most] if is_in_order else best_rows(table, by, most)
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
        if not self._is_here:
            return None
        summary, table = self._preview()
        if self.origin.get("as_sentences"):
            return display.html_list(summary, display.sentences(table, self.baskets))
        return display.html_table(summary, table)
