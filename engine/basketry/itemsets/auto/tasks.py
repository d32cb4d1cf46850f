"""The tasks of the `auto` miner."""

from typing import NamedTuple

import numpy as np

from basketry.itemsets.auto.kernels import search as kernels
from basketry.itemsets.auto.kernels.node import FIELD, ROWS, WORDS, Node, Search
from basketry.itemsets.auto.kernels.table import CELLS_OF_SIZE, SUBSET_LANES
from basketry.itemsets.kernels.blocks import WORD_BITS, Block
from basketry.itemsets.query import Found, Query, Report
from basketry.itemsets.rows import Coding, Rows
from basketry.native.kernels.memory import Arena, Buffer, Stop, padded
from basketry.native.struct import layout
from basketry_workers import Context, Handle

SINGLE_BITS = np.left_shift(1, np.arange(WORD_BITS))
SCRATCH = 128  # elements beyond one per candidate


class Branch(NamedTuple):
    """A node of the search whose children the driver hands out as leaders. Items are ids."""

    path: np.ndarray
    perfect: np.ndarray
    items: np.ndarray
    counts: np.ndarray
    leaders: range  # positions in `items`; those after them are not open
    longest: int


def rank_shard(
    context: Context, shard: Handle, coding: Handle, leaders: range | None
) -> np.ndarray:
    """Keep a shard's rows, ready to be searched if the leaders are given, or else to be cut."""
    rows, volumes = Rows.of(shard.get(), coding.get())
    context.keep(rows if leaders is None else rows.for_search(leaders))
    return volumes


def count_within(_context: Context, shard: Handle, coding: Handle) -> np.ndarray:
    """By code, how many of the baskets that hold the required items hold this one too."""
    own: Coding = coding.get()
    holding = shard.get().holding(own.required)
    codes = holding.positions_among(own.keys) + 1
    return np.bincount(codes, holding.counts, len(own.keys) + 1).astype(np.int64)[1:]


def search_group(
    context: Context,
    shared: Handle,
    query: Query,
    pieces: list[Handle],
    leaders: range,
    part: int,
    parts: int,
) -> tuple[Found, int]:
    branch: Branch = shared.get()
    loaded = [piece.get() for piece in pieces]
    if isinstance(loaded[0], Rows):
        loaded = [Rows.joined(loaded).for_search(leaders)]
    report = Report(context, query, branch.longest)
    blocks = Block.array([indexed.block() for indexed in loaded])
    search = new_search(
        context, branch, report, blocks=blocks, next=leaders.start, last=leaders.stop
    )
    search.part, search.parts = part, parts
    kernels.search_leaders(search, Block.array([], branch.longest + 2))
    return report.finish(), search.visited


def open_branch(
    context: Context, branch: Branch, query: Query, tally: np.ndarray
) -> tuple[Found, Branch | None]:
    """Report the child of a branch's last leader, given its counts, and make a branch of it."""
    report = Report(context, query, branch.longest)
    search = new_search(context, branch, report)
    search.tally[1 : len(tally) + 1] = tally
    if not kernels.open_node(search):
        return report.finish(), None
    words = search.nodes.words[1]  # type: ignore[attr-defined]
    child = {name: int(words[field.slot]) for name, field in layout(Node).items()}
    positions = search.picks[: child["candidates"]] & FIELD
    path, perfect = search.path[: child["fixed"]], search.perfect[: child["optional"]]
    items, counts = branch.items[positions], tally[positions].astype(np.int32)
    return report.finish(), Branch(
        path, perfect, items, counts, range(child["open"]), branch.longest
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
        form=WORDS if candidates <= WORD_BITS else ROWS,
        rows_sorted=True,
        bits=SINGLE_BITS,
        **root_fields,
    )
    path, perfect = padded(branch.longest + 1, np.int32), padded(branch.longest + 1, np.int32)
    path[: root.fixed], perfect[: root.optional] = branch.path, branch.perfect
    return Search(
        kind=query.kind,
        whole=query.whole,
        most_optional=query.most_optional,
        out=report.collector,
        stop=Stop(context),
        arena=Arena(),
        nodes=Node.array([root], branch.longest + 2),
        path=path,
        perfect=perfect,
        longest=branch.longest,
        tally=np.zeros(candidates + SCRATCH, np.int32),
        recode=np.zeros(candidates + SCRATCH, np.int32),
        found=np.empty(candidates + SCRATCH, np.int64),
        picks=np.empty(candidates + SCRATCH, np.int64),
        gathered=Buffer(1 << 19, for_output=True),
        gathered_weights=Buffer(),
        spare=Buffer(),
        sums=Buffer(4 * WORD_BITS),
        merge_slots=Buffer(),
        subset_lanes=SUBSET_LANES,
        cells_of_size=CELLS_OF_SIZE,
    )
