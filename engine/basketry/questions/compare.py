"""Comparing two sets of baskets: what qualifies in either, with its figures in both."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry.common import arrays
from basketry.common.errors import BasketryError, OverLimit
from basketry.common.options import CompareOptions, ItemsetOptions, RuleOptions
from basketry.common.wording import counted, named, typed
from basketry.data import labels as label_rules
from basketry.data.alphabet import Alphabet
from basketry.data.dataset import Dataset
from basketry.data.lookup import find_items
from basketry.data.shard import SEGMENT, positions_among
from basketry.data.spellings import labels_for
from basketry.data.tally import Tally
from basketry.itemsets.counting import count_sets
from basketry.itemsets.question import ItemsetQuestion
from basketry.output.question import Kind, Question, pour
from basketry.output.sinks import Memory, Sink
from basketry.rules.counting import Side, count_rules
from basketry.rules.kernels.fisher import log_two_sided_p_values
from basketry.rules.measures import from_logs
from basketry.rules.question import RuleQuestion
from basketry.rules.schema import SIDES
from basketry.runtime.run import Run

USUAL_SUPPORT = 0.01
WORKING_FACTOR = 12  # matching, counting and sorting take so many times one side's rows
STATUSES = "both", "gone", "new"


def _schema(label_type: pa.DataType, sides: tuple[str, ...]) -> pa.Schema:
    shares = ["support", "confidence"][: max(1, len(sides))]
    columns = dict.fromkeys(sides, pa.list_(label_type)) | dict.fromkeys(
        ("first_count", "second_count"), pa.int64()
    )
    columns |= {f"{which}_{name}": pa.float64() for name in shares for which in ("first", "second")}
    return pa.schema(columns | {"change": pa.float64(), "p": pa.float64(), "status": pa.string()})


def _baskets_in(rows: pa.Table) -> int:
    figures = [
        [arrays.to_numpy(rows[f"{w}_{n}"]).sum() for n in ("count", "support")]
        for w in ("first", "second")
    ]
    return sum(round(counts / supports) for counts, supports in figures if counts)


def _with_undefined(rows: pa.Table) -> pa.Table:
    """JSON and frames have a blank where a confidence is undefined."""
    columns = [
        arrays.from_numpy(arrays.to_numpy(own, np.nan)) if own.type == pa.float64() else own
        for own in rows.columns
    ]
    return pa.Table.from_arrays(columns, schema=rows.schema)


COMPARISON = Kind(
    "compare",
    "difference",
    _schema(pa.string(), ()),
    "p",
    (typed(max_length=3),),
    _with_undefined,
    _baskets_in,
    in_order=True,
)


class CompareQuestion(Question):
    kind, kernels, ranked_by = COMPARISON, ItemsetQuestion.kernels, "p"

    def __init__(self, run: Run, data: Dataset, options: CompareOptions) -> None:
        assert data.other
        self.run, self.options, self._both = run, options, (data, data.other)
        if any(SEGMENT in own.columns for own in self._both):
            raise BasketryError(
                f"Compare two segments with {named('first')} and {named('second')}, "
                f"not {named('per')}."
            )
        if any("value" in own.reading for own in self._both):
            raise BasketryError(f"A comparison is of counts; leave {named('value')} out.")
        self.data = _together(*self._both)
        self._items = Alphabet.of(self.data, ~find_items(self.data, "exclude", options.exclude))
        self._names = SIDES if options.rules else ("items",)
        self.schema = _schema(self._items.labels.type, self._names)
        shared = ("min_support", "min_count", "min_length", "max_length", "limit")
        asked = {name: getattr(options, name) for name in shared}
        asked["min_support"] = options.min_support or (None if options.min_count else USUAL_SUPPORT)
        self._asked: Any = (
            RuleOptions(**asked, min_confidence=options.min_confidence)
            if options.rules
            else ItemsetOptions(**asked)
        )
        self.floor = min(own.least_count(self._asked) for own in self._both)

    def about(self) -> dict[str, Any]:
        names = "min_support", "min_count", "min_confidence", "max_length"
        thresholds = {
            n: value for n in names if (value := getattr(self._asked, n, None)) is not None
        }
        compared = [{"source": own.source, "baskets": own.baskets} for own in self._both]
        return {"thresholds": thresholds, "compared": compared}

    def answer(self, sink: Sink) -> int:
        found = [self._qualifying(own) for own in self._both]
        codes, keys = arrays.encode(pa.concat_arrays(found))
        is_in_first, is_in_second = (
            np.bincount(own, minlength=len(keys)) > 0 for own in np.split(codes, [len(found[0])])
        )
        sides = self._sides_of(keys)
        counts, totals = zip(*(self._counts(own, sides) for own in self._both), strict=True)
        with np.errstate(invalid="ignore"):
            shares = [own / total for own, total in zip(counts, totals, strict=True)]
        supports = [own / data.baskets for own, data in zip(counts, self._both, strict=True)]
        log_two_sided_p_values(
            counts[0], totals[0], sum(counts), sum(totals), log_p := np.empty(len(keys))
        )
        numbers = [
            *counts,
            *supports,
            *(shares if self.options.rules else ()),
            shares[1] - shares[0],
            from_logs(log_p),
        ]
        columns = [self._items.labelled(offsets, self._items.values[ids]) for offsets, ids in sides]
        columns += map(arrays.from_numpy, numbers)
        columns.append(arrays.take(arrays.texts(STATUSES), ~is_in_second + 2 * ~is_in_first))
        sizes = np.sum([np.diff(offsets) for offsets, _ in sides], axis=0)
        order = np.lexsort(
            (
                arrays.to_numpy(pc.rank(keys)),
                np.where(numbers[-1] > 0, 0, log_p),
                sizes,
                numbers[-1],
            )
        )[: self.options.top]
        table = arrays.take(pa.Table.from_arrays(columns, schema=self.schema), order)
        return pour(sink, table, COMPARISON, self.options.limit)

    def _qualifying(self, data: Dataset) -> pa.Array:
        """Each row as bytes: one more than each id, with a 0 after the antecedent."""
        ids = positions_among(data.keys, self._items.keys)
        numbered = replace(data, labels=arrays.from_numpy(ids + np.int64(1)), value_scale=None)
        numbered.counts = np.where(ids < 0, 0, data.counts)
        question = (RuleQuestion if self.options.rules else ItemsetQuestion)(
            self.run, numbered, self._asked
        )
        (rows := Memory()).start(question.schema, self.run.room // WORKING_FACTOR)
        try:
            question.answer(rows)
        except OverLimit:  # whose advice names options that a comparison does not have
            raise COMPARISON.too_many(self.options.limit, question.kind.name) from None
        parts = (arrays.list_parts(rows.table()[name]) for name in self._names)
        sides = [arrays.as_sortable_bytes(offsets, arrays.to_numpy(own)) for offsets, own in parts]
        return pc.binary_join_element_wise(
            *sides, arrays.as_sortable_bytes(np.arange(2), np.zeros(1))[0]
        )

    def _sides_of(self, keys: pa.Array) -> list[Side]:
        offsets, numbers = arrays.from_sortable_bytes(keys)
        if not self.options.rules:
            return [(offsets, numbers - 1)]
        cuts, lengths = np.flatnonzero(numbers == 0), np.diff(offsets)
        beyond = np.arange(len(numbers)) - np.repeat(cuts, lengths)
        return [
            (arrays.offsets_of(cuts - offsets[:-1]), numbers[beyond < 0] - 1),
            (arrays.offsets_of(offsets[1:] - cuts - 1), numbers[beyond > 0] - 1),
        ]

    def _counts(self, data: Dataset, sides: list[Side]) -> tuple[np.ndarray, np.ndarray]:
        """Each row's count, and what that is a share of."""
        places = positions_among(self._items.keys, data.keys)
        own = [(offsets, places[ids]) for offsets, ids in sides]
        if self.options.rules:
            both, left, _ = count_rules(self.run, data, *own)
            return both, left
        return (both := count_sets(self.run, data, *own[0])), np.full(len(both), data.baskets)

    def why_empty(self) -> str:
        sizes = " or the ".join(counted(own.baskets, "basket") for own in self._both)
        return f"Nothing meets the thresholds in either the {sizes}."


def _together(first: Dataset, second: Dataset) -> Dataset:
    """The items of both, matched by their keys, each shown as where it is commonest."""
    keys, counts, _ = Tally.merged([Tally(own.keys, own.counts) for own in (first, second)])
    labelled = (own for own in (first, second) if own.labels is not own.keys)
    shown = Tally.merged(
        [Tally(own.keys, own.counts, label_rules.as_text(own.labels)) for own in labelled]
    )
    source = " and ".join(dict.fromkeys(filter(None, [first.source, second.source]))) or None
    whole = Dataset([], keys, labels_for(keys, shown), counts, first.lengths + second.lengths)
    return replace(
        whole,
        source=source,
        reading={n: v for n, v in first.reading.items() if second.reading.get(n) == v},
        ignores_case=first.ignores_case,
    )
