"""Writing sets as JSON lists, for JSON Lines and for the cells of a CSV file."""

from basketry.data.kernels.digits import ZERO, write_integer
from basketry.native.kernel import kernel
from basketry.native.language import Bytes, Ints, Longs
from basketry.native.struct import Struct

OPEN, CLOSE, COMMA, QUOTE, BACKSLASH, LETTER_A, LETTER_U = b'[],"\\au'
SPACE, DELETE = 0x20, 0x7F


class Cells(Struct):
    """Sets of `integers`, or of the texts in `text`, and where their text goes."""

    offsets: Ints
    integers: Longs
    text_offsets: Ints
    text: Bytes
    in_csv: bool  # each cell is then in quotes, and its own quotes are doubled
    ends: Longs
    out: Bytes


@kernel
def write_lists(cells: Cells) -> None:
    out, at = cells.out, 0
    for row in range(len(cells.offsets) - 1):
        out[at] = QUOTE
        at += cells.in_csv
        mark = OPEN
        for item in range(cells.offsets[row], cells.offsets[row + 1]):
            out[at], mark = mark, COMMA
            if len(cells.text_offsets):
                text = cells.text[cells.text_offsets[item] : cells.text_offsets[item + 1]]
                at = write_string(text, cells.in_csv, out, at + 1)
            else:
                at = write_integer(cells.integers[item], out, at + 1)
        out[at], out[at + 1] = CLOSE, QUOTE
        at += 1 + cells.in_csv
        cells.ends[row] = at


def write_string(text: Bytes, in_csv: bool, out: Bytes, at: int) -> int:
    at = quote(in_csv, out, at)
    for place in range(len(text)):
        character = text[place]
        if character == QUOTE:
            out[at] = BACKSLASH
            at = quote(in_csv, out, at + 1)
        elif character < SPACE or character == DELETE:
            out[at], out[at + 1], out[at + 2], out[at + 3] = BACKSLASH, LETTER_U, ZERO, ZERO
            out[at + 4], out[at + 5] = hex_digit(character >> 4), hex_digit(character & 15)
            at += 6
        else:
            out[at] = out[at + 1] = character
            at += 1 + (character == BACKSLASH)
    return quote(in_csv, out, at)


def quote(in_csv: bool, out: Bytes, at: int) -> int:
    out[at] = out[at + 1] = QUOTE
    return at + 1 + in_csv


def hex_digit(value: int) -> int:
    return ZERO + value if value < 10 else LETTER_A + value - 10
