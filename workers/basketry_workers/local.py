"""Pools inside this process."""

import contextlib
import os
import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

from basketry_workers.pool import Brief, Context, Handle, Outcome, Pool, Task, run_timed
from basketry_workers.store import Held, Store

WAIT_SECONDS = 0.1
# By size, the threads of an earlier run. Each has a heap whose pages need not be fetched again.
_IDLE: dict[int, Any] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_IDLE.clear)


class InlinePool(Pool):
    """Runs each task at once, in the caller's thread."""

    workers = 1

    def __init__(self, store: Store) -> None:
        super().__init__()
        self.store = store
        self._stop_flag = bytearray(8)

    def submit(self, task: Task, arguments: tuple[Any, ...]) -> Callable[[], Outcome]:
        outcome = self._run(task, arguments, self._stop_flag)
        return lambda: outcome

    def share(self, payload: Any) -> Handle:
        return Held(payload, 0)

    def cancel(self) -> None:
        self._stop_flag[0] = 1
        self._stop_flag = bytearray(8)

    def _run(self, task: Task, arguments: tuple[Any, ...], stop_flag: bytearray) -> Outcome:
        kept: list[Handle] = []

        def keep(payloads: tuple[Any, ...], on_disk: bool, _stays: bool) -> None:
            kept.extend(self.store.put(payload, on_disk) for payload in payloads)
            self.store.trim()

        context = Context(keep, stop_flag, self.cores_for(arguments))
        context.raise_if_stopped()
        value, record = run_timed(task, context, arguments)
        self.store.trim()
        return Outcome(value, kept, record)


class ThreadPool(InlinePool):
    """Runs tasks on threads, which leaves the caller's free to notice Ctrl-C."""

    def __init__(self, store: Store, workers: int) -> None:
        super().__init__(store)
        self.workers = workers
        self._executor = _IDLE.pop(workers, None) or ThreadPoolExecutor(workers, "basketry")
        self._running: set[Future[Outcome]] = set()

    def submit(self, task: Task, arguments: tuple[Any, ...]) -> Callable[[], Outcome]:
        if isinstance(arguments, Brief):
            return super().submit(task, arguments)
        future = self._executor.submit(self._run, task, arguments, self._stop_flag)
        self._running.add(future)
        future.add_done_callback(self._running.discard)

        def result() -> Outcome:
            while not future.done():  # on Windows, a wait without an end ignores Ctrl-C
                with contextlib.suppress(TimeoutError):
                    future.exception(WAIT_SECONDS)
            return future.result()

        return result

    def close(self) -> None:
        self.cancel()
        error = sys.exception()  # which a signal may have raised while a lock was being taken
        is_reusable = not (self._running or error)
        if is_reusable and _IDLE.setdefault(self.workers, self._executor) is self._executor:
            return
        self._executor.shutdown(wait=False, cancel_futures=True)
        if not isinstance(error, KeyboardInterrupt):
            wait(self._running.copy())


class Crew(ThreadPool):
    """A task's own cores. What runs on them stays in memory, and stops when the task does."""

    def __init__(self, context: Context) -> None:
        super().__init__(Store(sys.maxsize), context.cores)
        self._stop_flag = context.stop_flag

    def submit(self, task: Task, arguments: tuple[Any, ...]) -> Callable[[], Outcome]:
        pool = InlinePool if self.workers == 1 else ThreadPool
        return pool.submit(self, task, arguments)

    def window(self, depth: float) -> float:
        return 1 if self.workers == 1 else super().window(depth)

    def cancel(self) -> None:
        """The flag is not this pool's to set."""
