"""The commands that start from a saved result."""

import json
import math
from typing import TYPE_CHECKING, Any

import click

from basketry.cli.flags import Command, files_argument, flags, flat_flag, output_flag
from basketry.common.errors import BasketryError
from basketry.common.options import Reading, Running, sort_into
from basketry.common.wording import named

if TYPE_CHECKING:
    from basketry.api.results import Rules

RULES_SHARE = 0.4  # of the room, for the rules themselves
rules_argument = click.argument("rules")
top_flag = click.option(
    "--top", type=click.IntRange(1), help="Items for each basket: 5, or 1 of a table's column."
)


def _load(path: str, output: str | None, room: float = math.inf) -> Any:
    from basketry.api.functions import load_within
    from basketry.output.targets import refuse_overwriting
    from basketry.reading.files import find_files

    result = load_within(path, room)
    refuse_overwriting(output, find_files(path))
    return result


def _load_rules(
    path: str, output: str | None, options: dict[str, Any], use: str = "recommend"
) -> Rules:
    from basketry.runtime.run import room_within

    rules = _load(path, output, room_within(Running(memory=options["memory"]).memory) * RULES_SHARE)
    return _with_method(use, path, rules)


def _with_method(name: str, path: str, rules: Any) -> Rules:
    if not hasattr(rules, name):
        raise BasketryError(
            f"{path} holds {rules.kind.name}. Make rules with: basketry rules FILE -o rules.parquet"
        )
    return rules


@click.command(cls=Command)
@click.argument("result")
@output_flag
@click.option(
    "--filter", "condition", metavar="SQL", help="Keep the rows that meet this condition."
)
@click.option(
    "--by",
    multiple=True,
    metavar="COLUMN",
    help="Sort by this; by default, as the question ranks. Repeatable.",
)
@click.option("--top", type=click.IntRange(1), metavar="K", help="Keep only the best K rows.")
@click.option("--measures", multiple=True, metavar="MEASURE", help="Add a column to rules.")
@flat_flag
def show(
    result: str,
    output: str | None,
    condition: str | None,
    by: tuple[str, ...],
    top: int | None,
    measures: tuple[Any, ...],
    flat: bool,
) -> None:
    """Filter, sort or convert a saved result, without mining again."""
    from basketry.cli.printing import deliver
    from basketry.output.origin import ranking_of

    rows = _load(result, output)
    if measures:
        rows = _with_method("with_measures", result, rows).with_measures(*measures)
    rows = rows.filter(condition) if condition else rows
    if by or not rows.origin.get("in_order"):
        by = by or (ranking_of(rows.schema),)
        rows = rows.top(top, by) if top else rows.sort(by)
    deliver(rows[:top].to_arrow(), output, flat)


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
@flat_flag
def recommend(
    rules: str,
    items: tuple[str, ...],
    baskets: tuple[str, ...],
    top: int | None,
    output: str | None,
    flat: bool,
    **options: Any,
) -> None:
    """Recommend what to add to a basket, from saved rules."""
    if bool(items) == bool(baskets):
        raise BasketryError("Give the items of one basket, or --baskets FILE.")
    if items and (given := list(sort_into(options, Reading, Running)[0].given())):
        raise BasketryError(f"{named(given[0])} is for reading a file, as with --baskets FILE.")
    from basketry.cli.printing import opened

    loaded = _load_rules(rules, output, options)
    with opened(output, flat, is_in_order=True) as sink:
        loaded._recommend_into(sink, baskets or items, top, options if baskets else {}, output)


@flags(Reading, Running)
@click.command(cls=Command)
@rules_argument
@files_argument
@output_flag
@flat_flag
def recount(
    rules: str, files: tuple[str, ...], output: str | None, flat: bool, **options: Any
) -> None:
    """Count saved rules or itemsets again in other baskets."""
    from basketry.cli.printing import deliver

    recounted = _load_rules(rules, output, options, "recount")._recount(files, options, output)
    deliver(recounted.to_arrow(), output, flat)


@flags(Reading, Running)
@click.command(cls=Command)
@rules_argument
@files_argument
@top_flag
@click.option("--seed", type=int, default=0, show_default=True, help="Chooses the hidden items.")
def evaluate(
    rules: str, files: tuple[str, ...], top: int | None, seed: int, **options: Any
) -> None:
    """Hide one item of each basket, and see how often saved rules recommend it."""
    print(
        json.dumps(
            _load_rules(rules, None, options).evaluate(files, top, seed, **options), indent=2
        )
    )
