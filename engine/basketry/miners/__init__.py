"""The algorithms that find frequent sets. Each reports them as chunks of families."""
