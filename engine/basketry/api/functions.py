"""The functions that `import basketry` offers."""

import contextlib
import dataclasses
import gzip
import inspect
import io
import math
import os
from collections.abc import Callable
from typing import Any, TypeVar

from basketry.api import mining
from basketry.api.baskets import Baskets, as_baskets, run_for
from basketry.api.catalogue import CATALOGUE
from basketry.api.results import Comparison, Itemsets, Partners, Rules
from basketry.common import checks
from basketry.common.errors import BasketryError
from basketry.common.options import (
    CompareOptions,
    FindingOptions,
    ItemsetOptions,
    NextOptions,
    Options,
    PartnerOptions,
    Reading,
    RuleOptions,
    Running,
    sort_into,
)
from basketry.data.store import write_store
from basketry.output.atomic import replacing
from basketry.output.result import FileName
from basketry.output.saved import read_saved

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


@takes(Reading)
def read(data: Any, **options: Any) -> Baskets:
    """Baskets from files, a folder, a pattern or a URI; a table or matrix; or a list of lists."""
    return as_baskets(data, *sort_into(options, Reading))


@takes(ItemsetOptions, Reading, Running)
def count_itemsets(data: Any, **options: Any) -> dict[Any, Any]:
    """How many frequent itemsets there are of each length, exactly; with `per`, by segment."""
    return mining.count(data, *sort_into(options, Reading, ItemsetOptions, Running))[0]


def _ask(group: type[Options], data: Any, output: FileName | None, options: dict[str, Any]) -> Any:
    reading, asked, running = sort_into(options, Reading, group, Running)
    return mining.mine(data, reading, asked, running, None if output is None else os.fspath(output))


@takes(FindingOptions, Reading, Running)
def findings(data: Any, *, output: FileName | None = None, **options: Any) -> Rules:
    """A few different things worth knowing, with no threshold to choose."""
    return _ask(FindingOptions, data, output, options)


@takes(PartnerOptions, Reading, Running)
def partners(data: Any, *, output: FileName | None = None, **options: Any) -> Partners:
    """For each item, or those in `of`, the items that go with it most; with `apart`, least."""
    return _ask(PartnerOptions, data, output, options)


@takes(CompareOptions, Reading, Running)
def compare(*inputs: Any, output: FileName | None = None, **options: Any) -> Comparison:
    """What differs between two sets of baskets, or between two parts of one, surest first."""
    return _ask(CompareOptions, inputs, output, options)


@takes(NextOptions, Reading, Running)
def mine_next(data: Any, *, output: FileName | None = None, **options: Any) -> Rules:
    """Rules from a `customer`'s basket to the next in `time`."""
    return _ask(NextOptions, data, output, options)


@takes(ItemsetOptions, Reading, Running)
def mine_itemsets(data: Any, *, output: FileName | None = None, **options: Any) -> Itemsets:
    """The frequent itemsets of `Baskets`, or of anything `read` takes; streamed to any `output`."""
    return _ask(ItemsetOptions, data, output, options)


@takes(RuleOptions, Reading, Running)
def mine_rules(data: Any, *, output: FileName | None = None, **options: Any) -> Rules:
    """The association rules of `Baskets`, or of anything `read` takes; streamed to any `output`."""
    return _ask(RuleOptions, data, output, options)


def load(path: FileName) -> Any:
    """A saved result. Parquet and Arrow files also keep how it was made."""
    return load_within(os.fspath(path), math.inf)


def load_within(path: str, room: float) -> Any:
    kind, table = read_saved(path, [entry.result.kind for entry in CATALOGUE.values()], room)
    return CATALOGUE[kind.name].result(table)


@takes(Reading, Running)
def encode(data: Any, output: FileName, **options: Any) -> Baskets:
    """Write baskets to a store, which is read without parsing, and return them as read from it."""
    reading, running = sort_into(options, Reading, Running)
    with replacing(os.fspath(output)) as file, run_for(data, running) as run:
        baskets = as_baskets(data, reading, run)
        baskets.refuse_overwriting(os.fspath(output))
        write_store(run, baskets.dataset(run), file)
    return Baskets(output, Reading())


def generate(name: str, *, seed: int = 0, output: FileName | None = None) -> Baskets:
    """Baskets like those of IBM's Quest generator, the same for the same name and seed.

    The name gives the mean basket size T, the mean pattern size I and the number of baskets D,
    and may give the number of items N (1000) and of patterns L (2000). With `output`, they are
    streamed to that file, one basket a line, gzipped if it ends in .gz.
    """
    from basketry.data.generator import parse_name, write_baskets

    parameters, lines = parse_name(name), Reading(layout="lines", separator=" ", header=False)
    try:
        seed = checks.whole(0)(seed)
    except checks.Unsuitable as wanted:
        raise BasketryError(f"The seed must be {wanted}, not {seed!r}.") from None
    if output is None:
        write_baskets(text := io.BytesIO(), parameters, seed)
        text.seek(0)
        text.name = name
        return Baskets(text, lines)
    with replacing(os.fspath(output)) as file, contextlib.ExitStack() as stack:
        target: Any = file
        if os.fspath(output).endswith(".gz"):
            target = stack.enter_context(gzip.GzipFile("", "wb", 1, file, 0))
        write_baskets(target, parameters, seed)
    return Baskets(output, lines)
