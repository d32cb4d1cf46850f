"""The `table` layout: each cell is the item `column=value`, and numbers fall into bins."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry import arrays
from basketry.data.labels import as_text, without_zero_fractions
from basketry.data.tally import Tally
from basketry.reading.columns import labelled
from basketry.reading.detect.notations import Numbers, values_of
from basketry.reading.flow import Ledger
from basketry.reading.layouts.cells import Cells
from basketry.reading.layouts.values import Values

DIGITS = 6  # of an edge between two bins, unless more than this share of rows would move:
MOVED_SHARE = 0.001


class Bins(NamedTuple):
    notation: str
    edges: np.ndarray

    def labels(self, text: pa.Array) -> pa.Array:
        """Bins hold their lower edge, and the last one its upper edge too."""
        numbers = arrays.to_numpy(values_of(text, self.notation), np.nan)
        edges = [f"{edge:.15g}" for edge in self.edges]
        inner = [f"[{low}, {high})" for low, high in itertools.pairwise(edges[:-1])]
        names = [
            f"(-inf, {edges[0]})",
            *inner,
            f"[{edges[-2]}, {edges[-1]}]",
            f"({edges[-1]}, inf)",
        ]
        places = np.searchsorted(self.edges, numbers, "right") - (numbers == self.edges[-1])
        binned = arrays.take(arrays.texts(names), places)
        return pc.if_else(arrays.from_numpy(np.isnan(numbers)), text, binned)


@dataclass(frozen=True)
class Categories:
    columns: Sequence[str]
    missing: Sequence[str]
    bins: dict[str, Bins]
    respelled: set[str]  # columns that write whole numbers both with and without a fraction

    def __call__(self, table: pa.Table, ledger: Ledger) -> Cells:
        parts = []
        for name in self.columns:
            cells = Values([name], self.missing, None)(table, ledger)
            text = as_text(cells.labels)
            text = without_zero_fractions(text) if name in self.respelled else text
            text = self.bins[name].labels(text) if name in self.bins else text
            column, sign = arrays.texts([name, "="])
            parts.append(cells._replace(labels=pc.binary_join_element_wise(column, text, sign)))
        return Cells.joined(parts)


def tally_columns(names: Sequence[str], missing: Sequence[str], table: pa.Table) -> list[Tally]:
    return [Tally.of(*labelled(table, name, missing)) for name in names]


def quantile_edges(tally: Tally, numbers: Numbers, bins: int) -> np.ndarray:
    """Edges are values of the column, so that about as many rows lie in each bin."""
    order = np.argsort(numbers.values)[: np.count_nonzero(~np.isnan(numbers.values))]
    if not len(order):
        return np.zeros(0)
    values, running = numbers.values[order], np.cumsum(tally.counts[order])
    shares = np.arange(1, min(bins, running[-1])) / min(bins, running[-1])
    places = np.searchsorted(running, shares * running[-1], "right")
    inner = values[np.maximum(places, min(1, len(order) - 1))]
    inner = np.clip([_rounded(edge, values, running) for edge in inner], values[0], values[-1])
    return np.append(np.unique([values[0], *inner]), values[-1])


def _rounded(edge: float, values: np.ndarray, running: np.ndarray) -> float:
    """An edge in few digits, but enough that hardly a row changes its bin."""
    for digits in range(DIGITS, 16):
        rounded = float(f"{edge:.{digits}g}")
        places = np.searchsorted(values, [rounded, edge])
        ours, exact = (running[at - 1] if at else 0 for at in places)
        if abs(ours - exact) <= MOVED_SHARE * running[-1]:
            break
    return rounded
