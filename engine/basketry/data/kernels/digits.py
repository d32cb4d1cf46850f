"""Integers as text."""

from basketry.native.language import Bytes, Ints, Longs

MINUS, ZERO = b"-0"
MOST_DIGITS = 19
LEAST_TENTH = -(2**63 // 10)  # with a last digit of 8, the most negative integer


def write_integer(value: int, out: Bytes, at: int) -> int:
    out[at] = MINUS
    at += value < 0
    rest = value if value < 0 else -value  # the most negative number has no opposite
    digits, bound = 1, -10
    while digits < 19 and rest <= bound:
        digits, bound = digits + 1, bound * 10
    for place in range(digits - 1, -1, -1):
        higher = (rest + 9) // 10
        out[at + place], rest = ZERO + higher * 10 - rest, higher
    return at + digits


def read_integers(offsets: Ints, text: Bytes, integers: Longs) -> bool:
    """False unless every text is exactly what `write_integer` gives for some integer."""
    for row in range(len(integers)):
        start, end = offsets[row], offsets[row + 1]
        is_negative = start < end and text[start] == MINUS
        start += is_negative
        if not 0 < end - start <= MOST_DIGITS or (text[start] == ZERO and end - offsets[row] > 1):
            return False
        value = 0
        for at in range(start, end):
            digit = text[at] - ZERO
            if not 0 <= digit <= 9 or value < LEAST_TENTH + (digit > 7 + is_negative):
                return False
            value = 10 * value - digit  # the most negative number has no opposite
        integers[row] = value if is_negative else -value
    return True
