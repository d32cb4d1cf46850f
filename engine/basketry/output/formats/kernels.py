"""Putting lines of text together from pieces that are each spelled once."""

from basketry.data.kernels.digits import ZERO
from basketry.native.kernel import kernel
from basketry.native.kernels.hashing import GOLDEN
from basketry.native.language import VECTOR_BYTES, Bytes, Ints, Longs, load, shift_down, store
from basketry.native.struct import Struct

COMMA, QUOTE, BACKSLASH, LETTER_A, LETTER_U = b',"\\au'
SPACE, DELETE = 0x20, 0x7F
SLOT_BITS = 14  # the table of recent numbers stays in a core's cache


class Column(Struct):
    """Piece i is `text[bounds[2 * i]:bounds[2 * i + 1]]`, and ends in a comma."""

    offsets: Ints  # of each row's set in `codes`; empty if a row has one piece
    codes: Longs
    bounds: Longs
    text: Bytes
    after: Bytes  # what follows the row's cell, in place of its last comma
    after_size: int


@kernel
def size_of_pieces(column: Column) -> int:
    size = 0
    for at in range(len(column.codes)):
        size += column.bounds[2 * column.codes[at] + 1] - column.bounds[2 * column.codes[at]]
    return size


@kernel
def write_lines(columns: list[Column], rows: int, out: Bytes, at: int) -> int:
    for row in range(rows):
        for index in range(len(columns)):
            column = columns[index]
            codes, bounds, text = column.codes, column.bounds, column.text
            first, last = row, row + 1
            if len(column.offsets):
                first, last = column.offsets[row], column.offsets[row + 1]
            for place in range(first, last):
                at = append(text, bounds[2 * codes[place]], bounds[2 * codes[place] + 1], out, at)
            at = append(column.after, 0, column.after_size, out, at - 1)
    return at


def append(text: Bytes, start: int, end: int, out: Bytes, at: int) -> int:
    """By whole vectors, so both arrays need one to spare."""
    store(out, at, load(text, start))
    done = VECTOR_BYTES
    while done < end - start:
        store(out, at + done, load(text, start + done))
        done += VECTOR_BYTES
    return at + end - start


@kernel
def drop_repeats(words: Longs, slots: Longs, codes: Longs, kept: Longs) -> int:
    """Code each word by its place among the kept. A repeat that the table misses is kept twice."""
    size = 0
    for at in range(len(words)):
        slot = shift_down(words[at] * GOLDEN, 64 - SLOT_BITS)
        kept[size] = words[at]
        codes[at] = slots[slot] = slots[slot] if kept[slots[slot]] == words[at] else size
        size += codes[at] == size
    return size


@kernel
def write_strings(offsets: Ints, text: Bytes, in_csv: bool, ends: Longs, out: Bytes) -> None:
    """As JSON strings, each with a comma after it. Inside a cell of CSV, quotes are doubled."""
    at = 0
    for row in range(len(offsets) - 1):
        at = write_string(text[offsets[row] : offsets[row + 1]], in_csv, out, at)
        out[at] = COMMA
        ends[row] = at = at + 1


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
