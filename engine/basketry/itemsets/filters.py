"""Conditions on itemsets that a search could not apply itself."""

from dataclasses import dataclass

import numpy as np

from basketry.itemsets.chunks import PlainSets, expand
from basketry.itemsets.count_index import CountIndex, build_index, make_part
from basketry.itemsets.kernels import index as kernels
from basketry.itemsets.kernels.families import ALL, CLOSED, GENERATORS
from basketry.itemsets.query import Chunk
from basketry.native.kernels.memory import Buffer
from basketry.runtime.run import Run
from basketry_workers import Context, Handle


@dataclass(frozen=True)
class Filter:
    kind: int
    index: CountIndex | None
    baskets: int
    lengths: range
    wanted: list[np.ndarray]  # masks by id: a set holds an item of each
    barred: np.ndarray
    least_value: int | None = None  # in units

    def apply(self, sets: PlainSets) -> PlainSets:
        lengths = np.diff(sets.offsets)
        kept = (lengths >= self.lengths.start) & (lengths < self.lengths.stop)
        for marked in self.wanted:
            kept &= sets.holding(marked) > 0
        if self.least_value is not None and sets.values is not None:
            kept &= sets.values >= self.least_value
        if self.barred.any():
            kept &= sets.holding(self.barred) == 0
        if self.index:
            verdicts = np.empty(len(kept), np.uint8)
            if self.kind == GENERATORS:
                kernels.mark_generators(
                    self.index.opened, sets.for_kernel(), self.baskets, Buffer(), verdicts
                )
            else:
                kernels.mark_unstruck(self.index.opened, sets.for_kernel(), verdicts)
            kept &= verdicts.view(bool)
        return sets.only(kept)


def index_for(
    run: Run, kind: int, precedence: np.ndarray, chunks: list[Chunk]
) -> CountIndex | None:
    """What a filter needs in order to tell which sets are of a kind."""
    if kind == ALL:
        return None
    if kind == GENERATORS:
        return build_index(run, precedence, chunks)
    call = precedence, [chunk.handle for chunk in chunks], kind == CLOSED
    (outcome,) = run.map("index", build_struck_part, [call])
    return CountIndex(precedence, outcome.kept)


def build_struck_part(
    context: Context, precedence: np.ndarray, chunks: list[Handle], only_equal: bool
) -> None:
    """One task, because a set strikes subsets that belong to other leaders."""
    blank, ids = CountIndex(precedence, []), np.arange(len(precedence))
    part = make_part(blank.opened, (chunk.get() for chunk in chunks), range(len(precedence)))
    index = blank.over([part])
    for chunk in chunks:
        context.raise_if_stopped()
        kernels.strike_subsets(index, expand(chunk.get(), ids).for_kernel(), only_equal)
    context.keep(part)
