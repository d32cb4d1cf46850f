"""Recommending with rules."""

import functools
import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry import arrays
from basketry.data import labels as label_rules
from basketry.data.dataset import Dataset
from basketry.data.labels import KEY_JOINT, as_text
from basketry.data.lookup import SUGGEST_AMONG, note_absent, places_of
from basketry.data.shard import Shard
from basketry.kernels.recommend import ITEM_BITS, NONE, OTHER, Trie, build_trie, recommend_for
from basketry.output.schema import SIDES, origin_of
from basketry.runtime.run import Run
from basketry.wording import listed, note, suggestion
from basketry_workers import Context, Handle

USUAL_TOP = 5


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
    def origin(self) -> dict[str, Any]:
        return origin_of(self.rules.schema)

    @property
    def codes(self) -> dict[str, str]:
        return dict(self.origin.get("codes", {}))

    def target_among(self, columns: Iterable[str]) -> str | None:
        """The column of a table that all consequents are values of."""
        if not (longest_first := sorted(columns, key=len, reverse=True)):
            return None
        labels = as_text(arrays.take(self.labels, np.unique(self.fields["consequents"])))
        found = {
            next((name for name in longest_first if label.startswith(f"{name}=")), None)
            for label in labels.to_pylist()
        }
        return found.pop() if len(found) == 1 else None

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

    def for_basket(self, basket: list[Any], top: int | None) -> pa.Table:
        target = self.target_among(self.origin.get("bins", {}))
        names = [str(n) for n in basket if not (target and str(n).startswith(f"{target}="))]
        if self.origin.get("reading", {}).get("ignore_case"):
            folded = {known.casefold(): known for known in self.item_of}
            names = [folded.get(name.casefold(), name) for name in names]
        items = np.array([self.item_of.get(name, -1) for name in names], np.int32)
        offsets = np.array([0, len(items)], np.int32)
        table = self.table(*self.choose(offsets, items, _usual(top, target))[1:])
        if not len(table):
            note(self._why_nothing([name for name in names if name not in self.item_of]))
        return table

    def _why_nothing(self, unknown: list[str]) -> str:
        if not unknown:
            return "No rule with lift above 1 adds to this basket."
        nearest = suggestion(unknown[0], itertools.islice(self.item_of, SUGGEST_AMONG))
        return f"No rule with lift above 1 mentions {listed(unknown)}.{nearest}"


def _usual(top: int | None, target: str | None) -> int:
    return top or (1 if target else USUAL_TOP)


class Advising(NamedTuple):
    """A recommender, and the dataset's keys for its items."""

    recommender: Recommender
    keys: pa.Array
    items: np.ndarray  # by key; then -1
    top: int
    target: str | None
    is_target: np.ndarray  # by key, as `items`: whether it is a value of the column to predict

    @classmethod
    def of(
        cls, recommender: Recommender, data: Dataset, top: int | None, is_test: bool
    ) -> "Advising":
        places = places_of(recommender.labels, recommender.codes, data)
        if is_test or (places < 0).all():  # a few baskets to advise lack most items
            note_absent(recommender.labels, places)
        items = np.full(len(data.keys) + 1, -1, np.int32)
        items[places[places >= 0]] = np.flatnonzero(places >= 0)
        target = recommender.target_among(recommender.origin.get("bins") or data.bins)
        is_target = np.zeros(len(items), bool)
        if target:
            is_target[:-1] = arrays.to_numpy(pc.starts_with(as_text(data.labels), f"{target}="))
        return cls(recommender, data.keys, items, _usual(top, target), target, is_target)


def recommend_all(run: Run, data: Dataset, recommender: Recommender, top: int | None) -> pa.Table:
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


def keys_of(shard: Shard, first: int) -> pa.Array:
    return arrays.from_numpy(first + np.arange(len(shard))) if shard.keys is None else shard.keys


def recommend_shard(
    _context: Context, handle: Handle, shared: Handle, first: int
) -> tuple[pa.Array, np.ndarray]:
    shard, advising = handle.get(), shared.get()
    shown = np.where(advising.is_target, -1, advising.items)[shard.positions_among(advising.keys)]
    baskets, *chosen = advising.recommender.choose(
        shard.offsets, shown[shard.entries], advising.top
    )
    return arrays.take(keys_of(shard, first), baskets), np.array(chosen)
