"""Giving back the pages that a run no longer needs, when it comes near its budget."""

import contextlib
import threading
import time
from collections.abc import Iterator

import pyarrow as pa

from basketry_workers import machine
from basketry_workers.store import Store

USUAL_POOL = pa.default_memory_pool()
NEAR_SHARE = 0.6  # of the room
TIGHT_SECONDS, LOOSE_SECONDS = 0.003, 0.1
BETWEEN_TRIMS_SECONDS = 0.02  # for each thread


def give_back() -> None:
    USUAL_POOL.release_unused()
    machine.trim_heap()


@contextlib.contextmanager
def trimming(store: Store, room: int, has_budget: bool) -> Iterator[None]:
    """Allocators keep freed pages for a while, and a spilled index keeps those that it has read."""
    near, done = machine.resident_memory() + room * NEAR_SHARE, threading.Event()
    is_near, own = False, threading.local()

    def watch() -> None:
        nonlocal is_near
        while not done.wait(TIGHT_SECONDS if has_budget or store.spilled_bytes else LOOSE_SECONDS):
            if is_near := machine.resident_memory() > near:
                pa.set_memory_pool(pa.system_memory_pool())  # which gives large blocks back at once
                store.release_pages()
                trim()
        is_near = False
        if pa.default_memory_pool().backend_name != USUAL_POOL.backend_name:
            pa.set_memory_pool(USUAL_POOL)

    def trim() -> None:
        """Arrow's pool has a heap for each thread, which only that thread can trim."""
        if is_near and time.monotonic() > getattr(own, "next", 0):
            give_back()
            own.next = time.monotonic() + BETWEEN_TRIMS_SECONDS

    store.trim = trim
    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        done.set()
