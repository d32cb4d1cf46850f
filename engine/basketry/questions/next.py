"""What comes next: rules on pairs of one customer's consecutive baskets."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry.common import arrays
from basketry.common.errors import BasketryError
from basketry.common.options import NextOptions
from basketry.common.wording import counted, named, note
from basketry.data.ancestry import Ancestry
from basketry.data.dataset import Dataset, Summary
from basketry.data.labels import KEY_JOINT, as_text, blank_out, hashes_of
from basketry.data.shard import CUSTOMER, SEGMENT, TIME, Shard
from basketry.data.visits import EARLIER, LATER, VISITS, items_and_visits, place_in_pair
from basketry.reading.columns import PLAIN_NUMBER
from basketry.rules.question import RuleQuestion
from basketry.runtime.exchange import exchange
from basketry.runtime.run import Run
from basketry_workers import Context, Handle


class NextQuestion(RuleQuestion):
    def __init__(self, run: Run, data: Dataset, options: NextOptions) -> None:
        super().__init__(run, pairs_of_visits(run, data, options.new_only), options)
        self._new_only = options.new_only

    def about(self) -> dict[str, Any]:
        return super().about() | {"next": {"new_only": self._new_only}, "as_sentences": True}


def pairs_of_visits(run: Run, data: Dataset, new_only: bool) -> Dataset:
    """A basket for each pair, which tells an item that came first from one that came next."""
    if (data.segments.source if data.segments else data).visits:  # some of the pairs already
        return data
    if CUSTOMER not in data.columns:
        raise BasketryError(f"What comes next needs {named('customer')} and {named('time')}.")
    if "value" in data.reading:
        raise BasketryError(f"A pair of baskets has no one {named('value')}; leave it out.")
    kept = list(run.map("pair", with_customers, list(zip(data.shards, data.firsts, strict=True))))
    if (lost := sum(outcome.value for outcome in kept)) and not run.is_quiet:
        note(f"{counted(lost, 'basket')} with no customer or no time left out.")
    shards = [outcome.kept[0] for outcome in kept]
    del kept
    if len(shards) > 1:
        shards = exchange(run, shards, len(shards), partial(_by_customer, len(shards)))
    (items, _), keys = items_and_visits(len(data.keys)), run.pool.share(data.keys)
    twice = (np.concatenate([place_in_pair(own, at) for at in VISITS]) for own in data.ancestry)
    blank = Dataset(
        keys=arrays.from_numpy(np.arange(len(items))), labels=arrays.take(data.labels, items)
    )
    blank.visits, blank.ancestry = data, Ancestry(*twice)
    blank.columns = tuple(name for name in data.columns if name == SEGMENT)
    outcomes = run.map("pair", pair_visits, [(shard, keys, new_only) for shard in shards])
    pairs = blank.with_shards((outcome.kept[0], outcome.value) for outcome in outcomes)
    if not pairs.baskets:
        raise BasketryError(f"No {named('customer')} has two baskets, so nothing comes next.")
    return pairs


def with_customers(context: Context, handle: Handle, first: int) -> int:
    """Keep the baskets that have a customer and a time, and return how many do not."""
    shard: Shard = handle.get()
    is_known = np.all(
        [arrays.to_numpy(shard.columns[n].is_valid()) for n in (CUSTOMER, TIME)], axis=0
    )
    own = replace(shard, keys=shard.keys_from(first), values=None)
    context.keep(own.take(np.flatnonzero(is_known)), stays=True)
    return int((~is_known).sum())


def _by_customer(buckets: int, shard: Shard) -> np.ndarray:
    return hashes_of(shard.columns[CUSTOMER]) % buckets


def pair_visits(context: Context, handle: Handle, keys: Handle, new_only: bool) -> Summary:
    shard: Shard = handle.get()
    customers = arrays.encode(shard.columns[CUSTOMER])[0]
    if SEGMENT in shard.columns:  # a pair lies within one
        customers = arrays.encode_pairs(customers, arrays.encode(shard.columns[SEGMENT])[0])[0]
    order = np.lexsort(
        (*_ranks_of_keys(shard.keys), arrays.to_numpy(shard.columns[TIME]), customers)
    )
    is_pair = customers[order[1:]] == customers[order[:-1]]
    visits = replace(shard, keys=None, columns={}).take(
        np.column_stack([order[:-1], order[1:]])[is_pair].ravel()
    )
    both, lengths = replace(visits, offsets=visits.offsets[::2].copy()), visits.lengths
    if new_only:  # of an item in both visits, the first stays
        both = Shard.build(both.labels, both.offsets, both.entries)
        lengths[LATER::2] = both.lengths - lengths[EARLIER::2]
    is_later = np.repeat(np.tile([False, True], len(both)), lengths)
    own, visit = items_and_visits(len(both.labels))
    places = place_in_pair(both.positions_among(keys.get())[own].astype(np.int64), visit)
    paired = Shard.build(
        arrays.from_numpy(places), both.offsets, place_in_pair(both.entries, is_later)
    )
    if SEGMENT in shard.columns:
        segments = arrays.take(shard.columns[SEGMENT], order[1:][is_pair])
        paired = replace(paired, columns={SEGMENT: segments})
    context.keep(paired, stays=True)
    return Summary.of(paired)


def _ranks_of_keys(keys: pa.Array) -> Iterator[np.ndarray]:
    """Of each column of the keys, from the last: numbers in their order, then the others."""
    if pa.types.is_integer(keys.type):
        yield arrays.to_numpy(keys)
        return
    parts = pc.split_pattern(as_text(keys), KEY_JOINT)
    columns = pc.max(pc.list_value_length(parts)).as_py() or 1
    texts = pc.list_slice(parts, 0, columns, return_fixed_size_list=True).values
    is_number = arrays.to_numpy(pc.ascii_is_decimal(texts))
    if not is_number.all():
        is_number = arrays.to_numpy(pc.match_substring_regex(texts, f"^{PLAIN_NUMBER.pattern}$"))
    numbers = arrays.to_numpy(blank_out(texts, ~is_number).cast(pa.float64()), np.inf)
    ranks = arrays.to_numpy(pc.rank(texts, tiebreaker="dense")).view(np.int64)
    for column in reversed(range(columns)):  # the text parts numbers that round to one float
        yield from (ranks[column::columns], numbers[column::columns])
