"""A dictionary of texts: each distinct one gets the next code."""

from typing import Any

import numpy as np

from basketry.common import arrays
from basketry.native.kernel import kernel
from basketry.native.kernels.hashing import hash_bytes
from basketry.native.kernels.memory import Buffer, bytes_in, ints_in, longs_in
from basketry.native.language import Bytes, Ints, load_word, shift_down
from basketry.native.struct import Struct

FIRST_SLOTS = 1 << 12


class Dictionary(Struct):
    """Distinct texts: text i is `text[offsets[i]:offsets[i + 1]]`."""

    size: int
    text: Buffer
    offsets: Buffer
    hashes: Buffer
    slots: Buffer  # open addressing: a code plus one
    capacity: int

    def __init__(self) -> None:
        super().__init__(text=Buffer(), offsets=Buffer(), hashes=Buffer(), slots=Buffer())

    def texts(self) -> Any:
        """As an Arrow array."""
        return arrays.text_array(self.offsets.view(np.int32, self.size + 1), self.text.data)


@kernel
def intern_texts(offsets: Ints, text: Bytes, dictionary: Dictionary, codes: Ints) -> None:
    for row in range(len(codes)):
        codes[row] = intern(dictionary, text, offsets[row], offsets[row + 1])


def intern(dictionary: Dictionary, text: Bytes, start: int, end: int) -> int:
    """The code of a text, new if it has none yet."""
    if 2 * dictionary.size >= dictionary.capacity:
        rehash(dictionary)
    digest = hash_bytes(text, start, end)
    slots, hashes = ints_in(dictionary.slots, 0), longs_in(dictionary.hashes, 0)
    slot = shift_down(digest, 32) & dictionary.capacity - 1
    while slots[slot]:
        code = slots[slot] - 1
        if hashes[code] == digest and is_text_of(dictionary, code, text[start:], end - start):
            return code
        slot = slot + 1 & dictionary.capacity - 1
    slots[slot] = dictionary.size + 1
    return add_text(dictionary, text[start:end], digest)


def is_text_of(dictionary: Dictionary, code: int, text: Bytes, length: int) -> bool:
    """Given equal hashes, which settle the last eight bytes once all before them agree."""
    offsets = ints_in(dictionary.offsets, 0)
    if offsets[code + 1] - offsets[code] != length:
        return False
    known, at = dictionary.text.data[offsets[code] :], 0
    while at + 8 < length and load_word(known, at) == load_word(text, at):
        at += 8
    return at + 8 >= length


def add_text(dictionary: Dictionary, text: Bytes, digest: int) -> int:
    code = dictionary.size
    dictionary.size += 1
    longs_in(dictionary.hashes, code + 1)[code] = digest
    offsets = ints_in(dictionary.offsets, code + 2)
    offsets[code + 1] = offsets[code] + len(text)
    known = bytes_in(dictionary.text, offsets[code + 1])[offsets[code] :]
    for at in range(len(text)):
        known[at] = text[at]
    return code


def rehash(dictionary: Dictionary) -> None:
    dictionary.capacity = capacity = max(FIRST_SLOTS, 4 * dictionary.capacity)
    slots, hashes = ints_in(dictionary.slots, capacity), longs_in(dictionary.hashes, 0)
    for slot in range(capacity):
        slots[slot] = 0
    for code in range(dictionary.size):
        slot = shift_down(hashes[code], 32) & capacity - 1
        while slots[slot]:
            slot = slot + 1 & capacity - 1
        slots[slot] = code + 1
