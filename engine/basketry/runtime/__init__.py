"""What every stage runs within: a pool, a memory budget, progress and statistics."""
