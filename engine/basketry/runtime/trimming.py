"""Giving back the pages that a run no longer needs, when it comes near its budget."""

import contextlib
import threading
import time
from collections.abc import Iterator

import pyarrow as pa

from basketry_workers import machine
from basketry_workers.store import Store

NEAR_SHARE = 0.55  # of the room
SMALL_ROOM = 500_000_000
TIGHT_SECONDS, LOOSE_SECONDS = 0.003, 0.1
BETWEEN_TRIMS_SECONDS = 0.02  # for each thread


def give_back() -> None:
    pa.default_memory_pool().release_unused()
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
                store.release_pages()
                trim()
        is_near = False

    def trim() -> None:
        """Arrow's pool has a heap for each thread, which only that thread can trim."""
        if is_near and time.monotonic() > getattr(own, "next", 0):
            give_back()
            own.next = time.monotonic() + BETWEEN_TRIMS_SECONDS

    def start_watching() -> None:
        """Not in a short run, for which a thread is a real cost."""
        if time.monotonic() >= first_look and unstarted.acquire(blocking=False):
            store.trim = trim
            threading.Thread(target=watch, daemon=True).start()

    first_look = 0 if has_budget else time.monotonic() + LOOSE_SECONDS
    store.trim, unstarted = start_watching, threading.Lock()
    start_watching()
    try:
        with (
            machine.small_pages() if has_budget and room < SMALL_ROOM else contextlib.nullcontext()
        ):
            yield
    finally:
        done.set()
