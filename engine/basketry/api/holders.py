"""The baskets behind some items, or behind a row of a result."""

from collections.abc import Mapping
from typing import Any

from basketry.api.baskets import dataset_of, run_for
from basketry.common.errors import BasketryError
from basketry.common.options import Holding, Reading, Running, sort_into
from basketry.common.wording import named
from basketry.data.labels import from_python
from basketry.data.shard import SEGMENT
from basketry.output.ordering import COUNTS
from basketry.output.origin import SETS
from basketry.output.sinks import Sink


def holders_into(sink: Sink, data: Any, options: dict[str, Any], output: str | None) -> None:
    from basketry.apply.holding import list_holders
    from basketry.questions.segments.dividing import one_segment

    given: Any = options.get("include")
    is_row = hasattr(given, "keys") and any(name in given for name in COUNTS)  # as from pandas
    row = dict(given) if is_row or isinstance(given, Mapping) else {}
    if "next" in row:
        raise BasketryError("A rule about the next visit spans two baskets; give one of its sides.")
    if any(isinstance(row.get(name), str) for name in SETS):
        raise BasketryError("This row is flat. Give a row of the result itself, or its items.")
    items = [item for name in SETS for item in row.get(name, ())]
    items += [row[name] for name in ("item", "partner") if name in row]
    options = options | {"include": items} if row else options
    reading, asked, running = sort_into(options, Reading, Holding, Running)
    if not (asked.include or asked.exclude):
        raise BasketryError(f"Give {named('include')}: the items that the baskets hold.")
    with run_for(data, running) as run:
        dataset = dataset_of(data, reading, run, output)
        if "segment" in row and SEGMENT not in dataset.columns:
            raise BasketryError(f"The row is of one segment, so give {named('per')} here too.")
        if "segment" in row:
            dataset = one_segment(run, dataset, from_python([row["segment"]]))
        list_holders(run, dataset, asked, sink)
