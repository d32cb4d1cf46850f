"""The measures that thresholds test. Each is one division, of scalars in kernels or of arrays."""

from typing import Any


def confidence(both: Any, antecedent: Any) -> Any:
    return both / antecedent


def lift(both: Any, antecedent: Any, consequent: Any, baskets: int) -> Any:
    return both * baskets / (antecedent * consequent)
