"""What the functions of this layer share."""

import numpy as np
import pandas as pd

from basketry.common.errors import BasketryError


class BadArgument(BasketryError, ValueError):
    """A ValueError too, as programs written for mlxtend expect."""


class MissingArgument(BasketryError, TypeError):
    """A TypeError too, as programs written for mlxtend expect."""


class MissingSubset(BasketryError, KeyError):
    """A KeyError too, as programs written for mlxtend expect."""


def check_flags(values: np.ndarray) -> None:
    if values.dtype != bool:
        is_missing = pd.isna(values)
        others = values[is_missing] if is_missing.any() else values[(values != 0) & (values != 1)]
        if len(others):
            raise BadArgument(
                f"A one-hot frame holds True, False, 0 or 1, but this one holds {others[0]}. "
                "Gaps need null_values=True, and basketry.mine_itemsets reads quantities."
            )
