"""One Parquet file from row groups that tasks encode.

Arrow encodes a file on one thread, and cannot join two. So each task makes a small file, whose
pages are appended as they are; only the offsets in its footer change. A footer is Thrift's compact
encoding of `FileMetaData`, in parquet.thrift.
"""

import io
from typing import Any

MAGIC = b"PAR1"
TRUE, FALSE, BYTE, I16, I32, I64, DOUBLE, BINARY, LIST, STRUCT = *range(1, 10), 12
ROWS, ROW_GROUPS = 3, 4  # fields of FileMetaData
COLUMNS, GROUP_OFFSET, ORDINAL = 1, 5, 7  # of RowGroup
CHUNK_OFFSET, DETAILS = 2, 3  # of ColumnChunk
PAGE_OFFSETS = 9, 10, 11  # of ColumnMetaData
type Fields = dict[int, list[Any]]  # by number: the type and the value


class Footer:
    """That of a file with the right schema and no rows, to which groups are added."""

    def __init__(self, empty_file: Any) -> None:
        self._fields, self._groups = _read(io.BytesIO(parts_of(empty_file)[1]), STRUCT), bytearray()
        self._count, self._written = 0, len(MAGIC)

    def add(self, footer: bytes, size: int) -> None:
        """For a small file whose `size` bytes of pages come next."""
        fields, shift = _read(io.BytesIO(footer), STRUCT), self._written - len(MAGIC)
        for group in fields[ROW_GROUPS][1][1]:
            group.pop(ORDINAL, None)
            _shift(group, [GROUP_OFFSET], shift)
            for chunk in group[COLUMNS][1][1]:
                _shift(chunk, [CHUNK_OFFSET], shift)
                _shift(chunk[DETAILS][1], PAGE_OFFSETS, shift)
            self._groups += _written(STRUCT, group)
            self._count += 1
        self._fields[ROWS][1] += fields[ROWS][1]
        self._written += size

    def ending(self) -> bytes:
        groups = _list_header(STRUCT, self._count) + self._groups
        footer = _written(STRUCT, self._fields | {ROW_GROUPS: [LIST, groups]})
        return footer + len(footer).to_bytes(4, "little") + MAGIC


def parts_of(file: Any) -> tuple[memoryview, bytes]:
    """A file's pages and its footer."""
    content = memoryview(file)
    start = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
    return content[len(MAGIC) : start], bytes(content[start:-8])


def _shift(fields: Fields, numbers: Any, shift: int) -> None:
    for number in numbers:
        if number in fields and fields[number][1]:  # 0 stands for none
            fields[number][1] += shift


def _read(source: io.BytesIO, kind: int) -> Any:
    if kind == STRUCT:
        fields, number = {}, 0
        while header := source.read(1)[0]:
            number = number + (header >> 4) if header >> 4 else _read(source, I16)
            own = header & 15
            fields[number] = [own, b"" if own in (TRUE, FALSE) else _read(source, own)]
        return fields
    if kind == LIST:
        size, own = divmod(source.read(1)[0], 16)
        return own, [_read(source, own) for _ in range(_varint(source) if size == 15 else size)]
    if kind in (I16, I32, I64):
        number = _varint(source)
        return (number >> 1) ^ -(number & 1)
    if kind == BINARY:
        return _as_varint(size := _varint(source)) + source.read(size)
    return source.read(8 if kind == DOUBLE else 1)


def _varint(source: io.BytesIO) -> int:
    byte = source.read(1)[0]
    return byte if byte < 128 else byte - 128 + 128 * _varint(source)


def _written(kind: int, value: Any) -> bytes:
    """What `_read` leaves as bytes is encoded already."""
    if isinstance(value, bytes):
        return value
    if kind == LIST:
        own, values = value
        return _list_header(own, len(values)) + b"".join(_written(own, each) for each in values)
    if kind != STRUCT:
        return _as_varint((value << 1) ^ (value >> 63))
    parts, last = list[bytes](), 0
    for number, (own, each) in value.items():
        is_near = 0 < number - last < 16
        header = (
            bytes([(number - last) << 4 | own]) if is_near else bytes([own]) + _written(I16, number)
        )
        parts, last = [*parts, header, _written(own, each)], number
    return b"".join(parts) + b"\0"


def _list_header(kind: int, size: int) -> bytes:
    return bytes([min(size, 15) << 4 | kind]) + (_as_varint(size) if size >= 15 else b"")


def _as_varint(number: int) -> bytes:
    return (
        bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _as_varint(number >> 7)
    )
