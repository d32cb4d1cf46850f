"""Cutting text with one basket a line into codes, and checking the quotes of CSV."""

from basketry.data.kernels.dictionary import Dictionary, intern
from basketry.native.kernel import kernel
from basketry.native.kernels.memory import Buffer, ints_in
from basketry.native.language import (
    VECTOR_BYTES,
    Bytes,
    Ints,
    drop_lowest,
    lanes_equal,
    load,
    low_bits,
    lowest_bit,
    shift_down,
)
from basketry.native.struct import Struct

NEWLINE, RETURN, QUOTE, SPACE, TAB = b'\n\r" \t'


class Tokens(Struct):
    """Line i is `codes[offsets[i]:offsets[i + 1]]`. Empty fields and lines are left out."""

    dictionary: Dictionary
    codes: Ints
    offsets: Buffer
    size: int
    lines: int
    empty_lines: int


@kernel
def tokenize(text: Bytes, size: int, separator: int, dropped: int, out: Tokens) -> None:
    """The text ends in a line break and closes its quotes. `dropped` has a bit for each column
    to leave out. A field that starts with a quote runs to the closing one, and keeps both here.
    """
    other = TAB if separator == SPACE else separator
    start = base = 0
    skipping = dropped
    while base < size:
        vector = load(text, base)
        breaks = lanes_equal(vector, NEWLINE) | lanes_equal(vector, RETURN)
        quotes = lanes_equal(vector, QUOTE)
        marks = breaks | quotes | lanes_equal(vector, separator) | lanes_equal(vector, other)
        marks &= low_bits(size - base)
        window, base = base, base + VECTOR_BYTES
        while marks:
            bit, at = marks & -marks, window + lowest_bit(marks)
            marks = drop_lowest(marks)
            if quotes & bit:
                if opens_field(text, at, separator):
                    base, marks = closing_quote(text, at, size) + 1, 0
                continue
            if at > start and not skipping & 1:
                out.codes[out.size] = intern(out.dictionary, text, start, at)
                out.size += 1
            skipping >>= (at > start) | (separator != SPACE)
            start = at + 1
            if breaks & bit and not (text[at] == RETURN and text[start] == NEWLINE):
                end_line(out)
                skipping = dropped


@kernel
def unclosed_quote(text: Bytes, size: int, separator: int) -> int:
    """Where a quoted field opens that is not closed, or -1.

    A quote on a later line that does not end a field is taken for another stray one.
    """
    at = size if is_well_quoted(text, size, separator) else next_quote(text, 0, size)
    while at < size:
        if opens_field(text, at, separator):
            end = closing_quote(text, at, size)
            if end == size or (not ends_field(text, end, separator) and has_break(text, at, end)):
                return at
            at = end
        at = next_quote(text, at + 1, size)
    return -1


def is_well_quoted(text: Bytes, size: int, separator: int) -> bool:
    """Whether quotes pair up at the edges of fields, as programs write them. Then a byte is inside
    quotes if an odd number of them come up to it, which a whole vector tells at once.
    """
    inside, follows_edge, follows_closing, faults = 0, 1, 0, 0
    for base in range(0, size, VECTOR_BYTES):
        vector, valid = load(text, base), low_bits(size - base)
        quotes = lanes_equal(vector, QUOTE) & valid
        edges = quotes | lanes_equal(vector, separator)
        edges |= lanes_equal(vector, NEWLINE) | lanes_equal(vector, RETURN)
        odd = quotes
        for step in range(6):
            odd ^= odd << (1 << step)
        odd ^= inside
        opening, closing = quotes & odd, quotes & ~odd
        faults |= opening & ~((edges << 1) | follows_edge)
        faults |= ((closing << 1) | follows_closing) & ~edges & valid
        inside, follows_edge = odd >> 63, shift_down(edges, 63)
        follows_closing = shift_down(closing, 63)
    return not (faults or inside)


def next_quote(text: Bytes, at: int, size: int) -> int:
    while at < size:
        quotes = lanes_equal(load(text, at), QUOTE)
        if quotes:
            return min(size, at + lowest_bit(quotes))
        at += VECTOR_BYTES
    return size


def closing_quote(text: Bytes, opening: int, size: int) -> int:
    at = next_quote(text, opening + 1, size)
    while at < size and text[at + 1] == QUOTE:
        at = next_quote(text, at + 2, size)
    return at


def is_edge(character: int, separator: int) -> bool:
    return character == separator or character == NEWLINE or character == RETURN


def opens_field(text: Bytes, at: int, separator: int) -> bool:
    while at > 0 and text[at - 1] == SPACE != separator:
        at -= 1
    return at == 0 or is_edge(text[at - 1], separator)


def ends_field(text: Bytes, at: int, separator: int) -> bool:
    while text[at + 1] == SPACE != separator:
        at += 1
    return is_edge(text[at + 1], separator)


def has_break(text: Bytes, start: int, end: int) -> bool:
    while start < end and not is_edge(text[start], NEWLINE):
        start += 1
    return start < end


def end_line(out: Tokens) -> None:
    offsets = ints_in(out.offsets, out.lines + 2)
    is_empty = offsets[out.lines] == out.size
    offsets[out.lines + 1] = out.size
    out.lines += 1 - is_empty
    out.empty_lines += is_empty
