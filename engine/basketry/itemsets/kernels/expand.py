"""Writing families out as sets, straight into Arrow's buffers."""

import numpy as np

from basketry.data.kernels.shards import take_lists
from basketry.itemsets.kernels.families import HEADER, copy_items, family_size, next_subset
from basketry.native.kernel import kernel
from basketry.native.kernels.filtering import append_lanes
from basketry.native.kernels.memory import Buffer, longs_in
from basketry.native.kernels.sorting import sort_distinct
from basketry.native.language import (
    INT_LANES,
    LONG_LANES,
    Floats,
    Ints,
    Longs,
    add_where,
    lanes_below,
    lanes_equal,
    load,
    low_bits,
    popcount,
    reinterpret,
    store,
    zeros,
)
from basketry.native.struct import Struct


class Expansion(Struct):
    """Set i is `items[offsets[i]:offsets[i + 1]]`: the `values` of its item ids, in id order."""

    min_length: int
    max_length: int
    values: Longs
    offsets: Ints
    items: Longs  # with a vector to spare
    counts: Longs
    start: int  # the families that hold the sets from this one up to `stop` are written
    stop: int
    skipped: int  # sets, of the families before those
    rows: int
    scratch: Buffer


@kernel
def expand_families(records: Ints, size: int, out: Expansion) -> None:
    at = out.offsets[0] = 0
    while at < size and out.skipped + out.rows < out.stop:
        count, fixed, optional = records[at], records[at + 1], records[at + 2]
        at += HEADER
        rows = 0 if out.rows else family_size(fixed, optional, out.min_length, out.max_length)[0]
        if not out.rows and out.skipped + rows <= out.start:
            out.skipped += rows
        elif optional == 0 and fixed <= INT_LANES:
            write_short_set(records[at:], fixed, count, out)
        else:
            write_family(records[at:], fixed, optional, count, out)
        at += fixed + optional


@kernel
def take_sets(offsets: Ints, items: Longs, rows: Longs, taken: Longs) -> None:
    take_lists(offsets, items, rows, taken)


@kernel
def write_supports(counts: Longs, totals: Longs, supports: Floats) -> None:
    """There is one total, or one for each count."""
    for row in range(len(counts)):
        supports[row] = counts[row] / (totals[row] if len(totals) > 1 else totals[0])


def write_short_set(ids: Ints, length: int, count: int, out: Expansion) -> None:
    start, vector = out.offsets[out.rows], load(ids, 0)
    for at in range(length):
        place = popcount(lanes_below(vector, ids[at]) & low_bits(length))
        out.items[start + place] = out.values[ids[at]]
    close_set(out, start + length, count)


def write_family(ids: Ints, fixed: int, optional: int, count: int, out: Expansion) -> None:
    """Subsets of the optional items come in the order of their masks."""
    length = fixed + optional
    room = length + INT_LANES
    needs = longs_in(out.scratch, 3 * room)  # the mask bit that each item needs
    values, unsorted = needs[room:], reinterpret(needs[2 * room :], np.int32)
    ordered = unsorted[room:]
    copy_items(ids, length, unsorted, 0)
    sort_distinct(unsorted, ordered, length, INT_LANES)
    store(needs, length, add_where(zeros(needs), -1, -1))  # lanes past the last item stay out
    for at in range(length):
        needs[at] = bit_among(ordered[at], ids[fixed:], optional)
        values[at] = out.values[ordered[at]]
    end = out.offsets[out.rows]
    mask = next_subset(0, fixed, optional, out.min_length, out.max_length)
    while mask < 1 << optional:
        for at in range(0, length, LONG_LANES):
            lanes = lanes_equal(load(needs, at) & ~mask, 0)
            end = append_lanes(out.items, end, load(values, at), lanes)
        close_set(out, end, count)
        mask = next_subset(mask + 1, fixed, optional, out.min_length, out.max_length)


def bit_among(item: int, ids: Ints, length: int) -> int:
    return lanes_equal(load(ids, 0), item) & low_bits(length)


def close_set(out: Expansion, end: int, count: int) -> None:
    out.counts[out.rows] = count
    out.rows += 1
    out.offsets[out.rows] = end
