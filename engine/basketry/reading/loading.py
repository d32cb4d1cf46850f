"""Running a plan: its flow ends in shards, whose summary is checked and told to the user."""

import functools
import math
import os
from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.common.errors import BasketryError
from basketry.common.options import Reading
from basketry.common.wording import counted, for_python, named, note
from basketry.data.ancestry import Ancestry
from basketry.data.dataset import Dataset, Summary
from basketry.data.labels import as_text, refuse_twins
from basketry.data.shard import Shard
from basketry.data.spellings import labels_for
from basketry.data.tally import Tally
from basketry.reading.derived import MOST_UNITS
from basketry.reading.detect.outcome import advice_on, check_encoding
from basketry.reading.files import Files
from basketry.reading.flow import Flow, Kept, Ledger, Obstacle, Reader, consumed
from basketry.reading.regrouping import regrouped
from basketry.reading.renaming import read_names, renamed
from basketry.reading.sources import plan_reading
from basketry.reading.tables import ENCODINGS, Plan
from basketry.runtime.run import Run
from basketry_workers import Handle

BY_SIZE = "for their size"
NO_TEXTS = arrays.texts([])


def load(run: Run, source: Any, options: Reading, bins: Any = None) -> Dataset:
    """`bins` are the edges that a table's columns had in earlier data."""
    obstacles: frozenset[str] = frozenset()
    while True:
        try:
            return _load(Reader(run, options, bins or {}, obstacles), source)
        except Obstacle as met:
            if met.args[0] in obstacles:
                raise BasketryError(
                    f"{met.args[1]} changed or vanished while it was being read."
                ) from None
            obstacles |= {met.args[0]}
            run.pool.cancel()


def _load(reader: Reader, source: Any) -> Dataset:
    options, name = reader.options, source.name if isinstance(source, Files) else "the data"
    names = None if options.names is None else read_names(options.names, reader)
    plan = plan_reading(source, reader)
    flow = regrouped(reader, plan.flow) if plan.is_scattered else plan.flow
    data = Dataset.of(reader.hold(flow, Summary.of, Summary.condensed), reader.run.room)
    keys, spellings = renamed(data, plan, names, reader)
    family = _family(reader.ancestors.merged(), data.keys, keys)
    reader.run.store.trim()
    if not keys.equals(data.keys):
        data = _again(
            reader, data, functools.partial(_with_keys, reader.run.pool.share((data.keys, keys)))
        )
    check_encoding(data, reader.ledger, options)
    plan.review(data)
    reader.run.store.trim()
    if options.min_basket_size or options.max_basket_size:
        data = _again(
            reader,
            data,
            functools.partial(
                _of_size, options.min_basket_size, options.max_basket_size, family[1].unique()
            ),
        )
    refuse_twins(data.keys)
    data.labels, data.bins = labels_for(data.keys, spellings), plan.bins
    data.value_scale, data.columns = plan.value_scale, plan.columns
    if len(family[0]):
        lower, higher = (arrays.positions_in(own, as_text(data.keys)) for own in family)
        is_pair = (lower >= 0) & (higher >= 0) & (lower != higher)
        data.ancestry = Ancestry(*np.unique([lower[is_pair], higher[is_pair]], axis=1))
    if reader.ledger.joined["unmatched"] and not reader.ledger.joined["matched"]:
        raise BasketryError(
            f"{named('join')}: no row has a match. Keys must be spelled alike, with any leading "
            f"zeros; {named('on')} names their columns."
        )
    if reader.ledger.units >= MOST_UNITS:
        raise BasketryError(
            f"The values are too large to sum exactly. Give {named('value')} in larger units, "
            "or as whole numbers."
        )
    data.source = os.path.basename(name) if isinstance(source, Files) else None
    data.reading = plan.reading | options.recorded()
    data.passes, data.ignores_case = 1 + len(reader.obstacles), "ignore_case" in data.reading
    told = _description(name, data, plan, reader.ledger)
    if not data.baskets:
        raise BasketryError(f"There are no baskets. {told}")
    if plan.layout or reader.ledger.left_out.total():
        data.description = for_python(told)
        note(" ".join([told, *advice_on(data, reader.ledger, plan.layout == "table", options)]))
    return data


def _family(pairs: Tally, old: pa.Array, new: pa.Array) -> list[pa.Array]:
    """Items and their ancestors, by the keys that they end up with, as text."""
    if pairs.details is None:
        return [NO_TEXTS] * 2
    places = [
        arrays.positions_in(as_text(own), as_text(old)) for own in (pairs.values, pairs.details)
    ]
    is_known = (places[0] >= 0) & (places[1] >= 0)
    return [arrays.take(as_text(new), own[is_known]) for own in places]


def _again(reader: Reader, data: Dataset, step: Any) -> Dataset:
    flow = Flow(map(Kept, consumed(data.shards)), (step,))
    return Dataset.of(reader.hold(flow, Summary.of, Summary.condensed), reader.run.room)


def _with_keys(shared: Handle, shard: Shard, _ledger: Ledger) -> Shard:
    old, new = shared.get()
    places = shard.positions_among(old)
    labels = arrays.take(pa.concat_arrays([new, pa.nulls(1, new.type)]), places % (len(new) + 1))
    return shard.relabelled(labels)


def _of_size(
    fewest: int | None, most: int | None, parents: pa.Array, shard: Shard, ledger: Ledger
) -> Shard:
    sizes = shard.lengths - (shard.held_of(parents) if len(parents) else 0)
    is_kept = (sizes >= (fewest or 0)) & (sizes <= (most or math.inf))
    ledger.left_out[BY_SIZE] += int((~is_kept).sum())
    return shard.take(np.flatnonzero(is_kept))


def _description(name: str, data: Dataset, plan: Plan, ledger: Ledger) -> str:
    skipped: Counter[str] = +ledger.skipped
    reasons = ", ".join(f"{rows:,} {why}" for why, rows in skipped.items())
    facts = [counted(data.baskets, "basket"), counted(len(data.keys), "item")]
    facts.append(f"{counted(skipped.total(), 'row')} skipped{f' ({reasons})' if reasons else ''}")
    left_out = [f"{counted(n, 'basket')} left out {why}" for why, n in (+ledger.left_out).items()]
    if unmatched := ledger.joined["unmatched"]:
        left_out.append(f"{counted(unmatched, 'row')} with no match in the joined table")
    how = plan.how.replace(ENCODINGS, " and ".join(ledger.encodings) or "utf-8")
    layout = f"{plan.layout} ({how})" if how else plan.layout or "lists"
    return f"Read {name} as {layout}: {'; '.join([', '.join(facts), *plan.remarks, *left_out])}."
