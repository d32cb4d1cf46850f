"""What goes into the page. Its scripts, in `assets`, draw it with Plotly."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.common.wording import printable
from basketry.output.ordering import best_rows
from basketry.output.origin import baskets_of, ranking_of, set_columns, shown_origin
from basketry.output.report.templates import render
from basketry.output.thresholds import thresholds_line

PAGE_ROWS = 10_000  # more would slow a page, and swell it past what mail accepts


@dataclass(repr=False)
class Plot:
    """Charts for a notebook, in a frame of their own, so that they need no extension or network."""

    page: str
    height: int

    def _repr_html_(self) -> str:
        return render("frame.html", page=self.page, height=self.height)

    def __repr__(self) -> str:
        return "<charts, shown in a notebook; elsewhere use write('report.html')>"


def render_page(best: pa.Table, total: int, only_charts: bool = False) -> str:
    """The page for the best rows of a result, which are in order."""
    best = _with_sets(best)
    origin, sides = shown_origin(best.schema), set_columns(best.schema)
    texts = [f.name for f in best.schema if f.type == pa.string() or f.name == "segment"]
    labels: dict[str, int] = {}
    columns: dict[str, list[Any]] = {}
    for name in best.column_names:
        if name in sides:
            columns[name] = [
                [labels.setdefault(str(i), len(labels)) for i in s] for s in best[name].to_pylist()
            ]
        elif name in texts:
            columns[name] = list(map(str, best[name].to_pylist()))
        else:  # JSON has no infinity, but JavaScript reads the word as one
            numbers = arrays.to_numpy(best[name], math.nan).tolist()
            columns[name] = [
                n if math.isfinite(n) else str(n).replace("inf", "Infinity") for n in numbers
            ]
    counts = {str(label): count for label, count in origin.get("top_items", [])}
    for side in sides if "count" in columns and not texts and "next" not in origin else ():
        own = columns.get(f"{side}_count", columns["count"])
        names = list(labels)
        counts |= {
            names[items[0]]: n
            for items, n in zip(columns[side], own, strict=True)
            if len(items) == 1
        }
    data = {
        "kind": origin["kind"],
        "noun": origin["noun"],
        "sides": sides,
        "columns": columns,
        "by": ranking_of(best.schema),
        "total": total,
        "texts": texts,
        "asSentences": origin.get("as_sentences") and origin.get("in_order"),
        "next": origin.get("next"),
    }
    values = {
        "origin": origin,
        "only_charts": only_charts,
        "thresholds": thresholds_line(best.schema),
    }
    return _page(data, baskets_of(best.schema), labels, counts, **values)


def _with_sets(rows: pa.Table) -> pa.Table:
    """Rows of two single items, as rules."""
    if not (sides := shown_origin(rows.schema).get("sides")):
        return rows
    columns, offsets = {}, np.arange(len(rows) + 1, dtype=np.int32)
    for own, side in zip(sides, ("antecedent", "consequent"), strict=True):
        shown = f"{own}_label" if f"{own}_label" in rows.column_names else own
        columns[side] = arrays.list_array(offsets, arrays.whole(rows[shown]))
        columns[f"{side}_count"] = rows[f"{own}_count"]
    supports = arrays.to_numpy(rows["count"]) / max(1, baskets_of(rows.schema))
    columns |= {n: rows[n] for n in rows.column_names if not n.startswith(tuple(sides))}
    return pa.table(
        columns | {"support": arrays.from_numpy(supports)}, metadata=rows.schema.metadata
    )


def _page(
    data: dict[str, Any],
    baskets: int,
    labels: dict[str, int],
    counts: dict[str, int],
    **values: Any,
) -> str:
    for label in counts:
        labels.setdefault(label, len(labels))
    data |= {"baskets": baskets, "labels": list(labels), "shown": list(map(printable, labels))}
    data["counts"] = [counts.get(label) for label in labels]
    import importlib.resources

    library = importlib.resources.files("plotly").joinpath("package_data/plotly.min.js")
    return render(
        f"kinds/{data['kind']}.html",
        data=data,
        plotly=library.read_text("utf-8"),
        page_rows=PAGE_ROWS,
        **values,
    )


def plot_result(table: pa.Table) -> Plot:
    best = best_rows(table, ranking_of(table.schema), PAGE_ROWS)
    return Plot(render_page(best, len(table), only_charts=True), 1250)


def plot_baskets(baskets: int, commonest: list[tuple[Any, int]], lengths: dict[str, int]) -> Plot:
    data = {
        "kind": "baskets",
        "noun": "basket",
        "sides": [],
        "texts": [],
        "columns": {},
        "total": 0,
        "lengths": list(lengths.items()),
    }
    counts = {str(label): count for label, count in commonest}
    return Plot(_page(data, baskets, {}, counts, origin={}, only_charts=True), 560)
