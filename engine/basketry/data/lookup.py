"""Finding the items that a user names."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry import arrays
from basketry.data.dataset import Dataset
from basketry.data.labels import clean_text
from basketry.errors import BasketryError
from basketry.options import Label
from basketry.wording import named, suggestion

SUGGEST_AMONG = 20_000  # the commonest labels; comparing with more would take seconds


def spelled(label: Label) -> str:
    return clean_text(str(label))


def find_items(data: Dataset, option: str, wanted: Sequence[Label]) -> np.ndarray:
    """A mask of the items named by label, by code, or by a pattern in which * is any text."""
    found = np.zeros(len(data.keys), bool)
    if not wanted:
        return found
    columns = [pc.utf8_ltrim(c.cast(pa.string()), " ") for c in (data.labels, data.keys)]
    for text in map(spelled, wanted):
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
