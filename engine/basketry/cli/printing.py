"""What the command prints: tables for a person, CSV for a pipe."""

import contextlib
import json
import sys
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from basketry.common.wording import counted, for_command, printable, size_in_words
from basketry.output import display, targets
from basketry.output.formats.files import Csv
from basketry.output.origin import origin_of
from basketry.output.sinks import Best, First, Sink

SHOWN_ROWS = 20
BAR_WIDTH = 30
NARROW = 100  # columns; in less, a table of rules leaves out its last measure


def standard_output(top: int | None) -> Sink:
    return Best(top or SHOWN_ROWS) if sys.stdout.isatty() else Csv(sys.stdout.buffer)


def console() -> Any:
    from rich.console import Console

    return Console(highlight=False, markup=False, emoji=False)


def print_table(table: pa.Table, keep: str = "") -> None:
    screen = console()
    hidden = (*display.HIDDEN, *(["conviction"] if screen.width < NARROW else []))
    screen.print(display.rich_table(table, tuple(name for name in hidden if name != keep)))


def print_best(best: Best, rows: int) -> None:
    table, noun = best.table(), origin_of(best.schema)["noun"]
    if rows:
        print_table(table, best.by)
    shown = f"; these are the best {len(table)} by {best.by}. For all, add -o {noun}s.csv"
    print(f"\n{counted(rows, noun)}{shown if rows > len(table) else ''}.")


@contextlib.contextmanager
def in_order(output: str | None) -> Iterator[Sink]:
    """A sink for rows that are in order already."""
    if output or not sys.stdout.isatty():
        with targets.opened(output) if output else targets.closing(Csv(sys.stdout.buffer)) as sink:
            yield sink
        return
    yield (first := First(SHOWN_ROWS))
    print_table(first.table())
    if first.rows > SHOWN_ROWS:
        print(f"\nThe first {SHOWN_ROWS} of {counted(first.rows, 'row')}. For all, add -o OUT.")


def deliver(table: pa.Table, output: str | None) -> None:
    with in_order(output) as sink:
        sink.start(table.schema, sys.maxsize)
        sink.pour(table)


def print_counts(by_length: dict[int, int]) -> None:
    sys.set_int_max_str_digits(0)
    for length, sets in by_length.items():
        print(f"length {length}: {sets}")
    print(sum(by_length.values()))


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
