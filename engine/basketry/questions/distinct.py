"""Choosing rules that differ: in their items, and in the baskets that hold them."""

import functools
import itertools
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.data import labels as label_rules
from basketry.data.dataset import Dataset
from basketry.itemsets.counting import count_sets
from basketry.rules.counting import whole_sets
from basketry.rules.schema import SIDES
from basketry.runtime.run import Run

SAME_BASKETS = 0.8  # the Jaccard index from which two rules hold in nearly the same baskets


@dataclass(eq=False, slots=True)
class Candidate:
    row: int  # among all that were offered
    segment: int
    count: int
    places: tuple[int, ...]  # in the dataset, or in the source of its segments
    shared: tuple[int, ...]  # the items that no other may have
    unlike: int = 0  # it is known to differ from so many of its segment's first findings


class Distinct:
    """The rules chosen so far, up to `top` in each segment. `shared` are positions of sides."""

    def __init__(self, run: Run, data: Dataset, shared: list[int], top: int) -> None:
        self.run, self.data, self._shared, self._top = run, data, shared, top
        source = data.segments.source if data.segments else data
        self._copies = 2 if source.visits else 1  # of each item
        self._labels = label_rules.for_results((source.visits or source).labels)[0]
        self._offered: list[pa.Table] = []
        self._found = defaultdict[int, list[Candidate]](list)

    def __len__(self) -> int:
        return sum(map(len, self._found.values()))

    def table(self, schema: pa.Schema) -> pa.Table:
        rows = [own.row for segment in sorted(self._found) for own in self._found[segment]]
        offered = pa.concat_tables([pa.Table.from_batches([], schema), *self._offered])
        return arrays.take(offered, np.array(rows, np.int64)).combine_chunks()

    def used_places(self) -> list[int]:
        return [item * self._copies + at for item in self._used()[0] for at in range(self._copies)]

    def choose(self, rules: pa.Table) -> None:
        """Picks go by their items alone; one pass over the baskets then checks them all."""
        candidates, found = self._candidates(rules), self._found
        self._offered.append(rules)
        while picks := self._with_free_items(candidates):
            alike = self._alike(
                [
                    (pick, earlier)
                    for segment, own in picks.items()
                    for at, pick in enumerate(own)
                    for earlier in _as_common(
                        pick.count, (found[segment] + own[:at])[pick.unlike :]
                    )
                ]
            )
            for segment, own in picks.items():
                found[segment] += own[: next((at for at, p in enumerate(own) if p in alike), None)]
            # Where one repeats an earlier finding, more do, so all that are left are checked.
            used, unsettled = self._used(), {own.segment for own in alike}
            candidates = [
                own
                for own in candidates
                if own.segment in unsettled and used[own.segment].isdisjoint(own.shared)
            ]
            alike = self._alike(self._with_findings(candidates))
            candidates = [own for own in candidates if own not in alike]
            for candidate in candidates:
                candidate.unlike = len(found[candidate.segment])

    def _candidates(self, rules: pa.Table) -> list[Candidate]:
        sides, segments = [], [0] * len(rules)
        for at, (offsets, items) in enumerate(arrays.list_parts(rules[side]) for side in SIDES):
            places = arrays.positions_in(items, self._labels) * self._copies + at % self._copies
            sides.append((offsets, places))
        if self.data.segments:
            segments = arrays.positions_in(rules["segment"], self.data.segments.labels).tolist()
        offsets, shared = whole_sets([sides[at] for at in self._shared])
        sets = _as_tuples(*whole_sets(sides)), _as_tuples(offsets, shared // self._copies)
        rows = itertools.count(sum(map(len, self._offered)))
        return list(map(Candidate, rows, segments, rules["count"].to_pylist(), *sets))

    def _with_findings(self, candidates: list[Candidate]) -> list[tuple[Candidate, Candidate]]:
        """Each with the findings that it may repeat."""

        @functools.cache
        def findings(segment: int, count: int, first: int) -> list[Candidate]:
            return _as_common(count, self._found[segment][first:])

        return [(c, own) for c in candidates for own in findings(c.segment, c.count, c.unlike)]

    def _used(self) -> dict[int, set[int]]:
        used = {s: {i for own in found for i in own.shared} for s, found in self._found.items()}
        return defaultdict(set, used)

    def _with_free_items(self, candidates: list[Candidate]) -> dict[int, list[Candidate]]:
        used, picks = self._used(), dict[int, list[Candidate]]()
        room = defaultdict(
            lambda: self._top, {s: self._top - len(own) for s, own in self._found.items()}
        )
        for own in candidates:
            if room[own.segment] and used[own.segment].isdisjoint(own.shared):
                room[own.segment] -= 1
                picks.setdefault(own.segment, []).append(own)
                used[own.segment].update(own.shared)
        return picks

    def _alike(self, pairs: list[tuple[Candidate, Candidate]]) -> set[Candidate]:
        """The first of each pair whose two rules hold in nearly the same baskets."""
        sets = [{*a.places, *b.places} for a, b in pairs]
        lengths = np.array(list(map(len, sets)), np.int64)
        places = np.array([item for own in sets for item in own], np.int64)
        if self.data.segments:
            segments = np.array([a.segment for a, _ in pairs], np.int64)
            places = self.data.segments.find(np.repeat(segments, lengths), places)
        counts = count_sets(self.run, self.data, arrays.offsets_of(lengths, np.int64), places)
        return {
            a
            for (a, b), both in zip(pairs, counts.tolist(), strict=True)
            if both >= SAME_BASKETS * (a.count + b.count - both)
        }


def _as_common(count: int, rules: list[Candidate]) -> list[Candidate]:
    """Only rules of a similar count can hold in nearly the same baskets."""
    return [own for own in rules if min(count, own.count) >= SAME_BASKETS * max(count, own.count)]


def _as_tuples(offsets: np.ndarray, items: np.ndarray) -> list[tuple[int, ...]]:
    whole = tuple(items.tolist())
    return [whole[start:end] for start, end in itertools.pairwise(offsets.tolist())]
