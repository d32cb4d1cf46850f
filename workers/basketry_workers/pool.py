"""The one interface that every pool offers."""

import os
import platform
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, Protocol

Task = Callable[..., Any]
WINDOW_PER_WORKER = 4  # tasks in flight: enough that one slow task leaves no worker idle


class WorkerError(Exception):
    """Tasks cannot run or their data cannot be kept. The message names the cause and a fix."""


class Stopped(Exception):
    """Ends a task whose run was cancelled."""


class Handle(Protocol):
    """A payload kept in memory, on disk or on another machine, for as long as its handle lives."""

    nbytes: int

    def get(self) -> Any: ...


class Context:
    """A task's first argument."""

    def __init__(self, keep: Callable[[Any, bool], None], stop_flag: bytearray) -> None:
        self._keep = keep
        self.stop_flag = stop_flag  # one word, so that compiled code can watch it

    def keep(self, payload: Any, *, on_disk: bool = False) -> None:
        """Store something that has an `nbytes`; the driver gets a handle to it."""
        self._keep(payload, on_disk)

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

    workers: int
    shares_memory = True
    task_bytes: int | None = None  # the memory of one task, where it is not the driver's
    home = "this process"  # handles are valid in any pool with the same home

    def __init__(self) -> None:
        self.records: list[TaskRecord] = []

    def map(
        self, task: Task, calls: Iterable[tuple[Any, ...]], window: int | None = None
    ) -> Iterator[Outcome]:
        """The outcome of each call, in order. Calls are drawn only as the window has room."""
        window = window or WINDOW_PER_WORKER * self.workers
        pending: deque[Callable[[], Outcome]] = deque()
        for arguments in calls:
            pending.append(self.submit(task, arguments))
            if len(pending) >= window:
                yield self._recorded(pending.popleft()())
        while pending:
            yield self._recorded(pending.popleft()())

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
