"""The same itemsets or rules, with their figures in other baskets."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry.common import arrays
from basketry.data.dataset import Dataset
from basketry.data.describe import figures_of
from basketry.data.lookup import note_absent, places_of
from basketry.data.visits import VISITS, place_in_pair
from basketry.itemsets.counting import count_sets
from basketry.itemsets.schema import ITEMSETS, itemset_batch, itemset_schema, with_value
from basketry.itemsets.value.worth import item_worths
from basketry.output.origin import origin_of, set_columns, with_origin
from basketry.questions.next import pairs_of_visits
from basketry.rules.counting import Side, count_rules, whole_sets
from basketry.rules.measures import Counts, columns_for
from basketry.rules.schema import RULES, rule_batch, rule_schema
from basketry.runtime.run import Run

ROOM_PER_ROW = 3000  # three sets, in the driver and in the tasks, which get only part of the room


def recount_rows(run: Run, data: Dataset, rows: pa.Table) -> pa.Table:
    """As many rows in each pass over the baskets as the memory allows."""
    origin, names = origin_of(rows.schema), set_columns(rows.schema)
    items = [chunk for name in names for chunk in pc.list_flatten(rows[name]).chunks]
    labels = pa.chunked_array(items, rows.schema.field(names[0]).type.value_type).unique()
    places = [places_of(labels, origin.get("codes", {}), data)] * len(names)
    note_absent(labels, places[0])
    origin |= {"recounted_on": data.description, "recounted": figures_of(data)}
    if following := origin.get("next"):
        data = pairs_of_visits(run, data, following["new_only"])
        places = list(map(place_in_pair, places, VISITS, strict=True))
    measures, step = columns_for(rows.column_names), run.room // ROOM_PER_ROW
    worths = item_worths(run, data) if data.value_scale else None

    def batches(some: pa.Table) -> Iterator[pa.RecordBatch]:
        parts = (arrays.list_parts(column) for column in some.columns)
        sides: list[Side] = [
            (offsets, own[arrays.positions_in(found, labels)])
            for (offsets, found), own in zip(parts, places, strict=True)
        ]
        figures = (
            count_rules(run, data, *sides)
            if len(sides) > 1
            else count_sets(run, data, *sides[0])[None]
        )
        if worths is not None:
            figures = np.vstack([figures, count_sets(run, data, *whole_sets(sides), worths)])
        for batch in some.to_batches():
            own, figures = np.split(figures, [len(batch)], axis=1)
            if len(sides) > 1:
                batch = rule_batch(
                    batch.columns, Counts(own[0], own[1], own[2], data.baskets), measures
                )
            else:
                batch = itemset_batch(batch[0], own[0], data.baskets)
            yield batch if worths is None else batch.append_column("value", data.in_value(own[-1]))

    made = [
        b for at in range(0, len(rows), step) for b in batches(rows.select(names)[at : at + step])
    ]
    schema = rule_schema(labels.type, measures) if len(names) > 1 else itemset_schema(labels.type)
    schema, kind = with_value(schema, data), RULES if len(names) > 1 else ITEMSETS
    origin["ranked_by"] = kind.ranking_among(schema.names, origin["ranked_by"])
    return pa.Table.from_batches(made, with_origin(schema, data.baskets, origin))
