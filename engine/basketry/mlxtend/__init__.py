"""mlxtend's frequent-pattern functions on basketry's engine. Needs pandas.

Change `from mlxtend.frequent_patterns import ...` and `from mlxtend.preprocessing import ...`
to `from basketry.mlxtend import ...`.
"""

from typing import TYPE_CHECKING, Any

from basketry.mlxtend.itemsets import apriori, fpgrowth, fpmax, hmine
from basketry.mlxtend.rules import association_rules

if TYPE_CHECKING:
    from basketry.mlxtend.encoder import TransactionEncoder

__all__ = ["TransactionEncoder", "apriori", "association_rules", "fpgrowth", "fpmax", "hmine"]


def __getattr__(name: str) -> Any:
    """The encoder imports scikit-learn, which takes a second."""
    if name != "TransactionEncoder":
        raise AttributeError(f"module 'basketry.mlxtend' has no attribute {name!r}")
    from basketry.mlxtend.encoder import TransactionEncoder

    return TransactionEncoder
