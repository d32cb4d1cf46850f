"""The columns of rules."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from basketry.common import arrays
from basketry.common.options import EXTRA_MEASURES, USUAL_MEASURES
from basketry.common.wording import typed
from basketry.output.question import Kind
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


def _with_measures_again(table: pa.Table, baskets: int) -> pa.Table:
    """JSON has one word for infinite and for undefined, but the counts tell which it was."""
    for at, name in enumerate(table.column_names):
        if table[name].null_count and name in (*USUAL_MEASURES, *EXTRA_MEASURES):
            both, left, right = (arrays.to_numpy(table[n]) for n in RULE_COUNTS)
            is_by_segment = "baskets" in table.column_names
            total = arrays.to_numpy(table["baskets"]) if is_by_segment else max(1, baskets)
            counts = measures.Counts(both, left, right, total)
            again = arrays.from_numpy(measures.compute(counts, [name])[0])
            table = table.set_column(at, name, pc.coalesce(arrays.whole(table[name]), again))
    return table


_USUAL = rule_schema(pa.string(), USUAL_MEASURES)
RULES = Kind(
    "rules",
    "rule",
    _USUAL,
    "leverage",
    (typed(max_length=3), typed(max_antecedent=2)),
    _with_measures_again,
)
