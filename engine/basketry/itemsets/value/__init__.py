"""What itemsets are worth, and the miner of those that are worth most."""
