"""The columns of partners."""

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.common.wording import named
from basketry.output.question import Kind

MEASURES = ("confidence", "lift", "leverage")
LABELS = ("item_label", "partner_label")


def partner_schema(item_type: pa.DataType, has_labels: bool) -> pa.Schema:
    columns = {"item": item_type, "rank": pa.int64(), "partner": item_type}
    columns |= dict.fromkeys(("count", "item_count", "partner_count"), pa.int64())
    columns |= dict.fromkeys(MEASURES, pa.float64())
    return pa.schema(columns | dict.fromkeys(LABELS if has_labels else (), pa.string()))


def _baskets_in(rows: pa.Table) -> int:
    """By the first row's lift, or by its leverage if the two were never together."""
    if not len(rows):
        return 0
    names = "count", "item_count", "partner_count", "lift", "leverage"
    both, left, right, lift, leverage = (arrays.to_numpy(rows[name])[0] for name in names)
    return round(lift * left * right / both if both else np.sqrt(-left * right / leverage))


PARTNERS = Kind(
    "partners",
    "partner",
    partner_schema(pa.string(), False),
    "leverage",
    (named("of"),),
    baskets_in=_baskets_in,
    sides=("item", "partner"),
    in_order=True,
)
