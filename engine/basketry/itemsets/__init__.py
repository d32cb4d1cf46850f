"""Frequent itemsets: the question, what all miners share, and one folder for each miner."""
