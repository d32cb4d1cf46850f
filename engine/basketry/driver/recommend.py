"""Recommending with rules, and testing how well that works on other baskets."""

import functools
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry import arrays
from basketry.data import labels as label_rules
from basketry.data.dataset import Dataset
from basketry.data.labels import as_text
from basketry.data.lookup import note_absent, places_of
from basketry.data.shard import Shard
from basketry.driver.regroup import key_hashes
from basketry.errors import BasketryError
from basketry.kernels.recommend import ITEM_BITS, NONE, OTHER, Trie, build_trie, recommend_for
from basketry.output.schema import SIDES, origin_of
from basketry.readers.cells import KEY_JOINT
from basketry.runtime.run import Run
from basketry_workers import Context, Handle


@dataclass
class Recommender:
    """Prefers rules by confidence, then lift, then count, then a short antecedent."""

    rules: pa.Table  # those with lift above 1, in order of preference
    labels: pa.Array  # by item, the rarest in antecedents first
    fields: dict[str, np.ndarray]

    @classmethod
    def of(cls, rules: pa.Table) -> "Recommender":
        numbers = [arrays.to_numpy(rules[name]) for name in ("count", "lift", "confidence")]
        sizes = arrays.to_numpy(pc.list_value_length(rules["antecedent"]))
        order = np.lexsort((sizes, *(-column for column in numbers)))
        rules = arrays.take(rules, order[numbers[1][order] > 1]).combine_chunks()
        (left_offsets, left), (right_offsets, right) = (
            arrays.list_parts(rules[side]) for side in SIDES
        )
        codes, labels = arrays.encode(pa.concat_arrays([left, right]))
        rarity = np.lexsort(
            (
                arrays.to_numpy(pc.rank(labels)),
                np.bincount(codes[: len(left)], minlength=len(labels)),
            )
        )
        codes = np.argsort(rarity).astype(np.int32)[codes]
        owners = np.repeat(np.arange(len(rules)), np.diff(left_offsets))
        left_codes = (
            np.sort(owners << ITEM_BITS | codes[: len(left)]) & (1 << ITEM_BITS) - 1
        ).astype(np.int32)
        by_antecedent = pc.sort_indices(arrays.as_sortable_bytes(left_offsets, left_codes))
        fields = {"priorities": arrays.to_numpy(by_antecedent).view(np.int64)}
        for side, offsets, own in zip(
            SIDES, (left_offsets, right_offsets), (left_codes, codes[len(left) :]), strict=True
        ):
            offsets, items = arrays.list_parts(
                arrays.list_array(offsets, arrays.from_numpy(own)).take(by_antecedent)
            )
            fields |= {f"{side}_offsets": offsets, f"{side}s": arrays.to_numpy(items)}
        commonest = np.argsort(-np.bincount(fields["consequents"], minlength=len(labels)))[:63]
        fields["signs"] = np.full(len(labels), OTHER)
        fields["signs"][commonest] = 1 << np.arange(len(commonest))
        fields |= {
            name: np.empty(len(left) + 1, np.int32) for name in ("items", "past", "first_rule")
        }
        fields |= {name: np.empty(len(left), np.int64) for name in ("best", "gives")}
        fields["roots"] = np.full(len(labels), -1, np.int32)
        build_trie(Trie(**fields), np.empty(sizes.max(initial=0), np.int32))
        return cls(rules, arrays.take(labels, rarity), fields)

    def __getstate__(self) -> dict[str, Any]:
        return {"rules": None, "labels": self.labels, "fields": self.fields}

    @functools.cached_property
    def trie(self) -> Trie:
        return Trie(**self.fields)

    @functools.cached_property
    def item_of(self) -> dict[str, int]:
        """By label, and by code."""
        items = {str(label): item for item, label in enumerate(self.labels.to_pylist())}
        return {code: items[label] for label, code in self.codes.items() if label in items} | items

    @functools.cached_property
    def codes(self) -> dict[str, str]:
        return dict(origin_of(self.rules.schema).get("codes", {}))

    def choose(self, offsets: np.ndarray, items: np.ndarray, top: int) -> tuple[np.ndarray, ...]:
        """For each recommendation: its basket, its rank from 0, its item and its rule."""
        top = max(1, min(top, len(self.labels)))
        out = np.empty((len(offsets) - 1) * top, np.int64)
        recommend_for(self.trie, offsets, items, np.zeros(len(self.labels) + 1, np.uint8), top, out)
        found = np.flatnonzero(out != NONE)
        return *np.divmod(found, top), out[found] & (1 << ITEM_BITS) - 1, out[found] >> ITEM_BITS

    def table(self, ranks: np.ndarray, items: np.ndarray, rules: np.ndarray) -> pa.Table:
        behind = arrays.take(self.rules, rules).replace_schema_metadata()
        return behind.add_column(0, "item", arrays.take(self.labels, items)).add_column(
            0, "rank", arrays.from_numpy(ranks + 1)
        )

    def for_basket(self, basket: Iterable[Any], top: int) -> pa.Table:
        items = np.array([self.item_of.get(str(label), -1) for label in basket], np.int32)
        return self.table(*self.choose(np.array([0, len(items)], np.int32), items, top)[1:])


class Advising(NamedTuple):
    """A recommender, and the dataset's keys for its items."""

    recommender: Recommender
    keys: pa.Array
    items: np.ndarray  # by key; then -1
    top: int

    @classmethod
    def of(cls, recommender: Recommender, data: Dataset, top: int, is_test: bool) -> "Advising":
        places = places_of(recommender.labels, recommender.codes, data)
        if is_test or (places < 0).all():  # a few baskets to advise lack most items
            note_absent(recommender.labels, places)
        items = np.full(len(data.keys) + 1, -1, np.int32)
        items[places[places >= 0]] = np.flatnonzero(places >= 0)
        return cls(recommender, data.keys, items, top)


def recommend_all(run: Run, data: Dataset, recommender: Recommender, top: int) -> pa.Table:
    shared = run.pool.share(Advising.of(recommender, data, top, is_test=False))
    calls = [
        (shard, shared, first)
        for shard, first in zip(data.shards, np.cumsum([0, *data.sizes]), strict=False)
    ]
    found = [outcome.value for outcome in run.map("recommend", recommend_shard, calls)]
    keys = label_rules.joined([label_rules.from_python([]), *(keys for keys, _ in found)])
    if pa.types.is_string(keys.type):
        keys = label_rules.as_integers_if_all_are(
            pc.replace_substring(as_text(keys), KEY_JOINT, " | ")
        )
    chosen = np.concatenate([np.zeros((3, 0), np.int64), *(chosen for _, chosen in found)], axis=1)
    order = pc.sort_indices(keys)
    return recommender.table(*chosen[:, arrays.to_numpy(order)]).add_column(
        0, "basket", keys.take(order)
    )


def _keys_of(shard: Shard, first: int) -> pa.Array:
    return arrays.from_numpy(first + np.arange(len(shard))) if shard.keys is None else shard.keys


def recommend_shard(
    _context: Context, handle: Handle, shared: Handle, first: int
) -> tuple[pa.Array, np.ndarray]:
    shard, (recommender, keys, items, top) = handle.get(), shared.get()
    baskets, *chosen = recommender.choose(
        shard.offsets, items[shard.positions_among(keys)][shard.entries], top
    )
    return arrays.take(_keys_of(shard, first), baskets), np.array(chosen)


def evaluate(
    run: Run, data: Dataset, recommender: Recommender, bestsellers: list[str], top: int, seed: int
) -> dict[str, Any]:
    if data.longest < 2:
        raise BasketryError("No basket has two items, so none can be hidden and recommended.")
    shared = run.pool.share(Advising.of(recommender, data, top, is_test=True))
    places = places_of(arrays.texts(bestsellers), recommender.codes, data)
    firsts, totals = np.cumsum([0, *data.sizes]), Counter[str]()
    calls = [
        (shard, shared, first, places, seed)
        for shard, first in zip(data.shards, firsts, strict=False)
    ]
    for outcome in run.map("evaluate", evaluate_shard, calls):
        totals.update(outcome.value)
    shares = {
        name: totals[name] / totals["baskets"]
        for name in ("hit_rate", "coverage", "bestseller_hit_rate")
    }
    return {"baskets": totals["baskets"], "top": top, **shares}


def evaluate_shard(
    _context: Context,
    handle: Handle,
    shared: Handle,
    first: int,
    bestsellers: np.ndarray,
    seed: int,
) -> dict[str, int]:
    """The hidden item depends on the seed, the basket's key and the labels, not on the sharding."""
    shard, (recommender, keys, items, top) = handle.get(), shared.get()
    places = shard.positions_among(keys)[shard.entries]
    tested, owners = shard.lengths > 1, np.repeat(np.arange(len(shard)), shard.lengths)
    salts = key_hashes(_keys_of(shard, first)) + key_hashes(arrays.texts([str(seed)]))
    draws = (key_hashes(shard.labels)[shard.entries] ^ salts[owners]) * (salts[owners] | 1)
    lowest = np.full(len(shard), np.iinfo(np.int64).max)
    np.minimum.at(lowest, owners, draws)
    hidden_at = np.zeros(len(shard), np.int64)
    hidden_at[owners[draws == lowest[owners]]] = np.flatnonzero(draws == lowest[owners])
    hidden_at = hidden_at[tested]
    hidden = np.full(len(shard), -1)
    hidden[tested] = places[hidden_at]
    visible = items[places]
    visible[hidden_at] = -1
    baskets, _, chosen, _ = recommender.choose(shard.offsets, visible, top)
    # The baseline offers the bestsellers that the basket does not show.
    rank = np.full(len(keys) + 1, np.iinfo(np.int32).max)
    rank[bestsellers[bestsellers >= 0]] = np.flatnonzero(bestsellers >= 0)
    ahead = np.bincount(owners, rank[places] < rank[hidden][owners], len(shard))
    return {
        "baskets": int(tested.sum()),
        "hit_rate": int((chosen == items[hidden[baskets]]).sum()),
        "coverage": int(tested[np.unique(baskets)].sum()),
        "bestseller_hit_rate": int((tested & (rank[hidden] - ahead < top)).sum()),
    }
