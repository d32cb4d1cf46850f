"""What all layouts share: from the items in a table's rows to a shard."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.data import labels as label_rules
from basketry.data.shard import Shard, by_basket
from basketry.data.tally import Tally
from basketry.reading.columns import are_valid, is_filled, keys_of, labelled
from basketry.reading.detect.notations import words_for_no_key
from basketry.reading.flow import BLANK_ROWS, NO_KEY, Ledger
from basketry.reading.layouts.extras import Extras

NO_SEGMENT = "with no segment"


class Cells(NamedTuple):
    """Item `codes[i]`, a position in `labels`, stands in the row `rows[i]`."""

    rows: np.ndarray
    codes: np.ndarray
    labels: pa.Array
    filled: np.ndarray  # by row: whether it held a list or a value at all

    @classmethod
    def of(cls, codes: np.ndarray, labels: pa.Array) -> Cells:
        """With one cell a row."""
        rows = np.arange(len(codes), dtype=np.int32)
        return cls(rows, codes, labels, are_valid(codes, labels))

    @classmethod
    def joined(cls, parts: list[Cells]) -> Cells:
        if len(parts) == 1:
            return parts[0]
        bases = arrays.offsets_of(np.array([len(part.labels) for part in parts]))
        return cls(
            np.concatenate([part.rows for part in parts]),
            np.concatenate([part.codes + base for part, base in zip(parts, bases, strict=False)]),
            label_rules.joined([part.labels for part in parts]),
            np.logical_or.reduce([part.filled for part in parts]),
        )


@dataclass(frozen=True)
class Layout:
    """A step from a table to a shard."""

    find: Callable[[pa.Table, Ledger], Cells]
    key: list[str]  # without any, each row is a basket
    missing: Sequence[str]
    if_empty: str | None  # why a row with no value is skipped, if it is
    is_untyped: bool = False  # whether labels that are text may stand for integers
    label: str | None = None
    extras: Extras = field(default_factory=Extras)

    def __call__(self, table: pa.Table, ledger: Ledger) -> Shard:
        rows, codes, labels, filled = self.find(table, ledger)
        numbers, keys = np.arange(len(table), dtype=np.int32), None
        if segment := self.extras.segment:
            is_placed = is_filled(table, segment, self.missing)
            if not is_placed.all():
                ledger.skipped[NO_SEGMENT] += int((~is_placed).sum())
                return self(arrays.take(table, is_placed), ledger)
        if self.key:
            numbers, keys = keys_of(table, [*self.key, *filter(None, [segment])], self.missing)
            ledger.empty_keys.update(words_for_no_key(keys))
        kept = (numbers >= 0) & (filled | (self.if_empty is None))
        if not kept.all():
            ledger.skipped[BLANK_ROWS] += int((~filled & (numbers < 0)).sum())
            ledger.skipped[NO_KEY] += int((filled & (numbers < 0)).sum())
            ledger.skipped[self.if_empty or BLANK_ROWS] += int((~kept & (numbers >= 0)).sum())
            rows, codes = rows[kept[rows]], codes[kept[rows]]
            used = kept if keys is None else np.bincount(numbers[kept], minlength=len(keys)) > 0
            keys = None if keys is None else arrays.take(keys, used)
            numbers = np.append(arrays.renumbered(used), np.int32(0))[numbers]
        if self.label:
            described, texts = labelled(table, self.label, self.missing)
            pairs, items, details = arrays.encode_pairs(codes, described[rows])
            shown = arrays.take(label_rules.as_text(texts), details)
            ledger.spellings.append(Tally(arrays.take(labels, items), np.bincount(pairs), shown))
        if self.is_untyped:
            labels = label_rules.as_integers_if_all_are(labels)
        size = int(kept.sum()) if keys is None else len(keys)
        values = self.extras.values(table, rows, ledger)
        if self.extras.parents:
            levels = self.extras.levels(table, rows, codes, labels, self.missing, ledger)
            cells = Cells.joined([Cells(rows, *own, filled) for own in [(codes, labels), *levels]])
            rows, codes, labels = cells[:3]
            values = None if values is None else np.tile(values, 1 + len(levels))
        columns = {
            n: arrays.take(c, kept) for n, c in self.extras.by_row(table, self.missing).items()
        }
        shard = Shard.from_pairs(labels, numbers.take(rows), codes, size, values)
        return replace(
            shard, keys=keys, columns=by_basket(columns, numbers[kept], size) if columns else {}
        )
