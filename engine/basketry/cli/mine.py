"""The commands that read baskets."""

import json
from typing import Any

import click

from basketry.cli.flags import Command, files_argument, flags, output_flag, stats_flag
from basketry.cli.summary import record, summary_flag
from basketry.common.errors import BasketryError
from basketry.common.options import (
    CompareOptions,
    FindingOptions,
    Holding,
    ItemsetOptions,
    NextOptions,
    PartnerOptions,
    Reading,
    RuleOptions,
    Running,
    sort_into,
)
from basketry.common.uris import without_secrets
from basketry.common.wording import for_command, note


@flags(ItemsetOptions, Reading, Running)
@click.command(cls=Command)
@files_argument
@output_flag
@click.option("--count", is_flag=True, help="Only count them, by length and in all.")
@stats_flag
@summary_flag
def itemsets(
    files: tuple[str, ...], output: str | None, count: bool, stats: bool, **options: Any
) -> None:
    """Find the sets of items that are often together.

    \b
      basketry itemsets baskets.csv --min-support 0.01
      basketry itemsets baskets.csv --top 20 --min-length 2
    """
    groups = sort_into(options, Reading, ItemsetOptions, Running)
    if not count:
        _mine(files, groups, output, stats)
        return
    if output:
        raise BasketryError("--count stores nothing, so it cannot be combined with -o.")
    from basketry.api import mining
    from basketry.cli.printing import print_counts, print_stats

    by_length, figures = mining.count(files, *groups)
    record(rows=print_counts(by_length), stats=figures)
    if stats:
        print_stats(figures)


@flags(RuleOptions, Reading, Running)
@click.command(cls=Command)
@files_argument
@output_flag
@stats_flag
@summary_flag
def rules(files: tuple[str, ...], output: str | None, stats: bool, **options: Any) -> None:
    """Find rules: baskets with these items also have those.

    \b
      basketry rules baskets.csv --top 20
      basketry rules orders.csv --basket order_id --item product --min-support 0.01 -o report.html
      basketry rules itemsets.parquet --min-confidence 0.8
    """
    groups = sort_into(options, Reading, RuleOptions, Running)
    _mine(files, groups, output, stats)


@flags(FindingOptions, Reading, Running)
@click.command(cls=Command)
@files_argument
@output_flag
@stats_flag
@summary_flag
def findings(files: tuple[str, ...], output: str | None, stats: bool, **options: Any) -> None:
    """Say what is worth knowing, with no threshold to choose.

    \b
      basketry findings orders.csv --basket order_id --item product
      basketry findings titanic.csv --layout table --consequent 'Survived=*'
    """
    _mine(files, sort_into(options, Reading, FindingOptions, Running), output, stats)


@flags(PartnerOptions, Reading, Running)
@click.command(cls=Command)
@files_argument
@output_flag
@stats_flag
@summary_flag
def partners(files: tuple[str, ...], output: str | None, stats: bool, **options: Any) -> None:
    """List what sells with an item, or with each.

    \b
      basketry partners baskets.csv --of tea
      basketry partners baskets.csv --top 3 -o bought_together.csv
    """
    groups = sort_into(options, Reading, PartnerOptions, Running)
    _mine(files, groups, output, stats, max(60, groups[1].top * len(groups[1].of)))


@flags(CompareOptions, Reading, Running)
@click.command(cls=Command)
@click.argument("inputs", nargs=-1, required=True, metavar="FIRST [SECOND]")
@output_flag
@stats_flag
@summary_flag
def compare(inputs: tuple[str, ...], output: str | None, stats: bool, **options: Any) -> None:
    """Show what differs between two sets of baskets, what is new and what is gone.

    \b
      basketry compare last_year.csv this_year.csv
      basketry compare orders.csv --first "country = 'France'"
    """
    _mine(inputs, sort_into(options, Reading, CompareOptions, Running), output, stats)


@flags(NextOptions, Reading, Running)
@click.command("next", cls=Command)
@files_argument
@output_flag
@stats_flag
@summary_flag
def next_visit(files: tuple[str, ...], output: str | None, stats: bool, **options: Any) -> None:
    """Find what customers buy on their next visit.

    \b
      basketry next orders.csv --customer id --time date --new-only --top 20
    """
    _mine(files, sort_into(options, Reading, NextOptions, Running), output, stats)


def _mine(
    files: tuple[str, ...], groups: list[Any], output: str | None, stats: bool, shown: int = 0
) -> None:
    from basketry.api import mining
    from basketry.cli import printing

    reading, asked, running = groups
    shown = shown or (asked.top and max(asked.top, 60 * bool(reading.per)))
    with printing.opened(output, asked.flat, shown) as sink:
        rows, figures = mining.mine_into(sink, files, reading, asked, running, output)
    record(rows=rows, output=output, stats=figures)
    if stats:
        printing.print_stats(figures)


@flags(Holding, Reading, Running)
@click.command(cls=Command)
@files_argument
@output_flag
def holding(files: tuple[str, ...], output: str | None, **options: Any) -> None:
    """List the keys of the baskets that hold some items.

    \b
      basketry holding orders.csv --basket order_id --item product --include tea --exclude scone
    """
    from basketry.api.holders import holders_into
    from basketry.cli.printing import opened

    with opened(output, False, is_in_order=True) as sink:
        holders_into(sink, files, options, output)


@flags(Reading, Running)
@click.command(cls=Command)
@files_argument
@click.option("--json", "as_json", is_flag=True, help="Print the facts as JSON.")
def info(files: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Describe baskets, and show what some thresholds would find."""
    reading, running = sort_into(options, Reading, Running)
    from basketry.api.baskets import Baskets
    from basketry.api.info import info_about
    from basketry.cli.printing import print_info
    from basketry.runtime.run import start

    baskets = Baskets(files, reading)
    with start(running) as run:
        facts = info_about(run, baskets.dataset(run))
    if as_json:
        print(json.dumps(facts | {"warnings": list(map(for_command, facts["warnings"]))}, indent=2))
    else:
        print_info(facts)


@flags(Reading, Running)
@click.command(cls=Command)
@files_argument
@click.option("-o", "--output", required=True, metavar="STORE", help="The file to write.")
def encode(files: tuple[str, ...], output: str, **options: Any) -> None:
    """Parse once, into a store that any command reads at once."""
    from basketry.api.functions import encode

    encode(files, output, **options)
    note(f"Wrote {without_secrets(output)}.")


@click.command(cls=Command)
@click.argument("name")
@click.option(
    "-o", "--output", required=True, metavar="FILE", help="One basket a line; .gz compresses."
)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
def generate(name: str, output: str, seed: int) -> None:
    """Write synthetic baskets, as IBM's Quest generator does.

    NAME gives the mean basket size T, the mean pattern size I, the number of baskets D and of
    items N, and optionally of patterns L, as in T10.I4.D100K.N1000 or T10.I4.D1M.N200.L1000.
    """
    from basketry.api.functions import generate

    generate(name, seed=seed, output=output)
