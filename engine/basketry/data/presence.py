"""When a quantity means that an item is in a basket."""

import decimal
import numbers
from typing import Any

import numpy as np

from basketry.common.errors import BasketryError
from basketry.data.labels import label_of

QUANTITY_TYPES = (numbers.Real, decimal.Decimal, np.bool_)


def is_present(quantities: np.ndarray) -> np.ndarray:
    """True or above zero. What is missing in any way, as NaN, None or a masked cell, is absent."""
    values = np.ma.filled(quantities, 0) if hasattr(quantities, "mask") else np.asarray(quantities)
    if values.dtype.kind not in "biuf":
        values = np.array(list(map(_number, values.ravel().tolist()))).reshape(values.shape)
    return values if values.dtype == bool else values > 0


def _number(value: Any) -> float:
    if isinstance(value, QUANTITY_TYPES):
        return float(value)
    if label_of(value) is not None:
        raise BasketryError(f"A quantity must be a number, true or false, not {value!r:.60}.")
    return np.nan
