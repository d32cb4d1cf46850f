"""What goes into the page. Its scripts, in `assets`, filter and draw it."""

import importlib.resources
import math
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.common.wording import printable
from basketry.data.tally import Tally
from basketry.output.glossary import meaning_of
from basketry.output.inventory import inventory_of
from basketry.output.ordering import is_figure
from basketry.output.origin import baskets_of, marks_of, origin_of, set_columns, shown_origin
from basketry.output.report.templates import render
from basketry.output.thresholds import thresholds_line, thresholds_of

SINGLES = "item", "partner"


class Held(NamedTuple):
    """The rows of a page, in order, and what is known of all `total` rows."""

    rows: pa.Table
    total: int
    first: int  # so many are held without a gap
    items: Tally  # how many rows each has
    segments: Tally


def sides_of(rows: pa.Table) -> list[tuple[np.ndarray, pa.Array]]:
    """Offsets and labels of each column of sets, or of single items."""
    if sets := set_columns(rows.schema):
        return [arrays.list_parts(rows[name]) for name in sets]
    names = (f"{n}_label" if f"{n}_label" in rows.column_names else n for n in SINGLES)
    return [(np.arange(len(rows) + 1), arrays.whole(rows[name])) for name in names]


def render_page(held: Held, only_charts: bool = False) -> str:
    rows, schema = held.rows, held.rows.schema
    origin, whole, sets = shown_origin(schema), origin_of(schema), set_columns(schema)
    numbers: dict[str, int] = {}
    sides = [_numbered(offsets, items, numbers) for offsets, items in sides_of(rows)]
    counts, segments = _item_counts(held, origin, numbers, sides), _by_label(held.segments)
    data = {
        "noun": origin["noun"],
        "total": held.total,
        "names": rows.column_names,
        "sideNames": sets or SINGLES,
        "sides": sides,
        "hasIntegers": pa.types.is_integer(sides_of(rows)[0][1].type),
        "columns": {name: _column(rows, name) for name in rows.column_names if name not in sets},
        "figures": [name for name in rows.column_names if is_figure(schema, name)],
        "meanings": {name: meaning_of(name) for name in rows.column_names},
        "marks": marks_of(schema),
        "by": (whole.get("sorted_by") or [whole["ranked_by"]])[0],
        "hasOwnOrder": whole.get("own_order", False),
        "isListed": whole.get("in_order") and origin["noun"] == "finding",
        "segments": list(segments.items()),
        "shownSegments": [(name, own) for name in segments if (own := printable(name)) != name],
        "thresholds": thresholds_of(schema) | {"floor": origin.get("least_count", 0)},
        "knowsAllItems": len(counts) + len(origin.get("options", {}).get("exclude", ()))
        >= origin.get("items", math.inf),
        **{n: origin.get(n) for n in ("next", "options", "narrowed", "advice", "mined_from")},
    }
    items = items_for_page(counts, numbers, _by_label(held.items), origin.get("codes", {}))
    facts = {"held": len(rows), "first": held.first, "thresholds": thresholds_line(schema)}
    data |= items | {"baskets": baskets_of(schema)}
    return page_of(origin["kind"], data, origin=origin, only_charts=only_charts, **facts)


def _numbered(offsets: np.ndarray, items: pa.Array, numbers: dict[str, int]) -> list[list[int]]:
    codes, labels = arrays.encode(items)
    own = [numbers.setdefault(str(label), len(numbers)) for label in labels.to_pylist()]
    flat = arrays.from_numpy(np.array(own, np.int64)[codes])
    return list(arrays.list_array(offsets.astype(np.int32), flat).to_pylist())


def _column(rows: pa.Table, name: str) -> list[Any]:
    if not is_figure(rows.schema, name):
        return list(map(str, rows[name].to_pylist()))
    values = arrays.to_numpy(rows[name], math.nan).tolist()
    # JSON has no infinity, but JavaScript reads the word as one.
    return [n if math.isfinite(n) else str(n).replace("inf", "Infinity") for n in values]


def _by_label(tally: Tally) -> dict[str, int]:
    return dict(zip(map(str, tally.values.to_pylist()), tally.counts.tolist(), strict=True))


def _item_counts(
    held: Held, origin: dict[str, Any], numbers: dict[str, int], sides: list[list[list[int]]]
) -> dict[str, int]:
    """As recorded; or else what the rows of single items tell."""
    if counts := inventory_of(held.rows.schema):
        return counts
    labels, names = list(numbers), held.rows.column_names
    if not ({"segment", "status"} & set(names) or "next" in origin):
        for name, side in zip(set_columns(held.rows.schema) or SINGLES, sides, strict=True):
            own = held.rows[f"{name}_count" if f"{name}_count" in names else "count"].to_pylist()
            counts |= {labels[s[0]]: n for s, n in zip(side, own, strict=True) if len(s) == 1}
    return counts | {str(label): count for label, count in origin.get("top_items", [])}


def items_for_page(
    counts: dict[str, int], numbers: dict[str, int], rows: dict[str, int], codes: dict[str, str]
) -> dict[str, Any]:
    labels = list(numbers | counts)
    return {
        "labels": labels,
        "shown": {at: own for at, n in enumerate(labels) if (own := printable(n)) != n},
        "codes": {at: codes[label] for at, label in enumerate(labels) if label in codes},
        "counts": [counts.get(label) for label in labels],
        "rowCounts": [rows.get(label, 0) for label in labels],
    }


def page_of(kind: str, data: dict[str, Any], **values: Any) -> str:
    library = importlib.resources.files("plotly").joinpath("package_data/plotly.min.js")
    return render(
        f"kinds/{kind}.html", kind=kind, data=data, plotly=library.read_text("utf-8"), **values
    )
