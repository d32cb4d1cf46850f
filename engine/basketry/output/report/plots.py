"""The report's charts, for a notebook."""

from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from basketry.data import describe
from basketry.data.dataset import Dataset
from basketry.output.report.keeping import Page
from basketry.output.report.page import items_for_page, page_of, render_page
from basketry.output.report.templates import render


@dataclass(repr=False)
class Plot:
    """In a frame of their own, so that they need no extension or network."""

    page: str
    height: int

    def _repr_html_(self) -> str:
        return render("frame.html", page=self.page, height=self.height)

    def __repr__(self) -> str:
        return "<charts, shown in a notebook; elsewhere use write('report.html')>"


def plot_result(table: pa.Table) -> Plot:
    (page := Page()).fill(table)
    return Plot(render_page(page.held(), only_charts=True), 1250)


def plot_baskets(data: Dataset) -> Plot:
    counts = {str(label): n for label, n in describe.commonest(data, describe.RECORDED_ITEMS)}
    blank: dict[str, Any] = {
        "names": [],
        "sideNames": [],
        "sides": [[]],
        "columns": {},
        "figures": [],
        "segments": [],
    }
    own = {"noun": "basket", "total": 0, "baskets": data.baskets, "thresholds": {}}
    own["knowsAllItems"] = len(counts) == len(data.counts)
    own["lengths"] = list(describe.length_histogram(data).items())
    shown = blank | own | items_for_page(counts, {}, {}, {})
    return Plot(page_of("baskets", shown, origin={}, only_charts=True), 640)
