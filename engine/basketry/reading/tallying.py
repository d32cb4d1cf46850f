"""Counting the values of some columns, within the memory that is free."""

from collections.abc import Sequence
from functools import partial

import pyarrow as pa

from basketry.common.errors import BasketryError
from basketry.common.wording import named, size_in_words, typed
from basketry.data.tally import Tally, Total
from basketry.reading import columns
from basketry.reading.detect import records
from basketry.reading.flow import Flow, Kept, Reader, consumed

TALLY_FACTOR = 6  # merging values, and reading them as numbers, takes this many times their size


def tallied(
    reader: Reader, flow: Flow, names: list[str], missing: Sequence[str]
) -> tuple[Flow, dict[str, Tally]]:
    """The same tables, once the values of some columns are counted."""
    pieces, totals = [], {name: Total() for name in names}
    for handle, tallies in reader.hold(flow.then(columns.encoded), partial(_tally, names, missing)):
        pieces.append(Kept(handle))
        for total, tally in zip(totals.values(), tallies, strict=True):
            if not records.is_too_varied(total):
                total.add(tally)
        _refuse_if_outgrown(totals, reader.run.room)
    return Flow(consumed(pieces)), {name: total.merged() for name, total in totals.items()}


def _refuse_if_outgrown(totals: dict[str, Total], room: int) -> None:
    """Bins are cut exactly, from every distinct value."""
    sizes = {name: total.nbytes for name, total in totals.items()}
    if TALLY_FACTOR * (sum(sizes.values()) + max(sizes.values(), default=0)) > room:
        widest = max(sizes, key=sizes.__getitem__)
        raise BasketryError(
            f"The distinct values of the columns, most of all of {widest!r}, outgrow the "
            f"{size_in_words(room)} of memory that is free for them. Raise {named('memory')}, "
            f"round the numbers to fewer digits, or use {typed(drop=widest)}."
        )


def _tally(names: list[str], missing: Sequence[str], table: pa.Table) -> list[Tally]:
    return [Tally.of(*columns.labelled(table, name, missing)) for name in names]
