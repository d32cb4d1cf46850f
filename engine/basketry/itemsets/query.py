"""What the driver asks of a miner, and what a mining task answers."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

from basketry.common.errors import TooManyResults
from basketry.data.alphabet import Alphabet
from basketry.data.dataset import Dataset
from basketry.itemsets.kernels.families import (
    ALL,
    BANDS,
    BEST,
    CHUNK_ROWS,
    CLOSED,
    COUNT,
    LIST,
    MAXIMAL,
    MOST_OPTIONAL,
    Collector,
    Families,
)
from basketry.itemsets.schema import ITEMSETS
from basketry.native.kernels.memory import Buffer
from basketry.output.question import Kind
from basketry.runtime.run import Run
from basketry_workers import Context, Handle, Outcome

UNLIMITED = 2**62
FIRST_RECORD_BYTES = 1 << 19
MOST_INDEXED = 100_000_000


class OverBudget(Exception):
    """A search for the top has done all the work that it was allowed."""


def most_indexed(limit: int) -> int:
    """How many sets may stand behind an answer of at most so many rows."""
    return max(limit, MOST_INDEXED)


def no_ids() -> np.ndarray:
    return np.zeros(0, np.int64)


def no_numbers() -> np.ndarray:
    return np.zeros(0, np.int32)


@dataclass(frozen=True)
class Query:
    min_count: int
    kind: int = ALL
    min_length: int = 1
    max_length: int = UNLIMITED
    mode: int = LIST
    limit: int = UNLIMITED  # LIST: the most sets
    asked: Kind = ITEMSETS  # for advice
    chunk_rows: int = CHUNK_ROWS
    rank: int = (
        0  # BEST: of the set whose count is sought. COUNT: if above 0, enough sets to stop at
    )
    most_nodes: int = UNLIMITED
    visit: Any = None  # what `auto` does with each group's leaders, if not to search below them
    # Item ids. Only `auto` looks at these.
    required: np.ndarray = field(default_factory=no_ids)  # each set holds all of them
    focus: np.ndarray = field(default_factory=no_ids)  # if any, each set holds one of them
    barred: np.ndarray = field(default_factory=no_ids)  # in no set, but closedness counts them
    last: np.ndarray = field(default_factory=no_ids)  # ordered as a focus is, though all items lead
    floors: np.ndarray = field(default_factory=no_numbers)  # by leader, if any
    # By id, if any: the most items of the focus (or of `last`) that a wanted set may hold, or 0 for
    # other items. A wanted set also holds one of the others.
    quotas: np.ndarray = field(default_factory=no_numbers)

    @property
    def whole(self) -> bool:
        """Whether tasks need whole baskets."""
        return self.kind in (CLOSED, MAXIMAL)

    @property
    def most_optional(self) -> int:
        """Optional items escape quotas, so there a count must set aside as many as a list does."""
        return UNLIMITED if self.mode == COUNT and not len(self.quotas) else MOST_OPTIONAL

    def refusal(self) -> TooManyResults:
        return self.asked.too_many(self.limit, "itemsets")


class Extent(NamedTuple):
    """The size of a chunk of families, and the ids of its first and last leaders."""

    rows: int
    entries: int
    first_leader: int
    last_leader: int


class Chunk(NamedTuple):
    handle: Handle
    extent: Extent


class Found(NamedTuple):
    """A mining task's value; it keeps one chunk for each extent."""

    extents: list[Extent]
    spectrum: dict[tuple[int, int], int]  # COUNT: families by their fixed and optional items
    histogram: np.ndarray  # BEST
    remarks: list[Any]  # of a `visit`

    @classmethod
    def joined(cls, parts: list[Found]) -> Found:
        spectrum = Counter[tuple[int, int]]()
        for part in parts:
            spectrum.update(part.spectrum)
        extents = [extent for part in parts for extent in part.extents]
        remarks = [remark for part in parts for remark in part.remarks]
        return cls(extents, spectrum, np.sum([part.histogram for part in parts], axis=0), remarks)


class Miner(Protocol):
    """Made from a run, a dataset, an alphabet and a query."""

    run: Run
    data: Dataset
    alphabet: Alphabet
    query: Query
    precedence: np.ndarray  # by id. A set's leader is its highest item; leaders come in this order

    def mine(self) -> Iterator[Outcome]: ...


class Report:
    """The Python side of a task's `Collector`."""

    def __init__(self, context: Context, query: Query, longest: int) -> None:
        self.query = query
        self.collector = Collector(
            mode=query.mode,
            min_length=min(query.min_length, UNLIMITED),
            max_length=min(query.max_length, UNLIMITED),
            records=Buffer(FIRST_RECORD_BYTES * (query.mode == LIST), for_output=True),
            chunk_rows=query.chunk_rows,
            spectrum=Buffer(),
            spectrum_width=longest + 1,
            rank=query.rank,
        )
        self.start(context)

    def start(self, context: Context) -> None:
        """After `finish`, for another task."""
        self.context, self.rows, collector = context, 0, self.collector
        self.extents: list[Extent] = []
        self.remarks: list[Any] = []
        collector.min_count, collector.held = self.query.min_count, 0
        collector.histogram = np.zeros(BANDS * (self.query.mode == BEST), np.int64)
        collector.deliver = self._deliver

    def _deliver(self, families: Families) -> None:
        self.rows += families.rows
        if self.rows > self.query.limit:
            raise self.query.refusal()
        self.extents.append(Extent(*(getattr(families, name) for name in Extent._fields)))
        self.context.keep(families)

    def finish(self) -> Found:
        self.collector.serve(0)
        del self.collector.deliver, self.context  # frees buffers now, not at the next collection
        spectrum = self._spectrum() if self.query.mode == COUNT else {}
        return Found(self.extents, spectrum, self.collector.histogram, self.remarks)

    def _spectrum(self) -> dict[tuple[int, int], int]:
        spectrum, width = self.collector.spectrum, self.collector.spectrum_width
        cells = spectrum.view(np.int64, len(spectrum.data) // 8)
        (used,) = (cells != 0).nonzero()
        pairs = zip(used.tolist(), cells[used].tolist(), strict=True)
        cells[used] = 0
        return {divmod(cell, width): families for cell, families in pairs}


def count_by_length(miner: Miner) -> Counter[int]:
    query, spectrum = miner.query, Counter[tuple[int, int]]()
    for outcome in miner.mine():
        spectrum.update(outcome.value.spectrum)
        if query.rank and _multiplied(spectrum, query).total() > query.rank:
            break
    return _multiplied(spectrum, query)


def _multiplied(spectrum: Counter[tuple[int, int]], query: Query) -> Counter[int]:
    """The sets in some families, in Python's integers, which never overflow."""
    by_length = Counter[int]()
    for (fixed, optional), families in spectrum.items():
        first = max(0, query.min_length - fixed)
        sets = families * math.comb(optional, first)
        for chosen in range(first, min(optional, query.max_length - fixed) + 1):
            by_length[fixed + chosen] += sets
            sets = sets * (optional - chosen) // (chosen + 1)
    return by_length
