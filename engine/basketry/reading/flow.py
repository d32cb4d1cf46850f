"""Data on its way to shards: pieces that tasks read, and the steps that follow in the same task.

A step that must know all of the data, such as a column's type, comes after `Reader.hold`, which
keeps what the tasks have made so far. So the source is read once.
"""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

from basketry.common.options import Reading
from basketry.data.tally import Tally, Total
from basketry.runtime.run import Run
from basketry_workers import Brief, Context, Handle, Wide

BLANK_ROWS, NO_KEY = "blank", "with no basket"
PARSING_FACTOR = 12  # parsing a part takes about this many times its size
LEAST_PART_BYTES, SMALL_PART_BYTES, MOST_PART_BYTES = 1 << 20, 1 << 22, 1 << 24
MOST_PARTS_IN_A_ROW = 8  # for each core of a crew, which hands them over all at once
UNSEEN_FILES, QUOTED_BREAKS = "unseen files", "quoted breaks"


@dataclass
class Ledger:
    """What tasks met besides baskets."""

    file: str = ""  # that the task reads
    bytes_read: int = 0
    encodings: Counter[str] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)  # rows, by reason
    left_out: Counter[str] = field(default_factory=Counter)  # baskets, by reason
    lost_to_blanks: Counter[str] = field(default_factory=Counter)  # rows of baskets, by column
    filled_late: Counter[str] = field(default_factory=Counter)  # below a basket's blank, by column
    empty_keys: Counter[str] = field(default_factory=Counter)  # by word, such as NULL
    negatives: Counter[str] = field(default_factory=Counter)  # rows, by column
    sums: Counter[str] = field(default_factory=Counter)  # of the numbers, by column
    first_rows: dict[str, dict[str, str]] = field(default_factory=dict)  # by file
    last_rows: dict[str, dict[str, str]] = field(default_factory=dict)
    joined: Counter[str] = field(default_factory=Counter)  # rows, matched and unmatched
    units: int = 0  # the sum of the values' sizes
    ancestors: list[Tally] = field(default_factory=list)  # pairs of an item and one above it
    spellings: list[Tally] = field(default_factory=list)

    def note_values(self, units: np.ndarray) -> None:
        self.units += int(np.abs(units).sum(dtype=float))

    def add(self, later: Ledger) -> None:
        self.file, self.first_rows = later.file, later.first_rows | self.first_rows
        self.bytes_read += later.bytes_read
        self.units += later.units
        for name, found in vars(later).items():
            if isinstance(found, dict) and name != "first_rows":
                getattr(self, name).update(found)


class Piece(Protocol):
    """What one core reads: blocks of text, tables or shards. It must pickle.

    One that may hold many parts says so by `is_long`.
    """

    def read(self, ledger: Ledger) -> Iterator[Any]: ...


type Step = Callable[[Any, Ledger], Any]
type Look = Callable[[Any], Any]


class Flow(NamedTuple):
    pieces: Iterable[Piece]
    steps: tuple[Step, ...] = ()

    def then(self, *steps: Step) -> Flow:
        return Flow(self.pieces, self.steps + steps)


class Ready(NamedTuple):
    """What the driver has at hand, and what it met in reading that."""

    payload: Any
    ledger: Ledger | None = None

    def read(self, ledger: Ledger) -> Iterator[Any]:
        ledger.add(self.ledger or Ledger())
        yield self.payload


class Kept(NamedTuple):
    """What an earlier task made, and a step that is its alone."""

    handle: Handle
    step: Callable[[Any], Any] | None = None

    def read(self, ledger: Ledger) -> Iterator[Any]:
        yield self.step(self.handle.get()) if self.step else self.handle.get()


def by_driver(pieces: Iterable[Piece]) -> Iterator[Ready]:
    """For files that tasks cannot read apart: the driver reads, and tasks take the later steps."""
    for piece in pieces:
        ledger = Ledger()
        for payload in piece.read(ledger):
            met = Ledger(
                ledger.file, ledger.bytes_read, ledger.encodings.copy(), units=ledger.units
            )
            yield Ready(payload, met)
            ledger.bytes_read = ledger.units = 0


def consumed(pieces: list[Any]) -> Iterator[Any]:
    """Lets go of each piece as a task takes it, which frees what it holds."""
    pieces.reverse()
    return (pieces.pop() for _ in range(len(pieces)))


class Obstacle(Exception):
    """Tasks cannot read the files apart. This is the one reason for which reading starts over."""


@dataclass
class Reader:
    """One attempt to read a source."""

    run: Run
    options: Reading
    known_bins: dict[str, list[float]] = field(default_factory=dict)  # for columns not given any
    obstacles: frozenset[str] = frozenset()
    ledger: Ledger = field(default_factory=Ledger)
    spellings: Total = field(default_factory=Total)
    ancestors: Total = field(default_factory=Total)
    _in_a_row: int = 1
    _is_brief: bool = False

    def part_bytes(self, total: int) -> int:
        """The size at which every worker gets as many parts: two or more, unless they are small."""
        workers, self._is_brief = self.run.pool.expect(total), total < LEAST_PART_BYTES // 4
        most = min(MOST_PART_BYTES, self.run.task_bytes // PARSING_FACTOR)
        each = max(1 + (total / workers > SMALL_PART_BYTES), math.ceil(total / workers / most))
        self._in_a_row = math.ceil(each / math.ceil(each / MOST_PARTS_IN_A_ROW))
        return max(LEAST_PART_BYTES, math.ceil(total / workers / each))

    def hold(
        self, flow: Flow, look: Look, condense: Callable[[list[Any]], list[Any]] = list
    ) -> Iterator[tuple[Handle, Any]]:
        """Run a flow. Yields, in order, each of its results and what `look` saw in it.

        `condense` makes what one task saw smaller, before that travels to the driver.
        """
        alone = Brief if self._is_brief else tuple
        calls = (
            (Wide if len(pieces) > 1 else alone)((pieces, flow.steps, look, condense))
            for pieces in self._batches(flow.pieces)
        )
        for outcome in self.run.map("read", read_pieces, calls, 1):
            ledger, seen = outcome.value
            self.ledger.add(ledger)
            self.run.figures["bytes_read"] += ledger.bytes_read
            for spelling in ledger.spellings:
                self.spellings.add(spelling)
            for pairs in ledger.ancestors:
                self.ancestors.add(pairs)
            yield from zip(outcome.kept, seen, strict=True)

    def _batches(self, pieces: Iterable[Piece]) -> Iterator[Sequence[Piece]]:
        """For a crew, consecutive pieces of one node, but none that is long or read already."""
        for (is_alone, _), alike in itertools.groupby(pieces, _whereabouts):
            crew = 1 if is_alone else self.run.pool.crew
            yield from itertools.batched(
                alike, 1 if crew == 1 else crew * self._in_a_row, strict=False
            )


def _whereabouts(piece: Piece) -> tuple[bool, str | None]:
    is_alone = isinstance(piece, Ready) or getattr(piece, "is_long", False)
    return is_alone, piece.handle.node if isinstance(piece, Kept) else None


def read_pieces(
    context: Context,
    pieces: Sequence[Piece],
    steps: tuple[Step, ...],
    look: Look,
    condense: Callable[[list[Any]], list[Any]],
) -> tuple[Ledger, list[Any]]:
    def read(piece: Piece, ledger: Ledger) -> Iterator[tuple[Any, Any]]:
        for payload in piece.read(ledger):
            context.raise_if_stopped()
            for step in steps:
                payload = step(payload, ledger)
            yield payload, look(payload)

    ledgers, seen = [Ledger() for _ in pieces], []
    results = list(map(read, pieces, ledgers, strict=True))
    if context.cores == 1:  # a piece may be a whole file, so each of its parts leaves at once
        lots: Iterable[list[Any]] = ([made] for own in results for made in own)
    else:
        lots = [[made for own in context.map(list, results) for made in own]]
    for lot in filter(None, lots):
        context.keep(*(payload for payload, _ in lot), stays=True)
        seen += [sight for _, sight in lot]
        del lot
    whole = Ledger()
    for ledger in ledgers:
        whole.add(ledger)
        whole.spellings += ledger.spellings
        whole.ancestors += ledger.ancestors
    if len(whole.spellings) > 1:
        whole.spellings = [Tally.merged(whole.spellings)]
    return whole, condense(seen)
