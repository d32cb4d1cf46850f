"""Baskets as the miners take them: labels, shards and their summary."""
