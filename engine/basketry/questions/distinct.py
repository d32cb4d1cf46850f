"""Choosing rules that differ: in their items, and in the baskets that hold them."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.data import labels as label_rules
from basketry.data.dataset import Dataset
from basketry.data.visits import VISITS, place_in_pair
from basketry.itemsets.chunks import PlainSets
from basketry.itemsets.counting import count_sets
from basketry.output.ordering import badness, order_by
from basketry.questions.kernels import mark_free
from basketry.rules.counting import whole_sets
from basketry.rules.schema import SIDES
from basketry.runtime.run import Run

SAME_BASKETS = 0.8  # the Jaccard index from which two rules hold in nearly the same baskets


class Candidates(NamedTuple):
    """Rules, by segment and from the best on."""

    segments: np.ndarray
    sets: PlainSets  # the places of both sides, and the count
    shared: PlainSets  # the items that no other may have, whatever their segment or visit


class Distinct:
    """The rules chosen so far, up to `top` in each segment. `shared` are positions of sides."""

    def __init__(
        self, run: Run, data: Dataset, schema: pa.Schema, shared: list[int], top: int
    ) -> None:
        self.run, self.data, self._shared, self._top = run, data, shared, top
        self._source = data.segments.source if data.segments else data
        self._labels = label_rules.for_results((self._source.visits or self._source).labels)[0]
        self.chosen = pa.Table.from_batches([], schema)

    def used_places(self) -> np.ndarray:
        """Those of the items that no further rule may have on a shared side."""
        items = self._candidates(self.chosen, np.arange(len(self.chosen))).shared.items
        if not self._source.visits:
            return items
        return np.concatenate([place_in_pair(items, visit) for visit in VISITS])

    def choose(self, rules: pa.Table) -> None:
        """Picks go by their items alone; one pass over the baskets then checks them all.

        The rules are worse than those chosen before.
        """
        rules = pa.concat_tables([self.chosen, rules]).combine_chunks()
        scores = (badness(rules, name) for name in ("leverage", "confidence"))
        order = order_by(rules, self._segments_of(rules), *scores)
        offered, is_found = self._candidates(rules, order), order < len(self.chosen)
        rows, unchecked = np.arange(len(order)), np.flatnonzero(is_found)
        while len(picks := self._picks(offered, rows, is_found)):
            alike = self._alike(offered, picks, np.concatenate([unchecked, picks]))
            ends = np.full(offered.segments[-1] + 1, len(order))  # of the picks that stand
            np.minimum.at(ends, offered.segments[alike], alike)
            is_found[picks := picks[picks < ends[offered.segments[picks]]]] = True
            # Where one repeats an earlier finding, more do, so all that are left are checked.
            rows = rows[ends[offered.segments[rows]] < len(order)]
            rows = self._free(offered, rows, is_found[rows])
            alike = self._alike(offered, rows[~is_found[rows]], np.concatenate([unchecked, picks]))
            rows, unchecked = rows[~np.isin(rows, alike)], picks[:0]
        self.chosen = arrays.take(rules, order[is_found])

    def _segments_of(self, rules: pa.Table) -> np.ndarray:
        segments = self.data.segments
        return segments.of_rows(rules) if segments else np.zeros(len(rules), np.int32)

    def _candidates(self, rules: pa.Table, order: np.ndarray) -> Candidates:
        parts = (arrays.list_parts(rules[side]) for side in SIDES)
        sides = [(ends, arrays.positions_in(own, self._labels)) for ends, own in parts]
        counts, shared = arrays.to_numpy(rules["count"]), [sides[at] for at in self._shared]
        if self._source.visits:
            sides = [(ends, place_in_pair(own, at)) for at, (ends, own) in enumerate(sides)]
        sets, items = (PlainSets(*whole_sets(own), counts).take(order) for own in (sides, shared))
        segments = self._segments_of(rules)[order]
        if self.data.segments:
            owners = np.repeat(segments, np.diff(sets.offsets))
            sets.items[:] = self.data.segments.find(owners, sets.items)
        return Candidates(segments, sets, items)

    def _picks(self, offered: Candidates, rows: np.ndarray, is_found: np.ndarray) -> np.ndarray:
        """The rules that would be chosen next, were none like another."""
        free = self._free(offered, rows, np.ones(len(rows), bool))
        return free[(arrays.ranks_in_runs(offered.segments[free]) < self._top) & ~is_found[free]]

    def _free(self, offered: Candidates, rows: np.ndarray, takes: np.ndarray) -> np.ndarray:
        """The rows whose items no earlier free row of their segment took. `takes` says which do."""
        takers, is_free = np.full(len(self._labels), -1, np.int32), np.empty(len(rows), bool)
        marks = takes.view(np.uint8), takers, is_free.view(np.uint8)
        mark_free(offered.shared.for_kernel(), offered.segments, rows, *marks)
        return rows[is_free]

    def _alike(self, offered: Candidates, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """The rows that hold in nearly the same baskets as an earlier one among the others."""
        later, earlier = _as_common(offered, rows, others)
        sets = [offered.sets.take(own) for own in (later, earlier)]
        pairs = np.arange(len(later))
        keys = [np.repeat(pairs, np.diff(own.offsets)) << 32 | own.items for own in sets]
        entries = np.sort(np.concatenate(keys))
        owners, places = np.divmod(entries[np.diff(entries, prepend=-1) > 0], 1 << 32)
        both = count_sets(self.run, self.data, arrays.offsets_of(np.bincount(owners)), places)
        return later[both >= SAME_BASKETS * (sets[0].counts + sets[1].counts - both)]


def _as_common(
    offered: Candidates, rows: np.ndarray, others: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a row and an earlier other. Only rules of a similar count can be alike."""

    def keys(own: np.ndarray, factor: float) -> np.ndarray:
        counts = (factor * offered.sets.counts[own]).astype(np.int64)
        return offered.segments[own].astype(np.int64) << 32 | counts

    others = others[np.argsort(keys(others, 1))]
    starts = np.searchsorted(keys(others, 1), keys(rows, SAME_BASKETS))
    stops = np.searchsorted(keys(others, 1), keys(rows, 1 / SAME_BASKETS), "right")
    owners = np.repeat(np.arange(len(rows)), stops - starts)
    later, earlier = rows[owners], others[starts[owners] + arrays.ranks_in_runs(owners)]
    return later[earlier < later], earlier[earlier < later]
