"""What a reader gives the driver, and what its tasks report back."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

from basketry.data.shard import Shard
from basketry.data.spellings import Spelling
from basketry.errors import BasketryError
from basketry.options import Reading
from basketry.runtime.run import Run

BLANK_ROWS, BY_WHERE = "blank", "by the condition"
# Parsing a part takes about this many times its size.
PARSING_FACTOR = 12
LEAST_PART_BYTES, MOST_PART_BYTES = 1 << 20, 1 << 24


@dataclass
class Ledger:
    """What a task met besides baskets."""

    bytes_read: int = 0
    lines: Counter[str] = field(default_factory=Counter)  # by file
    skipped: Counter[str] = field(default_factory=Counter)  # rows, by reason
    spellings: list[Spelling] = field(default_factory=list)
    doubts: dict[str, str | None] = field(default_factory=dict)  # by column; None once settled


class Part(Protocol):
    """What one task reads. It must pickle."""

    def shards(self, ledger: Ledger) -> Iterator[Shard]: ...


@dataclass
class Plan:
    parts: Iterable[Part]
    how: str = ""  # for the note; nothing if there was no choice to make
    is_scattered: bool = False  # whether baskets of different parts may share a key
    spellings: list[Spelling] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    bins: dict[str, list[float]] = field(default_factory=dict)


class Replan(Exception):
    """A task found that a plan made from the first rows does not hold: plan again, knowing this."""

    def __init__(self, fact: tuple[str, ...], value: Any = True) -> None:
        super().__init__(fact, value)


class Fault(BasketryError):
    """Something wrong at a line of a file, counted from where the task began to read it."""

    def __init__(self, file: str, line: int, problem: str) -> None:
        super().__init__(file, line, problem)

    def placed(self, lines_before: Counter[str]) -> BasketryError:
        file, line, problem = self.args
        return BasketryError(f"{file}, line {lines_before[file] + line:,}: {problem}")


@dataclass
class Planning:
    """What a reader plans with."""

    run: Run
    options: Reading
    facts: dict[tuple[str, ...], Any] = field(default_factory=dict)
    passes: int = 0
    known_bins: dict[str, list[float]] = field(default_factory=dict)  # for columns not given any

    def part_bytes(self, total: int) -> int:
        most = min(MOST_PART_BYTES, self.run.task_bytes // PARSING_FACTOR)
        return max(LEAST_PART_BYTES, min(most, -(-total // (2 * self.run.pool.workers))))

    def scan(self, task: Any, calls: Iterable[tuple[Any, ...]]) -> Iterator[tuple[Any, Ledger]]:
        """One pass over the source, by tasks that return a ledger; yields each outcome with it."""
        lines: Counter[str] = Counter()
        self.passes += 1
        try:
            for outcome in self.run.map("read", task, calls, self.run.pool.workers + 1):
                ledger: Ledger = outcome.value[0]
                lines.update(ledger.lines)
                self.run.figures["bytes_read"] += ledger.bytes_read
                yield outcome, ledger
        except Fault as fault:
            raise fault.placed(lines) from None
