"""What the functions of this layer share."""

import gc
from typing import Any

import numpy as np

from basketry.common.errors import BasketryError


class BadArgument(BasketryError, ValueError):
    """A ValueError too, as programs written for mlxtend expect."""


class MissingSubset(BasketryError, KeyError):
    """A KeyError too, as programs written for mlxtend expect."""


def refuse_null_values(null_values: bool) -> None:
    if null_values:
        raise BadArgument(
            "null_values=True is not supported. Fill the gaps first: df.fillna(False)."
        )


def frozensets(offsets: np.ndarray, items: np.ndarray) -> np.ndarray:
    """An array of the sets `items[offsets[i]:offsets[i + 1]]`, made a length at a time."""
    lengths, made = np.diff(offsets), np.empty(len(offsets) - 1, object)
    was_collecting = gc.isenabled()
    gc.disable()  # or it would search the new sets for cycles again and again
    try:
        for length in np.unique(lengths).tolist():
            rows = np.flatnonzero(lengths == length)
            columns: list[Any] = [items[offsets[rows] + at].tolist() for at in range(length)]
            made[rows] = np.fromiter(map(frozenset, zip(*columns, strict=True)), object, len(rows))
    finally:
        if was_collecting:
            gc.enable()
    return made
