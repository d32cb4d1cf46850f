"""What rows bring to a shard besides their items: parents, values and columns by basket."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry.common import arrays
from basketry.common.wording import typed
from basketry.data.labels import as_keys, as_text, without_zero_fractions
from basketry.data.shard import SEGMENT, TIME
from basketry.data.tally import Tally
from basketry.reading.columns import are_valid, labelled, with_column
from basketry.reading.derived import DERIVED, in_units
from basketry.reading.flow import Ledger


@dataclass(frozen=True)
class Extras:
    parents: Sequence[str] = ()
    value_scale: int | None = None
    value: str | None = None  # as it was given
    columns: dict[str, str] = field(default_factory=dict)  # the table's, by the shard's names

    @property
    def segment(self) -> str | None:
        return self.columns.get(SEGMENT)

    def values(self, table: pa.Table, rows: np.ndarray, ledger: Ledger) -> np.ndarray | None:
        """By cell."""
        if not self.value_scale:
            return None
        units = in_units(table[DERIVED["value"]], self.value_scale, typed(value=self.value)).take(
            rows
        )
        ledger.note_values(units)
        return units

    def by_row(self, table: pa.Table, missing: Sequence[str]) -> dict[str, pa.Array]:
        def column(name: str, own: str) -> pa.Array:
            if name == TIME:
                times = arrays.whole(table[own])
                return pc.if_else(pc.is_nan(times), pa.nulls(len(times), times.type), times)
            codes, labels = labelled(table, own, missing)
            return arrays.take(as_keys(labels), codes)

        return {name: column(name, own) for name, own in self.columns.items()}

    def levels(
        self,
        table: pa.Table,
        rows: np.ndarray,
        codes: np.ndarray,
        labels: pa.Array,
        missing: Sequence[str],
        ledger: Ledger,
    ) -> list[tuple[np.ndarray, pa.Array]]:
        """For each parent, codes by cell into labels such as `aisle=tea`. Notes the pairs."""
        levels, has_item = [(codes, as_text(labels))], are_valid(codes, labels)
        for name in self.parents:
            own, values = labelled(table, name, missing)
            texts = with_column(name, without_zero_fractions(as_text(values)))
            levels.append((np.where(has_item, own.take(rows), np.int32(len(texts) - 1)), texts))
        for (lower, lower_labels), (higher, higher_labels) in itertools.combinations(levels, 2):
            _, below, above = arrays.encode_pairs(lower, higher)
            pairs = arrays.take(lower_labels, below), arrays.take(higher_labels, above)
            ledger.ancestors.append(Tally(pairs[0], np.ones(len(below), np.int64), pairs[1]))
        return levels[1:]
