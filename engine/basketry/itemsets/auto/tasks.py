"""The tasks of the `auto` miner."""

import contextlib
import sys
from typing import Any, NamedTuple

import numpy as np

from basketry.data.shard import Shard
from basketry.itemsets.auto.kernels import search as kernels
from basketry.itemsets.auto.kernels.node import COUNTED, FIELD, ROWS, WORDS, Node, Search
from basketry.itemsets.auto.kernels.table import CELLS_OF_SIZE, SUBSET_LANES
from basketry.itemsets.groups import plan_groups
from basketry.itemsets.kernels.ancestry import Family
from basketry.itemsets.kernels.blocks import WORD_BITS, Block
from basketry.itemsets.query import Found, Query, Report
from basketry.itemsets.rows import Coding, Indexed, Rows
from basketry.native.kernels.memory import Arena, Buffer, Stop, padded
from basketry.native.struct import layout
from basketry.runtime.batching import evenly
from basketry.runtime.run import on_own_cores
from basketry_workers import Context, Handle
from basketry_workers.store import Held

SINGLE_BITS = np.left_shift(1, np.arange(WORD_BITS))
MOST_IDLE_BYTES = 6 << 20
BRIEF_NODES, MOST_BRIEF_NODES = 1 << 14, 1 << 19
SCRATCH = 128  # elements beyond one per candidate


class Branch(NamedTuple):
    """A node of the search whose children the driver hands out as leaders. Items are ids."""

    path: np.ndarray
    perfect: np.ndarray
    items: np.ndarray
    counts: np.ndarray
    leaders: range  # positions in `items`; those after them are not open
    longest: int
    ancestors: tuple[np.ndarray, np.ndarray]  # as `Family` has them


class Counted(NamedTuple):
    """The frequent sets of two or more of a branch's items, as the search looks them up."""

    slots: np.ndarray
    words: np.ndarray
    starts: np.ndarray  # by position in the branch: where its partners start
    partners: np.ndarray
    led: np.ndarray  # by position: how many sets it leads


def rank_shards(
    context: Context, shards: list[Handle], coding: Handle, leaders: range | None
) -> np.ndarray:
    """Keep the shards' rows, ready to be searched if the leaders are given, or else to be cut."""

    def ranked(shard: Handle) -> tuple[Any, np.ndarray]:
        if leaders is None:
            return Rows.of(shard.get(), coding.get())
        return Indexed.of(shard.get(), coding.get(), leaders)

    pieces, volumes = zip(*context.map(ranked, shards), strict=True)
    context.keep(*pieces, stays=True)
    return sum(volumes[1:], volumes[0])


def count_within(_context: Context, shard: Shard, coding: Coding) -> np.ndarray:
    """By code, how many of the baskets that hold the required items hold this one too."""
    holding = shard.holding(coding.required)
    codes = holding.positions_among(coding.keys) + 1
    return np.bincount(codes, holding.counts, len(coding.keys) + 1).astype(np.int64)[1:]


class Searcher:
    """Setting a search up costs as much as a small group does, so tasks hand theirs on."""

    def __init__(self, context: Context, branch: Branch, query: Query, pieces: list[Any]) -> None:
        """The pieces are ready to be searched: blocks of baskets, or the counts of all sets."""
        self.branch, self.report = branch, Report(context, query, branch.longest)
        if isinstance(known := pieces[0], Counted):
            root = {"form": COUNTED, "partner_starts": known.starts, "partners": known.partners}
            self.search = new_search(context, branch, self.report, **root)
            self.search.counted, self.search.words = known.slots, known.words
        else:
            blocks = Block.array([indexed.block() for indexed in pieces])
            self.search = new_search(context, branch, self.report, blocks=blocks)
        self.search.spare_blocks = Block.array([], branch.longest + 2)  # type: ignore[assignment]

    @property
    def is_small(self) -> bool:
        search = self.search
        buffers = search.out.records, search.gathered, search.gathered_weights, search.spare
        held = [own.data for own in (*buffers, search.merge_slots)] + search.arena.outgrown
        held += search.tally, search.recode, search.found, search.shut, search.picks
        return sum(array.nbytes for array in held) <= MOST_IDLE_BYTES

    def run(self, leaders: range, part: int, parts: int) -> tuple[Found, int]:
        search, report = self.search, self.report
        nodes: Any = search.nodes
        nodes.owners[0].next, nodes.owners[0].last = leaders.start, leaders.stop
        nodes.copy_owners()
        search.part, search.parts, search.visited = part, parts, 0
        if report.query.visit:
            report.query.visit.leaders(search, self.branch, report)
        else:
            kernels.search_leaders(search)
        return report.finish(), search.visited


def search_group(
    context: Context,
    shared: Handle,
    query: Query,
    pieces: list[Handle],
    leaders: range,
    part: int,
    parts: int,
    idle: list[Searcher],
) -> tuple[Found, int]:
    """`idle` is one list for all tasks with these pieces, where they share a process."""
    searcher = None
    with contextlib.suppress(IndexError):
        searcher = idle.pop()
    if searcher and searcher.report.query is query:
        searcher.report.start(context)
    else:
        searcher = Searcher(context, shared.get(), query, [piece.get() for piece in pieces])
    result = searcher.run(leaders, part, parts)
    if searcher.is_small:
        idle.append(searcher)
    return result


def search_at_once(
    context: Context, branch: Branch, query: Query, pieces: list[Handle]
) -> tuple[Found, int, range] | None:
    """The first leaders, for a few milliseconds. The range is of those that are left.

    None if one leader alone takes so long that the caller would not notice Ctrl-C.
    """
    searcher = Searcher(context, branch, query, [piece.get() for piece in pieces])
    search, leaders = searcher.search, branch.leaders
    search.most_visited = min(query.most_nodes, MOST_BRIEF_NODES)
    search.pause_after = min(query.most_nodes, BRIEF_NODES)
    found, visited = searcher.run(leaders, 0, 1)
    if visited > MOST_BRIEF_NODES:
        return None
    first_left = _fields_at(search, 0)["next"] if visited > BRIEF_NODES else leaders.stop
    return found, visited, range(first_left, leaders.stop)


def _fields_at(search: Search, depth: int) -> dict[str, int]:
    """A node's numbers, as the kernel left them."""
    words = search.nodes.words[depth]  # type: ignore[attr-defined]
    return {name: int(words[field.slot]) for name, field in layout(Node).items()}


def search_shuffled(
    context: Context,
    shared: Handle,
    query: Query,
    pieces: list[Handle],
    leaders: range,
    part: int,
    parts: int,
    costs: Handle,
) -> tuple[Found, int]:
    """Index the rows that a group was sent, and divide it among the cores of a crew."""

    def indexed(own: list[Handle]) -> Held:
        return Held(Rows.joined([piece.get() for piece in own]).for_search(leaders), 0)

    blocks: list[Handle] = list(context.map(indexed, evenly(pieces, context.cores)))
    if context.cores == 1:
        return search_group(context, shared, query, blocks, leaders, part, parts, [])
    found, visited, idle = [], 0, list[Searcher]()
    with on_own_cores(context, sys.maxsize // context.cores) as run:
        calls = (
            (shared, query, blocks, own.leaders, part * own.parts + at, parts * own.parts, idle)
            for own in plan_groups(run, leaders, 0 * costs.get(), costs.get(), False)
            for at in range(own.parts)
        )
        for outcome in run.map("search", search_group, calls):
            for chunk in outcome.kept:
                context.keep(chunk.get())
            found.append(outcome.value[0])
            visited += outcome.value[1]
    return Found.joined(found), visited


def open_branch(
    context: Context, branch: Branch, query: Query, tally: np.ndarray
) -> tuple[Found, Branch | None]:
    """Report the child of a branch's last leader, given its counts, and make a branch of it."""
    report = Report(context, query, branch.longest)
    search = new_search(context, branch, report)
    search.tally[1 : len(tally) + 1] = tally
    if query.visit:
        query.visit.tallied(search, branch, report)
        return report.finish(), None
    if not kernels.open_node(search):
        return report.finish(), None
    child = _fields_at(search, 1)
    positions = search.picks[: child["candidates"]] & FIELD
    path, perfect = search.path[: child["fixed"]], search.perfect[: child["optional"]]
    items, counts = branch.items[positions], tally[positions].astype(np.int32)
    return report.finish(), Branch(
        path, perfect, items, counts, range(child["open"]), branch.longest, branch.ancestors
    )


def new_search(context: Context, branch: Branch, report: Report, **root_fields: object) -> Search:
    candidates, query = len(branch.items), report.query
    root = Node(
        fixed=len(branch.path),
        optional=len(branch.perfect),
        items=branch.items,
        counts=branch.counts,
        candidates=candidates,
        open=branch.leaders.stop,
        bits=SINGLE_BITS,
        **({"form": WORDS if candidates <= WORD_BITS else ROWS} | root_fields),
    )
    path, perfect = padded(branch.longest + 1, np.int32), padded(branch.longest + 1, np.int32)
    path[: root.fixed], perfect[: root.optional] = branch.path, branch.perfect
    return Search(
        kind=query.kind,
        whole=query.whole,
        # Optional items combine freely, which an item and its ancestor may not.
        most_optional=0 if len(branch.ancestors[0]) else query.most_optional,
        family=Family(starts=branch.ancestors[0], ancestors=branch.ancestors[1]),
        floors=query.floors,
        quotas=query.quotas,
        out=report.collector,
        stop=Stop(context),
        arena=Arena(),
        nodes=Node.array([root], branch.longest + 2),
        path=path,
        perfect=perfect,
        longest=branch.longest,
        most_visited=query.most_nodes,
        pause_after=query.most_nodes,
        tally=np.zeros(candidates + SCRATCH, np.int32),
        recode=np.zeros(candidates + SCRATCH, np.int32),
        found=np.empty(candidates + SCRATCH, np.int64),
        shut=np.empty(candidates + SCRATCH, np.int64),
        picks=np.empty(candidates + SCRATCH, np.int64),
        gathered=Buffer(1 << 19, for_output=True),
        gathered_weights=Buffer(),
        spare=Buffer(),
        sums=Buffer(4 * WORD_BITS),
        merge_slots=Buffer(),
        single_bits=SINGLE_BITS,
        subset_lanes=SUBSET_LANES,
        cells_of_size=CELLS_OF_SIZE,
    )
