"""Questions that are built on itemsets and rules."""
