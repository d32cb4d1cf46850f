"""Families: the compact form in which every miner reports itemsets.

A family is some fixed items, its leader first, with any subset of some optional items (perfect
extensions). All its sets have one count. A record is `count, fixed, optional, items...`.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from basketry.native.kernels.memory import Buffer, ints_in, longs_in
from basketry.native.language import (
    INT_LANES,
    Ints,
    Longs,
    ask_host,
    highest_bit,
    load,
    popcount,
    store,
)
from basketry.native.struct import Struct

HEADER = 3
NEVER = 2**31 - 1  # a count that no set has
# A listed family has at most 2**12 sets, so that chunks stay near their size.
MOST_OPTIONAL = 12
CHUNK_ROWS = 1 << 18  # enough to hide a task's overhead
USUAL_ITEMS = 16  # where sets are longer than this, a chunk has fewer

ALL, CLOSED, MAXIMAL, GENERATORS = range(4)
LIST, COUNT, BEST = range(3)
# Counts fall into bands: one each up to 2**(this + 1), and above that 2**this for each doubling.
BAND_BITS = 8
BANDS = (34 - BAND_BITS) << BAND_BITS


class Families(NamedTuple):
    """A chunk of records, with how many sets and items they expand to within the length limits."""

    records: np.ndarray
    size: int
    min_length: int
    max_length: int
    rows: int
    entries: int
    first_leader: int
    last_leader: int
    worth: np.ndarray | None = None  # of each set, once that has been added up

    @property
    def nbytes(self) -> int:
        return self.records.nbytes + (0 if self.worth is None else self.worth.nbytes)


class Collector(Struct):
    """Where a miner reports: it lists families, counts them, or finds the count of a rank."""

    mode: int
    min_count: int  # rises in BEST mode
    min_length: int
    max_length: int
    # LIST
    records: Buffer
    chunk_rows: int
    size: int
    rows: int
    entries: int
    last_leader: int
    # COUNT: how many families have each number of fixed and optional items
    spectrum: Buffer
    spectrum_width: int
    # BEST: how many sets have a count in each band, and how many at or above `min_count`
    histogram: Longs
    rank: int  # COUNT: if above 0, the search ends once it has counted more families
    held: int

    if TYPE_CHECKING:  # Python's own, which no kernel sees
        deliver: Callable[[Families], None]

    def serve(self, request: int) -> None:
        """Hand over the records written so far."""
        if self.size:
            records = self.records.copy(np.int32, self.size + INT_LANES)
            leaders = int(records[HEADER]), self.last_leader
            limits = self.min_length, self.max_length
            self.deliver(Families(records, self.size, *limits, self.rows, self.entries, *leaders))
        self.size = self.rows = self.entries = 0


def report(out: Collector, count: int, path: Ints, fixed: int, spare: Ints, optional: int) -> None:
    """Take the family of the first `fixed` items of `path` and the first `optional` of `spare`."""
    if fixed + optional < out.min_length or fixed > out.max_length:
        return
    if out.mode == COUNT:
        count_families(out, fixed, optional, 1)
        return
    rows, entries = family_size(fixed, optional, out.min_length, out.max_length)
    if out.mode == BEST:
        keep_best(out, count, rows)
        return
    at = out.size
    out.size = at + HEADER + fixed + optional
    records = ints_in(out.records, out.size)
    records[at], records[at + 1], records[at + 2] = count, fixed, optional
    copy_items(path, fixed, records, at + HEADER)
    copy_items(spare, optional, records, at + HEADER + fixed)
    out.last_leader = path[0]
    out.rows += rows
    out.entries += entries
    if out.rows >= out.chunk_rows or out.entries >= USUAL_ITEMS * out.chunk_rows:
        ask_host(out, 0)


def copy_items(
    source: np.ndarray, length: int, target: np.ndarray, at: int, lanes: int = INT_LANES
) -> None:
    """Copy whole vectors of `lanes` elements, so up to a vector past the end is overwritten."""
    done = 0
    while done < length:
        store(target, at + done, load(source, done))
        done += lanes


def count_families(out: Collector, fixed: int, optional: int, families: int) -> None:
    at = fixed * out.spectrum_width + optional
    longs_in(out.spectrum, (fixed + 1) * out.spectrum_width)[at] += families
    out.held += families
    if 0 < out.rank < out.held:
        out.min_count = NEVER


def family_size(fixed: int, optional: int, min_length: int, max_length: int) -> tuple[int, int]:
    """How many of a family's sets have a fit length, and their items in all."""
    if fixed >= min_length and fixed + optional <= max_length:
        return 1 << optional, (2 * fixed + optional << optional) >> 1
    rows = entries = 0
    ways = 1
    for chosen in range(min(optional, max_length - fixed) + 1):
        if fixed + chosen >= min_length:
            rows += ways
            entries += ways * (fixed + chosen)
        ways = ways * (optional - chosen) // (chosen + 1)
    return rows, entries


def next_subset(mask: int, fixed: int, optional: int, min_length: int, max_length: int) -> int:
    """From `mask` on, the first subset of the optional items that gives a set of a fit length."""
    while mask < 1 << optional:
        if fixed + popcount(mask) > max_length:
            mask += mask & -mask  # the masks in between only add items
        elif fixed + popcount(mask) < min_length:
            mask += 1
        else:
            break
    return mask


def band_of(count: int) -> int:
    shift = max(0, highest_bit(count) - BAND_BITS)
    return (shift << BAND_BITS) + (count >> shift)


def least_of_band(band: int) -> int:
    shift = max(0, (band >> BAND_BITS) - 1)
    return (band - (shift << BAND_BITS)) << shift


def keep_best(out: Collector, count: int, rows: int) -> None:
    """Once enough sets reach a band, only those in higher bands can change which that is."""
    out.histogram[band_of(count)] += rows
    out.held += rows
    while out.held >= out.rank:
        lowest = band_of(out.min_count)
        out.held -= out.histogram[lowest]
        out.min_count = least_of_band(lowest + 1)
