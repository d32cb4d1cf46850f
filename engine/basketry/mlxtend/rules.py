"""association_rules, on the engine's count index and rule stage."""

import itertools
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from basketry.common import arrays
from basketry.common.options import Mining, Running
from basketry.common.wording import listed
from basketry.itemsets.chunks import PlainSets
from basketry.mlxtend.common import BadArgument, MissingSubset, frozensets, refuse_null_values
from basketry.mlxtend.splitting import split_sets
from basketry.reading.formats.python import is_nested
from basketry.rules import measures
from basketry.rules.schema import SIDES
from basketry.runtime.run import start

METRICS = (
    *("antecedent support", "consequent support", "support", "confidence", "lift"),
    *("representativity", "leverage", "conviction", "zhangs_metric", "jaccard", "certainty"),
    "kulczynski",
)
MOST_BASKETS = 2**31
BYTES_PER_RULE, BYTES_PER_SET = 250, 1500  # of the frame, without and with new frozensets
SCALE = 2**30  # the total for supports that are no whole counts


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
    if unknown := sorted({metric, *return_metrics} - set(METRICS)):
        raise BadArgument(f"There is no metric {unknown[0]!r}; choose among {listed(METRICS)}.")
    itemsets, supports = df["itemsets"].to_numpy(), df["support"].to_numpy(float)
    for itemset in itemsets:
        if not is_nested(itemset):
            raise BadArgument(
                f"The column 'itemsets' must hold sets, but it holds {itemset!r:.60}. A CSV file "
                "keeps only their text: save the frame with to_pickle, or turn the text into sets."
            )
    counts, baskets = _as_counts(supports, [df.attrs.get("baskets"), num_itemsets])
    offsets = arrays.offsets_of(np.fromiter(map(len, itemsets), np.int64, len(df)))
    ids, labels = pd.factorize(
        np.fromiter(itertools.chain.from_iterable(itemsets), object, offsets[-1])
    )
    # The engine prunes by confidence, with a margin; the rows that it finds are judged here.
    scaled = np.maximum(1, counts if baskets > 1 else np.rint(supports * SCALE)).astype(np.int64)
    is_pruned = metric == "confidence" and (baskets > 1 or supports.min() * SCALE > 1000)
    least = min(max(0, min_threshold * 0.99), 1) if is_pruned else 0

    def measured(name: str, rows: np.ndarray) -> np.ndarray:
        both, left, right = counts[rows.T]
        return _metric(name, measures.Counts(both, left, right, baskets))

    kept, sides = [np.zeros((0, 3), np.int64)], []
    with start(Running()) as run:
        sets = PlainSets(offsets, ids.astype(np.int64), scaled)
        most = min(Mining().limit, run.room // (BYTES_PER_SET if support_only else BYTES_PER_RULE))
        for batch, rows in split_sets(run, sets, len(labels), least, most):
            if not support_only and (rows < 0).any():
                raise MissingSubset(
                    "The frame lacks the support of some subsets of its itemsets. "
                    "Give all frequent itemsets, or use support_only=True."
                )
            qualifies = measured(metric, rows) >= min_threshold
            kept.append(rows[qualifies])
            sides.append(arrays.take(batch.select(SIDES), qualifies))
    rows, columns = np.concatenate(kept), {}
    are_reusable = not sides or (not support_only and set(map(type, itemsets)) == {frozenset})
    for at, side in enumerate(SIDES, 1):
        if are_reusable:
            columns[f"{side}s"] = itemsets[rows[:, at]]
        else:
            side_offsets, items = arrays.list_parts(pa.Table.from_batches(sides)[side])
            columns[f"{side}s"] = frozensets(side_offsets, labels[arrays.to_numpy(items)])
    for name in return_metrics:
        is_known = name == "support" or not support_only
        columns[name] = measured(name, rows) if is_known else np.full(len(rows), np.nan)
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
