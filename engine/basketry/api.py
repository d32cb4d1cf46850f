"""The functions that `import basketry` offers."""

import dataclasses
import inspect
import os
from collections.abc import Callable
from typing import Any, TypeVar

from basketry import mining
from basketry.baskets import Baskets, as_baskets
from basketry.options import ItemsetOptions, Options, Reading, RuleOptions, Running, sort_into
from basketry.output.saved import read_saved
from basketry.results import FileName, Itemsets, Rules

Function = TypeVar("Function", bound=Callable[..., Any])


def takes(*groups: type[Options]) -> Callable[[Function], Function]:
    """Show the groups' options, in place of `**options`, to `help` and to editors."""

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        fields = [field for group in groups for field in dataclasses.fields(group)]
        keywords = [
            inspect.Parameter(f.name, inspect.Parameter.KEYWORD_ONLY, default=f.default)
            for f in fields
        ]
        own = list(signature.parameters.values())[:-1]
        function.__signature__ = signature.replace(parameters=own + keywords)  # type: ignore[attr-defined]
        about = "".join(f"\n{field.name}: {field.metadata['about']}" for field in fields)
        function.__doc__ = f"{inspect.cleandoc(function.__doc__ or '')}\n{about}"
        return function

    return decorate


def _name(output: FileName | None) -> str | None:
    return None if output is None else os.fspath(output)


@takes(Reading)
def read(data: Any, **options: Any) -> Baskets:
    """Baskets from files, a folder, a pattern or a URI; a table or matrix; or a list of lists."""
    return as_baskets(data, *sort_into(options, Reading))


@takes(ItemsetOptions, Reading, Running)
def count_itemsets(data: Any, **options: Any) -> dict[int, int]:
    """How many frequent itemsets there are of each length, exactly, without storing any."""
    return mining.count(data, *sort_into(options, Reading, ItemsetOptions, Running))[0]


@takes(ItemsetOptions, Reading, Running)
def mine_itemsets(data: Any, *, output: FileName | None = None, **options: Any) -> Itemsets:
    """The frequent itemsets of `Baskets`, or of anything `read` takes; streamed to any `output`."""
    groups = sort_into(options, Reading, ItemsetOptions, Running)
    result: Itemsets = mining.mine(data, groups[0], groups[1], groups[2], _name(output))
    return result


@takes(RuleOptions, Reading, Running)
def mine_rules(data: Any, *, output: FileName | None = None, **options: Any) -> Rules:
    """The association rules of `Baskets`, or of anything `read` takes; streamed to any `output`."""
    groups = sort_into(options, Reading, RuleOptions, Running)
    result: Rules = mining.mine(data, groups[0], groups[1], groups[2], _name(output))
    return result


def load(path: FileName) -> Itemsets | Rules:
    """A saved result. Parquet and Arrow files also keep how it was made."""
    table = read_saved(os.fspath(path))
    return Itemsets(table) if "items" in table.column_names else Rules(table)
