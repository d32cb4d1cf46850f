"""Exact frequent itemsets and association rules, on a laptop's cores or on a Ray cluster."""

import importlib
from typing import TYPE_CHECKING, Any

from basketry.errors import BasketryError, TooManyResults

if TYPE_CHECKING:
    from basketry.api import count_itemsets, load, mine_itemsets, mine_rules, read
    from basketry.baskets import Baskets
    from basketry.jobs import Job, submit
    from basketry.quest import generate
    from basketry.results import Itemsets, Rules
    from basketry.storing import encode

__version__ = "0.1.0"
__all__ = [
    "BasketryError",
    "Baskets",
    "Itemsets",
    "Job",
    "Rules",
    "TooManyResults",
    "count_itemsets",
    "encode",
    "generate",
    "load",
    "mine_itemsets",
    "mine_rules",
    "read",
    "submit",
]
_HOMES = {"Job": "jobs", "submit": "jobs", "generate": "quest", "encode": "storing"}


def __getattr__(name: str) -> Any:
    """Import NumPy and Arrow only when they are needed, so that `--help` answers at once."""
    if name not in __all__:
        raise AttributeError(f"module 'basketry' has no attribute {name!r}")
    return getattr(importlib.import_module(f"basketry.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return __all__
