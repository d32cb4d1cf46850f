"""The pool whose tasks run on Ray.

What a task keeps is a result of that task, and the driver submits every task, so Ray can make
anything again that is lost with a node.
"""

import contextlib
import io
import math
import weakref
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from basketry_workers import machine
from basketry_workers.pool import Handle, Outcome, Pool, Task, WorkerError
from basketry_workers.ray.capacity import BYTES_PER_WORKER, Capacity
from basketry_workers.ray.execution import Packer, Remote, execute, explained, missing_library
from basketry_workers.ray.session import connected
from basketry_workers.store import Held, Spilled

RETRIES = 4
WORTH_STAYING_NEAR = 1 << 20  # bytes of payloads
TASK_SHARE = 0.45  # of a worker's memory
WORKER_LIBRARIES = 250_000_000
LEAST_TASK_BYTES = 32_000_000


class RayPool(Pool):
    shares_memory = False

    def __init__(
        self,
        cluster: str,
        workers: int | None,
        memory: int | None,
        packages: Sequence[str],
        say: Callable[[str], None],
    ) -> None:
        super().__init__()
        self._session = contextlib.ExitStack()
        self._session.enter_context(connected(cluster, workers or machine.usable_cores(), packages))
        self._asked, self._memory, self._capacity = workers, memory, Capacity(say)
        self._session.callback(self._capacity.release)
        context = ray.get_runtime_context()
        self.home = f"{context.get_job_id()} on {context.get_node_id()}"
        self._execute = ray.remote(max_retries=RETRIES)(execute)
        self._running: set[Any] = set()
        self._sent: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()

    @property
    def workers(self) -> int:  # type: ignore[override]
        return self._asked or self._capacity.now().cores

    @property
    def crew(self) -> int:  # type: ignore[override]
        return min(self._capacity.now().crew, self.workers)

    @property
    def nodes(self) -> int:  # type: ignore[override]
        return self._capacity.now().nodes

    @property
    def task_bytes(self) -> int:  # type: ignore[override]
        budget = self._memory or self._capacity.now().memory_per_core
        return max(LEAST_TASK_BYTES, int((budget - WORKER_LIBRARIES) * TASK_SHARE))

    def expect(self, input_bytes: int) -> int:
        wanted = self._asked or math.ceil(input_bytes / BYTES_PER_WORKER)
        self._capacity.request(wanted)
        return max(wanted, self.workers)

    def window(self, depth: float) -> float:
        """A task takes a while to arrive, so the next one waits in line, unless that is barred."""
        if self._asked and self._asked < self._capacity.now().cores:
            return self._asked - self._asked % self.crew
        return max(2, depth) * max(self.workers, self._capacity.requested)

    def submit(self, task: Task, arguments: tuple[Any, ...]) -> Callable[[], Outcome]:
        packer, cores = Packer(call := io.BytesIO()), self.cores_for(arguments)
        packer.dump((task, tuple(arguments)))
        execute = self._execute.options(
            name=task.__name__, num_cpus=cores, scheduling_strategy=_placing(packer.handles)
        )
        results = execute.remote(call.getvalue(), cores, *map(self._reference, packer.objects))
        self._running.add(results)
        return lambda: self._outcome(results)

    def _reference(self, own: Any) -> Any:
        if not isinstance(own, Held | Spilled):
            return own
        if own not in self._sent:
            self._sent[own] = ray.put(own.get())
        return self._sent[own]

    def _outcome(self, results: Any) -> Outcome:
        with explained():
            *references, last = list(results) or [results.completed()]
            ending = ray.get(last)
        self._running.discard(results)
        self.objects += len(references) + 2  # with the task's ending, and its stream
        if isinstance(ending, BaseException):
            advice = isinstance(ending, ImportError) and missing_library(str(ending))
            raise WorkerError(advice) if advice else ending
        kept: list[Handle] = [
            Remote(reference, size, place if len(sizes) > 1 else None, node)
            for reference, (sizes, node) in zip(references, ending.objects, strict=True)
            for place, size in enumerate(sizes)
        ]
        return Outcome(ending.value, kept, ending.record)

    def share(self, payload: Any) -> Handle:
        self.objects += 1
        return Remote(ray.put(payload), 0)

    def cancel(self) -> None:
        while self._running:
            ray.cancel(self._running.pop())

    def close(self) -> None:
        with self._session:
            self.cancel()


def _placing(handles: Sequence[Handle]) -> Any:
    """Ray's own choice takes a task from its data as soon as that node is busy."""
    by_node = Counter[str | None]()
    for handle in handles:
        by_node[handle.node] += handle.nbytes
    if by_node.total() < WORTH_STAYING_NEAR:
        return "SPREAD"
    ((node, _),) = by_node.most_common(1)
    return NodeAffinitySchedulingStrategy(node, soft=True) if node else "DEFAULT"
