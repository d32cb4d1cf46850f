"""What to tell a user whose threshold was too high."""

import math

from basketry.common.wording import counted, typed
from basketry.data.dataset import Dataset


def support_failed(what: str, data: Dataset, needed: int, best: int) -> str:
    return (
        f"No {what} reaches the minimum support ({counted(needed, 'basket')}); the best count is "
        f"{best}. Try {typed(min_count=best)} or "
        f"{typed(min_support=rounded_down(best / data.baskets))}."
    )


def rounded_down(value: float) -> float:
    scale = 10 ** (1 - math.floor(math.log10(value)))
    return float(f"{math.floor(value * scale) / scale:.2g}")
