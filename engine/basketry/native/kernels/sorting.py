"""Sorting distinct integers, tuned for the few dozen that a basket or a node holds."""

import numpy as np

from basketry.native.language import (
    Ints,
    Longs,
    drop_lowest,
    lanes_below,
    load,
    low_bits,
    lowest_bit,
    popcount,
    sorted_lanes,
    store,
)

# Up to this length, counting smaller values with vectors beats merging.
RUN = 64


def sort_distinct(source: np.ndarray, target: np.ndarray, length: int, lanes: int) -> None:
    """Sort `source` into `target`, spoiling `source`. A vector holds `lanes` of its elements.

    Both need a vector to spare.
    """
    if length <= RUN:
        place_by_counting(source, target, length, lanes)
        return
    for start in range(0, length, RUN):
        place_by_counting(source[start:], target[start:], min(RUN, length - start), lanes)
    width = RUN
    while width < length:
        merge_runs(target, source, length, width)
        merge_runs(source, target, length, 2 * width)
        width *= 4


def place_by_counting(source: np.ndarray, target: np.ndarray, length: int, lanes: int) -> None:
    """Each value's place is the number of smaller ones: no comparison is a branch."""
    if length <= lanes:
        store(target, 0, sorted_lanes(load(source, 0), length))
        return
    valid = low_bits(length)
    for at in range(length):
        smaller = start = 0
        while start < length:
            smaller |= lanes_below(load(source, start), source[at]) << start
            start += lanes
        target[popcount(smaller & valid)] = source[at]


def sort_by_marking(source: Ints, target: Ints, length: int, marks: Longs) -> None:
    """For values that are dense among the bits of `marks`, which are zero before and after."""
    for at in range(length):
        marks[source[at] >> 6] |= 1 << (source[at] & 63)
    size = 0
    for at in range(len(marks)):
        word, marks[at] = marks[at], 0
        while word:
            target[size] = at << 6 | lowest_bit(word)
            size, word = size + 1, drop_lowest(word)


def merge_runs(source: np.ndarray, target: np.ndarray, length: int, width: int) -> None:
    for start in range(0, length, 2 * width):
        middle, end = min(start + width, length), min(start + 2 * width, length)
        left, right = start, middle
        for at in range(start, end):
            from_left = (right == end) | ((left < middle) & (source[left] < source[right]))
            target[at] = source[left if from_left else right]
            left += from_left
            right += 1 - from_left
