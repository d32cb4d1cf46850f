"""The same rules, with their counts and measures in other baskets."""

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.data.dataset import Dataset
from basketry.data.describe import figures_of
from basketry.data.lookup import note_absent, places_of
from basketry.itemsets.counting import count_sets
from basketry.output.origin import origin_of, with_origin
from basketry.rules.measures import Counts, columns_for
from basketry.rules.schema import SIDES, rule_batch
from basketry.runtime.run import Run


def recount_rules(run: Run, data: Dataset, rules: pa.Table) -> pa.Table:
    sides = [arrays.list_parts(rules[side]) for side in SIDES]
    items, labels = arrays.encode(pa.concat_arrays([own for _, own in sides]))
    found = places_of(labels, origin_of(rules.schema).get("codes", {}), data)
    note_absent(labels, found)
    places = np.split(found[items], [len(sides[0][1])])
    owners = [np.repeat(np.arange(len(rules)), np.diff(offsets)) for offsets, _ in sides]
    together = np.concatenate(places)[np.argsort(np.concatenate(owners), kind="stable")]
    lengths = [
        np.diff(offsets) for offsets in (sides[0][0] + sides[1][0], sides[0][0], sides[1][0])
    ]
    offsets = arrays.offsets_of(np.concatenate(lengths), np.int64)
    both, left, right = np.split(
        count_sets(run, data, offsets, np.concatenate([together, *places])), 3
    )
    sets = [arrays.whole(rules[side]) for side in SIDES]
    batch = rule_batch(
        sets, Counts(both, left, right, data.baskets), columns_for(rules.column_names)
    )
    origin = origin_of(rules.schema) | {
        "recounted_on": data.description,
        "recounted": figures_of(data),
    }
    return pa.Table.from_batches([batch], with_origin(batch.schema, data.baskets, origin))
