"""Telling whether one of two items is above the other."""

from basketry.native.language import Ints
from basketry.native.struct import Struct


class Family(Struct):
    starts: Ints  # by item id: where its ancestors start; empty if no item has any
    ancestors: Ints


def are_related(family: Family, one: int, other: int) -> bool:
    return len(family.starts) > 0 and (is_below(family, one, other) or is_below(family, other, one))


def is_below(family: Family, item: int, ancestor: int) -> bool:
    found = False
    for at in range(family.starts[item], family.starts[item + 1]):
        found |= family.ancestors[at] == ancestor
    return found
