"""A text file's encoding, which one call to chardet settles, and its first lines."""

import codecs
import functools
import re
from dataclasses import dataclass, field
from typing import Any

from basketry.common.errors import BasketryError
from basketry.common.wording import choices, named, typed
from basketry.reading.files import File
from basketry.reading.flow import Ledger
from basketry.reading.formats.text import LONGEST_LINE, TOO_LONG, Decoder, Text
from basketry.reading.tables import SAMPLE_ROWS

UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
WESTERN, TURKISH = "cp1252", "cp1254"  # which differ only in the letters of Icelandic
ONE_BYTE = (WESTERN, *(f"cp{n}" for n in (1250, 1251, 1253, 1254, 1255, 1256)))
LEGACY = (*ONE_BYTE, "cp932", "cp949", "gb18030", "big5")
# chardet scores lists of products far lower than prose, and its Latin encodings nearly alike. So
# the commonest gets a head start, and the winner must lead: by more if it has few bytes to go by.
WESTERN_ODDS, LEAD, LEAD_ON_LITTLE, LITTLE_BYTES = 2, 1.25, 4, 24
HEAD_BYTES, HEAD_LINES, SHORT_HEAD_LINES = 1 << 16, 20, 60
SAMPLE_BYTES, MOST_SEARCHED = 1 << 14, 1 << 26  # the latter counts from the first telling byte
TELLING_FIELD = re.compile(rb'(?<![^,;\t\r\n"])[^,;\t\r\n"\x80-\xff]*+[\x80-\xff][^,;\t\r\n"]*')

_found: dict[tuple[str, int, int], str] = {}


@dataclass
class Head:
    text: Text
    lines: str  # the first whole ones
    is_all: bool
    rows: dict[str, Any] = field(default_factory=dict, init=False)  # by separator tried

    @functools.cached_property
    def first_lines(self) -> list[str]:
        """Of those that are not blank."""
        return list(filter(str.strip, self.lines.splitlines()))[:SAMPLE_ROWS]


def read_head(file: File, encoding: str | None) -> Head:
    with file.stream() as stream:
        raw = more = stream.read(HEAD_BYTES)
        while more and _is_too_short(raw):
            if len(raw) > LONGEST_LINE:
                raise BasketryError(f"{file.name}, line 1: {TOO_LONG}")
            raw += (more := stream.read(len(raw)))
        is_all = not stream.read(1)
    if not encoding and (_is_wide(raw) or not raw.isascii()):
        encoding = encoding_of(file)
    lines = raw.decode(encoding or "ascii", "replace").removeprefix("\ufeff")
    if b"\n" in raw and "\n" not in lines and raw.isascii():
        raise BasketryError(f"{file.name} is not {encoding} text. Leave {named('encoding')} out.")
    if lines.count("\0") > len(lines) // 100 + 1:
        raise _not_text(file)
    text = Text(file, encoding or functools.partial(encoding_of, file))
    if "\ufffd" in lines:  # the faulty line is named, before any question about garbled columns
        Decoder(text, Ledger())(raw, 0, is_all)
    return Head(text, lines if is_all else lines[: max(map(lines.rfind, "\r\n")) + 1], is_all)


def read_short_head(encoding: str | None, file: File) -> Head:
    head = read_head(file, encoding)
    lines = head.lines.splitlines(keepends=True)
    if len(lines) <= SHORT_HEAD_LINES or "@" in (line[:1] for line in lines):
        return head
    return Head(head.text, "".join(lines[:SHORT_HEAD_LINES]), False)


def _is_too_short(raw: bytes) -> bool:
    """SPMF and ARFF files start with any number of lines about their items."""
    data_lines = re.findall(rb"[\r\n][^@%\r\n]", raw[-HEAD_BYTES * 64 :])
    return len(data_lines) < (HEAD_LINES if len(raw) < 64 * HEAD_BYTES else 1)


def _is_wide(raw: bytes) -> bool:
    return raw.startswith((b"\xff\xfe", b"\xfe\xff")) or raw.count(0) > len(raw) // 100 + 1


def encoding_of(file: File) -> str:
    """The same for each task that asks, whichever part of the file it has."""
    identity = file.path, file.size, file.modified
    if identity not in _found:
        _found[identity] = _detected(file, _telling_sample(file))
    return _found[identity]


def _telling_sample(file: File) -> bytes:
    """The distinct fields that are not ASCII, since only those tell encodings apart."""
    fields, searched = dict[bytes, None](), 0
    with file.stream() as stream:
        if _is_wide(chunk := stream.read(HEAD_BYTES)):
            return bytes(chunk)
        while chunk and sum(map(len, fields)) < SAMPLE_BYTES and searched < MOST_SEARCHED:
            whole, _, rest = chunk.rpartition(b"\n" if b"\n" in chunk else b"\r")
            if not (more := stream.read(max(HEAD_BYTES, len(rest)))):
                whole, rest = chunk, b""
            if not whole.isascii():
                telling = [line for line in whole.splitlines() if not line.isascii()]
                fields |= dict.fromkeys(TELLING_FIELD.findall(b"\n".join(telling)))
                searched += 64 * sum(map(len, telling))  # which costs as much as skipping these
            chunk, searched = rest + more, searched + len(more) * bool(fields)
    return b",".join(fields).replace(b"\0", b"")


def _detected(file: File, sample: bytes) -> str:
    import chardet

    found = chardet.detect_all(sample, True, include_encodings=UNICODE + LEGACY, compat_names=False)
    odds = {f["encoding"]: f["confidence"] for f in found if f["encoding"]}
    odds = {
        name: p * (WESTERN_ODDS if name in (WESTERN, TURKISH) else 1) for name, p in odds.items()
    }
    if not odds:
        raise _not_text(file)
    best, *others = sorted(odds, key=odds.__getitem__, reverse=True)
    if not best.startswith("utf") and _is_partly_utf8(sample, best):
        return "utf-8"  # so that the first row that is not gets named
    if best == TURKISH and sample.decode(best, "replace") == sample.decode(WESTERN, "replace"):
        best = WESTERN
    is_little = best != WESTERN and sum(byte > 127 for byte in sample) < LITTLE_BYTES
    near = [n for n in others if odds[n] * (LEAD_ON_LITTLE if is_little else LEAD) > odds[best]]
    readings = {sample.decode(name, "replace"): name for name in reversed([best, *near])}
    if best in LEGACY and len(readings) > 1:
        ranked = sorted(readings.items(), key=lambda reading: -odds[reading[1]])
        ways = ((typed(encoding=name), f"it holds {text[:40]!r}") for text, name in ranked)
        raise BasketryError(f"{file.name}: the encoding is in doubt.{choices(ways)}")
    return best.removesuffix("-sig")


def _is_partly_utf8(sample: bytes, otherwise: str) -> bool:
    """For chardet, one stray byte rules UTF-8 out."""
    fields = sample.split(b",")
    valid = sum("\ufffd" not in field.decode(errors="replace") for field in fields)
    is_sure = sample.startswith(codecs.BOM_UTF8) or any(is_utf8(own, otherwise) for own in fields)
    return is_sure or 2 * valid >= len(fields)


def is_utf8(field: bytes, otherwise: str) -> bool:
    """Whether it reads as UTF-8, in a way that a word of the other encoding hardly does."""
    letters = "".join(letter for letter in field.decode(errors="replace") if letter > "\x7f")
    if not letters or "\ufffd" in letters:
        return False
    if sum(len(letter.encode()) > 2 for letter in letters) > 1:
        return True
    # Letters of two bytes arise by chance in Asian text, and elsewhere as those of no one script.
    scripts = ONE_BYTE if len(letters) > 1 else [otherwise]
    return otherwise in ONE_BYTE and any(b"?" not in letters.encode(s, "replace") for s in scripts)


def _not_text(file: File) -> BasketryError:
    return BasketryError(
        f"{file.name} is not text, nor Parquet, Arrow or Excel. "
        f"If it is text in a rare encoding, name that with {named('encoding')}."
    )
