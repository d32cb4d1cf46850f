"""The same rules, with their counts and measures in other baskets."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry.common import arrays
from basketry.data.dataset import Dataset
from basketry.data.describe import figures_of
from basketry.data.lookup import note_absent, places_of
from basketry.itemsets.counting import count_sets
from basketry.output.origin import origin_of, with_origin
from basketry.rules.measures import Counts, columns_for
from basketry.rules.schema import SIDES, rule_batch, rule_schema
from basketry.runtime.run import Run

ROOM_PER_RULE = 3000  # three sets, in the driver and in the tasks, which get only part of the room


def recount_rules(run: Run, data: Dataset, rules: pa.Table) -> pa.Table:
    """As many rules in each pass over the baskets as the memory allows."""
    items = [chunk for side in SIDES for chunk in pc.list_flatten(rules[side]).chunks]
    labels = pa.chunked_array(items, rules.schema.field(SIDES[0]).type.value_type).unique()
    places = places_of(labels, origin_of(rules.schema).get("codes", {}), data)
    note_absent(labels, places)
    measures, step, batches = columns_for(rules.column_names), run.room // ROOM_PER_RULE, []
    for start in range(0, len(rules), step):
        some = rules.select(SIDES)[start : start + step]
        counts = _counts(run, data, some, labels, places)
        for sides in some.to_batches():
            own, counts = np.split(counts, [len(sides)], axis=1)
            batches.append(
                rule_batch(sides.columns, Counts(own[0], own[1], own[2], data.baskets), measures)
            )
    origin = origin_of(rules.schema) | {
        "recounted_on": data.description,
        "recounted": figures_of(data),
    }
    schema = batches[0].schema if batches else rule_schema(labels.type, measures)
    return pa.Table.from_batches(batches, with_origin(schema, data.baskets, origin))


def _counts(
    run: Run, data: Dataset, rules: pa.Table, labels: pa.Array, places: np.ndarray
) -> np.ndarray:
    """A row each for both sides, the antecedent and the consequent."""
    (left_offsets, left), (right_offsets, right) = (arrays.list_parts(rules[s]) for s in SIDES)
    left, right = (places[arrays.positions_in(own, labels)] for own in (left, right))
    lengths = np.diff(left_offsets), np.diff(right_offsets)
    both = np.insert(left, np.repeat(left_offsets[1:], lengths[1]), right)
    offsets = arrays.offsets_of(np.concatenate([lengths[0] + lengths[1], *lengths]), np.int64)
    return count_sets(run, data, offsets, np.concatenate([both, left, right])).reshape(3, -1)
