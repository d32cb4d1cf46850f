"""Where tasks run: inline, on threads or on Ray. This package knows nothing of itemsets."""

from basketry_workers.pool import Brief, Context, Handle, Outcome, Pool, Wide, WorkerError

__all__ = ["Brief", "Context", "Handle", "Outcome", "Pool", "Wide", "WorkerError"]
