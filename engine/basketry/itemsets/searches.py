"""Dividing the conditions on itemsets between a miner's search and a filter after it."""

import math
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from basketry.common.options import ItemsetOptions
from basketry.common.wording import named
from basketry.data.alphabet import Alphabet
from basketry.data.dataset import Dataset
from basketry.data.lookup import find_items
from basketry.itemsets.auto.plan import Auto
from basketry.itemsets.count_index import CountIndex
from basketry.itemsets.filters import Filter
from basketry.itemsets.kernels.families import ALL, CLOSED, GENERATORS, MAXIMAL
from basketry.itemsets.query import UNLIMITED, Query, no_ids
from basketry.runtime.run import Run

KINDS = {"all": ALL, "closed": CLOSED, "maximal": MAXIMAL, "generators": GENERATORS}


class SearchPlan(NamedTuple):
    alphabet: Alphabet
    query: Query
    is_filtered: bool = False  # whether it finds sets that do not qualify
    is_judged_by_index: bool = False  # whether only other sets' counts tell which are of the kind


class Conditions(NamedTuple):
    data: Dataset
    kind: int
    lengths: range
    included: list[np.ndarray]  # masks of the dataset's items: a set holds one of each
    excluded: np.ndarray
    least_value: int | None

    @classmethod
    def of(cls, data: Dataset, options: ItemsetOptions) -> Conditions:
        lengths = range(options.min_length, min(options.max_length or UNLIMITED, UNLIMITED) + 1)
        excluded = find_items(data, "exclude", options.exclude)
        included = [find_items(data, "include", [item]) & ~excluded for item in options.include]
        least = None
        if options.min_value is not None:
            data.need_values(named("min_value"))
            least = math.ceil(Fraction(str(options.min_value)) * (data.value_scale or 1))
        return cls(data, KINDS[options.kind], lengths, included, excluded, least)

    def search_by_value(self, min_count: int) -> SearchPlan:
        alphabet = self._alphabet(min_count)
        required, _ = self._required_and_choices(alphabet)
        query = Query(min_count, ALL, self.lengths.start, self.lengths.stop - 1, required=required)
        return SearchPlan(alphabet, query, bool(self.included))

    def search(self, min_count: int, algorithm: str) -> SearchPlan:
        alphabet = self._alphabet(min_count)
        query = Query(min_count, self.kind, self.lengths.start, self.lengths.stop - 1)
        # The papers' miners list all sets. So must `auto` where an item may bar its own closure.
        if algorithm != "auto" or (self.data.ancestry and query.whole):
            is_condensed = self.kind != ALL
            return SearchPlan(
                alphabet,
                replace(query, kind=ALL),
                is_condensed or bool(self.included),
                is_condensed,
            )
        if self.kind == GENERATORS:  # the search prunes by what it sees, which is not every subset
            return SearchPlan(alphabet, query, is_filtered=True, is_judged_by_index=True)
        required, choices = self._required_and_choices(alphabet)
        if choices and not len(required):
            query = replace(query, focus=choices.pop(0))
        barred = np.flatnonzero(self.excluded[alphabet.places])
        return SearchPlan(alphabet, replace(query, required=required, barred=barred), bool(choices))

    def _alphabet(self, min_count: int) -> Alphabet:
        usable = self.data.frequent(min_count)
        if self.kind not in (CLOSED, MAXIMAL):  # for these, an excluded item can disqualify a set
            usable &= ~self.excluded
        if self.kind == GENERATORS:
            usable &= self.data.counts < self.data.baskets
        for _ in self.included if self.data.ancestry else ():  # one may leave another no choice
            for marked in self.included:
                if (marked & usable).sum() == 1:
                    usable &= ~self.data.ancestry.related_to(marked & usable)
        is_possible = all((usable & marked).any() for marked in self.included)
        return Alphabet.of(self.data, usable & is_possible)

    def _required_and_choices(self, alphabet: Alphabet) -> tuple[np.ndarray, list[np.ndarray]]:
        """The ids that every set holds, and groups of which it holds one, the rarest first."""
        groups = [np.flatnonzero(marked[alphabet.places]) for marked in self.included]
        if alphabet.segments:  # each has its own copy of an item
            return no_ids(), groups
        required = np.array(sorted({group[0] for group in groups if len(group) == 1}), np.int64)
        choices = [group for group in groups if len(group) > 1]
        return required, sorted(choices, key=lambda group: alphabet.counts[group].sum())

    def widened(self, run: Run, search: SearchPlan) -> SearchPlan:
        """With the sets that judge the wanted ones: the shorter ones, or those one item longer."""
        alphabet, query = search.alphabet, replace(search.query, min_length=1)
        if self.kind != GENERATORS:
            return search._replace(query=replace(query, max_length=query.max_length + 1))
        required, _ = self._required_and_choices(alphabet)
        if query.kind == GENERATORS and len(required):  # only items that are frequent with those
            counts = Auto(run, self.data, alphabet, query).counts_within(alphabet.ids, required)
            usable = np.zeros(len(self.data.keys), bool)
            usable[alphabet.places] = counts >= query.min_count
            alphabet = Alphabet.of(self.data, usable)
        return search._replace(alphabet=alphabet, query=query)

    def filter(self, search: SearchPlan, index: CountIndex | None) -> Filter | None:
        if not search.is_filtered and (self.least_value is None or self.kind == ALL):
            return None
        places = search.alphabet.places
        included = [marked[places] for marked in self.included]
        return Filter(
            self.kind,
            index,
            self.data.baskets,
            self.lengths,
            included,
            self.excluded[places],
            self.least_value,
        )
