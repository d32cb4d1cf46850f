"""Hashes of words and of bytes."""

from basketry.native.language import Bytes, load_word, low_bits, shift_down

GOLDEN = -0x61C8864680B583EB  # 2**64 / φ as a signed word


def scramble(word: int) -> int:
    """A one-to-one mix in which every bit moves every other (SplitMix64's)."""
    word = (word ^ shift_down(word, 30)) * -0x40A7B892E31B1A47
    word = (word ^ shift_down(word, 27)) * -0x6B2FB644ECCEEE15
    return word ^ shift_down(word, 31)


def hash_bytes(text: Bytes, start: int, end: int) -> int:
    """Reads up to eight bytes past the end. Texts of one length up to eight never collide."""
    state = (end - start) * GOLDEN
    while end - start > 8:
        state = scramble(state ^ load_word(text, start))
        start += 8
    return scramble(state ^ load_word(text, start) & low_bits(8 * (end - start)))
