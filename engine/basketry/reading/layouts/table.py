"""The `table` layout: each cell is the item `column=value`, and numbers fall into bins."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry.common import arrays
from basketry.common.options import DEFAULT_BINS
from basketry.data.labels import as_text, without_zero_fractions
from basketry.data.tally import Tally
from basketry.reading.columns import with_column
from basketry.reading.detect import records, reports
from basketry.reading.detect.notations import Numbers, values_of
from basketry.reading.detect.samples import Sample
from basketry.reading.detect.twins import has_twins
from basketry.reading.flow import Ledger, Reader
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
    columns: list[str]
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
            parts.append(cells._replace(labels=with_column(name, text)))
        return Cells.joined(parts)


def plan_categories(sample: Sample, tallies: dict[str, Tally], reader: Reader) -> Categories:
    """Leaves out the columns that only identify rows."""
    source, options = sample.source, reader.options
    # Edges or a number of bins; no edges for a column that earlier data kept as it is.
    asked: dict[str, Any] = {n: edges for n, edges in reader.known_bins.items() if n in tallies}
    if isinstance(options.bins, dict):
        asked |= {source.column("bins", name): bins for name, bins in options.bins.items()}
    binnable = {name: tally for name, tally in tallies.items() if asked.get(name) != []}
    numeric, fault = records.numeric_columns(source, binnable, set(asked), options.as_is)
    reports.check_records(sample, tallies, numeric, reader.ledger, options)
    if fault:  # which a row of totals or units would have explained
        raise fault
    kept, bins = [], {}
    for name, tally in tallies.items():
        if name in asked or not records.identifies_rows(name, tally, numeric.get(name)):
            kept.append(name)
    usual = options.bins if isinstance(options.bins, int) else DEFAULT_BINS
    for name in filter(numeric.__contains__, kept):
        edges = asked.get(name, usual)
        if isinstance(edges, int):
            edges = _quantile_edges(tallies[name], numeric[name], edges)
        if len(edges) > 1:
            bins[name] = Bins(numeric[name].notation, np.array(edges))
    respelled = {name for name in kept if name not in bins and has_twins(tallies[name].values)}
    return Categories(kept, sample.missing, bins, respelled)


def _quantile_edges(tally: Tally, numbers: Numbers, bins: int) -> np.ndarray:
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
