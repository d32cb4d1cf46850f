"""Rules from itemsets that were mined earlier."""

from dataclasses import replace
from typing import Any

import pyarrow as pa

from basketry.common import arrays
from basketry.common.errors import BasketryError
from basketry.common.options import RuleOptions
from basketry.common.wording import counted, named
from basketry.itemsets.listed import GIVE_ALL, dataset_of_itemsets
from basketry.output.origin import origin_of, shown_origin
from basketry.rules.question import RuleQuestion
from basketry.runtime.run import Run

INHERITED = "source", "reading", "items", "entries", "top_items", "bins", "below"


class RulesFromItemsets(RuleQuestion):
    def __init__(self, run: Run, itemsets: pa.Table, options: RuleOptions) -> None:
        origin, data = shown_origin(itemsets.schema), dataset_of_itemsets(itemsets)
        mined = origin.get("options", {})
        floor = max(1, arrays.to_numpy(itemsets["count"]).min(initial=data.baskets))
        if "kind" in mined or "min_value" in mined or ("top" in mined and "by" in mined):
            raise BasketryError(f"Rules need all the frequent itemsets. {GIVE_ALL}")
        if mined.get("top") == len(itemsets):  # which may have cut between equal counts
            floor += 1
        elif "least_count" in origin and "narrowed" not in origin:
            floor = origin["least_count"]
        if options.has_threshold and data.least_count(options) < floor:
            raise BasketryError(
                f"These itemsets only go down to {counted(floor, 'basket')}. Leave the threshold "
                "out, or give the baskets."
            )
        if (options.max_length or 0) > (longest := mined.get("max_length", float("inf"))):
            raise BasketryError(
                f"These itemsets have at most {counted(longest, 'item')}. Leave "
                f"{named('max_length')} out, or give the baskets."
            )
        longest = options.max_length or (mined.get("max_length", 1) > 1 and longest) or None
        least = max(int(floor), options.min_count or 1)
        super().__init__(run, data, replace(options, min_count=least, max_length=longest))
        self._origin = origin_of(itemsets.schema) | origin

    def about(self) -> dict[str, Any]:
        return super().about() | {n: self._origin[n] for n in INHERITED if n in self._origin}

    def why_empty(self) -> str:
        if self.data.longest < 2:
            return "No rules: none of these itemsets has two items."
        return super().why_empty()
