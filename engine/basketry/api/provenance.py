"""What a result records of the question and the data behind it."""

from typing import Any

import pyarrow as pa

from basketry import __version__
from basketry.api.catalogue import entry_for
from basketry.common import arrays
from basketry.common.options import (
    Asking,
)
from basketry.data import describe
from basketry.data import labels as label_rules
from basketry.data.dataset import Dataset
from basketry.data.lookup import find_items
from basketry.output.inventory import with_inventory
from basketry.output.question import Question


def with_items(schema: pa.Schema, question: Question) -> pa.Schema:
    data = question.data.visits or question.data
    if data.itemsets:  # which do not tell of the rarer items
        return schema
    return with_inventory(schema, data, find_items(data, "exclude", question.options.exclude))


def origin_for(question: Question, asked: Asking) -> dict[str, Any]:
    data = question.data.visits or question.data
    return {
        **entry_for(asked).question.kind.about(question.ranked_by),
        **describe.figures_of(data),
        "version": __version__,
        "options": asked.given(),
        "algorithm": question.run.options.algorithm,
        "least_count": question.floor,
        "integer_labels": label_rules.for_results(data.labels)[1],
        "bins": data.bins,
        "codes": _codes(data, question.floor),
        **({"below": _below(data)} if data.ancestry else {}),
        **question.about(),
    }


def _below(data: Dataset) -> dict[str, list[str]]:
    """For each parent, the keys and labels of the items below it."""
    below: dict[str, list[str]] = {}
    keys, labels = (label_rules.as_text(own).to_pylist() for own in (data.keys, data.labels))
    for lower, higher in zip(*data.ancestry, strict=True):
        below.setdefault(labels[higher], []).extend(dict.fromkeys([keys[lower], labels[lower]]))
    return {parent: sorted(below[parent]) for parent in sorted(below)}


def _codes(data: Dataset, floor: int) -> dict[str, str]:
    """The key behind each frequent item's label, where they differ."""
    if data.labels is data.keys:
        return {}
    columns = (
        label_rules.as_text(arrays.take(c, data.counts >= floor)) for c in (data.labels, data.keys)
    )
    pairs = zip(*(column.to_pylist() for column in columns), strict=True)
    return {label: key for label, key in pairs if label != key}
