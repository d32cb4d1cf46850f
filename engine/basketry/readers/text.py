"""Text files as blocks of UTF-8 that hold whole rows."""

import codecs
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from basketry.errors import BasketryError
from basketry.kernels.memory import SLACK
from basketry.kernels.tokens import unclosed_quote
from basketry.readers.files import File
from basketry.readers.plan import Fault, Ledger, Planning, Replan
from basketry.wording import named, size_in_words, typed

# Unicode, and one legacy encoding for each script; more would only be confused with these.
ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "cp932", "gb18030", "cp949"),
)
HEAD_BYTES = 1 << 16
HEAD_LINES = 20
LONGEST_LINE = 128_000_000
COMPRESSION_RATIO = 5
BREAK = re.compile(rb"\r\n?|\n")
ASCII_AT_FIRST = ("ascii at first",)  # a file's first byte that tells its encoding comes late


class Head(NamedTuple):
    """A file's first whole lines."""

    file: File
    encoding: str
    text: str


def read_head(file: File, planning: Planning) -> Head:
    with file.stream() as stream:
        raw = more = stream.read(HEAD_BYTES)
        while more and _is_too_short(raw):
            if len(raw) > LONGEST_LINE:
                raise _too_long(file.name, 1).placed(Ledger().lines)
            raw += (more := stream.read(len(raw)))
        is_all = not stream.read(1)
    encoding = planning.options.encoding or _encoding_of(
        _past_ascii(file) or raw if ASCII_AT_FIRST in planning.facts else raw
    )
    text = raw.decode(encoding, "replace").removeprefix("\ufeff") if encoding else "\0"
    if not encoding or text.count("\0") > len(text) // 100:
        raise BasketryError(
            f"{file.name} is not text, nor Parquet, Arrow or Excel. "
            f"If it is text in a rare encoding, name that with {named('encoding')}."
        )
    return Head(file, encoding, text if is_all else text[: max(map(text.rfind, "\r\n")) + 1])


def _is_too_short(raw: bytes) -> bool:
    """SPMF and ARFF files start with any number of lines about their items."""
    data_lines = re.findall(rb"[\r\n][^@%\r\n]", raw[-HEAD_BYTES * 64 :])
    return len(data_lines) < (HEAD_LINES if len(raw) < 64 * HEAD_BYTES else 1)


def _past_ascii(file: File) -> bytes:
    """The first lines that can tell encodings apart."""
    with file.stream() as stream:
        while (chunk := stream.read(HEAD_BYTES)) and chunk.isascii():
            pass
        lines = (chunk + stream.read(16 * HEAD_BYTES)).split(b"\n")
    return b"\n".join(line for line in lines if not line.isascii())


def _encoding_of(sample: bytes) -> str | None:
    import chardet

    found = chardet.detect(sample, include_encodings=ENCODINGS, compat_names=False)["encoding"]
    return "utf-8" if found == "ascii" else found and codecs.lookup(found).name


def _too_long(file: str, line: int) -> Fault:
    return Fault(file, line, f"a row is longer than {size_in_words(LONGEST_LINE)}, the limit.")


@dataclass(frozen=True)
class Text:
    """A text file, and how to find its rows."""

    file: File
    encoding: str
    separator: str
    preamble: int = 0  # lines before the data
    is_quoted: bool = True
    columns: Sequence[str] = ()
    is_encoding_sure: bool = False

    def decoded(self, raw: bytes, decoder: Any, line: int, is_last: bool = True) -> bytes:
        try:
            if (
                is_last
                and self.encoding.startswith("utf-8")
                and raw.isascii()
                and not decoder.getstate()[0]
            ):
                return raw
            return bytes(decoder.decode(raw, is_last).encode())
        except UnicodeDecodeError as error:
            if not self.is_encoding_sure:
                raise Replan(ASCII_AT_FIRST) from None
            line += raw.count(b"\n", 0, error.start) + 1
            problem = (
                f"this is not {self.encoding} text. Name its encoding, as in "
                f"{typed(encoding='cp1252')}."
            )
            raise Fault(self.file.name, line, problem) from None

    def decoder(self) -> Any:
        return codecs.getincrementaldecoder(self.encoding)()


class Block(NamedTuple):
    """Whole rows. `data` ends in a line break and then slack, after `size` bytes."""

    text: Text
    data: bytes
    size: int
    line: int  # lines that this task read before it

    @classmethod
    def of(cls, text: Text, rows: bytes, line: int = 0) -> "Block":
        ending = b"" if rows.endswith((b"\n", b"\r")) or not rows else b"\n"
        return cls(text, b"".join([rows, ending, bytes(SLACK)]), len(rows) + len(ending), line)

    @property
    def array(self) -> np.ndarray:
        return np.frombuffer(self.data, np.uint8)

    def open_quote(self) -> int:
        if not self.text.is_quoted or b'"' not in self.data:
            return -1
        return unclosed_quote(self.array, self.size, ord(self.text.separator))

    def lines_in(self, size: int) -> int:
        part = self.array[:size]
        return int(np.count_nonzero(part == ord("\n")) or np.count_nonzero(part == ord("\r")))

    def fault(self, at: int, problem: str) -> Fault:
        return Fault(self.text.file.name, self.line + self.lines_in(at) + 1, problem)

    def after_preamble(self) -> "Block":
        start = len(codecs.BOM_UTF8) if self.data.startswith(codecs.BOM_UTF8) else 0
        for _ in range(self.text.preamble):
            start = found.end() if (found := BREAK.search(self.data, start)) else self.size
        return Block(self.text, self.data[start:], self.size - start, self.text.preamble)


class TextPiece(Protocol):
    def blocks(self, ledger: Ledger) -> Iterator[Block]: ...


class Span(NamedTuple):
    """The rows that start in a range of bytes, on the bet that it starts outside quotes.

    If no span of a file ends inside quotes, the bet holds for all.
    """

    text: Text
    start: int
    stop: int

    def blocks(self, ledger: Ledger) -> Iterator[Block]:
        with self.text.file.open() as stored:
            start, stop = self._next_line(stored, self.start), self._next_line(stored, self.stop)
            raw = stored.read_at(stop - start, start)
        block = Block.of(self.text, self.text.decoded(raw, self.text.decoder(), 0))
        ledger.bytes_read += len(raw)
        ledger.lines[self.text.file.name] += block.lines_in(block.size)
        block = block if self.start else block.after_preamble()
        if block.open_quote() >= 0:
            raise Replan(("quoted breaks",))
        yield block

    def _next_line(self, stored: Any, offset: int) -> int:
        at = offset
        while 0 < at < self.text.file.size:
            window = stored.read_at(HEAD_BYTES + 1, at)
            if (found := BREAK.search(window)) and found.start() < HEAD_BYTES:
                return at + found.end()
            if (at := at + HEAD_BYTES) - offset > LONGEST_LINE:
                raise _too_long(self.text.file.name, 1)
        return min(at, self.text.file.size)


class Stream(NamedTuple):
    """A whole file, read from its start."""

    text: Text
    block_bytes: int

    def blocks(self, ledger: Ledger) -> Iterator[Block]:
        text, decoder, line, rest, is_first = self.text, self.text.decoder(), 0, b"", True
        with text.file.stream() as stream:
            raw = stream.read(self.block_bytes)
            while raw:
                following = stream.read(max(self.block_bytes, len(rest)))
                ledger.bytes_read += len(raw)
                rest += text.decoded(raw, decoder, line, not following)
                if is_first:
                    first, is_first = Block(text, rest, len(rest), 0).after_preamble(), False
                    rest, line = first.data, first.line
                block = self._whole_rows(rest, line, not following)
                rest, raw, line = rest[block.size :], following, line + block.lines_in(block.size)
                ledger.lines[text.file.name] = line
                if block.size:
                    yield block

    def _whole_rows(self, data: bytes, line: int, is_all: bool) -> Block:
        end = len(data) + is_all
        while True:
            cut = len(data) if end > len(data) else _last_break(data, end)
            block = Block.of(self.text, data[:cut], line)
            end = block.open_quote()
            if end >= 0 and (is_all or len(data) - end > LONGEST_LINE):
                problem = 'a quote opens here and is never closed. Close it, or write it as "".'
                raise block.fault(end, problem)
            if end < 0:
                if len(data) - cut > LONGEST_LINE:
                    raise _too_long(self.text.file.name, line + 1)
                return block


def _last_break(data: bytes, end: int) -> int:
    return data.rfind(b"\n", 0, end) + 1 or data.rfind(b"\r", 0, min(end, len(data) - 1)) + 1


class Shipped(NamedTuple):
    """A block that the driver read for a task."""

    block: Block
    lines: int
    size: int

    def blocks(self, ledger: Ledger) -> Iterator[Block]:
        ledger.bytes_read += self.size
        ledger.lines[self.block.text.file.name] += self.lines
        yield self.block


def text_pieces(texts: Sequence[Text], planning: Planning) -> Iterator[TextPiece]:
    """Split files among tasks where that is possible; else the driver reads, and tasks parse."""
    packed = [text.file.compression() is not None for text in texts]
    total = sum(
        t.file.size * (COMPRESSION_RATIO if p else 1) for t, p in zip(texts, packed, strict=True)
    )
    for text, is_packed in zip(texts, packed, strict=True):
        step = max(planning.part_bytes(total), 1024 * text.preamble)
        is_seen = text.file.is_seen_by_tasks(planning)
        is_wide = text.encoding.startswith(("utf-16", "utf-32"))
        if is_seen and not (is_packed or is_wide or ("quoted breaks",) in planning.facts):
            yield from (Span(text, at, at + step) for at in range(0, text.file.size, step))
        elif is_seen and len(texts) >= planning.run.pool.workers > 1:
            yield Stream(text, step)
        else:
            yield from _shipped(Stream(text, step))


def _shipped(stream: Stream) -> Iterator[Shipped]:
    ledger, lines, size = Ledger(), 0, 0
    file = stream.text.file
    bare = replace(stream.text, file=File(file.name, "", 0, root=file.root))
    try:
        for block in stream.blocks(ledger):
            now = ledger.lines.total()
            yield Shipped(
                block._replace(text=bare, line=block.line - lines),
                now - lines,
                ledger.bytes_read - size,
            )
            lines, size = now, ledger.bytes_read
    except Fault as fault:
        raise fault.placed(Ledger().lines) from None
