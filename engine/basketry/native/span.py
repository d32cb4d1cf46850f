"""An array as kernels see it, for when they run as plain Python."""

from typing import Any

import numpy as np


def inside(place: int | slice, length: int) -> Any:
    if isinstance(place, slice):
        place = slice(place.start or 0, length if place.stop is None else place.stop)
        is_inside = 0 <= place.start <= length and 0 <= place.stop <= length
    else:
        is_inside = 0 <= (place := int(place)) < length
    if not is_inside:
        raise IndexError(f"index {place} is outside an array of length {length}")
    return place


class Span(np.ndarray):
    """An array whose elements are Python's numbers."""

    def __getitem__(self, place: Any) -> Any:
        place = inside(place, len(self))
        return super().__getitem__(place) if isinstance(place, slice) else self.item(place)

    def __setitem__(self, place: Any, value: Any) -> None:
        super().__setitem__(inside(place, len(self)), np.array(value).astype(self.dtype))

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    __str__ = __repr__
