"""The items in a cell's text: parted by a mark, or printed by Python, NumPy, R or SQL."""

import ast
import functools
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry import arrays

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
NOTHING = ("None", "nan", "NaN", "null", "NULL", "NA", "<NA>")  # printed without quotes


def split_cells(text: pa.Array, split: str) -> pa.Array:
    """A list of items for each text."""
    lists = pc.split_pattern(text, split)
    may_be_printed = pc.match_substring_regex(text, r"^(c|set|frozenset)?[\[({]")
    if not pc.any(may_be_printed).as_py():
        return lists
    is_printed = arrays.to_numpy(pc.match_substring_regex(text, f"^(?:{PRINTED})$"))
    item_of, mark = functools.cache(_item_of), split.strip() or split
    token = re.compile(
        rf"(?:{NUMPY_SCALAR})?({QUOTED})\)?|((?:(?!{re.escape(mark)})\S)(?:(?!{re.escape(mark)}).)*)",
        re.S,
    )
    cells = [
        [
            item_of(quoted or bare, bool(quoted) or "'" in cell or '"' in cell)
            for quoted, bare in _tokens(token, cell, mark)
        ]
        for cell in arrays.take(text, is_printed).to_pylist()
    ]
    offsets = arrays.offsets_of(np.fromiter(map(len, cells), np.int64))
    printed = arrays.list_array(offsets, arrays.texts([item for cell in cells for item in cell]))
    places = np.where(is_printed, len(text) + is_printed.cumsum() - 1, np.arange(len(text)))
    return arrays.take(pa.concat_arrays([lists, printed]), places)


def _tokens(token: re.Pattern[str], cell: str, mark: str) -> list[tuple[str, str]]:
    inner = (
        cell.partition("(")[2][:-1] if cell.startswith(("set", "frozenset")) else cell.lstrip("c")
    )
    inner = inner[1:-1]
    if mark not in inner and re.fullmatch(r"[-\d.\s]+", inner):  # NumPy prints no commas
        return [("", number.rstrip(".")) for number in inner.split()]
    return token.findall(inner)


def _item_of(token: str, has_quotes: bool) -> str:
    if re.fullmatch(QUOTED, token, re.S):
        return _unescaped(token) if "\\" in token else token[1:-1]
    token = re.sub(rf"^{NUMPY_SCALAR}(.*)\)$", r"\1", token.strip())
    return "" if token in NOTHING and (has_quotes or token in NOTHING[:2]) else token


def _unescaped(token: str) -> str:
    try:
        text = str(
            ast.literal_eval(re.sub(r"\\([\\'\"nrtxuU])|\\(.)", lambda m: m[2] or m[0], token))
        )
        return text.encode("utf-16", "surrogatepass").decode("utf-16")  # as JSON writes an emoji
    except (SyntaxError, ValueError):
        return token[1:-1]
