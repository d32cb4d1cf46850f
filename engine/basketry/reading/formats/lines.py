"""Text with one basket a line, and the dialects of SPMF and Orange."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry.common import arrays
from basketry.common.errors import BasketryError
from basketry.data import labels as label_rules
from basketry.data.kernels.dictionary import Dictionary
from basketry.data.presence import is_present
from basketry.data.shard import Shard
from basketry.data.tally import Tally
from basketry.native.kernels.memory import Buffer
from basketry.reading.columns import PLAIN_NUMBER
from basketry.reading.derived import in_units, scale_of
from basketry.reading.flow import BLANK_ROWS, Ledger
from basketry.reading.formats.text import Block
from basketry.reading.kernels.tokens import Tokens, tokenize

DROPPABLE_COLUMNS = 63
QUANTITY = rf"\s*=\s*({PLAIN_NUMBER.pattern}(?:[eE][+-]?\d+)?)$"


@dataclass(frozen=True)
class Dialect:
    """A step from a block of lines to a shard."""

    name: str = ""
    remarks: tuple[str, ...] = ()
    comment: bytes = b""  # a pattern for what starts a line that is no basket
    tail: bytes = b""  # the text with which the rest of a line stops being items
    meaning: Callable[[pa.Array], pa.Array] | None = None  # where fields are not the items
    dropped: int = 0  # a bit for each column

    def without(self, columns: set[int]) -> Dialect:
        if max(columns) >= DROPPABLE_COLUMNS:
            raise BasketryError(
                f"Only the first {DROPPABLE_COLUMNS} columns of lines can be dropped."
            )
        return replace(self, dropped=sum(1 << column for column in columns))

    def tokens(self, block: Block, ledger: Ledger) -> tuple[np.ndarray, np.ndarray, pa.Array]:
        """Offsets by line, into codes, into the distinct fields."""
        block = without_comments(self.comment, block, ledger)
        if self.tail and self.tail.strip() in block.data:
            block, _ = block.sub(re.escape(self.tail) + rb"[^\r\n]*")
        known, room = Dictionary(), arrays.empty(block.size // 2 + 1, np.int32)
        out = Tokens(dictionary=known, codes=room, offsets=Buffer())
        tokenize(block.array, block.size, ord(block.text.delimiter), self.dropped, out)
        ledger.skipped[BLANK_ROWS] += out.empty_lines
        offsets, codes = out.offsets.view(np.int32, out.lines + 1), out.codes[: out.size]
        return offsets, codes, label_rules.clean(block.text.as_written(known.texts()))

    def __call__(self, block: Block, ledger: Ledger) -> Shard:
        offsets, codes, fields = self.tokens(block, ledger)
        items = label_rules.clean(self.meaning(fields)) if self.meaning else fields
        shard = Shard.build(label_rules.as_integers_if_all_are(items), offsets, codes)
        if fields.null_count and not shard.lengths.all():  # some lines may hold only spaces
            is_filled = arrays.to_numpy(fields.is_valid())[codes]
            filled = np.flatnonzero(np.logical_or.reduceat(is_filled, offsets[:-1]))
            ledger.skipped[BLANK_ROWS] += len(shard) - len(filled)
            return shard.take(filled)
        return shard


def scale_of_utilities(lines: str) -> int:
    return scale_of(pa.float64() if re.search(r"(?m)^[\d ]+:.*\.", lines) else pa.int64())


def with_utilities(scale: int, block: Block, ledger: Ledger) -> Shard:
    """A line such as `3 5:9:2 7` has items, their total, and a value for each."""
    if block.data.count(b":") > 2 * block.data.count(b"\n"):  # a time may follow
        block, _ = block.sub(rb"(:[^:\r\n]*:[^:\r\n]*):\d+", rb"\1")
    spaced = Block.of(block.text, block.data[: block.size].replace(b":", b" : "))
    offsets, codes, fields = SPMF.tokens(spaced, ledger)
    colons = np.flatnonzero(codes == arrays.positions_in(arrays.texts([":"]), fields)[0])
    sizes, lines = (np.diff(offsets) - 3) // 2, len(offsets) - 1
    expected = np.column_stack([offsets[:-1] + sizes, offsets[1:] - sizes - 1]).ravel()
    try:
        if (
            len(colons) != 2 * lines
            or (colons != expected).any()
            or (np.diff(offsets) % 2 == 0).any()
        ):
            raise ValueError
        ends = arrays.offsets_of(sizes)
        items = np.repeat(offsets[:-1] - ends[:-1], sizes) + np.arange(ends[-1])
        used, values = np.unique(codes[items + np.repeat(sizes + 3, sizes)], return_inverse=True)
        numbers = arrays.take(fields, used).cast(pa.int64() if scale == 1 else pa.float64())
    except ValueError:
        raise BasketryError(
            f"{block.text.file.name}: each line must have items, their total and a value for each, "
            "as in 3 5:9:2 7, and values with decimals from the first lines on or not at all."
        ) from None
    units = in_units(pa.chunked_array([numbers]), scale, "A utility")[values]
    ledger.note_values(units)
    is_item = np.bincount(codes[items], minlength=len(fields)) > 0
    labels = label_rules.as_integers_if_all_are(label_rules.blank_out(fields, ~is_item))
    return Shard.build(labels, ends, codes[items], None, units)


def without_comments(comment: bytes, block: Block, ledger: Ledger) -> Block:
    """Patterns that start with the mark are searched far faster than those that start a line."""
    pattern = rb"%s(?<![^\r\n].)[^\r\n]*(\r\n?|\n)" % comment
    has_mark = any(mark in block.data for mark in b"#%@" if mark in comment)
    if has_mark and re.search(pattern, block.data):
        block, comments = block.sub(pattern)
        ledger.skipped["comments"] += comments
    return block


def _items_of_sequence(fields: pa.Array) -> pa.Array:
    """Without the ends of itemsets and sequences, times as `<3>`, and utilities as `[5]`."""
    return pc.replace_substring_regex(fields, r"^(-[12]|<\d+>|SUtility:.*)$|\[-?[\d.]+\]$", "")


def _items_of_quantities(fields: pa.Array) -> pa.Array:
    quantities = pc.struct_field(pc.extract_regex(fields, QUANTITY.replace("(", "(?P<n>", 1)), [0])
    is_absent = ~is_present(arrays.to_numpy(quantities.cast(pa.float64()), 1))
    return label_rules.blank_out(pc.replace_substring_regex(fields, QUANTITY, ""), is_absent)


def blank_comments(lines: str) -> str:
    """Lines of numbers with spaces for their comments, which keeps each row's place in bytes."""
    comment = r"(?m)(^[#%@]| # )[^\r\n]*"
    if not set("#%@") & set(lines):
        return lines
    return re.sub(comment, lambda found: " " * len(found[0].encode()), lines)


def spmf_names(files: dict[str, str]) -> Tally:
    """The labels that `@ITEM=code=name` lines give, in the first lines of some files."""
    names, codes = dict[str, str](), dict[str, str]()
    for file, lines in files.items():
        own = dict(re.findall(r"(?m)^@ITEM=(\d+)=(.*?)\s*$", lines))
        for code, name in own.items():
            if names.get(code, name) != name or (name in codes and code not in names):
                raise BasketryError(
                    f"{file} gives {name!r} the code {code}, and an earlier file numbers its "
                    "items otherwise. Convert the files together, or read them apart."
                )
        names |= own
        codes |= {name: code for code, name in own.items()}
    labels = label_rules.clean(arrays.texts(list(names.values())))
    return Tally(arrays.texts(list(names)), np.ones(len(names), np.int64), labels)


AS_THEY_ARE = Dialect()
WORDS = Dialect(comment=rb"#(?=\s)")
NUMBERS = Dialect(comment=rb"[#%@]", tail=b" # ")
SPMF = replace(NUMBERS, name="SPMF")
UTILITIES = replace(SPMF, name="SPMF utilities")
TIMED = replace(SPMF, name="SPMF with times", remarks=("only the items are read",), tail=b"|")
SEQUENCES = replace(
    SPMF,
    name="SPMF sequences",
    remarks=("each sequence is one basket",),
    meaning=_items_of_sequence,
)
ORANGE = replace(WORDS, name="Orange", meaning=_items_of_quantities)
