"""Which items are above which, as a category is above its products."""

from typing import NamedTuple

import numpy as np

from basketry.common import arrays


class Ancestry(NamedTuple):
    """Pairs of an item and one of its ancestors. No set holds both of a pair."""

    lower: np.ndarray = np.zeros(0, np.int64)
    higher: np.ndarray = np.zeros(0, np.int64)

    def __bool__(self) -> bool:
        return len(self.lower) > 0

    def among(self, items: np.ndarray) -> Ancestry:
        """The pairs within some items, by their positions there."""
        if not self:
            return self
        size = 1 + max(self.lower.max(), self.higher.max(), items.max(initial=0))
        positions = np.full(size, -1)
        positions[items] = np.arange(len(items))
        lower, higher = positions[self.lower], positions[self.higher]
        kept = (lower >= 0) & (higher >= 0)
        return Ancestry(lower[kept], higher[kept])

    def related_to(self, marked: np.ndarray) -> np.ndarray:
        related = np.zeros_like(marked)
        related[self.lower[marked[self.higher]]] = related[self.higher[marked[self.lower]]] = True
        return related

    def lists(self, items: int) -> tuple[np.ndarray, np.ndarray]:
        """Where each item's ancestors start, and those; both empty if there are none."""
        if not self:
            return np.zeros(0, np.int32), np.zeros(0, np.int32)
        starts = arrays.offsets_of(np.bincount(self.lower, minlength=items))
        return starts, self.higher[np.argsort(self.lower, kind="stable")].astype(np.int32)
