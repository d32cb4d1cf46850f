"""A task's way to a Ray worker, and how it runs there."""

import contextlib
import io
import pickle
import queue
import threading
import traceback
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import ray

from basketry_workers.pool import Context, Outage, Stopped, TaskRecord, WorkerError, run_timed
from basketry_workers.store import Held, Spilled


class Remote:
    """A payload in Ray's object store. With a `place`, it is one of several in its object."""

    def __init__(
        self, reference: Any, nbytes: int, place: int | None = None, node: str | None = None
    ) -> None:
        self.reference, self.nbytes, self.place, self.node = reference, nbytes, place, node

    def get(self) -> Any:
        with explained():
            return _picked(ray.get(self.reference), self.place)


def _picked(content: Any, place: int | None) -> Any:
    return content if place is None else content[place]


@contextlib.contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except ray.exceptions.TaskCancelledError:
        raise Stopped from None
    except ray.exceptions.RayError as error:
        if missing := missing_library(str(error)):
            raise WorkerError(missing) from None
        raise Outage(f"A task failed on the cluster: {error}") from None


def missing_library(text: str) -> str | None:
    """Advice, if a node's error is about a library that it lacks."""
    _, found, rest = text.rpartition("No module named ")
    if not found:
        return None
    return (
        f"A node of the cluster lacks the module {rest.split()[0]}. Install basketry on every "
        "node, which brings its libraries along, or name it under `pip` in the runtime environment."
    )


class Packer(pickle.Pickler):
    """Pickles a call without its payloads, which go as arguments of their own."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, protocol=5)
        self.handles: list[Remote | Held | Spilled] = []
        self.objects: dict[Any, int] = {}  # references, or handles to what the driver holds

    def persistent_id(self, obj: Any) -> tuple[int, int | None, int] | None:
        if not isinstance(obj, Remote | Held | Spilled):
            return None
        self.handles.append(obj)
        own, place = (obj.reference, obj.place) if isinstance(obj, Remote) else (obj, None)
        return self.objects.setdefault(own, len(self.objects)), place, obj.nbytes


class _Unpacker(pickle.Unpickler):
    def __init__(self, call: bytes, objects: Sequence[Any]) -> None:
        super().__init__(io.BytesIO(call))
        self.objects = objects

    def persistent_load(self, pid: tuple[int, int | None, int]) -> Held:
        return Held(_picked(self.objects[pid[0]], pid[1]), pid[2])


class Ending(NamedTuple):
    value: Any
    record: TaskRecord
    objects: list[tuple[list[int], str | None]]  # the sizes of each one's payloads, and its node


def execute(call: bytes, cores: int, *objects: Any) -> Iterator[Any]:
    """Yield each object as it is kept, and last the task's `Ending` or its error.

    The task has a thread of its own, so that a cancellation can reach it through the stop flag.
    """
    task, arguments = _Unpacker(call, objects).load()
    attempt = ray._private.worker.global_worker.core_worker.get_current_task_attempt_number()
    node = ray.get_runtime_context().get_node_id()
    kept: queue.Queue[tuple[bool, Any]] = queue.Queue(1)
    made: list[tuple[list[int], str | None]] = []

    def hand_over(is_last: bool, content: Any) -> None:
        while not any(context.stop_flag):
            with contextlib.suppress(queue.Full):
                kept.put((is_last, content), timeout=0.1)
                return

    def keep(payloads: tuple[Any, ...], _on_disk: bool, stays: bool) -> None:
        made.append(([payload.nbytes for payload in payloads], node if stays else None))
        hand_over(False, payloads[0] if len(payloads) == 1 else payloads)

    def work() -> None:
        try:
            value, record = run_timed(task, context, arguments)
            hand_over(True, Ending(value, record._replace(attempt=attempt), made))
        except Exception as error:
            error.add_note(f"On a Ray worker:\n{traceback.format_exc()}")
            hand_over(True, error)

    context, is_last = Context(keep, bytearray(8), cores), False
    threading.Thread(target=work, daemon=True).start()
    try:
        while not is_last:
            with contextlib.suppress(queue.Empty):
                is_last, content = kept.get(timeout=0.1)
                yield content
    finally:
        context.stop_flag[0] = 1
