"""Payloads held in memory up to a budget, and past it in temporary files.

The files have no names, so the system removes them however the process ends.
"""

import mmap
import os
import pickle
import tempfile
import threading
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from basketry_workers.pool import Handle, WorkerError

ALIGNMENT = 64
# A file goes when its last payload does. Files grow with the total, so few are ever open.
SMALLEST_FILE = 1 << 28
FILES_PER_DOUBLING = 16


class Held:
    """A payload in memory."""

    node: str | None = None

    def __init__(self, payload: Any, nbytes: int) -> None:
        self.payload = payload
        self.nbytes = nbytes

    def get(self) -> Any:
        return self.payload


class SpillFile:
    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile(prefix="basketry-", buffering=0)  # noqa: SIM115
        weakref.finalize(self, self.file.close)
        self.lock = threading.Lock()
        self.size = 0
        self._pages, self._mappings = memoryview(b""), list[mmap.mmap]()

    def append(self, data: memoryview) -> slice:
        with self.lock:
            start = self.file.seek(self.size + -self.size % ALIGNMENT)
            self.size = start + len(data)
            while data:
                data = data[self.file.write(data) :]
            return slice(start, self.size)

    def read(self, span: slice) -> np.ndarray:
        content = rest = np.empty(span.stop - span.start, np.uint8)
        while len(rest):
            rest = rest[self._read_at(span.stop - len(rest), rest.data) :]
        return content

    def _read_at(self, offset: int, room: memoryview) -> int:
        """Forked children share the file's position, so reading must not depend on it."""
        if hasattr(os, "preadv"):
            return os.preadv(self.file.fileno(), [room], offset)
        with self.lock:  # where there is no fork
            self.file.seek(offset)
            return self.file.readinto(room)

    def mapped(self, span: slice) -> memoryview:
        """Payloads share a mapping, because each holds a file descriptor."""
        with self.lock:
            if len(self._pages) < span.stop:
                self._mappings.append(mmap.mmap(self.file.fileno(), 0, access=mmap.ACCESS_READ))
                self._pages = memoryview(self._mappings[-1])
            return self._pages[span]

    def release_pages(self) -> None:
        """They count as the process's memory, and come back from the file when they are touched."""
        for pages in self._mappings if hasattr(mmap, "MADV_DONTNEED") else ():
            pages.madvise(mmap.MADV_DONTNEED)


class Spilled:
    """A payload on disk. Only its arrays are there; the rest of its pickle stays in memory."""

    node: str | None = None

    def __init__(self, payload: Any, file: SpillFile) -> None:
        buffers: list[pickle.PickleBuffer] = []
        self.outline = pickle.dumps(payload, protocol=5, buffer_callback=buffers.append)
        self.file = file
        self.spans = [file.append(buffer.raw()) for buffer in buffers]
        self.nbytes = sum(span.stop - span.start for span in self.spans)

    def get(self) -> Any:
        return pickle.loads(self.outline, buffers=map(self.file.read, self.spans))

    def __reduce__(self) -> tuple[Any, ...]:
        return Held, (self.get(), self.nbytes)

    def mapped(self) -> Any:
        """The payload, with its arrays paged in as they are touched."""
        return pickle.loads(self.outline, buffers=map(self.file.mapped, self.spans))


class Store:
    def __init__(self, budget: int) -> None:
        self.budget = budget
        self.held_bytes = self.spilled_bytes = 0
        self._lock = threading.RLock()  # a handle may be collected while this is held
        self._writing = threading.local()
        self.trim: Callable[[], None] = lambda: None  # for threads that have let go of memory
        self._files: weakref.WeakSet[SpillFile] = weakref.WeakSet()

    @property
    def room(self) -> int:
        return max(0, self.budget - self.held_bytes)

    def put(self, payload: Any, on_disk: bool = False) -> Handle:
        size = payload.nbytes
        with self._lock:
            if size <= self.room and not on_disk:
                self._account(size)
                held = Held(payload, size)
                weakref.finalize(held, self._account, -size).atexit = False
                return held
        try:
            spilled = Spilled(payload, self._file())
        except OSError as error:
            raise WorkerError(
                f"Data past the memory budget could not be written to {tempfile.gettempdir()} "
                f"({error.strerror}). Free space there, set TMPDIR to a larger disk, "
                "or allow more memory."
            ) from error
        with self._lock:
            self.spilled_bytes += spilled.nbytes
        return spilled

    def release_pages(self) -> None:
        with self._lock:
            files = list(self._files)
        for file in files:
            file.release_pages()

    def _account(self, change: int) -> None:
        with self._lock:
            self.held_bytes += change

    def _file(self) -> SpillFile:
        """Each thread appends to a file of its own."""
        file: SpillFile | None = getattr(self._writing, "file", None)
        if file is None or file.size > max(SMALLEST_FILE, self.spilled_bytes // FILES_PER_DOUBLING):
            file = self._writing.file = SpillFile()
            with self._lock:
                self._files.add(file)
        return file


def random_access(handle: Handle) -> Any:
    """A payload of which only a little will be read."""
    return handle.mapped() if isinstance(handle, Spilled) else handle.get()
