"""The items' final keys and labels, which are settled once all of them are known."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry.common import arrays
from basketry.common.errors import BasketryError
from basketry.common.wording import named
from basketry.data import labels as label_rules
from basketry.data.dataset import Dataset
from basketry.data.labels import as_text
from basketry.data.tally import Tally
from basketry.reading import columns
from basketry.reading.detect.formats import takes_fields_as_they_are
from basketry.reading.detect.notations import SHEET_ERRORS
from basketry.reading.detect.twins import same_numbers, same_spaces
from basketry.reading.flow import Reader
from basketry.reading.formats.frames import is_a
from basketry.reading.sources import read_lookup
from basketry.reading.tables import Plan

type Names = tuple[pa.Array, pa.Array]  # items as text, and their new labels


def read_names(names: Any, reader: Reader) -> Names:
    """A header row does no harm, as no item is called like a column."""
    names = names.to_dict() if is_a(names, "pandas", "Series") else names
    if isinstance(names, Mapping):
        sides = [label_rules.labels_from(list(side)) for side in (names, names.values())]
    else:
        table = read_lookup("names", names, False, reader).rows
        if table.num_columns != 2:
            raise BasketryError(
                f"{named('names')} must be a table of two columns: items, and their new labels. "
                f"For a wider table, use {named('join')}, with {named('label')} or {named('item')} "
                "naming one of its columns."
            )
        found = (columns.labelled(table, name, ()) for name in table.column_names)
        sides = [arrays.take(labels, codes) for codes, labels in found]
    pairs: dict[str, str] = {}
    for code, label in zip(*(as_text(side).to_pylist() for side in sides), strict=True):
        if code and label and pairs.setdefault(code, label) != label:
            raise BasketryError(
                f"{named('names')} gives {code!r} two labels: {pairs[code]!r} and {label!r}."
            )
    if not pairs:
        raise BasketryError(f"{named('names')} is empty.")
    return arrays.texts(list(pairs)), arrays.texts(list(pairs.values()))


def renamed(
    data: Dataset, plan: Plan, names: Names | None, reader: Reader
) -> tuple[pa.Array, Tally]:
    """For each item, its new key or none; and how the new keys were spelled."""
    options, keys, is_renamed = reader.options, data.keys, np.zeros(len(data.keys), bool)
    if plan.layout not in ("onehot", "table"):
        keys = columns.without(keys, options.missing)
        if plan.is_untyped and not takes_fields_as_they_are(options):
            keys = same_spaces(same_numbers(columns.without(keys, SHEET_ERRORS)))
    if names:
        places = _places_in(names[0], as_text(keys), options.ignore_case)
        is_renamed = places >= 0
        new = arrays.take(names[1], np.maximum(places, 0))
        keys = pc.if_else(arrays.from_numpy(is_renamed), new, as_text(keys))
    written = keys
    if options.ignore_case and not pa.types.is_integer(keys.type):
        keys = label_rules.case_folded(keys)
    keys = label_rules.as_integers_if_all_are(keys) if plan.is_untyped else keys
    spellings = [Tally(keys, data.counts, as_text(written))] if options.ignore_case else []
    known = reader.spellings.merged()  # descriptions and stored labels, which outweigh those
    if not len(known.counts):
        return keys, Tally.merged(spellings)
    places = arrays.positions_in(as_text(known.values), as_text(data.keys))
    if (is_kept := np.append(~is_renamed, False)[places]).any():
        counts = known.counts[is_kept] * (data.entries + 1.0)
        shown = arrays.take(known.details, is_kept)
        spellings.append(Tally(arrays.take(keys, places[is_kept]), counts, shown))
    return keys, Tally.merged(spellings)


def _places_in(codes: pa.Array, keys: pa.Array, ignore_case: bool) -> np.ndarray:
    """By their text, or else as the same number."""
    if ignore_case:
        codes, keys = label_rules.case_folded(codes), label_rules.case_folded(keys)
    exact = arrays.positions_in(keys, codes)
    bare = arrays.positions_in(*map(label_rules.without_zero_fractions, (keys, codes)))
    return np.where(exact < 0, bare, exact)
