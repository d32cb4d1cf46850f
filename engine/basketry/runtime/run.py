"""One run: its pool, its memory budget, its progress and its statistics."""

import contextlib
import functools
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sized
from typing import Any

from basketry.common.errors import BasketryError, TemporaryError
from basketry.common.options import Running
from basketry.common.wording import note
from basketry.runtime.progress import Progress
from basketry.runtime.trimming import give_back, trimming
from basketry_workers import Context, Outcome, Pool, WorkerError, machine
from basketry_workers.local import Crew, ThreadPool
from basketry_workers.pool import WINDOW_PER_WORKER, Outage, Task
from basketry_workers.store import Store

DEFAULT_SHARE = 0.8  # of the usable memory; the rest is for the page cache and other programs
LIBRARY_BYTES = 60_000_000  # what Arrow, LLVM and the allocators add once work starts
LEAST_ROOM = 32_000_000  # below this, pieces get too small to be worth their handles
# How the room is divided; the remainder covers the driver and what the allocators keep.
STORE_SHARE, TASKS_SHARE = 0.2, 0.36
LEAST_TASK_BYTES = 24_000_000  # a thread with the smallest pieces, and the pages that it keeps


class Run:
    def __init__(self, pool: Pool, store: Store, room: int, options: Running) -> None:
        self.pool = pool
        self.store = store
        self.room = room  # bytes that the run may add to this process
        self.options = options
        self.figures: Counter[str] = Counter()
        self.details: dict[str, Any] = {}
        self.progress = Progress()
        self.is_quiet = False  # whether questions keep their notes to themselves
        self._seconds: dict[str, float] = {}
        self._phases = ["plan"]
        self._since = time.perf_counter()

    @property
    def task_bytes(self) -> int:
        """The memory for each core of a task."""
        return self.pool.task_bytes or int(self.room * TASKS_SHARE) // self.pool.workers

    def reserve(self, size: int) -> None:
        """Leave the tasks and the store less, since the driver needs so much."""
        self.room = max(LEAST_ROOM, self.room - size)
        self.store.budget = min(self.store.budget, int(self.room * STORE_SHARE))
        self.store.trim()

    @contextlib.contextmanager
    def phase(self, name: str) -> Iterator[None]:
        """Charge the driver's time, waiting included, to a phase."""
        self._charge()
        self._phases.append(name)
        try:
            yield
        finally:
            self._charge()
            self._phases.pop()

    def map(
        self,
        phase: str,
        task: Task,
        calls: Iterable[tuple[Any, ...]],
        depth: float = WINDOW_PER_WORKER,
        total: int | None = None,
    ) -> Iterator[Outcome]:
        """`Pool.map`, timed, and shown as progress. `total` is the number of calls, if known."""
        outcomes, done = self.pool.map(task, calls, depth), 0
        while True:
            self.progress.update(phase, done, len(calls) if isinstance(calls, Sized) else total)
            with self.phase(phase):
                outcome = next(outcomes, None)
            if outcome is None:
                return
            done += 1
            self.store.trim()
            yield outcome

    def stats(self) -> dict[str, Any]:
        self._charge()
        records = self.pool.records
        return {
            "algorithm": self.options.algorithm,
            "seconds": {**self._seconds, "total": sum(self._seconds.values())},
            "passes": 0,
            "bytes_read": 0,
            **self.figures,
            **self.details,
            "bytes_spilled": self.store.spilled_bytes,
            "peak_memory": machine.peak_memory(),
            "workers": self.pool.workers,
            "processes": len({record.process for record in records}),
            "tasks": len(records),
            "objects": self.pool.objects,
            "retried_tasks": sum(record.attempt > 0 for record in records),
        }

    def _charge(self) -> None:
        now, phase = time.perf_counter(), self._phases[-1]
        self._seconds[phase] = self._seconds.get(phase, 0) + now - self._since
        self._since = now


def room_within(memory: int | None) -> int:
    if memory:
        give_back()
    budget = memory or _default_budget(int(time.monotonic()))
    return max(LEAST_ROOM, budget - machine.resident_memory() - LIBRARY_BYTES)


@functools.lru_cache(1)
def _default_budget(_second: int) -> int:
    """Small calls in a row share one look at the machine. What they hold does not change it."""
    return int(machine.usable_memory() * DEFAULT_SHARE)


def open_pool(options: Running, store: Store, room: int) -> Pool:
    if options.cluster is None:
        affordable = max(1, int(room * TASKS_SHARE) // LEAST_TASK_BYTES)
        return ThreadPool(store, min(affordable, options.workers or machine.usable_cores()))
    from basketry_workers.ray.pool import RayPool

    return RayPool(options.cluster, options.workers, options.memory, ("basketry",), note)


@contextlib.contextmanager
def start(options: Running) -> Iterator[Run]:
    room = room_within(options.memory)
    store = Store(int(room * STORE_SHARE))
    try:
        with contextlib.closing(open_pool(options, store, room)) as pool:
            run = Run(pool, store, room, options)
            with run.progress.shown(), trimming(store, room, bool(options.memory)):
                yield run
    except WorkerError as error:
        raise as_users_error(error) from error.__cause__
    except MemoryError:
        raise BasketryError(
            "The system refused more memory. Give a memory budget below its limit, "
            "or raise the threshold."
        ) from None


def as_users_error(error: WorkerError) -> BasketryError:
    return (TemporaryError if isinstance(error, Outage) else BasketryError)(str(error))


@contextlib.contextmanager
def on_own_cores(context: Context, task_bytes: int) -> Iterator[Run]:
    """A run inside a task."""
    with contextlib.closing(Crew(context)) as crew:
        crew.task_bytes = task_bytes
        yield Run(crew, crew.store, task_bytes * crew.workers, Running())
