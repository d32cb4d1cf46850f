"""Choosing and opening the sink that an output's name asks for."""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO

from basketry.common.errors import BasketryError
from basketry.common.places import matches, place_of
from basketry.common.uris import without_secrets
from basketry.common.wording import named
from basketry.output.atomic import replacing
from basketry.output.flat import Flat
from basketry.output.formats.files import Arrow, Csv, JsonLines, Parquet, Workbook
from basketry.output.sinks import Sink
from basketry.reading.files import File, identity_of


def _page(file: IO[bytes]) -> Sink:
    from basketry.output.report.keeping import Page

    return Page(file)


SINKS: dict[str, Callable[[IO[bytes]], Sink]] = {
    ".csv": Csv,
    ".jsonl": JsonLines,
    ".ndjson": JsonLines,
    ".parquet": Parquet,
    ".arrow": Arrow,
    ".html": _page,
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


def refuse_overwriting(output: str | None, inputs: Iterable[File]) -> None:
    """An output must neither replace an input nor be read with it by the next run."""
    if not output:
        return
    target, shown = place_of(output), without_secrets(output)
    written = target / "part-000000-00000000.parquet" if is_folder(output) else target
    places = {Path(file.path).resolve() for file in inputs if file.path}
    streams = {file.identity for file in inputs if file.identity}
    if target in places | {place.parent for place in places} or identity_of(target) in streams:
        raise BasketryError(f"{shown} is the input; choose another name for the output.")
    for pattern in {file.pattern for file in inputs if file.pattern}:
        if matches(str(Path.cwd() / pattern), str(written)):
            raise BasketryError(
                f"{shown} is inside the input's folder or matches its pattern, so the next run "
                "would read it. Write it elsewhere."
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
def opened(target: str, flat: bool = False) -> Iterator[Sink]:
    """A sink whose file appears when the block ends well."""
    check_format(target)
    if flat and ending_of(target) == ".html":
        raise BasketryError(f"{named('flat')} is for files of rows, and a report is none.")
    if is_folder(target):
        from basketry.output.formats.folder import staging

        with staging(target) as parts:
            yield Flat(parts) if flat else parts
    else:
        with replacing(target) as file, closing(SINKS[ending_of(target)](file)) as sink:
            yield Flat(sink) if flat else sink
