"""The `auto` miner: depth first, with a form chosen for each node's baskets."""
