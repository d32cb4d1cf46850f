"""Filtering a vector at a time.

One element at a time, each store's address would wait for the test before it.
"""

import numpy as np

from basketry.native.language import (
    INT_LANES,
    Ints,
    Vector,
    gather,
    lanes_equal,
    load,
    low_bits,
    popcount,
    store_lanes,
)


def lanes_left(at: int, end: int, lanes: int = INT_LANES) -> int:
    """A bit for each lane of the vector at `at` that lies before `end`."""
    return low_bits(min(lanes, end - at))


def append_lanes(target: np.ndarray, size: int, vector: Vector, lanes: int) -> int:
    """Returns the new size. A whole vector from the old one on is overwritten."""
    store_lanes(target, size, vector, lanes)
    return size + popcount(lanes)


def translate(source: Ints, start: int, end: int, table: Ints, dropped: int, target: Ints) -> int:
    """Write what the table gives for each element, unless that is `dropped`; return how many."""
    size = 0
    for at in range(start, end, INT_LANES):
        lanes = lanes_left(at, end)
        translated = gather(table, load(source, at), lanes)
        size = append_lanes(target, size, translated, lanes & ~lanes_equal(translated, dropped))
    return size
