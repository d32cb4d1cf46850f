"""mlxtend's frequent-pattern functions on basketry's engine. Needs pandas.

Change `from mlxtend.frequent_patterns import ...` and `from mlxtend.preprocessing import ...`
to `from basketry.mlxtend import ...`.
"""

from basketry.mlxtend.encoder import TransactionEncoder
from basketry.mlxtend.itemsets import apriori, fpgrowth, fpmax
from basketry.mlxtend.rules import association_rules

__all__ = ["TransactionEncoder", "apriori", "association_rules", "fpgrowth", "fpmax"]
