"""What every question offers, and the one way in which its rows reach a sink."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.common.errors import OverLimit, TooManyResults
from basketry.common.wording import named, ways_to_less
from basketry.data.dataset import Dataset
from basketry.output.sinks import Sink
from basketry.runtime.run import Run
from basketry_workers import Outcome


def baskets_by_support(rows: pa.Table) -> int:
    counts, supports = (arrays.to_numpy(rows[name]) for name in ("count", "support"))
    return round(counts.sum() / supports.sum()) if counts.any() else 0


@dataclass(frozen=True)
class Kind:
    """What a kind of result is like. Sinks, jobs and pages go by this, and never by its name."""

    name: str  # as commands, jobs and saved results call it
    noun: str  # for one row
    schema: pa.Schema  # the columns that it has at the least, with text for items
    ranked_by: str  # by default
    narrowing: tuple[str, ...]  # options that make the answer smaller
    restore: Callable[[pa.Table], pa.Table] | None = None  # what a text file or a frame has lost
    baskets_in: Callable[[pa.Table], int] = baskets_by_support  # by the rows' figures
    sides: tuple[str, ...] = ()  # columns of single items, where rows hold no sets
    in_order: bool = False  # whether the rows have an order of their own

    def about(self, ranked_by: str) -> dict[str, Any]:
        """What a result's origin says of its kind."""
        sides = {"sides": list(self.sides)} if self.sides else {}
        order = {"in_order": True} if self.in_order else {}
        return {"kind": self.name, "noun": self.noun, "ranked_by": ranked_by, **sides, **order}

    def ranking_among(self, columns: list[str], ranked_by: str) -> str:
        """The usual ranking, where rows have lost the column that they were ranked by."""
        return ranked_by if ranked_by in columns else self.ranked_by

    def baskets_behind(self, rows: pa.Table) -> int:
        """For rows that do not record it. Of segments, only those that have a row are known."""
        if "baskets" not in rows.column_names:
            return self.baskets_in(rows)
        firsts = np.unique(arrays.encode(rows["segment"])[0], return_index=True)[1]
        return int(arrays.to_numpy(rows["baskets"])[firsts].sum())

    def too_many(self, limit: int, what: str | None = None) -> TooManyResults:
        """`what` there are too many of, if not the rows themselves."""
        return OverLimit(
            f"There are more than {limit:,} {what or self.name}. {ways_to_less(*self.narrowing)} "
            f"To go on all the same, raise {named('limit')}."
        )


class Question(Protocol):
    """Made from a run, a dataset and its options. `api/catalogue.py` gives it its result class."""

    kind: ClassVar[Kind]
    kernels: ClassVar[tuple[str, ...]]  # worth compiling while data is read; the search's first
    run: Run
    data: Dataset
    options: Any
    floor: int  # the least count
    schema: pa.Schema
    ranked_by: str

    def __init__(self, run: Run, data: Dataset, options: Any) -> None: ...

    @staticmethod
    def needing_threshold(options: Any) -> str | None:
        """The option that cannot do with `top` alone, if one is given."""
        return None

    def about(self) -> dict[str, Any]:
        """What the result's origin says of the question, such as the `thresholds` in force."""
        return {}

    def answer(self, sink: Sink) -> int:
        """Give the sink the rows that were asked for, and return how many there are."""

    def why_empty(self) -> str: ...


def pour(sink: Sink, table: pa.Table, kind: Kind, limit: int) -> int:
    _check_limit(kind, len(table), limit)
    sink.pour(table)
    return len(table)


def deliver(
    run: Run,
    outcomes: Iterable[Outcome],
    sink: Sink,
    kind: Kind | None = None,
    limit: int = 0,
    rows: int = 0,
) -> int:
    """Each task returns its number of rows, and keeps what the sink's encoder made of them.

    Only rows of a `kind` have a limit.
    """
    for outcome in outcomes:
        rows += outcome.value
        if kind:
            _check_limit(kind, rows, limit)
        with run.phase("write"):
            for payload in outcome.kept:
                sink.take(payload)
    return rows


def _check_limit(kind: Kind, rows: int, limit: int) -> None:
    if rows > limit:
        raise kind.too_many(limit)
