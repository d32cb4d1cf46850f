"""Flags made from the option groups."""

import contextlib
import dataclasses
from collections import Counter
from collections.abc import Callable
from typing import Any

import click

from basketry.common.errors import BasketryError
from basketry.common.options import Asking, Options, described
from basketry.common.wording import flag

NUMERIC = ("N", "K", "X", "FRACTION", "LEVEL")


class Flag(click.Option):
    section = "Options"


class Command(click.Command):
    """Shows its flags under the names of their groups, and takes each value only once."""

    groups: tuple[type[Options], ...] = ()  # whose flags are made when the command is used

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        for group in self.groups:
            self.params += [_as_flag(f, str(group.__doc__)) for f in dataclasses.fields(group)]
        self.groups = ()
        return super().get_params(ctx)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            takes_value = isinstance(option, click.Option) and (
                option.secondary_opts or not option.is_flag
            )
            if takes_value and times > 1 and not option.multiple:
                hint = (
                    ' Join conditions with "and".'
                    if option.name in ("where", "having", "condition")
                    else ""
                )
                raise BasketryError(
                    f"{option.opts[-1]} takes one value, but is given {times} times.{hint}"
                )
        return super().parse_args(ctx, args)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                sections.setdefault(getattr(parameter, "section", Flag.section), []).append(record)
        for name, records in sections.items():
            with formatter.section(name):
                formatter.write_dl(records)


def number(text: str) -> Any:
    """A number if the text is one; the option's own check says what is wrong with anything else."""
    with contextlib.suppress(ValueError):
        return int(text)
    with contextlib.suppress(ValueError):
        return float(text)
    return text


def _bins(_context: click.Context, _flag: click.Parameter, given: tuple[str, ...]) -> Any:
    by_column = {}
    for text in given:
        column, _, value = text.rpartition("=")
        if not column and len(given) == 1:
            return number(value)
        if not column or column in by_column:
            raise BasketryError("--bins takes one number for all columns, or one value for each.")
        by_column[column] = list(map(number, value.split(","))) if "," in value else number(value)
    return by_column or None


def _as_flag(field: dataclasses.Field[Any], section: str) -> Flag:
    shown_as, about = field.metadata["shown_as"], described(field)
    name, settings = flag(field.name), dict[str, Any](metavar=shown_as)
    if not shown_as:
        name += f"/{flag('no_' + field.name)}" if field.default is None else ""
        settings = {"is_flag": True, "default": None}
    elif field.name == "bins":
        settings |= {"multiple": True, "callback": _bins}
    elif field.default == ():
        settings["multiple"], about = True, f"{about} Repeatable."
    elif shown_as in NUMERIC:
        settings["type"] = number
    made = Flag([name], help=f"{about} [{field.default}]" if field.default else about, **settings)
    made.section = section
    return made


def flags(*groups: type[Options]) -> Callable[[Any], Command]:
    def decorate(command: Command) -> Command:
        command.groups = groups
        return command

    return decorate


files_argument = click.argument("files", nargs=-1, required=True, metavar="FILE...")
output_flag = click.option(
    "-o",
    "--output",
    metavar="OUT",
    help="A .csv, .parquet, .jsonl, .arrow, .xlsx or .html file, or a folder/.",
)
flat_flag = click.option(
    "--flat", is_flag=True, help=described(Asking.__dataclass_fields__["flat"])
)
stats_flag = click.option(
    "--stats", is_flag=True, help="Print the run's statistics on standard error."
)
