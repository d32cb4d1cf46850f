"""Making and regrouping shards."""

import numpy as np

from basketry.data.kernels.digits import read_integers
from basketry.native.kernel import kernel
from basketry.native.kernels.hashing import hash_bytes
from basketry.native.language import Bytes, Ints, Longs


@kernel
def tidy_baskets(
    offsets: Ints, codes: Ints, mapping: Ints, seen: Ints, counts: Longs, ends: Ints, items: Ints
) -> int:
    """Map codes to items, dropping those mapped to -1 and repeats; return how many are left.

    `seen` and `counts` are by item plus one, and start as zeros. `items` may be `codes`.
    """
    size = 0
    for basket in range(len(offsets) - 1):
        seen[0] = basket + 1
        for at in range(offsets[basket], offsets[basket + 1]):
            item = mapping[codes[at]]
            is_new = seen[item + 1] != basket + 1
            seen[item + 1] = basket + 1
            counts[item + 1] += is_new
            items[size] = item
            size += is_new
        ends[basket] = size
    return size


@kernel
def add_up_values(
    offsets: Ints,
    codes: Ints,
    mapping: Ints,
    values: Longs,
    ends: Ints,
    items: Ints,
    by_item: Longs,
    sums: Longs,
) -> None:
    """For each entry that `tidy_baskets` kept, the values of those that it stands for."""
    for basket in range(len(offsets) - 1):
        for at in range(offsets[basket], offsets[basket + 1]):
            by_item[mapping[codes[at]] + 1] += values[at]
        for at in range(ends[basket], ends[basket + 1]):
            sums[at], by_item[items[at] + 1] = by_item[items[at] + 1], 0


@kernel
def group_by_basket(baskets: Ints, codes: Ints, cursors: Ints, grouped: Ints) -> None:
    """Place each code at its basket's cursor."""
    for at in range(len(codes)):
        grouped[cursors[baskets[at]]] = codes[at]
        cursors[baskets[at]] += 1


@kernel
def take_baskets(offsets: Ints, items: Ints, chosen: Longs, taken: Ints) -> None:
    take_lists(offsets, items, chosen, taken)


def take_lists(offsets: Ints, items: np.ndarray, chosen: Longs, taken: np.ndarray) -> None:
    size = 0
    for row in range(len(chosen)):
        for at in range(offsets[chosen[row]], offsets[chosen[row] + 1]):
            taken[size] = items[at]
            size += 1


@kernel
def count_marked(offsets: Ints, items: Ints, marked: Bytes, counts: Ints) -> None:
    """How many marked items each basket holds."""
    for basket in range(len(counts)):
        count = 0
        for at in range(offsets[basket], offsets[basket + 1]):
            count += marked[items[at]]
        counts[basket] = count


@kernel
def parse_integers(offsets: Ints, text: Bytes, integers: Longs) -> int:
    return read_integers(offsets, text, integers)


@kernel
def hash_texts(offsets: Ints, text: Bytes, hashes: Longs) -> None:
    for row in range(len(hashes)):
        hashes[row] = hash_bytes(text, offsets[row], offsets[row + 1])
