"""The one interface that every pool offers."""

import os
import platform
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, Protocol

type Task = Callable[..., Any]
type Keep = Callable[[tuple[Any, ...], bool, bool], None]
WINDOW_PER_WORKER = 4  # tasks in flight: enough that one slow task leaves no worker idle


class WorkerError(Exception):
    """Tasks cannot run or their data cannot be kept. The message names the cause and a fix."""


class Outage(WorkerError):
    """The cause may pass, so the same run is worth another try."""


class Stopped(Exception):
    """Ends a task whose run was cancelled."""


class Handle(Protocol):
    """A payload kept in memory, on disk or on another machine, for as long as its handle lives."""

    nbytes: int
    node: str | None  # the machine on which it stays, and to which its tasks go

    def get(self) -> Any: ...


class Wide(tuple[Any, ...]):
    """The arguments of a task that takes a crew: several cores of one machine."""


class Brief(tuple[Any, ...]):
    """The arguments of a task so short that handing it to a thread would cost more."""


class Context:
    """A task's first argument."""

    def __init__(self, keep: Keep, stop_flag: bytearray, cores: int = 1) -> None:
        self._keep = keep
        self.stop_flag = stop_flag  # one word, so that compiled code can watch it
        self.cores = cores

    def keep(self, *payloads: Any, on_disk: bool = False, stays: bool = False) -> None:
        """Store things that have an `nbytes`; the driver gets a handle to each.

        On a cluster, those of one call are one object, and tasks come to one that `stays`.
        """
        self._keep(payloads, on_disk, stays)

    def map(self, step: Callable[[Any], Any], inputs: Iterable[Any]) -> Iterator[Any]:
        """Each result in order, computed on this task's cores."""
        if self.cores == 1:
            yield from map(step, inputs)
            return
        with ThreadPoolExecutor(self.cores) as threads:
            yield from threads.map(step, inputs)

    def raise_if_stopped(self) -> None:
        if any(self.stop_flag):
            raise Stopped


class TaskRecord(NamedTuple):
    name: str
    seconds: float
    process: str
    attempt: int = 0


class Outcome(NamedTuple):
    """A task's return value, which is small, and handles to what it kept."""

    value: Any
    kept: list[Handle]
    record: TaskRecord


class Pool(ABC):
    """Runs `task(context, *arguments)`. A task may run twice, and must then give the same."""

    workers: int  # cores, which a cluster may gain or lose during a run
    crew = 1  # the cores of a `Wide` task
    nodes = 1
    shares_memory = True
    task_bytes: int | None = None  # the memory of one task, where it is not the driver's
    home = "this process"  # handles are valid in any pool with the same home

    def __init__(self) -> None:
        self.records: list[TaskRecord] = []
        self.objects = 0  # that a cluster has had to track

    @property
    def crews(self) -> int:
        return max(1, self.workers // self.crew)

    def expect(self, input_bytes: int) -> int:
        """Get ready for so much input, and return the number of workers to plan for."""
        return self.workers

    def map(
        self, task: Task, calls: Iterable[tuple[Any, ...]], depth: float = WINDOW_PER_WORKER
    ) -> Iterator[Outcome]:
        """The outcome of each call, in order. Calls are drawn only as the window has room.

        Tasks that need `depth` cores are in flight for each worker.
        """
        pending: deque[tuple[Callable[[], Outcome], int]] = deque()
        in_flight = 0
        for arguments in calls:
            cores = self.cores_for(arguments)
            pending.append((self.submit(task, arguments), cores))
            in_flight += cores
            del arguments  # which may hold the last handle to a payload
            while in_flight >= self.window(depth):
                in_flight -= pending[0][1]
                yield self._recorded(pending.popleft()[0]())
        while pending:
            yield self._recorded(pending.popleft()[0]())

    def window(self, depth: float) -> float:
        """In cores. One task more waits in line, or a worker would idle while the driver works."""
        return depth * self.workers + (depth == 1)

    def cores_for(self, arguments: tuple[Any, ...]) -> int:
        return self.crew if isinstance(arguments, Wide) else 1

    def _recorded(self, outcome: Outcome) -> Outcome:
        self.records.append(outcome.record)
        return outcome

    @abstractmethod
    def submit(self, task: Task, arguments: tuple[Any, ...]) -> Callable[[], Outcome]:
        """Start a task. The returned function waits for it."""

    @abstractmethod
    def share(self, payload: Any) -> Handle:
        """A handle through which many tasks can read one value of the driver's."""

    @abstractmethod
    def cancel(self) -> None:
        """Stop the tasks in flight. The pool can run others afterwards."""

    def close(self) -> None:
        self.cancel()


def run_timed(task: Task, context: Context, arguments: tuple[Any, ...]) -> tuple[Any, TaskRecord]:
    start = time.perf_counter()
    value = task(context, *arguments)
    process = f"{platform.node()}:{os.getpid()}"
    return value, TaskRecord(task.__name__, time.perf_counter() - start, process)
