"""Apriori on the bit-encoded database, and the conventional one."""
