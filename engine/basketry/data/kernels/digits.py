"""Writing integers as text."""

from basketry.native.language import Bytes

MINUS, ZERO = b"-0"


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
