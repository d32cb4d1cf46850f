"""The commands that start from a saved result."""

import json
from typing import TYPE_CHECKING, Any

import click

from basketry.cli.flags import Command, files_argument, flags, output_flag
from basketry.errors import BasketryError
from basketry.options import Reading, Running, sort_into

if TYPE_CHECKING:
    from basketry.baskets import Baskets
    from basketry.results import Rules

rules_argument = click.argument("rules")
top_flag = click.option(
    "--top", type=click.IntRange(1), default=5, show_default=True, help="Items for each basket."
)


def _load_rules(path: str) -> "Rules":
    from basketry.api import load
    from basketry.results import Rules

    rules = load(path)
    if not isinstance(rules, Rules):
        raise BasketryError(
            f"{path} holds itemsets. Make rules with: basketry rules FILE -o rules.parquet"
        )
    return rules


def _other_baskets(
    files: tuple[str, ...], output: str | None, options: dict[str, Any]
) -> tuple["Baskets", dict[str, Any]]:
    """The baskets, and the options that are left."""
    from basketry.baskets import Baskets

    reading, running = sort_into(options, Reading, Running)
    baskets = Baskets(files, reading)
    baskets.refuse_overwriting(output)
    return baskets, running.given()


@click.command()
@click.argument("result")
@output_flag
@click.option(
    "--filter", "condition", metavar="SQL", help="Keep the rows that meet this condition."
)
@click.option(
    "--by", metavar="COLUMN", help="Sort by this; by default count, or leverage for rules."
)
@click.option("--top", type=click.IntRange(1), metavar="K", help="Keep only the best K rows.")
def show(
    result: str, output: str | None, condition: str | None, by: str | None, top: int | None
) -> None:
    """Filter, sort or convert a saved result, without mining again."""
    from basketry.api import load
    from basketry.cli.printing import deliver

    rows = load(result)
    rows = rows.filter(condition) if condition else rows
    deliver((rows.top(top, by) if top else rows.sort(by)).to_arrow(), output)


@flags(Reading, Running)
@click.command(cls=Command)
@rules_argument
@click.argument("items", nargs=-1, metavar="[ITEM]...")
@click.option(
    "--baskets",
    multiple=True,
    metavar="FILE",
    help="Recommend for each basket of this file instead.",
)
@top_flag
@output_flag
def recommend(
    rules: str,
    items: tuple[str, ...],
    baskets: tuple[str, ...],
    top: int,
    output: str | None,
    **options: Any,
) -> None:
    """Recommend what to add to a basket, from saved rules."""
    if bool(items) == bool(baskets):
        raise BasketryError("Give the items of one basket, or --baskets FILE.")
    from basketry.cli.printing import deliver
    from basketry.wording import note

    loaded = _load_rules(rules)
    if baskets:
        data, running = _other_baskets(baskets, output, options)
        table = loaded.recommend(data, top, **running)
    elif not len(table := loaded.recommend(items, top)):
        note(loaded.why_no_recommendation(items))
    deliver(table, output)


@flags(Reading, Running)
@click.command(cls=Command)
@rules_argument
@files_argument
@output_flag
def recount(rules: str, files: tuple[str, ...], output: str | None, **options: Any) -> None:
    """Count saved rules again in other baskets."""
    from basketry.cli.printing import deliver

    baskets, running = _other_baskets(files, output, options)
    deliver(_load_rules(rules).recount(baskets, **running).to_arrow(), output)


@flags(Reading, Running)
@click.command(cls=Command)
@rules_argument
@files_argument
@top_flag
@click.option("--seed", type=int, default=0, show_default=True, help="Chooses the hidden items.")
def evaluate(rules: str, files: tuple[str, ...], top: int, seed: int, **options: Any) -> None:
    """Hide one item of each basket, and see how often saved rules recommend it."""
    print(json.dumps(_load_rules(rules).evaluate(files, top, seed, **options), indent=2))
