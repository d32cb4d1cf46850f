"""The best that a rule could be, knowing only its count, or that and its antecedent's.

With the count fixed, no measure gains when either side becomes commoner. So a rule is at its best
where both sides are as rare as the count and the constraints allow. There are two exceptions: any
`imbalance` may be 0, and `chi_squared` also grows where the sides avoid each other.
"""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from basketry.common import arrays
from basketry.itemsets.counting import count_sets
from basketry.itemsets.query import UNLIMITED
from basketry.output.ordering import Bar, turned
from basketry.rules import measures
from basketry.rules.kernels import ratios
from basketry.rules.kernels.splitting import ANTECEDENT, CONSEQUENT
from basketry.rules.measures import Counts
from basketry.rules.space import RuleSpace
from basketry.rules.tasks import BARRED

FEW_NAMED = 8  # up to so many items of a side, every combination of them is counted
FIRST_COUNTS, MOST_COUNTS = 256, 1 << 20  # that are tried at a time


class Bounds(NamedTuple):
    by: str
    baskets: int
    least_left: int
    least_right: int
    min_confidence: float
    below_confidence: float
    min_lift: float

    @classmethod
    def of(cls, space: RuleSpace, below_confidence: float) -> Bounds:
        options, rarest = space.options, (_rarest(space, side) for side in (ANTECEDENT, CONSEQUENT))
        limits = options.min_confidence, below_confidence, options.min_lift or 0
        return cls(options.by, space.data.baskets, next(rarest), next(rarest), *limits)

    def at_best(self, both: np.ndarray, left: Any = 0) -> tuple[np.ndarray, Counts]:
        """For which counts a rule can exist and meet the thresholds, and the best of each."""
        left = np.maximum(np.maximum(both, left), self.least_left)
        left = np.maximum(left, (both / self.below_confidence).astype(np.int64))
        best = Counts(both, left, np.maximum(both, self.least_right), self.baskets)
        exists = (best.either <= self.baskets) & (ratios.confidence(*best) >= self.min_confidence)
        exists &= ratios.lift(*best) >= self.min_lift
        return exists, Counts(both[exists], left[exists], best.right[exists], self.baskets)

    def may_reach(self, bar: Bar | None, both: np.ndarray, sizes: Any, left: Any = 0) -> np.ndarray:
        possible, best = self.at_best(both, left)
        if bar and self.by != "value":  # which the counts do not bound
            hope = np.nan_to_num(
                badness_of(best, self.by), nan=-np.inf, posinf=np.inf, neginf=-np.inf
            )
            if self.by == "imbalance":
                hope[:] = 0
            elif self.by == "chi_squared":  # where phi is negative, its square is below this
                hope = np.minimum(hope, -self.baskets * (1 - self.min_confidence + 1e-9))
            own = np.broadcast_to(sizes, both.shape)[possible]
            possible[possible] = bar.is_reached_by(hope, best.both, own)
        return possible

    def may_be_significant(self, both: np.ndarray, log_level: float) -> np.ndarray:
        possible, best = self.at_best(both)
        possible[possible] = measures.log_p_values(best) <= log_level
        return possible

    def least_confidences(
        self, bar: Bar | None, counts: np.ndarray, sizes: np.ndarray
    ) -> np.ndarray:
        """For each set, the least at which one of its rules may reach the bar."""
        both, own = np.unique(counts, return_inverse=True)
        low, high = both.copy(), np.full(len(both), self.baskets)  # the commonest antecedent
        while (low < high).any():
            middle = (low + high + 1) // 2
            reaches = self.may_reach(bar, both, 0, middle)
            low, high = (
                np.where(reaches, middle, low),
                np.where(reaches, high, np.maximum(low, middle - 1)),
            )
        least = np.maximum(self.min_confidence, both / low)[own]
        is_tied = counts == -bar.rarity if bar else False  # only there does the size matter
        reaches = self.may_reach(bar, both, 0)[own]
        if np.any(is_tied):
            reaches[is_tied] = self.may_reach(bar, counts[is_tied], sizes[is_tied])
        return np.where(reaches, least, BARRED)


def badness_of(counts: Counts, by: str) -> np.ndarray:
    """NaN where the measure is undefined."""
    values = counts.both if by == "count" else measures.compute(counts, [by])[0]
    return turned(values.astype(float), by)


def first_count(test: Callable[[np.ndarray], np.ndarray], start: int, stop: int) -> int:
    """The lowest from `start` up to `stop` that passes."""
    step = FIRST_COUNTS
    while start <= stop:
        if (passes := test(np.arange(start, min(start + step, stop + 1)))).any():
            return start + int(passes.argmax())
        start, step = start + step, min(4 * step, MOST_COUNTS)
    return UNLIMITED


def _rarest(space: RuleSpace, side: int) -> int:
    """No frequent side is in fewer baskets."""
    data, most = space.data, space.most_items(side)
    places = np.flatnonzero((space.sides & side > 0) & (data.counts >= space.floor))
    if most <= 1 or len(places) <= 1:
        return int(data.counts[places].min(initial=data.baskets))
    if len(places) > FEW_NAMED or not data.shards:
        return 0
    sets = [own for size in range(1, most + 1) for own in itertools.combinations(places, size)]
    offsets = arrays.offsets_of(np.array(list(map(len, sets))), np.int64)
    counts = count_sets(space.run, data, offsets, np.concatenate(sets))
    return int(counts[counts >= space.floor].min())
