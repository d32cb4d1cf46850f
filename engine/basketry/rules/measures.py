"""The measures of a rule, each a function of four counts."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from basketry.common import arrays
from basketry.common.options import EXTRA_MEASURES, USUAL_MEASURES
from basketry.rules.kernels import fisher, ratios

P_BITS = 37  # 11 digits


class Counts(NamedTuple):
    """Baskets with both sides, with the antecedent, with the consequent, and in all."""

    both: np.ndarray
    left: np.ndarray
    right: np.ndarray
    total: Any  # one number, or one for each rule

    @property
    def excess(self) -> Any:
        """`both` beyond what independence gives, times `total`. Exact."""
        return self.both * self.total - self.left * self.right

    @property
    def either(self) -> Any:
        return self.left + self.right - self.both


def _ratio(top: Any, bottom: Any, if_undefined: float) -> Any:
    return np.where(bottom == 0, if_undefined, top / bottom)


def _zhang(c: Counts) -> Any:
    return _ratio(c.excess, np.maximum(c.both * (c.total - c.left), c.left * (c.right - c.both)), 0)


def _phi(c: Counts) -> Any:
    spread = np.sqrt(c.left * (c.total - c.left)) * np.sqrt(c.right * (c.total - c.right))
    return _ratio(c.excess, spread, 0)


def _fisher_p(c: Counts) -> Any:
    return from_logs(log_p_values(c))


def log_p_values(c: Counts) -> np.ndarray:
    totals = np.full(len(c.both), c.total, np.int64)
    fisher.log_p_values(c.both, c.left, c.right, totals, log_p := np.empty(len(c.both)))
    return log_p


def from_logs(log_p: np.ndarray) -> np.ndarray:
    """Without the last digits, whose noise would part equal chances."""
    fractions, exponents = np.frexp(np.exp(log_p))
    return np.ldexp(np.rint(np.ldexp(fractions, P_BITS)), exponents - P_BITS)


FORMULAS: dict[str, Callable[[Counts], Any]] = {
    "zhang": _zhang,
    "jaccard": lambda c: c.both / c.either,
    "certainty": lambda c: _ratio(c.excess, c.left * (c.total - c.right), 0),
    "kulczynski": lambda c: (c.both / c.left + c.both / c.right) / 2,
    "cosine": lambda c: c.both / np.sqrt(c.left * c.right),
    "all_confidence": lambda c: c.both / np.maximum(c.left, c.right),
    "imbalance": lambda c: np.abs(c.left - c.right) / c.either,
    "odds_ratio": lambda c: (
        c.both * (c.total - c.either) / ((c.left - c.both) * (c.right - c.both))
    ),
    "phi": _phi,
    "chi_squared": lambda c: c.total * _phi(c) ** 2,
    "fisher_p": _fisher_p,
    "added_value": lambda c: c.excess / (c.left * c.total),
}


def columns_for(wanted: Iterable[str]) -> list[str]:
    """The usual measures, then the other wanted ones."""
    names = [n for name in wanted for n in (EXTRA_MEASURES if name == "all" else [name])]
    return [*USUAL_MEASURES, *(name for name in dict.fromkeys(names) if name in FORMULAS)]


def compute(counts: Counts, names: Sequence[str]) -> list[np.ndarray]:
    usual: list[np.ndarray] = []
    is_usual = tuple(names[: len(USUAL_MEASURES)]) == USUAL_MEASURES
    if is_usual and np.isscalar(counts.total):  # in one pass, not twenty
        out = arrays.empty(len(USUAL_MEASURES) * len(counts.both), float)
        ratios.usual_measures(*counts, out)
        usual = list(out.reshape(len(USUAL_MEASURES), -1))
    with np.errstate(divide="ignore", invalid="ignore"):
        return usual + [
            FORMULAS[name](counts) if name in FORMULAS else getattr(ratios, name)(*counts)
            for name in names[len(usual) :]
        ]
