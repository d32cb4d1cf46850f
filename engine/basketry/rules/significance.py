"""The level that a rule's p-values must reach, given how many rules could have been found.

These are Webb's layered critical values: rules of length L share level / 2**(L - 1), so that all
lengths together spend at most the level, and each possible rule of that length gets an equal part.
"""

import functools
import math

import numpy as np

from basketry.common.options import RuleOptions
from basketry.data.dataset import Dataset
from basketry.rules.kernels.splitting import ANTECEDENT, CONSEQUENT, LONGEST_RULE
from basketry.rules.measures import Counts, log_p_values


def log_levels(options: RuleOptions, data: Dataset, sides: np.ndarray) -> np.ndarray:
    """A row for each segment, by rule length. `sides` says where each frequent item may stand."""
    if options.significance is None:
        return np.zeros((0, LONGEST_RULE + 1))
    longest = min(LONGEST_RULE, data.longest, options.max_length or LONGEST_RULE)
    if options.max_antecedent and options.max_consequent:
        longest = min(longest, options.max_antecedent + options.max_consequent)
    level = math.log(options.significance)

    @functools.cache
    def levels(*items: int) -> list[float]:
        own = [-math.inf] * (LONGEST_RULE + 1)
        for length in range(2, longest + 1):
            if rules := possible_rules(options, length, *items):
                own[length] = level - math.log(rules << length - 1)
        return own

    kinds = ANTECEDENT, CONSEQUENT, ANTECEDENT | CONSEQUENT
    items = np.transpose([data.by_segment(sides == kind) for kind in kinds]).astype(np.int64)
    return np.array([levels(*own) for own in items.tolist()])


def possible_rules(
    options: RuleOptions, length: int, only_left: int, only_right: int, either: int
) -> int:
    fewest = max(1, length - (options.max_antecedent or length))
    most = min(length - 1, options.max_consequent or length)
    return sum(
        math.comb(either, shared)
        * math.comb(only_right, right - shared)
        * math.comb(only_left + either - shared, length - right)
        for right in range(fewest, most + 1)
        for shared in range(max(0, right - only_right), min(right, either) + 1)
    )


def least_significant_counts(baskets: np.ndarray, log_levels: np.ndarray) -> np.ndarray:
    """By segment. At best both sides are in the same baskets; beyond half of all, p rises again."""
    counts, level = np.ones_like(baskets), log_levels.max(axis=1) + 1e-9
    while True:
        fails = log_p_values(Counts(counts, counts, counts, baskets)) > level
        if not (goes_on := fails & (2 * counts < baskets) & np.isfinite(level)).any():
            return np.where(fails, baskets + 1, counts)
        counts += goes_on
