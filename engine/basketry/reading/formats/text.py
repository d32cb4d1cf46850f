"""Text files as blocks of UTF-8 that hold whole rows."""

import codecs
import functools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry.common import arrays
from basketry.common.errors import BasketryError
from basketry.common.wording import size_in_words, typed
from basketry.native.kernels.memory import SLACK
from basketry.reading.files import File
from basketry.reading.flow import QUOTED_BREAKS, Flow, Ledger, Obstacle, Piece, Reader, by_driver
from basketry.reading.kernels.tokens import unclosed_quote

LONGEST_LINE = 128_000_000
TOO_LONG = f"a row is longer than {size_in_words(LONGEST_LINE)}, the limit."
UNCLOSED = 'a quote opens here and is never closed. Close it, or write it as "".'
WINDOW = 1 << 16
COMPRESSION_RATIO = 5
BREAK = re.compile(rb"\r\n?|\n")
WHOLE_LINE = "\x1f"  # stands for no separator, in a file of one column
STAND_IN = "\x1e"  # for a separator of several bytes, since parsers take one


@dataclass(frozen=True)
class Text:
    """A text file, and how to find its rows."""

    file: File
    encoding: str | Callable[[], str]  # or what tells it, when a block is not ASCII
    separator: str = WHOLE_LINE
    preamble: str = ""  # what stands before the data
    is_quoted: bool = False
    columns: Sequence[str] = ()

    @property
    def delimiter(self) -> str:
        return self.separator if len(self.separator.encode()) == 1 else STAND_IN

    def as_written(self, fields: pa.Array, opening: str = r'^\s*"') -> pa.Array:
        """Without the quotes that a parser left, and with any separator that they protected."""
        characters = arrays.text_parts(fields)[1]
        if self.is_quoted and ord('"') in characters:
            quoted = opening + r'((?s).*)"\s*$'
            inner = pc.replace_substring_regex(fields, quoted, r"\1")
            inner = pc.replace_substring(inner, '""', '"')
            fields = pc.if_else(pc.match_substring_regex(fields, quoted), inner, fields)
        if ord(STAND_IN) in characters:
            fields = pc.replace_substring(fields, STAND_IN, self.separator)
        return fields


class Block(NamedTuple):
    """Whole rows. `data` ends in a line break and then slack, after `size` bytes."""

    text: Text
    data: bytes
    size: int
    line: int = 0  # lines before it, counted from
    start: int = 0  # this byte of the file

    @classmethod
    def of(cls, text: Text, rows: bytes | memoryview, line: int = 0, start: int = 0) -> Block:
        if text.delimiter == STAND_IN:
            rows = bytes(rows).replace(text.separator.encode(), STAND_IN.encode())
        ending = b"" if bytes(rows[-1:]) in (b"", b"\n", b"\r") else b"\n"
        return cls(
            text, b"".join([rows, ending, bytes(SLACK)]), len(rows) + len(ending), line, start
        )

    @property
    def array(self) -> np.ndarray:
        return np.frombuffer(self.data, np.uint8)

    def sub(self, pattern: bytes, replacement: Any = b"") -> tuple[Block, int]:
        rows, replaced = re.subn(pattern, replacement, self.data[: self.size])
        return Block.of(self.text, rows, self.line, self.start), replaced

    def open_quote(self) -> int:
        if not self.text.is_quoted or b'"' not in self.data:
            return -1
        return unclosed_quote(self.array, self.size, ord(self.text.delimiter))

    def fault(self, at: int, problem: str) -> BasketryError:
        """Only now are the lines before a part of a file counted."""
        line = self.line + _lines_in(self.data[:at]) + 1
        for offset in range(0, self.start, LONGEST_LINE):
            with self.text.file.open() as stored:
                line += _lines_in(stored.read_at(min(LONGEST_LINE, self.start - offset), offset))
        return BasketryError(f"{self.text.file.name}, line {line:,}: {problem}")


def _lines_in(data: bytes) -> int:
    array = np.frombuffer(data, np.uint8)
    return int(np.count_nonzero(array == ord("\n")) or np.count_nonzero(array == ord("\r")))


class Decoder:
    """Turns the consecutive bytes of a file, from `start` on, into UTF-8 without the preamble."""

    def __init__(self, text: Text, ledger: Ledger, start: int = 0) -> None:
        self.text, self.ledger, self.start, self.is_first = text, ledger, start, not start
        ledger.file = text.file.name

    @functools.cached_property
    def encoding(self) -> str:
        return self.text.encoding if isinstance(self.text.encoding, str) else self.text.encoding()

    @functools.cached_property
    def codec(self) -> Any:
        self.ledger.encodings[self.encoding] += 1
        return codecs.getincrementaldecoder(self.encoding)()

    def __call__(self, raw: bytes, line: int, is_last: bool) -> bytes:
        self.ledger.bytes_read += len(raw)
        is_plain = callable(self.text.encoding) or self.text.encoding == "utf-8"
        try:
            if not (is_plain and raw.isascii()) or "codec" in vars(self):
                text = self.codec.decode(raw, is_last)
                raw = raw if self.encoding == "utf-8" else text.encode()
        except UnicodeDecodeError as error:
            problem = f"this is not {error.encoding} text. Mend that line, or name the file's "
            block = Block(self.text, raw, len(raw), line, self.start)
            raise block.fault(
                error.start, f"{problem}encoding, as in {typed(encoding='cp1252')}."
            ) from None
        if self.is_first:
            raw = raw.removeprefix(codecs.BOM_UTF8)[len(self.text.preamble.encode()) :]
        self.is_first = False
        return raw


class Span(NamedTuple):
    """The rows that start in a range of bytes, on the bet that it starts outside quotes.

    If no span of a file ends inside quotes, the bet holds for all.
    """

    text: Text
    start: int
    stop: int

    def read(self, ledger: Ledger) -> Iterator[Block]:
        with self.text.file.open() as stored:
            start, stop = self._next_line(stored, self.start), self._next_line(stored, self.stop)
            raw = stored.read_at(stop - start, start)
        line = 0 if start else _lines_in(self.text.preamble.encode())
        block = Block.of(self.text, Decoder(self.text, ledger, start)(raw, 0, True), line, start)
        if block.open_quote() >= 0:
            raise Obstacle(QUOTED_BREAKS)
        yield from [block] if block.size else []

    def _next_line(self, stored: Any, offset: int) -> int:
        at = offset
        while 0 < at < self.text.file.size:
            window = stored.read_at(WINDOW + 1, at)
            if (found := BREAK.search(window)) and found.start() < WINDOW:
                return at + found.end()
            if (at := at + WINDOW) - offset > LONGEST_LINE:
                raise Block(self.text, b"", 0, 0, offset).fault(0, TOO_LONG)
        return min(at, self.text.file.size)


class Stream(NamedTuple):
    """A whole file, read from its start."""

    text: Text
    block_bytes: int

    @property
    def is_long(self) -> bool:
        return self.text.file.size * COMPRESSION_RATIO > self.block_bytes

    def read(self, ledger: Ledger) -> Iterator[Block]:
        decode, line, rest = Decoder(self.text, ledger), _lines_in(self.text.preamble.encode()), b""
        # Blocks may travel, so they leave the file's content behind.
        bare = replace(self.text, file=File(self.text.file.name, "", 0), encoding="utf-8")
        with self.text.file.stream() as stream:
            raw = stream.read(self.block_bytes)
            while raw:
                following = stream.read(max(self.block_bytes, len(rest)))
                rest += decode(raw, 0 if decode.is_first else line, not following)
                block, rest = _whole_rows(bare, rest, line, not following)
                raw, line = following, line + _lines_in(block.data)
                yield from [block] if block.size else []


def _whole_rows(text: Text, data: bytes, line: int, is_all: bool) -> tuple[Block, bytes]:
    """The rows that have ended, and the rest."""
    cut = len(data) if is_all else data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1
    block, rest = Block.of(text, memoryview(data)[:cut], line), data[cut:]
    while (opening := block.open_quote()) >= 0:
        if is_all or block.size - opening > LONGEST_LINE:
            raise block.fault(opening, UNCLOSED)
        cut = max(block.data.rfind(end, 0, opening) for end in (b"\n", b"\r")) + 1
        block, rest = Block.of(text, block.data[:cut], line), block.data[cut : block.size] + rest
    if len(rest) > LONGEST_LINE:
        raise block.fault(block.size, TOO_LONG)
    return block, rest


def blocks_of(texts: Sequence[Text], reader: Reader) -> Flow:
    return Flow(_pieces(texts, reader))


def _pieces(texts: Sequence[Text], reader: Reader) -> Iterator[Piece]:
    """Split files among tasks where that is possible; else the driver reads, and tasks parse."""
    packed = [text.file.compression() is not None for text in texts]
    sizes = (
        t.file.size * (COMPRESSION_RATIO if p else 1) for t, p in zip(texts, packed, strict=True)
    )
    part_bytes = reader.part_bytes(sum(sizes))
    for text, is_packed in zip(texts, packed, strict=True):
        step = max(part_bytes, 4 * len(text.preamble) + 4)  # the first block holds the preamble
        is_seen = text.file.is_seen_by_tasks(reader)
        is_wide = str(text.encoding).startswith(("utf-16", "utf-32"))
        if is_seen and not (is_packed or is_wide or QUOTED_BREAKS in reader.obstacles):
            yield from (Span(text, at, at + step) for at in range(0, text.file.size, step))
        elif is_seen and len(texts) >= reader.run.pool.workers > 1:
            yield Stream(text, step)
        else:
            yield from by_driver([Stream(text, step)])
