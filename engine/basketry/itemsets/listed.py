"""Itemsets that were mined earlier, in the place of baskets and of a miner."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.common.errors import BasketryError
from basketry.common.wording import listed, named
from basketry.data import labels as label_rules
from basketry.data.alphabet import Alphabet
from basketry.data.dataset import Dataset
from basketry.itemsets.chunks import PlainSets
from basketry.itemsets.count_index import CountIndex, make_part
from basketry.itemsets.kernels import index as kernels
from basketry.itemsets.query import Extent, Found, Query
from basketry.native.kernels.memory import Buffer
from basketry.output.origin import baskets_of, integers_in, origin_of
from basketry.reading.derived import in_units, scale_of
from basketry.runtime.run import Run
from basketry_workers import Context, Outcome

GIVE_ALL = (
    f"Give itemsets that were mined without {named('kind')}, {named('min_length')}, "
    f"{named('include')} or a choice by value, or give the baskets."
)


def dataset_of_itemsets(itemsets: pa.Table) -> Dataset:
    """With no shards. The sets must come with all their subsets."""
    itemsets = arrays.take(itemsets, arrays.to_numpy(itemsets["count"]) > 0)
    origin, (offsets, items) = origin_of(itemsets.schema), arrays.list_parts(itemsets["items"])
    places, labels = arrays.encode(items)
    integers, codes = integers_in(origin), origin.get("codes")
    names = [integers.get(label, label) for label in labels.to_pylist()]
    data = Dataset(keys=(labels := label_rules.from_python(names) if integers else labels))
    data.labels, data.counts = labels, np.zeros(len(labels), np.int64)
    if codes:
        data.keys = arrays.texts([codes.get(str(name), str(name)) for name in names])
    values = None
    if "value" in itemsets.column_names:
        data.value_scale = scale_of(itemsets["value"].type)
        values = in_units(itemsets["value"], data.value_scale, "The column 'value'")
    counts, lengths = arrays.to_numpy(itemsets["count"]), np.diff(offsets)
    data.itemsets = sets = PlainSets(offsets, places.astype(np.int64), counts, values)
    data.counts[places[offsets[:-1][lengths == 1]]] = counts[lengths == 1]
    data.lengths = Counter({int(lengths.max(initial=0)): baskets_of(itemsets.schema)})
    data.ignores_case = origin.get("reading", {}).get("ignore_case", False)
    _check_subsets(sets, names)
    return data


def _check_subsets(sets: PlainSets, names: list[int | str]) -> None:
    each_once = arrays.as_sortable_bytes(sets.offsets, arrays.each_sorted(sets.offsets, sets.items))
    if len(each_once.unique()) < len(sets.counts):
        raise BasketryError("An itemset is listed twice, so its count is in doubt.")
    blank = CountIndex(np.arange(len(names), dtype=np.int32), [])
    index = blank.over([make_part(blank.opened, [sets], range(len(names)))])
    if (row := kernels.first_without_subsets(index, sets.for_kernel(), Buffer())) >= 0:
        lacking = (names[place] for place in sets.items[sets.offsets[row] : sets.offsets[row + 1]])
        raise BasketryError(
            f"Rules need the count of every subset, but {{{listed(lacking)}}} lacks one. {GIVE_ALL}"
        )


class Listed:
    """A `Miner` that only picks from the dataset's itemsets."""

    def __init__(self, run: Run, data: Dataset, alphabet: Alphabet, query: Query) -> None:
        self.run, self.data, self.alphabet, self.query = run, data, alphabet, query
        self.precedence = alphabet.ids.astype(np.int32)

    def mine(self) -> Iterator[Outcome]:
        ids, query, sets = np.full(len(self.data.keys), -1), self.query, self.data.itemsets
        ids[self.alphabet.places] = self.alphabet.ids
        is_wanted = (sets.counts >= query.min_count) & (np.diff(sets.offsets) <= query.max_length)
        sets = sets.only(is_wanted & (sets.holding(ids < 0) == 0))
        sets = sets._replace(
            items=arrays.each_sorted(sets.offsets, ids[sets.items]).astype(np.int64)
        )
        order = np.argsort(sets.items[sets.offsets[1:] - 1], kind="stable")  # by leader
        starts = range(0, len(order), query.chunk_rows)
        calls = ((sets.take(order[at : at + query.chunk_rows]),) for at in starts)
        return self.run.map("search", keep_sets, calls)


def keep_sets(context: Context, sets: PlainSets) -> Found:
    context.keep(sets)
    leaders = sets.items[sets.offsets[[1, -1]] - 1].tolist()
    return Found([Extent(len(sets.counts), len(sets.items), *leaders)], {}, np.zeros(0), [])
