"""association_rules, on the engine's count index and rule stage."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from basketry import arrays, measures
from basketry.driver.chunks import PlainSets
from basketry.driver.rule_tasks import split_given_sets
from basketry.mlxtend.common import BadArgument, MissingSubset, frozensets, refuse_null_values
from basketry.options import Running
from basketry.runtime.run import start
from basketry.wording import listed

METRICS = (
    *("antecedent support", "consequent support", "support", "confidence", "lift"),
    *("representativity", "leverage", "conviction", "zhangs_metric", "jaccard", "certainty"),
    "kulczynski",
)
MOST_BASKETS = 2**31


def association_rules(
    df: pd.DataFrame,
    num_itemsets: int | None = 1,
    df_orig: pd.DataFrame | None = None,
    null_values: bool = False,
    metric: str = "confidence",
    min_threshold: float = 0.8,
    support_only: bool = False,
    return_metrics: Sequence[str] = METRICS,
) -> pd.DataFrame:
    """Rules from a frame of `support` and `itemsets` whose `metric` reaches `min_threshold`."""
    refuse_null_values(null_values)
    if not len(df) or not {"support", "itemsets"} <= set(df.columns):
        raise BadArgument(
            "The frame needs at least one row, and the columns 'support' and 'itemsets'."
        )
    metric = "support" if support_only else metric
    for name in {metric, *return_metrics} - set(METRICS):
        raise BadArgument(f"There is no metric {name!r}; choose among {listed(METRICS)}.")
    itemsets, supports = df["itemsets"].to_numpy(), df["support"].to_numpy(float)
    counts, baskets = _as_counts(supports, [df.attrs.get("baskets"), num_itemsets])
    offsets = arrays.offsets_of(np.fromiter(map(len, itemsets), np.int64, len(df)))
    ids, labels = pd.factorize(
        np.fromiter(itertools.chain.from_iterable(itemsets), object, offsets[-1])
    )
    # The index holds each set's row number from 1 in place of its count, so a rule names its rows.
    sets = PlainSets(offsets, ids.astype(np.int64), np.arange(1, len(df) + 1))

    def by_rows(rules: Any, name: str) -> np.ndarray:
        rows = [
            arrays.to_numpy(rules[column])
            for column in ("count", "antecedent_count", "consequent_count")
        ]
        if not support_only and not (rows[1].all() and rows[2].all()):
            raise MissingSubset(
                "The frame lacks the support of some subsets of its itemsets. "
                "Give all frequent itemsets, or use support_only=True."
            )
        both, left, right = (counts[own - 1] for own in rows)
        return _metric(name, measures.Counts(both, left, right, baskets))

    with start(Running()) as run:
        schema, batches = split_given_sets(run, sets, len(labels))
        kept = [arrays.take(batch, by_rows(batch, metric) >= min_threshold) for batch in batches]
    rules = pa.Table.from_batches(kept, schema).combine_chunks()
    columns: dict[str, np.ndarray] = {}
    for side in ("antecedent", "consequent"):
        if support_only or set(map(type, itemsets)) != {frozenset}:
            side_offsets, items = arrays.list_parts(rules[side])
            columns[f"{side}s"] = frozensets(side_offsets, labels[arrays.to_numpy(items)])
        else:
            columns[f"{side}s"] = itemsets[arrays.to_numpy(rules[f"{side}_count"]) - 1]
    for name in return_metrics:
        is_known = name == "support" or not support_only
        columns[name] = by_rows(rules, name) if is_known else np.full(len(rules), np.nan)
    return pd.DataFrame(columns, copy=False)


def _metric(name: str, counts: measures.Counts) -> np.ndarray:
    if name == "representativity":  # the share of baskets without gaps
        return np.ones(len(counts.both))
    if name.endswith(" support"):
        return (counts.left if name.startswith("antecedent") else counts.right) / counts.total
    return measures.compute(counts, [name.removesuffix("s_metric")])[0]


def _as_counts(supports: np.ndarray, guesses: list[int | None]) -> tuple[np.ndarray, int]:
    """Whole counts that give exactly these supports, so that thresholds are exact; else shares of
    1.
    """
    gaps = np.diff(np.unique(np.append(supports, [0, 1])))
    step = max(gaps.min(), 1 / MOST_BASKETS)
    for baskets in filter(None, [*guesses, *(round(counts / step) for counts in range(1, 17))]):
        counts = np.rint(supports * baskets)
        if baskets < MOST_BASKETS and np.array_equal(counts / baskets, supports):
            return counts.astype(np.int64), baskets
    return supports, 1
