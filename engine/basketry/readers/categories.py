"""The `table` layout: each cell is the item `column=value`, and numbers fall into bins."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry import arrays
from basketry.data.labels import as_text, blank_out
from basketry.data.totals import Total
from basketry.errors import BasketryError
from basketry.options import DEFAULT_BINS
from basketry.readers import notation
from basketry.readers.cells import ID_NAME, Cells, cells_of, is_text
from basketry.readers.labelling import Labelling
from basketry.readers.layouts import joined_cells
from basketry.readers.tables import Tables
from basketry.wording import named

FEW_VALUES = 10  # a numeric column with no more stays as it is
LEAST_IDS = 20
MOST_VALUES = 1_000_000  # a text column with more is left out
DIGITS = 6  # of an edge between two bins, unless more than this share of rows would move:
MOVED_SHARE = 0.001


class Bins(NamedTuple):
    notation: str
    edges: np.ndarray

    def labels(self, text: pa.Array) -> pa.Array:
        """Bins hold their lower edge, and the last one its upper edge too."""
        numbers, edges = _numbers(text, self.notation), [f"{edge:.15g}" for edge in self.edges]
        inner = [f"[{low}, {high})" for low, high in itertools.pairwise(edges[:-1])]
        names = [
            f"(-inf, {edges[0]})",
            *inner,
            f"[{edges[-2]}, {edges[-1]}]",
            f"({edges[-1]}, inf)",
        ]
        places = np.searchsorted(self.edges, numbers, "right") - (numbers == self.edges[-1])
        return pc.if_else(
            arrays.from_numpy(np.isnan(numbers)), text, arrays.take(arrays.texts(names), places)
        )


@dataclass(frozen=True)
class Categories:
    columns: Sequence[str]
    bins: dict[str, Bins]

    def cells(self, table: pa.Table, labelling: Labelling) -> Cells:
        parts = []
        for name in self.columns:
            cells = cells_of(table, name, labelling)
            text = as_text(cells.values)
            text = self.bins[name].labels(text) if name in self.bins else text
            labels = pc.binary_join_element_wise(
                arrays.text_scalar(name), text, arrays.text_scalar("=")
            )
            parts.append(cells._replace(values=labels))
        return joined_cells(parts)


class Tally(NamedTuple):
    """A column's distinct values, as text, with how often each occurs."""

    values: pa.Array
    counts: np.ndarray

    @classmethod
    def of(cls, table: pa.Table, name: str, labelling: Labelling) -> "Tally":
        cells = cells_of(table, name, labelling)
        return cls(as_text(cells.values), np.bincount(cells.codes, minlength=len(cells.values)))

    @classmethod
    def merged(cls, parts: Sequence["Tally"]) -> "Tally":
        counts = np.concatenate([part.counts for part in parts])
        values = pa.concat_arrays([part.values for part in parts])
        codes, values = arrays.encode(blank_out(values, counts == 0))
        return cls(values, np.bincount(codes + 1, counts, len(values) + 1)[1:].astype(np.int64))


def tally_columns(
    tables: Iterator[pa.Table], names: Sequence[str], labelling: Labelling
) -> list[list[Tally]]:
    return [[Tally.of(table, name, labelling) for name in names] for table in tables]


def merge_tallies(surveys: Iterator[list[Tally]], width: int) -> list[Tally]:
    totals = [
        Total(Tally(arrays.texts([]), np.zeros(0, np.int64)), Tally.merged) for _ in range(width)
    ]
    for survey in surveys:
        for total, tally in zip(totals, survey, strict=True):
            if len(total.so_far.values) <= MOST_VALUES or not _is_words(total.so_far):
                total.add(tally)
    return [total.merged() for total in totals]


def _is_words(tally: Tally) -> bool:
    return not any(notation.fitting(tally.values[:1000], list(notation.NUMBERS)))


def plan_categories(
    source: Tables, tallies: dict[str, Tally], wanted: Any, known: dict[str, list[float]]
) -> tuple[Categories, list[str]]:
    """The columns to keep, with their bins, and the columns that only identify rows."""
    by_column = (
        {source.column("bins", n): b for n, b in wanted.items()} if isinstance(wanted, dict) else {}
    )
    by_column = {name: edges for name, edges in known.items() if name in tallies} | by_column
    kept, bins, ids = [], {}, []
    for name, tally in tallies.items():
        if by_column.get(name) == []:  # in earlier data, it was kept as it is
            kept.append(name)
            continue
        kind = source.sample[name].type
        may_be_numbers = name not in source.categories and (
            source.is_untyped or not (is_text(kind) or pa.types.is_dictionary(kind))
        )
        fits = notation.fitting(tally.values, list(notation.NUMBERS))
        written = next(fits, None) if may_be_numbers or name in by_column else None
        if name in by_column and not written:
            value = notation.misfit(tally.values, notation.NUMBERS["numbers"](tally.values))
            raise BasketryError(
                f"{named('bins')}: the column {name!r} holds {value!r}, which is no number."
            )
        if name not in by_column and _identifies_rows(name, tally, written):
            ids.append(name)
            continue
        kept.append(name)
        if written and (name in by_column or len(tally.values) > FEW_VALUES):
            if value := notation.doubt(tally.values, written)[1]:
                raise BasketryError(notation.in_doubt(name, value, written))
            asked = by_column.get(name, DEFAULT_BINS if by_column else wanted or DEFAULT_BINS)
            edges = (
                _quantile_edges(tally, written, asked)
                if isinstance(asked, int)
                else np.array(asked)
            )
            if len(edges) > 1:
                bins[name] = Bins(written, edges)
    return Categories(kept, bins), ids


def _numbers(text: pa.Array, written: str) -> np.ndarray:
    return arrays.to_numpy(notation.NUMBERS[written](text).cast(pa.float64(), safe=False), np.nan)


def _identifies_rows(name: str, tally: Tally, written: str | None) -> bool:
    values, rows = len(tally.values), tally.counts.sum()
    if values > MOST_VALUES and not written:
        return True
    if ID_NAME.search(name) and 2 * values > rows > 2:
        return True
    if written == "whole numbers" and values == rows >= LEAST_IDS:
        numbers = _numbers(tally.values, written)
        return bool(np.nanmax(numbers) - np.nanmin(numbers) < 1.1 * rows)
    return not written and values >= LEAST_IDS and 2 * values > rows


def _quantile_edges(tally: Tally, written: str, bins: int) -> np.ndarray:
    """Edges are values of the column, so that about as many rows lie in each bin."""
    numbers = _numbers(tally.values, written)
    order = np.argsort(numbers)[: np.count_nonzero(~np.isnan(numbers))]
    if not len(order):
        return np.zeros(0)
    numbers, running = numbers[order], np.cumsum(tally.counts[order])
    shares = np.arange(1, min(bins, running[-1])) / min(bins, running[-1])
    inner = numbers[
        np.maximum(np.searchsorted(running, shares * running[-1], "right"), min(1, len(order) - 1))
    ]
    inner = np.clip([_rounded(edge, numbers, running) for edge in inner], numbers[0], numbers[-1])
    return np.append(np.unique([numbers[0], *inner]), numbers[-1])


def _rounded(edge: float, numbers: np.ndarray, running: np.ndarray) -> float:
    """An edge in few digits, but enough that hardly a row changes its bin."""
    for digits in range(DIGITS, 16):
        rounded = float(f"{edge:.{digits}g}")
        ours, exact = (
            running[at - 1] if at else 0 for at in np.searchsorted(numbers, [rounded, edge])
        )
        if abs(ours - exact) <= MOVED_SHARE * running[-1]:
            break
    return rounded
