"""`null_values`: a set's figures are taken over the rows in which all its columns are known."""

import numpy as np
import pandas as pd

from basketry.common import arrays
from basketry.common.options import Reading
from basketry.data.shard import positions_among
from basketry.itemsets.counting import count_sets
from basketry.mlxtend.common import check_flags
from basketry.reading.formats import matrices
from basketry.reading.loading import load
from basketry.rules.counting import Side, whole_sets
from basketry.runtime.run import Run


class Gaps:
    """Sets are of the frame's column positions."""

    def __init__(self, run: Run, df: pd.DataFrame) -> None:
        values, self.run, (self.rows, self.width) = df.to_numpy(), run, df.shape
        self.is_known = ~pd.isna(values)
        check_flags(values := np.where(self.is_known, values, False))
        self.is_true = values.astype(bool)
        items = arrays.from_numpy(np.arange(2 * self.width))
        both = matrices.from_dense(np.hstack([self.is_true, self.is_known]), items)
        self._data = load(run, both, Reading(as_is=True))
        self._places = positions_among(items, self._data.keys)

    def count(self, true: Side | None = None, known: Side | None = None) -> np.ndarray:
        """For each pair of sets: the rows in which the one is true and the other known."""
        sides = [true] if true else []
        sides += [(known[0], known[1] + self.width)] if known else []
        offsets, items = whole_sets(sides)
        return count_sets(self.run, self._data, offsets, self._places[items])

    def supports(self, sets: Side) -> np.ndarray:
        return self.count(true=sets) / np.maximum(1, self.count(known=sets))

    def candidates(self, min_support: float) -> pd.DataFrame:
        """As in mlxtend, sets are sought among the frequent columns, with gaps taken as true."""
        is_frequent = self.is_true.sum(0) / np.maximum(1, self.is_known.sum(0)) >= min_support
        return pd.DataFrame((self.is_true | ~self.is_known) & is_frequent)

    def rule_metrics(self, left: Side, right: Side) -> dict[str, np.ndarray]:
        """Those that do not follow from the three supports."""
        both, whole = self.count(true=whole_sets([left, right])), whole_sets([left, right])
        confidence, reverse = both / self.count(left, right), both / self.count(right, left)
        usual = self.supports(right)
        with np.errstate(divide="ignore", invalid="ignore"):
            return {
                "confidence": confidence,
                "lift": confidence / usual,
                "conviction": np.where(confidence < 1, (1 - usual) / (1 - confidence), np.inf),
                "certainty": np.where(usual < 1, (confidence - usual) / (1 - usual), 0),
                "kulczynski": (confidence + reverse) / 2,
                "representativity": self.count(known=whole) / self.rows,
            }
