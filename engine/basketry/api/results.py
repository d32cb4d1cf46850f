"""Itemsets and rules as objects."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from basketry.api.rereading import other_baskets
from basketry.common.options import Mining, Reading, Running, sort_into
from basketry.data.dataset import Dataset
from basketry.data.labels import label_of
from basketry.itemsets.schema import ITEMSETS
from basketry.output.result import Result
from basketry.reading.detect.objects import is_one_basket
from basketry.rules.schema import RULES, SIDES
from basketry.runtime.run import Run, start


class Itemsets(Result):
    """Columns: items, count, support."""

    kind = ITEMSETS


class Rules(Result):
    """Columns: antecedent, consequent, three counts, then the measures."""

    kind = RULES

    @functools.cached_property
    def _recommender(self) -> Any:
        from basketry.apply.recommend import Recommender

        return Recommender.of(self.to_arrow())

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_recommender"}

    def recommend(self, data: Any = None, /, top: int | None = None, **options: Any) -> pa.Table:
        """Items to add to a basket, best first, each with the rule behind it; by default five.

        Only rules with lift above 1 count. Given `Baskets`, a table, a list of lists, or files with
        reading options, it recommends for every basket, and each row also has its basket's key.
        Where all consequents are one column of a table, it hides that and predicts one value.
        """
        data, top = options.pop("basket", []) if data is None else data, Mining(top=top).top
        items = [data] if isinstance(data, str | int) else data
        if not options and is_one_basket(items):
            return self._recommender.for_basket(list(map(label_of, items)), top)
        from basketry.apply.recommend import recommend_all

        with self._on(data, options, is_filtered=False) as (run, dataset):
            return recommend_all(run, dataset, self._recommender, top)

    @contextlib.contextmanager
    def _on(
        self, data: Any, options: dict[str, Any], is_filtered: bool = True
    ) -> Iterator[tuple[Run, Dataset]]:
        reading, running = sort_into(options, Reading, Running)
        with start(running) as run:
            yield run, other_baskets(data, reading, run, self.origin, is_filtered)

    def recount(self, data: Any, **options: Any) -> "Rules":
        """The same rules, in the same order, with their counts and measures in other baskets."""
        from basketry.apply.recount import recount_rules

        with self._on(data, options) as (run, dataset):
            return Rules(recount_rules(run, dataset, self.to_arrow()))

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

        with self._on(data, options) as (run, dataset):
            top = Mining(top=top).top
            return evaluate(run, dataset, self._recommender, self._bestsellers(), top, seed)

    def _bestsellers(self) -> list[str]:
        counts = dict(self.origin.get("top_items", []))
        if not counts:  # a CSV file keeps only what its rules tell
            counts = {
                r[side][0]: r[f"{side}_count"] for r in self for side in SIDES if len(r[side]) == 1
            }
        return [str(label) for label in sorted(counts, key=lambda label: -counts[label])]
