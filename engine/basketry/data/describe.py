"""What a dataset is like, for choosing a threshold and for the record kept with each result."""

import math
from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.common.wording import counted, listed, typed
from basketry.data import labels as label_rules
from basketry.data.dataset import Dataset

TOP_ITEMS, RECORDED_ITEMS = 10, 200  # that are shown, and that a result keeps
NEARLY_ALL = 0.9
GIANTS_SHARE, GIANTS_PAIRS = 0.03, 0.5  # so few baskets, with so many of all pairs, are giants


def commonest(data: Dataset, top: int) -> list[tuple[Any, int]]:
    """Labels with their counts; ties in label order."""
    least = np.partition(data.counts, -top)[-top] if top < len(data.counts) else 0
    near = np.flatnonzero(data.counts >= least)
    near = near[label_rules.label_order(arrays.take(data.labels, near))]
    near = near[np.argsort(-data.counts[near], kind="stable")[:top]]
    return list(
        zip(
            label_rules.to_python(arrays.take(data.labels, near)),
            data.counts[near].tolist(),
            strict=True,
        )
    )


def figures_of(data: Dataset) -> dict[str, Any]:
    """What a result records of the baskets that it was counted in."""
    return {
        "source": data.source,
        "reading": data.reading,
        "items": len(data.keys),
        "entries": data.entries,
        "top_items": commonest(data, RECORDED_ITEMS),
    }


def length_histogram(data: Dataset) -> dict[str, int]:
    """Lengths up to 4 alone, then in doubling ranges."""
    bars: Counter[str] = Counter()
    for length, baskets in sorted(data.lengths.items()):
        high = 1 << (length - 1).bit_length()
        bars[str(length) if length <= 4 else f"{high // 2 + 1}-{high}"] += baskets
    return dict(bars)


def warnings_about(data: Dataset) -> list[str]:
    warnings = []
    everywhere = [
        label for label, count in commonest(data, 50) if count >= NEARLY_ALL * data.baskets
    ]
    if everywhere and data.baskets >= 10:
        warnings.append(
            f"Nearly every basket has {listed(everywhere)}, and each such item doubles the "
            f"itemsets while saying little. Consider {typed(exclude=everywhere[0])}."
        )
    return warnings + case_twins(data) + _giants(data)


def _giants(data: Dataset) -> list[str]:
    pairs = {length: baskets * math.comb(length, 2) for length, baskets in data.lengths.items()}
    giants = their_pairs = 0
    for length in sorted(pairs, reverse=True):
        if giants + data.lengths[length] > GIANTS_SHARE * data.baskets:
            break
        giants, their_pairs = giants + data.lengths[length], their_pairs + pairs[length]
    if (share := their_pairs / max(1, sum(pairs.values()))) <= GIANTS_PAIRS:
        return []
    return [
        f"{counted(giants, 'basket')} of over {length:,} items hold {share:.0%} of all pairs, and "
        f"dominate low thresholds. Consider {typed(max_basket_size=length)}."
    ]


def case_twins(data: Dataset) -> list[str]:
    if not pa.types.is_string(data.keys.type):
        return []
    codes, _ = arrays.encode(label_rules.case_folded(data.keys))
    if not len(twins := np.flatnonzero(np.bincount(codes) > 1)):
        return []
    example = sorted(arrays.take(data.keys, codes == twins[0]).to_pylist())
    return [
        f"{counted(len(twins), 'item')} with spellings that differ only in case, such as "
        f"{listed(example)}, which count apart. Consider {typed(ignore_case=True)}."
    ]
