"""Wu, Wong and Feng's encoding of a transaction as V = Σ 2^x, and their three decoders.

V has as many bits as there are items. Only its nonzero words are stored, each with its index.
"""

from basketry.itemsets.kernels.blocks import END
from basketry.native.kernel import kernel
from basketry.native.language import Ints, Longs, highest_bit, shift_down
from basketry.native.struct import Struct

LOG, BINARY, BASIC = range(3)


class Database(Struct):
    """Transaction t is `offsets[t]..offsets[t + 1]` of the words; or else there are plain rows."""

    offsets: Ints
    words: Longs
    indexes: Ints
    decoder: int
    positions: int  # how many items there are
    rows: Ints  # the conventional form: 4 bytes an item, x + 1, and END after each transaction


@kernel
def encode(rows: Ints, database: Database) -> int:
    """Encode sorted rows into arrays with a word to spare; return the number of words."""
    size = transaction = word = 0
    for at in range(len(rows)):
        x, is_item = rows[at] - 1, rows[at] != END
        word |= is_item << (x & 63)
        database.words[size], database.indexes[size] = word, x >> 6
        is_whole = (rows[at + is_item] - 1) >> 6 != x >> 6
        size, word = size + is_whole, word * (not is_whole)
        database.offsets[transaction + 1] = size
        transaction += not is_item
    return size


@kernel
def decode(database: Database, transaction: int, items: Ints) -> int:
    return decode_transaction(database, transaction, items)


def decode_transaction(database: Database, transaction: int, items: Ints) -> int:
    """Write each x of a transaction, the highest first, and return how many there are.

    `items` needs one element to spare.
    """
    length = 0
    for at in range(database.offsets[transaction + 1] - 1, database.offsets[transaction] - 1, -1):
        value, base = database.words[at], 64 * database.indexes[at]
        if database.decoder == LOG:
            length = logarithmic_decoding(value, base, items, length)
        elif database.decoder == BINARY:
            length = basic_decoding(value, most_significant_position(value), base, items, length)
        else:
            length = basic_decoding(
                value, min(63, database.positions - 1 - base), base, items, length
            )
    return length


def basic_decoding(value: int, x: int, base: int, items: Ints, length: int) -> int:
    """Scan down from bit x until nothing is left of the value."""
    while value:
        is_set = shift_down(value, x) != 0  # value >= 2^x
        value -= is_set << x
        items[length] = base + x
        length += is_set
        x -= 1
    return length


def most_significant_position(value: int) -> int:
    """The binary search with which binary decoding starts."""
    x, step = 0, 32
    while step:
        x += step * (shift_down(value, x + step) != 0)
        step >>= 1
    return x


def logarithmic_decoding(value: int, base: int, items: Ints, length: int) -> int:
    """Two steps at a time, since the test between them could not be predicted."""
    while value:
        value, length = logarithmic_step(value, base, items, length)
        value, length = logarithmic_step(value, base, items, length)
    return length


def logarithmic_step(value: int, base: int, items: Ints, length: int) -> tuple[int, int]:
    x = highest_bit(value | 1)  # integer(log2(value)), without rounding
    items[length] = base + x
    return value & ~(1 << x), length + (value != 0)


def read_transaction(database: Database, cursor: int, items: Ints) -> tuple[int, int]:
    """The next transaction in either form: its length, and the cursor after it."""
    if len(database.offsets):
        return decode_transaction(database, cursor, items), cursor + 1
    length = 0
    while database.rows[cursor + length] != END:
        items[length] = database.rows[cursor + length] - 1
        length += 1
    return length, cursor + length + 1


def end_of(database: Database) -> int:
    return len(database.offsets) - 1 if len(database.offsets) else len(database.rows)
