"""Fisher's exact test."""

import math

from basketry.native.kernel import kernel
from basketry.native.language import Floats, Longs

STIRLING_FROM = 16  # from here up, the series below is good to the last digit
NEGLIGIBLE, ROUNDING = 1e-17, 1e-7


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
    first = log_chance(both, left, right, total)
    term = terms = 1.0
    while both < min(left, right) and term > NEGLIGIBLE * terms:
        term *= float(left - both) * (right - both) / (both + 1) / (total - left - right + both + 1)
        terms += term
        both += 1
    return first - log_choose(total, left) + math.log(terms)


def log_p_value(both: int, left: int, right: int, total: int) -> float:
    """The log of the chance that independent `left` and `right` of `total` overlap this much."""
    left, right = min(left, right), max(left, right)  # so a rule turned round rounds alike
    if both <= max(0, left + right - total):
        return 0.0
    if both * total > left * right:
        return log_tail(both, left, right, total)
    return math.log(1 - math.exp(log_tail(left - both + 1, left, total - right, total)))


@kernel
def log_p_values(both: Longs, left: Longs, right: Longs, totals: Longs, out: Floats) -> None:
    for row in range(len(out)):
        out[row] = log_p_value(both[row], left[row], right[row], totals[row])


def log_chance(both: int, left: int, right: int, total: int) -> float:
    """Of exactly this overlap, but for a term that does not depend on it."""
    return log_choose(right, both) + log_choose(total - right, left - both)


def log_two_sided(both: int, left: int, right: int, total: int) -> float:
    """The log of the chance of an overlap that is no likelier than this one."""
    if both * total < left * right:
        both, right = left - both, total - right
    likeliest, level = (
        (left + 1) * (right + 1) // (total + 2),
        log_chance(both, left, right, total) + ROUNDING,
    )
    if log_chance(likeliest, left, right, total) <= level:
        return 0.0
    lowest = max(0, left + right - total)
    low, high = lowest - 1, likeliest  # the highest overlap on the other side that counts is `low`
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (
            (middle, high) if log_chance(middle, left, right, total) <= level else (low, middle)
        )
    tail = log_tail(both, left, right, total)
    if low >= lowest:
        tail += math.log1p(math.exp(log_tail(left - low, left, total - right, total) - tail))
    return min(0.0, tail)


@kernel
def log_two_sided_p_values(
    both: Longs, left: Longs, right: Longs, totals: Longs, out: Floats
) -> None:
    for row in range(len(out)):
        out[row] = log_two_sided(both[row], left[row], right[row], totals[row])
