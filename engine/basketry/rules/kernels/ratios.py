"""The five measures that every rule has, as functions of scalars or of arrays."""

from typing import Any

from basketry.native.kernel import kernel
from basketry.native.language import Floats, Longs


def support(both: Any, _left: Any, _right: Any, total: int) -> Any:
    return both / total


def confidence(both: Any, left: Any, _right: Any = 0, _total: int = 0) -> Any:
    return both / left


def lift(both: Any, left: Any, right: Any, total: int) -> Any:
    return both * total / (left * right)


def leverage(both: Any, left: Any, right: Any, total: int) -> Any:
    return (both * total - left * right) / (total * total)


def conviction(both: Any, left: Any, right: Any, total: int) -> Any:
    """Infinite at confidence 1, even where every basket holds the consequent."""
    return left * (total - right + (left == both)) / (total * (left - both))


@kernel
def usual_measures(both: Longs, left: Longs, right: Longs, total: int, out: Floats) -> None:
    """All five, one column after the other."""
    rows = len(both)
    for row in range(rows):
        counts = both[row], left[row], right[row], total
        out[row] = support(*counts)
        out[rows + row] = confidence(*counts)
        out[2 * rows + row] = lift(*counts)
        out[3 * rows + row] = leverage(*counts)
        out[4 * rows + row] = conviction(*counts)
