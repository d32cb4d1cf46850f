"""Progress on standard error, for work that lasts: a bar for a person, or lines for a job's log."""

import contextlib
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any

DELAY, REFRESH = 1.0, 0.2
LINE_SECONDS = 10


def in_notebook() -> bool:
    return "ipykernel" in sys.modules


class Progress:
    as_lines = False

    def __init__(self) -> None:
        self._state: tuple[str, int, int | None] = ("start", 0, None)
        self._closed = threading.Event()

    def update(self, phase: str, done: int, total: int | None) -> None:
        self._state = phase, done, total

    @contextlib.contextmanager
    def shown(self) -> Iterator[None]:
        if not (self.as_lines or in_notebook() or (sys.stderr and sys.stderr.isatty())):
            yield
            return
        thread = threading.Thread(target=self._log if self.as_lines else self._draw, daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._closed.set()
            thread.join()

    def _log(self) -> None:
        """A line for each new phase, and then one now and then."""
        start, told, last = time.monotonic(), "start", 0.0
        while not self._closed.wait(REFRESH):
            (phase, done, total), now = self._state, time.monotonic() - start
            if now - last > LINE_SECONDS or (phase != told and (not last or now - last > DELAY)):
                tasks = f"{done:,} of {total:,}" if total else f"{done:,}"
                print(f"Progress at {now:.0f} s: {phase}, {tasks} tasks done", file=sys.stderr)
                told, last = phase, now

    def _draw(self) -> None:
        if self._closed.wait(DELAY):
            return
        from rich import progress
        from rich.console import Console

        # In a notebook, a plain line redrawn in place needs no widget library.
        console = Console(stderr=True, force_jupyter=False, force_terminal=True)
        columns: Any = "{task.description}", progress.BarColumn(), progress.TaskProgressColumn()
        columns += (progress.TimeElapsedColumn(),)
        with progress.Progress(
            *columns, console=console, transient=True, auto_refresh=False, redirect_stdout=False
        ) as bar:
            bar.add_task("")
            (task,) = bar.tasks
            while not self._closed.is_set():
                task.description, task.completed, task.total = self._state
                bar.refresh()
                self._closed.wait(REFRESH)
