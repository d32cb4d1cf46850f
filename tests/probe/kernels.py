"""Each function of the kernel language, writing what it gives."""

import numpy as np

from basketry.native import language as do
from basketry.native.kernel import kernel
from basketry.native.kernels.memory import Buffer
from basketry.native.language import Bytes, Floats, Ints, Longs


@kernel
def on_words(word: int, other: int, small: int, out: Longs) -> None:
    out[0], out[1], out[2] = do.popcount(word), do.lowest_bit(word), do.highest_bit(word)
    out[3], out[4], out[5] = do.drop_lowest(word), do.low_bits(word), do.low_bits(small)
    out[6], out[7] = do.shift_down(word, small), do.extract_bits(word, other)
    out[8], out[9], out[10] = word * other >> 1, word << small >> 1, word + other >> 1


def on_lanes(source, width, lanes, value, out):
    vector, numbers = do.load(source, 1), do.lane_numbers(source)
    out[0], out[1] = do.lanes_below(vector, value), do.lanes_equal(vector, source[3])
    out[2] = do.lane_sum(vector)
    do.store(out, width, do.add_where(vector, lanes, value) ^ numbers)
    do.store(out, 2 * width, do.popcounts(vector & do.load(source, 0)) + do.zeros(source))
    do.store(out, 3 * width, do.gather(source, vector & 7, lanes))
    do.store_lanes(out, 4 * width, vector, lanes)
    do.store(out, 4 * width + do.popcount(lanes & do.low_bits(width)), numbers)
    do.store(out, 8 * width, do.sorted_lanes(vector, lanes & 15))
    do.prefetch(source, value)


@kernel
def on_ints(source: Ints, lanes: int, value: int, out: Ints) -> None:
    on_lanes(source, do.INT_LANES, lanes, value, out)


@kernel
def on_longs(source: Longs, lanes: int, value: int, out: Longs) -> None:
    on_lanes(source, do.LONG_LANES, lanes, value, out)
    vector = do.load(source, 0)
    do.store(out, 6 * do.LONG_LANES, do.extract_bits(vector, value))
    do.store(out, 7 * do.LONG_LANES, do.shift_down(vector, lanes & 63) ^ (vector << (value & 63)))


@kernel
def on_bytes(source: Bytes, address: int, value: int, out: Longs) -> None:
    vector = do.load(source, 1)
    out[0], out[1] = do.lanes_below(vector, value), do.lanes_equal(vector, source[3])
    out[2], out[3] = do.load_word(source, 3), do.peek(address + 8)
    halves = do.reinterpret(do.memory_at(address, 14), np.int32)
    out[4], out[5] = len(halves), halves[2]


@kernel
def on_the_host(function: int, buffer: Buffer, size: int, out: Longs) -> None:
    do.ask_host(buffer, size)
    out[0], out[1] = len(buffer.data), do.call_address(function, size, 3)


@kernel
def ask_after(function: int, argument: int, buffer: Buffer) -> None:
    do.call_address(function, argument, 0)
    do.ask_host(buffer, 1)


@kernel
def divide(dividend: int, divisor: int, out: Floats) -> None:
    assert dividend >= 0, "no negative dividend"
    out[0] = dividend / divisor
