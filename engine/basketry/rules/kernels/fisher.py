"""Fisher's exact test, one-sided."""

import math

from basketry.native.kernel import kernel
from basketry.native.language import Floats, Longs

STIRLING_FROM = 16  # from here up, the series below is good to the last digit
NEGLIGIBLE = 1e-17


def log_factorial(n: int) -> float:
    if n < STIRLING_FROM:
        product = 1.0
        for factor in range(2, n + 1):
            product *= factor
        return math.log(product)
    square = float(n) * n
    series = (1 / 12 - (1 / 360 - (1 / 1260 - 1 / 1680 / square) / square) / square) / n
    return (n + 0.5) * math.log(n) - n + 0.5 * math.log(2 * math.pi) + series


def log_choose(n: int, k: int) -> float:
    return log_factorial(n) - log_factorial(k) - log_factorial(n - k)


def log_tail(both: int, left: int, right: int, total: int) -> float:
    """The log of the chance of an overlap of `both` or more, for `both` above its mean."""
    first = log_choose(right, both) + log_choose(total - right, left - both)
    term = terms = 1.0
    while both < min(left, right) and term > NEGLIGIBLE * terms:
        term *= float(left - both) * (right - both) / (both + 1) / (total - left - right + both + 1)
        terms += term
        both += 1
    return first - log_choose(total, left) + math.log(terms)


def log_p_value(both: int, left: int, right: int, total: int) -> float:
    """The log of the chance that independent `left` and `right` of `total` overlap this much."""
    if both <= max(0, left + right - total):
        return 0.0
    if both * total > left * right:
        return log_tail(both, left, right, total)
    return math.log(1 - math.exp(log_tail(left - both + 1, left, total - right, total)))


@kernel
def log_p_values(both: Longs, left: Longs, right: Longs, total: int, out: Floats) -> None:
    for row in range(len(out)):
        out[row] = log_p_value(both[row], left[row], right[row], total)
