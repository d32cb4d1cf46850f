"""From the distinct values that a source holds to item labels, by the reading options."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry import arrays
from basketry.data import labels as label_rules
from basketry.data.labels import as_text
from basketry.data.spellings import Spelling
from basketry.readers.plan import Ledger


@dataclass(frozen=True)
class Labelling:
    is_untyped: bool = False  # whether text may stand for integers
    missing: tuple[str, ...] = ()
    ignore_case: bool = False
    names: tuple[pa.Array, pa.Array] | None = None  # codes as text, and their labels

    def values(self, raw: pa.Array, is_clean: bool = False) -> pa.Array:
        """Clean values, missing where there is none."""
        values = raw if is_clean else label_rules.as_labels(raw)
        if self.missing:
            absent = arrays.texts([text.strip() for text in self.missing])
            values = label_rules.blank_out(
                values, arrays.positions_in(as_text(values), absent) >= 0
            )
        return values

    def labels(self, values: pa.Array, codes: np.ndarray, ledger: Ledger | None) -> pa.Array:
        """The label for each clean value. A ledger learns the spellings of those in `codes`."""
        if self.names:
            known = arrays.positions_in(self._folded(as_text(values)), self._folded(self.names[0]))
            renamed = arrays.take(self.names[1], np.maximum(known, 0))
            values = pc.if_else(arrays.from_numpy(known >= 0), renamed, as_text(values))
        if pa.types.is_integer(values.type):
            return values
        keys = self._folded(values)
        if self.ignore_case and ledger:
            counts = np.bincount(codes, minlength=len(values))
            ledger.spellings.append(Spelling(keys, values, counts))
        return label_rules.as_integers_if_all_are(keys) if self.is_untyped else keys

    def _folded(self, text: pa.Array) -> pa.Array:
        return pc.utf8_lower(pc.utf8_upper(text)) if self.ignore_case else text


def unquoted(fields: pa.Array, opening: str = r'^\s*"') -> pa.Array:
    """CSV fields without their quotes."""
    if ord('"') not in arrays.text_parts(fields)[1]:
        return fields
    quoted = opening + r'((?s).*)"\s*$'
    inner = pc.replace_substring(pc.replace_substring_regex(fields, quoted, r"\1"), '""', '"')
    return pc.if_else(pc.match_substring_regex(fields, quoted), inner, fields)
