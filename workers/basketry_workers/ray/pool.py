"""The pool whose tasks run on Ray.

What a task keeps is a result of that task, and the driver submits every task, so Ray can make
anything again that is lost with a node.
"""

import contextlib
import io
import pickle
import queue
import threading
import traceback
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import ray

from basketry_workers import machine
from basketry_workers.pool import (
    Context,
    Handle,
    Outcome,
    Pool,
    Stopped,
    Task,
    WorkerError,
    run_timed,
)
from basketry_workers.ray.session import connected
from basketry_workers.store import Held, Spilled

RETRIES = 4
WORTH_STAYING_NEAR = 1 << 20  # bytes of payloads
TASK_SHARE = 0.45  # of a worker's memory
WORKER_LIBRARIES = 250_000_000
LEAST_TASK_BYTES = 32_000_000


class Remote:
    """A payload in Ray's object store."""

    def __init__(self, reference: Any, nbytes: int) -> None:
        self.reference = reference
        self.nbytes = nbytes

    def get(self) -> Any:
        with _explained():
            return ray.get(self.reference)


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except ray.exceptions.TaskCancelledError:
        raise Stopped from None
    except ray.exceptions.RayError as error:
        raise WorkerError(f"A task failed on the cluster: {error}") from None


class RayPool(Pool):
    shares_memory = False

    def __init__(
        self, cluster: str, workers: int | None, memory: int | None, packages: Sequence[str]
    ) -> None:
        super().__init__()
        self._session = contextlib.ExitStack()
        self._session.enter_context(connected(cluster, workers or machine.usable_cores(), packages))
        nodes = [
            node["Resources"]
            for node in ray.nodes()
            if node["Alive"] and node["Resources"].get("CPU")
        ]
        cores = int(sum(node["CPU"] for node in nodes))
        self.workers = workers or max(1, cores)
        self._most_in_flight = workers if workers and workers < cores else None
        per_core = min((node.get("memory", 0) / node["CPU"] for node in nodes), default=2e9)
        self.task_bytes = max(
            LEAST_TASK_BYTES, int(((memory or per_core) - WORKER_LIBRARIES) * TASK_SHARE)
        )
        context = ray.get_runtime_context()
        self.home = f"{context.get_job_id()} on {context.get_node_id()}"
        self._execute = ray.remote(max_retries=RETRIES)(execute)
        self._running: set[Any] = set()
        self._sent: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()

    def map(
        self, task: Task, calls: Iterable[tuple[Any, ...]], window: int | None = None
    ) -> Iterator[Outcome]:
        return super().map(task, calls, self._most_in_flight or window)

    def submit(self, task: Task, arguments: tuple[Any, ...]) -> Callable[[], Outcome]:
        # Payloads go as arguments of their own, so that Ray places the task near them.
        packer = _Packer(call := io.BytesIO())
        packer.dump((task, arguments))
        references = map(self._reference, packer.handles)
        is_light = sum(handle.nbytes for handle in packer.handles) < WORTH_STAYING_NEAR
        placing = "SPREAD" if is_light else "DEFAULT"
        execute = self._execute.options(name=task.__name__, scheduling_strategy=placing)
        results = execute.remote(call.getvalue(), *references)
        self._running.add(results)
        return lambda: self._outcome(results)

    def _reference(self, handle: Remote | Held | Spilled) -> Any:
        if isinstance(handle, Remote):
            return handle.reference
        if handle not in self._sent:
            self._sent[handle] = ray.put(handle.get())
        return self._sent[handle]

    def _outcome(self, results: Any) -> Outcome:
        with _explained():
            *kept, last = list(results) or [results.completed()]
            ending = ray.get(last)
        self._running.discard(results)
        if isinstance(ending, BaseException):
            raise ending
        value, record, sizes = ending
        return Outcome(value, list(map(Remote, kept, sizes)), record)

    def share(self, payload: Any) -> Handle:
        return Remote(ray.put(payload), 0)

    def cancel(self) -> None:
        while self._running:
            ray.cancel(self._running.pop())

    def close(self) -> None:
        with self._session:
            self.cancel()


class _Packer(pickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, protocol=5)
        self.handles: list[Remote | Held | Spilled] = []

    def persistent_id(self, obj: Any) -> tuple[int, int] | None:
        if not isinstance(obj, Remote | Held | Spilled):
            return None
        self.handles.append(obj)
        return len(self.handles) - 1, obj.nbytes


class _Unpacker(pickle.Unpickler):
    def __init__(self, call: bytes, payloads: Sequence[Any]) -> None:
        super().__init__(io.BytesIO(call))
        self.payloads = payloads

    def persistent_load(self, pid: tuple[int, int]) -> Held:
        return Held(self.payloads[pid[0]], pid[1])


def execute(call: bytes, *payloads: Any) -> Iterator[Any]:
    """Yield each payload as it is kept, and last the task's ending: its result or its error.

    The task has a thread of its own, so that a cancellation can reach it through the stop flag.
    """
    task, arguments = _Unpacker(call, payloads).load()
    attempt = ray._private.worker.global_worker.core_worker.get_current_task_attempt_number()
    kept: queue.Queue[tuple[bool, Any]] = queue.Queue(1)
    sizes: list[int] = []

    def hand_over(is_last: bool, content: Any) -> None:
        while not any(context.stop_flag):
            with contextlib.suppress(queue.Full):
                kept.put((is_last, content), timeout=0.1)
                return

    def keep(payload: Any, _on_disk: bool) -> None:
        sizes.append(payload.nbytes)
        hand_over(False, payload)

    def work() -> None:
        try:
            value, record = run_timed(task, context, arguments)
            hand_over(True, (value, record._replace(attempt=attempt), sizes))
        except Exception as error:
            error.add_note(f"On a Ray worker:\n{traceback.format_exc()}")
            hand_over(True, error)

    context, is_last = Context(keep, bytearray(8)), False
    threading.Thread(target=work, daemon=True).start()
    try:
        while not is_last:
            with contextlib.suppress(queue.Empty):
                is_last, content = kept.get(timeout=0.1)
                yield content
    finally:
        context.stop_flag[0] = 1
