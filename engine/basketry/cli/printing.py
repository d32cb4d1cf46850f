"""What the command prints: tables for a person, CSV for a pipe."""

import contextlib
import json
import shutil
import sys
import textwrap
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from basketry.common.uris import without_secrets
from basketry.common.wording import counted, for_command, note, printable, size_in_words
from basketry.output import display, targets
from basketry.output.flat import Flat
from basketry.output.formats.files import Csv
from basketry.output.origin import baskets_of, origin_of
from basketry.output.sinks import Shown, Sink
from basketry.output.thresholds import thresholds_line

SHOWN_ROWS = 20
BAR_WIDTH, NARROWEST = 30, 40
NARROW = 100  # columns; in less, a table of rules leaves out its last measure


@contextlib.contextmanager
def opened(
    output: str | None, flat: bool, top: int | None = None, is_in_order: bool = False
) -> Iterator[Sink]:
    """The sink for a file, or else for a person or a pipe."""
    if output:
        with targets.opened(output, flat) as sink:
            yield sink
    elif sys.stdout.isatty():
        yield (sink := Shown(top or SHOWN_ROWS, is_in_order))
    else:
        with targets.closing(Csv(sys.stdout.buffer)) as sink:
            yield Flat(sink) if flat else sink
    if type(sink) is Shown:
        print_shown(sink)
    elif line := thresholds_line(sink.schema):  # which a file of rows has no place for
        note(line)
    if output:
        rows = counted(sink.rows, origin_of(sink.schema).get("noun", "row"))
        note(f"Wrote {rows} to {without_secrets(output)}.")


def console() -> Any:
    from rich.console import Console

    return Console(highlight=False, markup=False, emoji=False)


def print_table(table: pa.Table, keep: str = "") -> None:
    screen = console()
    hidden = (*display.HIDDEN, *(["conviction"] if screen.width < NARROW else []))
    screen.print(display.rich_table(table, tuple(name for name in hidden if name != keep)))


def print_shown(sink: Shown) -> None:
    table, origin = sink.table(), origin_of(sink.schema)
    if origin.get("as_sentences"):
        for at, sentence in enumerate(display.sentences(table, baskets_of(sink.schema)), 1):
            width = max(NARROWEST, shutil.get_terminal_size().columns - 1)
            print(
                textwrap.fill(
                    sentence, width, initial_indent=f"{at:>2}. ", subsequent_indent=" " * 4
                )
            )
    elif sink.rows:
        print_table(table, sink.by)
    noun, which = origin.get("noun", "row"), "first" if sink.is_in_order else "best"
    by = "" if sink.is_in_order else f" by {sink.by}"
    more = f"; these are the {which} {len(table)}{by}. For all, add -o {noun}s.csv"
    count = f"{counted(sink.rows, noun)}{more if sink.rows > len(table) else ''}."
    print(f"\n{count} {thresholds_line(sink.schema)}".rstrip())


def deliver(table: pa.Table, output: str | None, flat: bool = False) -> None:
    with opened(output, flat, is_in_order=True) as sink:
        sink.fill(table)


def total_of(counts: dict[Any, Any]) -> int:
    return sum(total_of(own) if isinstance(own, dict) else own for own in counts.values())


def print_counts(counts: dict[Any, Any]) -> int:
    """By length, or by segment and length; then the total, which is returned."""
    sys.set_int_max_str_digits(0)
    for name, own in counts.items():
        for length, sets in own.items() if isinstance(own, dict) else [(name, own)]:
            print(f"{printable(str(name))}, " * isinstance(own, dict) + f"length {length}: {sets}")
    print(total := total_of(counts))
    return total


def print_stats(stats: dict[str, Any]) -> None:
    print(json.dumps(stats, indent=2), file=sys.stderr)


def print_info(info: dict[str, Any]) -> None:
    baskets, sizes = info["baskets"], info["encoded_bytes"]
    print(f"{counted(baskets, 'basket')}, {counted(info['items'], 'item')}")
    print(f"{info['mean_length']:.1f} items in a basket on average, {info['max_length']:,} at most")
    print(
        f"{size_in_words(sizes['plain'])} at 4 bytes an item; bit-encoded, "
        f"{size_in_words(sizes['formula'])} by the formula and "
        f"{size_in_words(sizes['stored'])} as stored"
    )
    _print_bars("Baskets by length", info["lengths"], baskets)
    _print_bars(
        "Commonest items",
        {printable(str(t["item"])): t["count"] for t in info["top_items"]},
        baskets,
    )
    print(f"\n{'--min-support':>15}{'baskets':>13}{'items':>11}{'itemsets':>22}")
    for row in info["thresholds"]:
        sets = "not counted" if row["itemsets"] is None else f"{row['itemsets']:,}"
        print(f"{row['support']:>15g}{row['min_count']:>13,}{row['items']:>11,} {sets:>21}")
    for warning in info["warnings"]:
        print(f"\n{for_command(warning)}")


def _print_bars(title: str, bars: dict[str, int], baskets: int) -> None:
    width, highest = max(map(len, bars), default=0), max(bars.values(), default=1)
    print(f"\n{title}")
    for name, count in bars.items():
        bar = "#" * round(BAR_WIDTH * count / highest)
        print(f"  {name:<{width}} {count:>11,} {count / baskets:>6.1%} {bar}".rstrip())
