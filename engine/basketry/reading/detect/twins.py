"""Which spellings in a file without types are one item."""

import pyarrow as pa
import pyarrow.compute as pc

from basketry.common import arrays
from basketry.data import labels as label_rules


def same_numbers(keys: pa.Array) -> pa.Array:
    """Text in which `7.0` is the item `7`, unless it tells `7.0` from `7.00`, as codes may.

    Beside other labels, such a number is respelled only if it is written both ways.
    """
    if pa.types.is_integer(keys.type) or (bare := label_rules.without_zero_fractions(keys)) is keys:
        return keys
    if pc.all(pc.match_substring_regex(keys, r"^(0|-?[1-9]\d*)\.000$")).as_py():  # no thousands
        return pc.utf8_slice_codeunits(keys, 0, -len(".000"))
    is_changed = arrays.to_numpy(pc.not_equal(bare, keys))
    are_codes = pc.any(pc.match_substring_regex(keys, r"^[A-Z]\d+\.\d+$")).as_py()  # as V58.6
    if are_codes or len(arrays.take(bare, is_changed).unique()) < is_changed.sum():
        return keys
    if pa.types.is_integer(label_rules.as_integers_if_all_are(bare).type):
        return bare
    return pc.if_else(pc.is_in(bare, keys), bare, keys)


def same_spaces(keys: pa.Array) -> pa.Array:
    """A name that is written both with spaces and with ones that do not break is one item."""
    if pa.types.is_integer(keys.type) or 0xA0 not in arrays.text_parts(keys)[1]:
        return keys
    plain = pc.replace_substring(keys, "\u00a0", " ")
    return pc.if_else(pc.is_in(plain, keys), plain, keys)


def has_twins(values: pa.Array) -> bool:
    return len(same_numbers(values).unique()) < len(values)
