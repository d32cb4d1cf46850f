"""The columns of rules."""

import math
from collections.abc import Sequence

import pyarrow as pa

from basketry.common import arrays
from basketry.common.options import EXTRA_MEASURES, USUAL_MEASURES
from basketry.common.wording import typed
from basketry.output.origin import baskets_of
from basketry.output.question import Kind, baskets_by_support
from basketry.rules import measures

SIDES = ("antecedent", "consequent")
RULE_COUNTS = ("count", "antecedent_count", "consequent_count")


def rule_schema(label_type: pa.DataType, names: Sequence[str]) -> pa.Schema:
    columns = dict.fromkeys(SIDES, pa.list_(label_type)) | dict.fromkeys(RULE_COUNTS, pa.int64())
    return pa.schema(columns | dict.fromkeys(names, pa.float64()))


def rule_batch(
    sides: Sequence[pa.Array], counts: measures.Counts, names: Sequence[str]
) -> pa.RecordBatch:
    numbers = map(arrays.from_numpy, [*counts[:3], *measures.compute(counts, names)])
    return pa.RecordBatch.from_arrays([*sides, *numbers], [*SIDES, *RULE_COUNTS, *names])


def with_measures(rules: pa.Table, wanted: Sequence[str]) -> pa.Table:
    """New measures stand after the others."""
    names = [name for name in measures.columns_for(wanted) if name not in rules.column_names]
    both, left, right = (arrays.to_numpy(rules[name]) for name in RULE_COUNTS)
    is_by_segment = "baskets" in rules.column_names
    total = arrays.to_numpy(rules["baskets"]) if is_by_segment else max(1, baskets_of(rules.schema))
    values = measures.compute(measures.Counts(both, left, right, total), names)
    at = sum(name not in ("value", "baskets") for name in rules.column_names)
    for name, own in zip(names[::-1], values[::-1], strict=True):
        rules = rules.add_column(at, name, arrays.from_numpy(own))
    return rules


def _with_measures_again(rules: pa.Table) -> pa.Table:
    """JSON has one word for infinite and for undefined, but the counts tell which it was."""
    known = [name for name in rules.column_names if name in (*USUAL_MEASURES, *EXTRA_MEASURES)]
    again = with_measures(rules.drop_columns([n for n in known if rules[n].null_count]), known)
    return again.select(list(dict.fromkeys([*rules.column_names, *again.column_names])))


def _baskets_in(rules: pa.Table) -> int:
    """After a recount no rule may hold at all, and then only leverage tells."""
    if (baskets := baskets_by_support(rules)) or "leverage" not in rules.column_names:
        return baskets
    left, right, leverage = (arrays.to_numpy(rules[n]) for n in (*RULE_COUNTS[1:], "leverage"))
    return round(math.sqrt(-(left * right).sum() / leverage.sum())) if (leverage < 0).any() else 0


_USUAL = rule_schema(pa.string(), USUAL_MEASURES)
RULES = Kind(
    "rules",
    "rule",
    _USUAL,
    "leverage",
    (typed(max_length=3), typed(max_antecedent=2)),
    _with_measures_again,
    _baskets_in,
)
