"""The items in a cell's text: parted by a mark, or printed by Python, NumPy, R or SQL."""

import codecs
import functools
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry.common import arrays
from basketry.common.errors import BasketryError

QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
NUMPY_SCALAR = r"np\.\w+\("


def _between(opening: str, closing: str) -> str:
    other = f"[^{re.escape(opening + closing)}]"
    return rf"\{opening}(?:{QUOTED}|{NUMPY_SCALAR}[^()]*\)|{other})*\{closing}"


# A text that starts with a bracket and ends with another, as "(red) apple, pear (big)", is none.
PRINTED = (
    rf"(?s:{_between('[', ']')}|{_between('{', '}')}|c?{_between('(', ')')}"
    rf"|(?:frozenset|set)\((?:{_between('{', '}')})?\))"
)
DICTIONARY = re.compile(rf"\{{\s*(?:(?:{QUOTED})\s*:|[\d.]+: )")
ESCAPE = re.compile(r"\\(?:[nrt]|x\w{0,2}|u\w{0,4}|U\w{0,8}|(.))", re.S)
NOTHING = ("None", "nan", "NaN", "null", "NULL", "NA", "<NA>")  # printed without quotes


def split_cells(text: pa.Array, split: str) -> pa.Array:
    """A list of items for each text."""
    lists = pc.split_pattern(text, split)
    may_be_printed = pc.match_substring_regex(text, r"^(c|set|frozenset)?[\[({]")
    if not pc.any(may_be_printed).as_py():
        return lists
    is_printed = arrays.to_numpy(pc.match_substring_regex(text, f"^(?:{PRINTED})$"))
    mark, item_of = split.strip() or split, functools.cache(_item_of)
    cells = [_tokens(cell, mark) for cell in arrays.take(text, is_printed).to_pylist()]
    items = arrays.texts([item_of(token) for tokens in cells for token in tokens])
    printed = arrays.list_array(arrays.offsets_of(np.fromiter(map(len, cells), np.int64)), items)
    places = np.where(is_printed, len(text) + is_printed.cumsum() - 1, np.arange(len(text)))
    return arrays.take(pa.concat_arrays([lists, printed]), places)


@functools.cache
def _token_pattern(mark: str) -> re.Pattern[str]:
    other = f"(?!{re.escape(mark)})"
    return re.compile(rf"(?:{NUMPY_SCALAR})?(?:{QUOTED})\)?|{other}\S(?:{other}.)*", re.S)


def _tokens(cell: str, mark: str) -> list[str]:
    if cell.startswith(("set", "frozenset")):
        cell = cell.partition("(")[2][:-1]
    if DICTIONARY.match(cell):
        raise BasketryError(
            f"{cell!r:.80} is a printed dictionary. Write a list of its items in its place."
        )
    inner = cell.removeprefix("c")[1:-1]
    if mark not in inner and re.fullmatch(r"[-\d.\s]+", inner):  # NumPy prints no commas
        return [number.rstrip(".") for number in inner.split()]
    return _token_pattern(mark).findall(inner)


def _item_of(token: str) -> str:
    token = re.sub(rf"^{NUMPY_SCALAR}(.*)\)$", r"\1", token.strip())
    if not re.fullmatch(QUOTED, token, re.S):
        return "" if token in NOTHING else token
    try:
        text = ESCAPE.sub(lambda e: e[1] or codecs.decode(e[0], "unicode_escape"), token[1:-1])
        return text.encode("utf-16", "surrogatepass").decode("utf-16")  # as JSON writes an emoji
    except ValueError:
        return token[1:-1]
