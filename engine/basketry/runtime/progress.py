"""A progress bar on standard error, for work that lasts, in a terminal or a notebook."""

import sys
import threading
from typing import Any

DELAY = 1.0
REFRESH = 0.2


def in_notebook() -> bool:
    return "ipykernel" in sys.modules


class Progress:
    def __init__(self) -> None:
        self._state = ("start", 0, 1)
        self._closed = threading.Event()
        self._thread: threading.Thread | None = None
        if in_notebook() or (sys.stderr and sys.stderr.isatty()):
            self._thread = threading.Thread(target=self._show, daemon=True)
            self._thread.start()

    def update(self, phase: str, done: int, total: int) -> None:
        self._state = phase, done, total

    def close(self) -> None:
        self._closed.set()
        if self._thread:
            self._thread.join()

    def _show(self) -> None:
        if self._closed.wait(DELAY):
            return
        from rich import progress
        from rich.console import Console

        # In a notebook, a plain line redrawn in place needs no widget library.
        console = Console(stderr=True, force_jupyter=False, force_terminal=True)
        columns: Any = "{task.description}", progress.BarColumn(), progress.TaskProgressColumn()
        with progress.Progress(
            *columns, console=console, transient=True, auto_refresh=False, redirect_stdout=False
        ) as bar:
            task = bar.add_task("")
            while not self._closed.is_set():
                phase, done, total = self._state
                bar.update(task, description=phase, completed=done, total=total, refresh=True)
                self._closed.wait(REFRESH)
