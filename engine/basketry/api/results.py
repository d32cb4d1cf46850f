"""Itemsets and rules as objects."""

import contextlib
import functools
import os
from collections.abc import Iterable, Iterator
from typing import Any, Self

import pyarrow as pa

from basketry.api import signatures
from basketry.api.baskets import is_on_cluster, run_for
from basketry.api.rereading import other_baskets
from basketry.api.signatures import method_takes
from basketry.common import sql
from basketry.common.errors import BasketryError
from basketry.common.options import Measure, Mining, Reading, RuleOptions, Running, sort_into
from basketry.common.wording import either, for_command, typed
from basketry.data.dataset import Dataset
from basketry.data.labels import label_of
from basketry.data.shard import SEGMENT
from basketry.itemsets.schema import ITEMSETS
from basketry.output import targets
from basketry.output.formats.loading import too_large_to_load
from basketry.output.result import Result
from basketry.output.rows import FileName, Rows
from basketry.output.sinks import Memory, Sink
from basketry.questions.compare import COMPARISON
from basketry.questions.partners.schema import PARTNERS
from basketry.questions.segments.dividing import one_segment
from basketry.reading.detect.objects import is_one_basket
from basketry.rules.schema import RULES, SIDES, with_measures
from basketry.runtime.run import Run, room_within

# The memory that each needs beside the rules, in times their size.
RECOMMENDER_FACTOR, RECOUNT_FACTOR = 2, 1


class Countable(Result):
    """Rows that can be counted in other baskets."""

    @contextlib.contextmanager
    def _on(
        self,
        data: Any,
        options: dict[str, Any],
        output: str | None,
        recommends: bool,
        is_filtered: bool = True,
    ) -> Iterator[tuple[Run, Dataset]]:
        (reading, running), segment = sort_into(options, Reading, Running), self._segment()
        factor = RECOMMENDER_FACTOR if recommends else RECOUNT_FACTOR
        if factor * self.to_arrow().nbytes > room_within(running.memory):
            raise too_large_to_load()
        if recommends:  # made first, so the run's room is what it leaves
            getattr(self, "_recommender", None)
        with run_for(data, running) as run:
            dataset = other_baskets(data, reading, run, self.origin, is_filtered, output)
            if segment and SEGMENT in dataset.columns:
                dataset = one_segment(run, dataset, segment)
                if not dataset.baskets:
                    raise BasketryError(f"No basket is in the segment {segment[0].as_py()!r}.")
            yield run, dataset

    def _segment(self) -> pa.Array | None:
        """The one segment of the rows, if they were mined for each."""
        if "segment" not in self.schema.names:
            return None
        if len(segments := self.to_arrow()["segment"].unique()) > 1:
            first = segments[0].as_py()
            condition = f"segment = {sql.literal(first) if isinstance(first, str) else first}"
            command = f"basketry show RESULT {for_command(typed(filter=condition))} -o OUT"
            fix = either(f".filter({condition!r})", command)
            raise BasketryError(
                f"These rows are of {len(segments):,} segments. Choose one first, as with {fix}"
            )
        return segments

    @method_takes(signatures.Use)
    def recount(self, data: Any, **options: Any) -> Self:
        """The same rows, in the same order, with their figures in other baskets."""
        return self._recount(data, options, None)

    def _recount(self, data: Any, options: dict[str, Any], output: str | None) -> Self:
        """`recount`, for rows that will be written to `output`."""
        from basketry.apply.recount import recount_rows

        with self._on(data, options, output, recommends=False) as (run, dataset):
            return type(self)(recount_rows(run, dataset, self.to_arrow()))


class Comparison(Result):
    """Columns: items or a rule's sides, their figures in both, change, p and status."""

    kind = COMPARISON


class Itemsets(Countable):
    """Columns: items, count, support."""

    kind = ITEMSETS


class Partners(Result):
    """Columns: item, rank, partner, three counts, confidence, lift and leverage."""

    kind = PARTNERS


class Rules(Countable):
    """Columns: antecedent, consequent, three counts, then the measures."""

    kind = RULES

    @functools.cached_property
    def _recommender(self) -> Any:
        from basketry.apply.recommend import Recommender

        self._segment()
        self._rows = self.to_arrow().combine_chunks()  # or the recommender would keep a copy
        return Recommender.of(self._rows)

    def with_measures(self, *names: Measure | Iterable[Measure]) -> Self:
        """With further columns, such as "jaccard" or "all"; they follow from the counts."""
        wanted = [name for own in names for name in RuleOptions(measures=own).measures]
        return type(self)(with_measures(self.to_arrow(), wanted))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_recommender"}

    def recommend(
        self,
        data: Any,
        /,
        top: int | None = None,
        *,
        output: FileName | None = None,
        flat: bool = False,
        **options: Any,
    ) -> Rows:
        """Items to add to a basket, best first, each with the rule behind it; by default five.

        Only rules with lift above 1 count. Given `Baskets`, a table, a list of lists, or files with
        reading options, it recommends for every basket, and each row also has its basket's key.
        Where all consequents are one column of a table, it hides that and predicts one value.
        With `output`, the rows are streamed to that file or folder, and none is returned.
        """
        if output is None:
            self._recommend_into(sink := Memory(), data, top, options)
            rows = Rows(sink.table(), "recommendation")
            return rows.flat() if flat else rows
        with targets.opened(os.fspath(output), flat) as file:
            self._recommend_into(file, data, top, options, os.fspath(output))
        return Rows(pa.Table.from_batches([], file.schema), "recommendation")

    def _recommend_into(
        self,
        sink: Sink,
        data: Any,
        top: int | None,
        options: dict[str, Any],
        output: str | None = None,
    ) -> None:
        """`recommend`, with a sink for its rows."""
        items, top = [data] if isinstance(data, str | int) else data, Mining(top=top).top
        if not options and not is_on_cluster(data) and is_one_basket(items):
            sink.fill(self._recommender.for_basket(list(map(label_of, items)), top))
            return
        from basketry.apply.advising import recommend_all

        with self._on(data, options, output, recommends=True, is_filtered=False) as (run, dataset):
            recommend_all(run, dataset, self._recommender, top, sink)

    @method_takes(signatures.Evaluate)
    def evaluate(
        self, data: Any, top: int | None = None, seed: int = 0, **options: Any
    ) -> dict[str, Any]:
        """Hide one item of each basket of two or more, and see how often it is recommended.

        Returns `baskets` tested, `hit_rate`, `coverage` (the share that got any recommendation),
        and `bestseller_hit_rate`, from offering the commonest items of the mined data instead.
        Where all consequents are one `column` of a table, that is hidden, and the baseline is to
        predict its `majority_class`.
        """
        from basketry.apply.evaluate import evaluate

        with self._on(data, options, None, recommends=True) as (run, dataset):
            top = Mining(top=top).top
            return evaluate(run, dataset, self._recommender, self._bestsellers(), top, seed)

    def _bestsellers(self) -> list[str]:
        counts = dict(self.origin.get("top_items", []))
        if not counts:  # a CSV file keeps only what its rules tell
            counts = {
                r[side][0]: r[f"{side}_count"] for r in self for side in SIDES if len(r[side]) == 1
            }
        return [str(label) for label in sorted(counts, key=lambda label: -counts[label])]
