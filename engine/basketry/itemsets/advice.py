"""What to tell a user whose threshold was too high."""

import math

from basketry.common.options import Asking
from basketry.common.wording import counted, typed
from basketry.data.dataset import Dataset


def support_failed(what: str, data: Dataset, options: Asking, best: int) -> str:
    lower = {"min_count": best, "min_support": rounded_down(best / data.baskets)}
    return (
        f"No {what} is in {counted(data.least_count(options), 'basket')}; the best count is "
        f"{best}. Try {typed(**{name: lower[name] for name in lower if name in options.given()})}."
    )


def rounded_down(value: float) -> float:
    scale = 10 ** (1 - math.floor(math.log10(value)))
    return float(f"{math.floor(value * scale) / scale:.2g}")
