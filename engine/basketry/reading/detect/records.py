"""What the values of a `table`'s columns are: ids, categories, or numbers to put into bins."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry.common import arrays
from basketry.common.errors import BasketryError
from basketry.common.wording import named
from basketry.data.labels import as_text
from basketry.data.tally import Tally, Total
from basketry.reading.columns import is_text
from basketry.reading.detect.notations import (
    SHEET_ERRORS,
    Numbers,
    in_doubt,
    numbers_in,
    only_values,
)
from basketry.reading.detect.reports import refusal
from basketry.reading.detect.samples import ID_NAME
from basketry.reading.tables import Tables

FEW_VALUES = 10  # a numeric column with no more stays as it is
LEAST_IDS = 20
MOST_VALUES = 1_000_000  # a text column with more is left out
FEW_STRAYS, STRAY_SHARE = 3, 0.02  # of the distinct values of a column that is meant as numbers


def numeric_columns(
    source: Tables, tallies: dict[str, Tally], binned: set[str], as_is: bool
) -> tuple[dict[str, Numbers], BasketryError | None]:
    """The columns to put into bins, which `binned` are in any case; and what is wrong with some.

    In a source that has types, text is meant as text, unless a few strays made it so.
    """
    names = [
        n
        for n, own in tallies.items()
        if n in binned or (len(own.counts) > FEW_VALUES and n not in source.categories)
    ]
    names = [name for name in names if name in binned or _has_digits(tallies[name].values)]
    texts = [as_text(tallies[name].values) for name in names]
    found, faults = {}, []
    for name, text, numbers in zip(names, texts, numbers_in(texts), strict=True):
        is_error = arrays.positions_in(text, arrays.texts(SHEET_ERRORS)) >= 0
        is_word = (
            arrays.to_numpy(only_values(text).is_valid()) & np.isnan(numbers.values) & ~is_error
        )
        strays = arrays.take(text, is_word)
        is_meant_as_text = name not in source.untyped and is_text(source.sample[name].type)
        if not len(strays) and (name in binned or is_error.any() or not is_meant_as_text):
            found[name] = numbers
            faults += [in_doubt(name, numbers.doubt, numbers.notation)] if numbers.doubt else []
        elif name in binned:
            problem = f"the column {name!r} holds {strays[0].as_py()!r}, which is no number."
            faults.append(BasketryError(f"{named('bins')}: {problem}"))
        elif not (as_is or ID_NAME.search(name)) and _are_strays(strays, len(text)):
            problem = f"The column {name!r} holds numbers, but also {strays[0].as_py()!r}."
            faults.append(
                refusal(problem, {"missing": strays.to_pylist()[:9]}, "that means no value")
            )
    return found, next(iter(faults), None)


def _has_digits(values: pa.Array) -> bool:
    return bool(
        arrays.to_numpy(pc.match_substring_regex(as_text(values), r"^[^\pL]*\pN")).mean() > 0.5
    )


def _are_strays(words: pa.Array, values: int) -> bool:
    """Codes such as 007 make all of a column codes."""
    is_few = (
        0 < len(words) <= max(FEW_STRAYS, STRAY_SHARE * values) and values - len(words) > FEW_VALUES
    )
    return is_few and not any(word.isdigit() for word in words.to_pylist())


def identifies_rows(name: str, tally: Tally, numbers: Numbers | None) -> bool:
    values, rows = len(tally.counts), tally.counts.sum()
    if (values > MOST_VALUES and not numbers) or (ID_NAME.search(name) and 2 * values > rows > 2):
        return True
    if numbers and values == rows >= LEAST_IDS and np.all(numbers.values % 1 == 0):
        return bool(np.ptp(numbers.values) < 1.1 * rows)
    return not numbers and values >= LEAST_IDS and 2 * values > rows


def is_too_varied(total: Total) -> bool:
    """Whether a column will be left out, so that its values need not be counted further."""
    return total.distinct > MOST_VALUES and not _has_digits(total.first_values(1000))
