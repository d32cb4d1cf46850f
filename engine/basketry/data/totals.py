"""Adding up the tallies that tasks send, in time linear in their sizes."""

from collections.abc import Callable, Sequence
from typing import Generic, Protocol, TypeVar

import numpy as np

LEAST_WAITING = 100_000


class Counted(Protocol):
    @property
    def counts(self) -> np.ndarray: ...


Part = TypeVar("Part", bound=Counted)


class Total(Generic[Part]):
    """Merges only once the waiting values outnumber the merged ones."""

    def __init__(self, empty: Part, merge: Callable[[Sequence[Part]], Part]) -> None:
        self.so_far, self._merge = empty, merge
        self._waiting: list[Part] = []
        self._size = 0

    def add(self, part: Part) -> None:
        self._waiting.append(part)
        self._size += len(part.counts)
        if self._size > 4 * len(self.so_far.counts) + LEAST_WAITING:
            self.merged()

    def merged(self) -> Part:
        if self._waiting:
            self.so_far = self._merge([self.so_far, *self._waiting])
            self._waiting, self._size = [], 0
        return self.so_far
