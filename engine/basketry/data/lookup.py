"""Finding the items that a user names."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry.common import arrays
from basketry.common.errors import BasketryError
from basketry.common.options import Label
from basketry.common.wording import counted, listed, named, note, suggestion
from basketry.data.dataset import Dataset
from basketry.data.labels import as_text, clean_text
from basketry.data.visits import items_and_visits

SUGGEST_AMONG = 20_000  # the commonest labels; comparing with more would take seconds


def find_items(data: Dataset, option: str, wanted: Sequence[Label]) -> np.ndarray:
    """A mask of the items named by label, by code, or by a pattern in which * is any text."""
    if data.segments:
        return find_items(data.segments.source, option, wanted)[data.segments.places]
    if data.visits:
        return find_items(data.visits, option, wanted)[items_and_visits(len(data.visits.keys))[0]]
    found = np.zeros(len(data.keys), bool)
    if not wanted:
        return found
    columns = [as_text(data.labels), as_text(data.keys)]
    for text in (clean_text(str(label)) for label in wanted):
        matches = _matches(columns, text, data.ignores_case)
        if not matches.any():
            commonest = np.argsort(-data.counts, kind="stable")[:SUGGEST_AMONG]
            nearest = suggestion(text, arrays.take(columns[0], commonest).to_pylist(), 0.3)
            raise BasketryError(f"{named(option)}: no item is {text!r}.{nearest}")
        found |= matches
    return found


def _matches(columns: list[pa.Array], text: str, ignore_case: bool) -> np.ndarray:
    for column in columns:
        if (exact := arrays.to_numpy(pc.equal(column, arrays.text_scalar(text)))).any():
            return exact
    pattern = re.sub(r"([%_\\])", r"\\\1", text).replace("*", "%")
    return arrays.to_numpy(pc.match_like(columns[0], pattern, ignore_case=ignore_case))


def places_of(labels: pa.Array, codes: Mapping[str, str], data: Dataset) -> np.ndarray:
    """Where the items of a result are in other data, or -1.

    `codes` gives the key behind a label, which matters where an item's description has changed.
    """
    text = as_text(labels)
    places = arrays.positions_in(text, as_text(data.labels))
    if codes:
        keys = arrays.texts([codes.get(label, label) for label in text.to_pylist()])
        by_key = arrays.positions_in(keys, as_text(data.keys))
        is_keyed = data.labels is not data.keys
        places = (
            by_key if is_keyed and (by_key >= 0).any() else np.where(by_key < 0, places, by_key)
        )
    return places


def note_absent(labels: pa.Array, places: np.ndarray) -> None:
    if len(absent := arrays.take(labels, places < 0)):
        note(
            f"{len(absent):,} of the result's {counted(len(labels), 'item')} never occur in these "
            f"baskets: {listed(absent.to_pylist())}."
        )
