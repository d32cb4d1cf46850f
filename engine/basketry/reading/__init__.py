"""From whatever the user gave to shards: formats give columns, and layouts give baskets."""
