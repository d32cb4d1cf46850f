"""Where a basket is a pair of visits, each item has two places: as bought earlier, and later."""

from typing import Any

import numpy as np

EARLIER, LATER = VISITS = range(2)


def place_in_pair(items: np.ndarray, visit: Any) -> np.ndarray:
    """An absent item, which is -1, stays negative."""
    return len(VISITS) * items + visit


def items_and_visits(items: int) -> tuple[np.ndarray, np.ndarray]:
    """By place, for so many items."""
    return np.divmod(np.arange(len(VISITS) * items), len(VISITS))
