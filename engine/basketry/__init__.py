"""Exact frequent itemsets and association rules, on a laptop's cores or on a Ray cluster."""

import importlib
from typing import TYPE_CHECKING, Any

from basketry.common.errors import BasketryError, TemporaryError, TooManyResults

if TYPE_CHECKING:
    from basketry.api.baskets import Baskets
    from basketry.api.functions import (
        compare,
        count_itemsets,
        encode,
        findings,
        generate,
        holding,
        load,
        mine_itemsets,
        mine_next,
        mine_rules,
        partners,
        read,
    )
    from basketry.api.jobs import Job, list_jobs, submit
    from basketry.api.results import Comparison, Itemsets, Partners, Rules
    from basketry.output.rows import Rows

__version__ = "0.2.0"
__all__ = [
    "BasketryError",
    "Baskets",
    "Comparison",
    "Itemsets",
    "Job",
    "Partners",
    "Rows",
    "Rules",
    "TemporaryError",
    "TooManyResults",
    "compare",
    "count_itemsets",
    "encode",
    "findings",
    "generate",
    "holding",
    "list_jobs",
    "load",
    "mine_itemsets",
    "mine_next",
    "mine_rules",
    "partners",
    "read",
    "submit",
]
_HOMES = dict.fromkeys(["Job", "list_jobs", "submit"], "jobs") | dict.fromkeys(
    ["Comparison", "Itemsets", "Partners", "Rules"], "results"
)


def _load(name: str) -> Any:
    """Import NumPy and Arrow only when they are needed, so that `--help` answers at once."""
    if name not in __all__:
        raise AttributeError(f"module 'basketry' has no attribute {name!r}")
    return getattr(importlib.import_module(f"basketry.api.{_HOMES.get(name, 'functions')}"), name)


if not TYPE_CHECKING:  # a type checker would take any name for one of ours
    __getattr__ = _load


def __dir__() -> list[str]:
    return __all__
