"""Choosing and opening the sink that an output's name asks for."""

import contextlib
import os
from collections.abc import Callable, Iterator
from typing import IO

from basketry.errors import BasketryError
from basketry.output.atomic import replacing
from basketry.output.file_sinks import Arrow, Csv, JsonLines, Page, Parquet, Workbook
from basketry.output.sinks import Sink
from basketry.wording import named, without_secrets

SINKS: dict[str, Callable[[IO[bytes]], Sink]] = {
    ".csv": Csv,
    ".jsonl": JsonLines,
    ".ndjson": JsonLines,
    ".parquet": Parquet,
    ".arrow": Arrow,
    ".html": Page,
    ".xlsx": Workbook,
}


def ending_of(target: str) -> str:
    return os.path.splitext(without_secrets(target))[1].lower()


def is_folder(target: str) -> bool:
    is_there = os.path.isdir(target) and ending_of(target) not in SINKS
    return is_there or without_secrets(target).endswith(("/", os.sep))


def check_format(target: str) -> None:
    if not is_folder(target) and ending_of(target) not in SINKS:
        raise BasketryError(
            f"{named('output')} must end in {', '.join(SINKS)}, or in / for a folder of Parquet "
            f"files; {without_secrets(target)!r} does not."
        )


@contextlib.contextmanager
def closing(sink: Sink) -> Iterator[Sink]:
    try:
        yield sink
    except BaseException:
        sink.close(is_complete=False)
        raise
    sink.close(is_complete=True)


@contextlib.contextmanager
def opened(target: str) -> Iterator[Sink]:
    """A sink whose file appears when the block ends well."""
    check_format(target)
    if is_folder(target):
        from basketry.output.folder import staging

        with staging(target) as parts:
            yield parts
    else:
        with replacing(target) as file, closing(SINKS[ending_of(target)](file)) as sink:
            yield sink
