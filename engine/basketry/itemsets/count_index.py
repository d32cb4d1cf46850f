"""Building the count index in parts, by leader, and opening it in a task."""

import functools
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from basketry.common import arrays
from basketry.common.errors import BasketryError
from basketry.itemsets.chunks import PlainSets, are_few
from basketry.itemsets.kernels import index as kernels
from basketry.itemsets.kernels.families import Families
from basketry.itemsets.query import Chunk
from basketry.native.struct import StructArray
from basketry.runtime.run import Run
from basketry_workers import Brief, Context, Handle
from basketry_workers.store import random_access

PART_ROWS = 1 << 16
BYTES_PER_SET = 128  # while a part is built and sent
NO_SLOTS = np.zeros(8, np.int64)


class Part(NamedTuple):
    """The tables of the leaders from `first` on."""

    first: int
    starts: np.ndarray
    slots: np.ndarray

    @property
    def nbytes(self) -> int:
        return self.slots.nbytes


@dataclass
class CountIndex:
    precedence: np.ndarray
    parts: list[Handle]

    @functools.cached_property
    def opened(self) -> kernels.Index:
        return self.over([random_access(part) for part in self.parts])

    def over(self, parts: list[Part]) -> kernels.Index:
        words = np.empty(2 * len(self.precedence), np.int64)
        kernels.draw_words(words)
        tables = np.tile([NO_SLOTS.ctypes.data, len(NO_SLOTS)], (len(self.precedence), 1))
        for first, starts, slots in parts:
            own = tables[first : first + len(starts) - 1]
            own[:, 0], own[:, 1] = slots.ctypes.data + 8 * starts[:-1], np.diff(starts)
        return kernels.Index(
            precedence=self.precedence, words=words, tables=StructArray(tables, parts)
        )


def build_index(run: Run, precedence: np.ndarray, chunks: list[Chunk]) -> CountIndex:
    blank = run.pool.share(CountIndex(precedence, []))
    share = sum(chunk.extent.rows for chunk in chunks) // (2 * run.pool.workers)
    rows = max(PART_ROWS, min(share, run.task_bytes // BYTES_PER_SET))  # every task opens them all
    call = Brief if are_few(chunks) else tuple
    calls = [call((blank, *plan)) for plan in _plan_parts(precedence, chunks, rows)]
    return CountIndex(precedence, [done.kept[0] for done in run.map("index", build_part, calls)])


def _plan_parts(
    precedence: np.ndarray, chunks: list[Chunk], rows: int
) -> Iterator[tuple[list[Handle], range]]:
    """Each leader belongs to one part, which gets every chunk that holds some of its sets."""
    firsts = precedence[[chunk.extent.first_leader for chunk in chunks]]
    lasts = precedence[[chunk.extent.last_leader for chunk in chunks]]
    ends = np.cumsum([chunk.extent.rows for chunk in chunks]) // rows
    edges = arrays.sorted_once(
        [*firsts[:1], *lasts[np.flatnonzero(np.diff(ends)) + 1] + 1, *lasts[-1:] + 1]
    )
    for first, stop in itertools.pairwise(edges):
        own = chunks[np.searchsorted(lasts, first) : np.searchsorted(firsts, stop)]
        yield [chunk.handle for chunk in own], range(first, stop)


def build_part(context: Context, blank: Handle, chunks: list[Handle], leaders: range) -> None:
    context.keep(make_part(blank.get().opened, (chunk.get() for chunk in chunks), leaders))


def make_part(
    index: kernels.Index, batches: Iterable[PlainSets | Families], leaders: range
) -> Part:
    """Tables for those of the sets that the leaders lead."""
    identified, rows = [], np.zeros(len(leaders), np.int64)
    for sets in batches:
        own, entries = arrays.empty(sets.rows, np.int32), arrays.empty(2 * sets.rows, np.int64)
        if isinstance(sets, PlainSets):
            kernels.identify_sets(index, sets.for_kernel(), own, entries)
        else:
            limits = sets.min_length, sets.max_length
            kernels.identify_families(index, sets.records[: sets.size], *limits, own, entries)
        identified.append((own, entries))
        rows += np.bincount(own, minlength=leaders.stop)[leaders.start : leaders.stop]
    # Half empty, so that probes are short, and whole cache lines long.
    starts = arrays.offsets_of(8 * (rows // 2 + 1), np.int64)
    part = Part(leaders.start, starts, arrays.empty(starts[-1], np.int64))
    part.slots[:] = 0
    if sum(kernels.insert_entries(*found, *part) for found in identified):
        raise BasketryError("Two itemsets have the same 96-bit key. Rename any item to go on.")
    return part
