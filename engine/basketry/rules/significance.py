"""The level that a rule's p-values must reach, given how many rules could have been found.

These are Webb's layered critical values: rules of length L share level / 2**(L - 1), so that all
lengths together spend at most the level, and each possible rule of that length gets an equal part.
"""

import math

import numpy as np

from basketry.common.options import RuleOptions
from basketry.rules.kernels.splitting import ANTECEDENT, CONSEQUENT

LONGEST_RULE = 64


def log_levels(options: RuleOptions, sides: np.ndarray) -> np.ndarray:
    """By rule length. `sides` says where each frequent item may stand."""
    if options.significance is None:
        return np.zeros(0)
    levels = np.zeros(LONGEST_RULE + 1)
    for length in range(2, LONGEST_RULE + 1):
        rules = possible_rules(options, sides, length)
        levels[length] = math.log(options.significance) - math.log(max(1, rules) << length - 1)
    return levels


def possible_rules(options: RuleOptions, sides: np.ndarray, length: int) -> int:
    only_left, only_right, either = (
        int(np.count_nonzero(sides == side))
        for side in (ANTECEDENT, CONSEQUENT, ANTECEDENT | CONSEQUENT)
    )
    fewest = max(1, length - (options.max_antecedent or length))
    most = min(length - 1, options.max_consequent or length)
    return sum(
        math.comb(either, shared)
        * math.comb(only_right, right - shared)
        * math.comb(only_left + either - shared, length - right)
        for right in range(fewest, most + 1)
        for shared in range(min(right, either) + 1)
    )
