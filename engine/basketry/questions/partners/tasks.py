"""What a task does with each item's counts: choose its partners, and write their rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.common.wording import LISTED
from basketry.data.alphabet import Alphabet
from basketry.itemsets.auto.kernels.node import Search
from basketry.itemsets.auto.tasks import Branch
from basketry.itemsets.query import Extent, Report
from basketry.native.kernels.memory import Buffer
from basketry.output.sinks import Encoder
from basketry.questions.partners import kernels
from basketry.questions.partners.kernels import (
    APART,
    ROW_WORDS,
    Choice,
)
from basketry.questions.partners.schema import MEASURES
from basketry.rules import measures
from basketry_workers import Handle


@dataclass(frozen=True)
class Rows:
    """From ids and counts to what the sink takes."""

    alphabet: Alphabet
    codes: pa.Array | None
    schema: pa.Schema
    encoder: Encoder

    def batch(self, chosen: np.ndarray) -> pa.RecordBatch:
        (items, ranks, partners, both), alphabet = (
            chosen.reshape(-1, ROW_WORDS).T.copy(),
            self.alphabet,
        )
        counts = measures.Counts(
            both, alphabet.counts[items], alphabet.counts[partners], alphabet.baskets_for(items)
        )
        numbers = map(arrays.from_numpy, [*counts[:3], *measures.compute(counts, MEASURES)])
        shown = alphabet.labels if self.codes is None else self.codes
        columns = [
            arrays.take(shown, items),
            arrays.from_numpy(ranks),
            arrays.take(shown, partners),
            *numbers,
        ]
        if self.codes is not None:
            columns += [
                arrays.take(alphabet.labels, own).cast(pa.string()) for own in (items, partners)
            ]
        return alphabet.in_segments(pa.RecordBatch.from_arrays(columns, self.schema.names), items)


@dataclass(frozen=True)
class Chooser:
    """What a task does with its leaders, in place of searching below them."""

    rows: Handle
    order: int
    top: int
    batch_rows: int
    tells_of_lonely: bool

    def leaders(self, search: Search, branch: Branch, report: Report) -> None:
        if search.part == 0:  # there is nothing below a leader to share out
            self._choose(kernels.choose_for_leaders, search, branch, report)

    def tallied(self, search: Search, branch: Branch, report: Report) -> None:
        self._choose(kernels.choose_from_tally, search, branch, report)

    def _choose(self, kernel: Any, search: Search, branch: Branch, report: Report) -> None:
        rows: Rows = self.rows.get()
        choice = Choice(order=self.order, baskets=rows.alphabet.baskets, batch_rows=self.batch_rows)
        choice.totals = rows.alphabet.totals
        choice.scores, choice.picks = np.empty(self.top), np.empty(self.top, np.int64)
        choice.out, choice.lonely = Buffer(for_output=True), Buffer(for_output=True)
        if self.order == APART:
            choice.by_count = np.lexsort((branch.items, -branch.counts)).astype(np.int32)

        def batches() -> Iterator[pa.RecordBatch]:
            has_more = True
            while has_more:
                choice.rows = 0
                has_more = kernel(search, choice)
                if choice.rows:
                    report.extents.append(Extent(choice.rows, 0, 0, 0))
                    yield rows.batch(choice.out.view(np.int64, ROW_WORDS * choice.rows))

        for payload in rows.encoder(batches()):
            report.context.keep(payload)
        if self.tells_of_lonely:
            lonely = choice.lonely.view(np.int64, 2 * min(LISTED, choice.lonely_items))
            report.remarks += lonely.reshape(-1, 2).tolist()
