"""association_rules, on the engine's count index and rule stage."""

import itertools
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from basketry.common import arrays
from basketry.common.options import Mining, Running
from basketry.common.wording import listed
from basketry.itemsets.chunks import PlainSets
from basketry.mlxtend.common import BadArgument, MissingArgument, MissingSubset
from basketry.mlxtend.gaps import Gaps
from basketry.mlxtend.splitting import split_sets
from basketry.output.frames import python_sets
from basketry.reading.formats.python import is_nested
from basketry.rules import measures
from basketry.rules.counting import Side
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
    if null_values and (df_orig is None or num_itemsets == 1):
        raise MissingArgument("null_values needs df_orig, and its number of rows as num_itemsets.")
    metric = "support" if support_only else metric
    _check(df, [metric, *return_metrics])
    itemsets, supports = df["itemsets"].to_numpy(), df["support"].to_numpy(float)
    guesses = [df.attrs.get("baskets"), num_itemsets]
    counts, baskets = (supports, 1) if null_values else _as_counts(supports, guesses)
    offsets = arrays.offsets_of(np.fromiter(map(len, itemsets), np.int64, len(df)))
    ids, labels = pd.factorize(
        np.fromiter(itertools.chain.from_iterable(itemsets), object, offsets[-1])
    )
    # The engine prunes by confidence, with a margin; the rows that it finds are judged here.
    scaled = np.maximum(1, counts if baskets > 1 else np.rint(supports * SCALE)).astype(np.int64)
    is_pruned = metric == "confidence" and (baskets > 1 or supports.min() * SCALE > 1000)
    least = min(max(0, min_threshold * 0.99), 1) if is_pruned and not null_values else 0
    are_reusable = not support_only and set(map(type, itemsets)) == {frozenset}
    found = {f"{side}s": [np.zeros(0, object)] for side in SIDES}
    found |= {name: [np.zeros(0)] for name in return_metrics}
    with start(Running()) as run:
        sets = PlainSets(offsets, ids.astype(np.int64), scaled)
        gaps = Gaps(run, df_orig) if null_values and not support_only else None
        positions = _positions(labels, df_orig) if gaps else ids
        most = min(Mining().limit, run.room // (BYTES_PER_SET if support_only else BYTES_PER_RULE))
        for batch, rows in split_sets(run, sets, len(labels), least, most):
            if not support_only and (rows < 0).any():
                raise MissingSubset(
                    "The frame lacks the support of some subsets of its itemsets. "
                    "Give all frequent itemsets, or use support_only=True."
                )
            known = gaps.rule_metrics(*_sides(batch, positions)) if gaps else {}
            both, left, right = counts[rows.T]
            own = measures.Counts(both, left, right, baskets)
            kept = (known[metric] if metric in known else _metric(metric, own)) >= min_threshold
            if are_reusable:
                sides = list(itemsets[rows[kept, 1:].T])
            else:
                sides = [
                    python_sets(*s, frozenset) for s in _sides(arrays.take(batch, kept), labels)
                ]
            for side, column in zip(SIDES, sides, strict=True):
                found[f"{side}s"].append(column)
            own = measures.Counts(both[kept], left[kept], right[kept], baskets)
            for name in dict.fromkeys(return_metrics):
                if support_only and name != "support":
                    found[name].append(np.full(len(own.both), np.nan))
                else:
                    found[name].append(known[name][kept] if name in known else _metric(name, own))
    rules = pd.DataFrame({name: np.concatenate(parts) for name, parts in found.items()}, copy=False)
    return rules if len(rules) else pd.DataFrame(columns=rules.columns)


def _check(df: pd.DataFrame, metrics: list[str]) -> None:
    if not len(df) or not {"support", "itemsets"} <= set(df.columns):
        raise BadArgument(
            "The frame needs at least one row, and the columns 'support' and 'itemsets'."
        )
    if df["support"].isna().any():
        raise BadArgument("The column 'support' has blanks.")
    if unknown := sorted(set(metrics) - set(METRICS)):
        raise BadArgument(f"There is no metric {unknown[0]!r}; choose among {listed(METRICS)}.")
    for itemset in df["itemsets"].to_numpy():
        if not is_nested(itemset):
            raise BadArgument(
                f"The column 'itemsets' must hold sets, but it holds {itemset!r:.60}. A CSV file "
                "keeps only their text: save the frame with to_pickle, or turn the text into sets."
            )


def _sides(rules: pa.RecordBatch, values: np.ndarray) -> list[Side]:
    parts = (arrays.list_parts(rules[side]) for side in SIDES)
    return [(offsets, values[arrays.to_numpy(ids)]) for offsets, ids in parts]


def _positions(labels: np.ndarray, frame: Any) -> np.ndarray:
    """As in mlxtend, whole numbers are the columns' positions, and anything else their names."""
    are_positions = all(isinstance(label, Integral) for label in labels)
    columns = pd.RangeIndex(frame.shape[1]) if are_positions else frame.columns
    if (positions := columns.get_indexer(labels)).min() < 0:
        raise BadArgument(f"df_orig has no column {labels[positions.argmin()]!r}.")
    return np.asarray(positions)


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
