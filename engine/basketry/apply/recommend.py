"""Recommending with rules."""

import dataclasses
import functools
import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry.apply.kernels import ITEM_BITS, NONE, OTHER, Trie, build_trie, recommend_for
from basketry.common import arrays
from basketry.common.wording import listed, note, suggestion
from basketry.data.labels import as_text
from basketry.data.lookup import SUGGEST_AMONG
from basketry.output.origin import origin_of
from basketry.rules.counting import Side
from basketry.rules.schema import SIDES

USUAL_TOP = 5


@dataclass
class Recommender:
    """Prefers rules by confidence, then lift, then count, then a short antecedent."""

    rules: pa.Table
    preferred: np.ndarray  # the rows of those with lift above 1, in order of preference
    labels: pa.Array  # by item, the rarest in antecedents first
    fields: dict[str, np.ndarray]

    @classmethod
    def of(cls, rules: pa.Table) -> Recommender:
        preferred = _by_preference(rules)
        labels, antecedents, consequents = _numbered_sides(rules, preferred)
        return cls(
            rules.combine_chunks(),
            preferred,
            labels,
            _trie_of(antecedents, consequents, len(labels)),
        )

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    @functools.cached_property
    def trie(self) -> Trie:
        following = self.origin.get("next")
        return Trie(**self.fields, may_repeat=bool(following and not following["new_only"]))

    @functools.cached_property
    def parents_of(self) -> dict[str, list[str]]:
        parents: dict[str, list[str]] = {}
        for parent, items in self.origin.get("below", {}).items():
            for item in items:
                parents.setdefault(item, []).append(parent)
        return parents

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
        behind = arrays.take(self.rules, self.preferred[rules]).replace_schema_metadata()
        return behind.add_column(0, "item", arrays.take(self.labels, items)).add_column(
            0, "rank", arrays.from_numpy(ranks + 1)
        )

    def for_basket(self, basket: list[Any], top: int | None) -> pa.Table:
        target = self.target_among(self.origin.get("bins", {}))
        names = [str(n) for n in basket if not (target and str(n).startswith(f"{target}="))]
        if self.origin.get("reading", {}).get("ignore_case"):
            folded = {known.casefold(): known for known in (*self.parents_of, *self.item_of)}
            names = [folded.get(name.casefold(), name) for name in names]
        held = dict.fromkeys(
            own for name in names for own in (name, *self.parents_of.get(name, ()))
        )
        items = np.array([self.item_of.get(name, -1) for name in held], np.int32)
        offsets = np.array([0, len(items)], np.int32)
        table = self.table(*self.choose(offsets, items, usual_top(top, target))[1:])
        if not len(table):
            note(self._why_nothing([name for name in names if name not in self.item_of]))
        return table

    def _why_nothing(self, unknown: list[str]) -> str:
        if not unknown:
            return "No rule with lift above 1 adds to this basket."
        nearest = suggestion(unknown[0], itertools.islice(self.item_of, SUGGEST_AMONG))
        return f"No rule with lift above 1 mentions {listed(unknown)}.{nearest}"


def _by_preference(rules: pa.Table) -> np.ndarray:
    count, lift, confidence = (arrays.to_numpy(rules[n]) for n in ("count", "lift", "confidence"))
    sizes = arrays.to_numpy(pc.list_value_length(rules["antecedent"]))
    order = np.lexsort((sizes, -count, -lift, -confidence))
    return order[lift[order] > 1]


def _numbered_sides(rules: pa.Table, rows: np.ndarray) -> tuple[pa.Array, Side, Side]:
    """Items that few antecedents hold come first, so a basket enters few of the trie's branches."""
    (left_offsets, left), (right_offsets, right) = (
        arrays.list_parts(arrays.take(rules[side], rows)) for side in SIDES
    )
    codes, labels = arrays.encode(pa.concat_arrays([left, right]))
    uses = np.bincount(codes[: len(left)], minlength=len(labels))
    by_rarity = np.lexsort((arrays.to_numpy(pc.rank(labels)), uses))
    left_items, right_items = np.split(np.argsort(by_rarity).astype(np.int32)[codes], [len(left)])
    antecedents = left_offsets, arrays.each_sorted(left_offsets, left_items)
    return arrays.take(labels, by_rarity), antecedents, (right_offsets, right_items)


def _trie_of(antecedents: Side, consequents: Side, items: int) -> dict[str, np.ndarray]:
    """The fields of a `Trie`."""
    order = pc.sort_indices(arrays.as_sortable_bytes(*antecedents))
    fields = {"priorities": arrays.to_numpy(order).view(np.int64)}
    for name, (offsets, own) in zip(SIDES, (antecedents, consequents), strict=True):
        offsets, own = arrays.list_parts(
            arrays.list_array(offsets, arrays.from_numpy(own)).take(order)
        )
        fields |= {f"{name}_offsets": offsets, f"{name}s": arrays.to_numpy(own)}
    fields["signs"] = _signs(fields["consequents"], items)
    nodes = len(fields["antecedents"])  # at the most
    fields |= {name: np.empty(nodes + 1, np.int32) for name in ("items", "past", "first_rule")}
    fields |= {name: np.empty(nodes, np.int64) for name in ("best", "gives")}
    fields["roots"] = np.full(items, -1, np.int32)
    build_trie(Trie(**fields), np.empty(np.diff(antecedents[0]).max(initial=0), np.int32))
    return fields


def _signs(consequents: np.ndarray, items: int) -> np.ndarray:
    """A bit of its own for each of the commonest consequents, and one for all others."""
    commonest = np.argsort(-np.bincount(consequents, minlength=items))[:63]
    signs = np.full(items, OTHER)
    signs[commonest] = 1 << np.arange(len(commonest))
    return signs


def usual_top(top: int | None, target: str | None) -> int:
    return top or (1 if target else USUAL_TOP)
