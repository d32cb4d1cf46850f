"""Checks on what reading gave. Nonsense is refused, with the options that would read it right."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry.common import arrays
from basketry.common.options import Reading
from basketry.common.wording import counted, listed, named, typed
from basketry.data.dataset import Dataset
from basketry.data.describe import case_twins
from basketry.data.labels import as_text
from basketry.reading.detect.encodings import is_utf8
from basketry.reading.detect.first_rows import FEW_ROWS, Cells
from basketry.reading.detect.notations import EMPTY_KEY, NO_VALUES
from basketry.reading.detect.reports import TOTAL, refusal
from basketry.reading.detect.separators import joint_in
from basketry.reading.flow import NO_KEY, Ledger

MARKER = rf"(?i)^(-[12]|[^\pL\pN\p{{So}}]+|#.*:|end|eo[lt]|{NO_VALUES})$"
SUBTOTAL = f"^(?:{TOTAL.pattern})$"
PRINTED_WHOLE = r"""^(\[['"].*['"]\]|\{['"].*\}|\(['"].*['"],\)|\(['"].*, ['"].*['"]\))$"""
OPENED, CLOSED = r"[\[({][^\])}]*$", r"^[^\[({]*[\])}]"
NEEDS_QUOTES = "An item that holds the separator needs quotes."
NOT_ASCII = "[^[:ascii:]]"
UTF8_AS_WESTERN = r"[ÂÃ][\x{a0}-\x{bf}]|â€"


def _is_one_item_each(data: Dataset) -> bool:
    return data.baskets > 1 and data.entries <= 1.1 * data.baskets


def _matching(data: Dataset, pattern: str) -> np.ndarray:
    if pa.types.is_integer(data.keys.type):
        return np.zeros(len(data.keys), bool)
    return arrays.to_numpy(pc.match_substring_regex(data.keys, pattern))


def _example(data: Dataset, mask: np.ndarray) -> str:
    return str(as_text(data.keys)[int((data.counts * mask).argmax())].as_py())


def _some_labels(data: Dataset, size: int = 2000) -> list[str]:
    """In proportion to their counts."""
    places = np.searchsorted(
        data.counts.cumsum(), np.linspace(1, data.entries, min(data.entries, size))
    )
    return list(as_text(arrays.take(data.keys, places)).to_pylist())


def check_cut(data: Dataset, ledger: Ledger, key: list[str]) -> None:
    """An export may give an order's number or status on the order's first row only."""
    blank = [name for name in +ledger.lost_to_blanks if not ledger.filled_late[name]]
    if ledger.skipped[NO_KEY] > 10 * max(0, data.entries - data.baskets):
        blank = list(dict.fromkeys(key + blank))
    if blank and _is_one_item_each(data):
        problem = f"Blank cells in {listed(blank)} cut nearly every basket to one row."
        raise refusal(problem, {"fill": blank}, "a blank stands for the value above it")


def check_keys(ledger: Ledger, samples: list[list[str]]) -> None:
    """Among numbers, a word such as NULL would join unrelated rows into one basket."""
    others = [[c for c in cells if c and not re.match(EMPTY_KEY, c)] for cells in samples]
    if ledger.empty_keys and all(re.search(r"\d", cell) for own in others for cell in own):
        words = sorted(ledger.empty_keys)
        problem = f"Some rows have {listed(words)} where others have a basket's number."
        raise refusal(problem, {"missing": words}, "that means no value")


def check_cells(data: Dataset, options: Reading, is_list: bool) -> None:
    """For items that came from a column."""
    _check_whole_baskets(data, None if options.split or is_list else "split")
    _check_markers(data, MARKER if options.split else SUBTOTAL)
    if options.split:
        _check_brackets(data)


def check_lines(separator: str, options: Reading, data: Dataset) -> None:
    """For items that are the fields of lines."""
    if data.entries:
        _check_whole_baskets(data, None if options.separator else "separator")
        _check_markers(data, MARKER)
        _check_brackets(data)
        _check_other_separators(data, "" if options.separator else ",;\t| ", separator)


def _check_whole_baskets(data: Dataset, option: str | None) -> None:
    """`option` would cut the items further, and was not given."""
    labels = _some_labels(data) if option and _is_one_item_each(data) else []
    if option and (joint := joint_in(labels)):
        problem = f"Nearly every basket has one item, such as {max(labels, key=len)!r:.80}."
        raise refusal(problem, {option: joint}, "that holds several")
    if (printed := _matching(data, PRINTED_WHOLE)).any():
        problem = f"The item {_example(data, printed)!r} is a printed list or object."
        raise refusal(problem, {"split": ","} if option else {}, "each holds a basket's items")


def check_encoding(data: Dataset, ledger: Ledger, options: Reading) -> None:
    """The encoding was settled by a sample, which later rows may belie."""
    others = set(ledger.encodings) - {"utf-8"}
    if options.encoding or options.as_is or not others:
        return
    mixed = np.array(_matching(data, UTF8_AS_WESTERN))
    places = np.flatnonzero(_matching(data, NOT_ASCII))
    for encoding in (name for name in others if not name.startswith("utf")):
        fields = (
            key.encode(encoding, "replace") for key in arrays.take(data.keys, places).to_pylist()
        )
        mixed[places] |= np.array([is_utf8(field, encoding) for field in fields], bool)
    if mixed.any():
        problem = f"The item {_example(data, mixed)!r} seems to be UTF-8, and other rows are not."
        raise refusal(f"{problem} Save all rows in one encoding.")


def _check_markers(data: Dataset, pattern: str) -> None:
    everywhere = as_text(arrays.take(data.keys, data.counts == data.baskets))
    markers = everywhere.filter(pc.match_substring_regex(everywhere, pattern)).to_pylist()
    if markers and data.baskets >= FEW_ROWS:
        problem = f"Every basket holds {listed(markers)}."
        raise refusal(problem, {"missing": markers}, "that is a marker and no item")


def _check_brackets(data: Dataset) -> None:
    """Names that were cut short open brackets too, but then none close them."""
    opened, closed = _matching(data, OPENED), _matching(data, CLOSED)
    fewer, more = sorted(data.counts[half].sum() for half in (opened, closed))
    if fewer and more <= 2 * fewer:
        halves = f"{_example(data, opened)!r} and {_example(data, closed)!r}"
        raise refusal(f"The items {halves} seem to be cut inside brackets. {NEEDS_QUOTES}")


def _check_other_separators(data: Dataset, others: str, used: str) -> None:
    """Commas stand inside names, and so do spaces, except between numbers."""
    some = set(_some_labels(data, 100))
    for other in (other for other in others if other != used and (other != "," or used == " ")):
        pattern = r"^[\d.:]+ [\d.: ]+$" if other == " " else re.escape(other)
        if any(re.search(pattern, label) for label in some):
            holding = _matching(data, pattern)
            if 5 * data.counts[holding].sum() > data.entries:
                problem = f"Many items hold {other!r}, as {_example(data, holding)!r} does."
                raise refusal(problem, {"separator": other}, "that parts the items")


def check_decimal_commas(rows: Cells) -> None:
    """Cut at commas, `milk 1,5%` gives an item that is always followed by half a number."""
    following: dict[str, list[str]] = {}
    for row in rows:
        for item, after in zip(row, [*row[1:], ""], strict=True):
            following.setdefault(item, []).append(after)
    for item, halves in following.items():
        is_halved = all(re.fullmatch(r"\d\d?\s*[%\w]{0,2}", half) for half in halves)
        if len(halves) > 2 and is_halved and re.fullmatch(r".*[^\W\d]\W+\d+", item):
            problem = f"The items {item!r} and {halves[0]!r} seem to be cut at a decimal comma."
            raise refusal(f"{problem} {NEEDS_QUOTES}")


def advice_on(data: Dataset, ledger: Ledger, is_table: bool, options: Reading) -> list[str]:
    """What may be meant, but mostly is not."""
    advice = [
        f"{counted(rows, 'row')} with a negative {name!r}, as returns have, count as bought. "
        f"Consider {_leaving_out(name, options.where)}."
        for name, rows in ledger.negatives.items()
        if rows
    ]
    if (is_word := _matching(data, rf"(?i){'=' if is_table else '^'}({NO_VALUES})$")).any():
        item = _example(data, is_word)
        fix = typed(missing=item.rpartition("=")[2])
        advice.append(f"{item!r} counts as an item. If it means no value, add {fix}.")
    return advice + case_twins(data)


def _leaving_out(quantity: str, where: str | None) -> str:
    name = quantity if quantity.isidentifier() else f'"{quantity}"'
    return f"{name} > 0 in {named('where')} too" if where else typed(where=f"{name} > 0")
