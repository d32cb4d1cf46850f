"""The functions that `import basketry` offers."""

import contextlib
import gzip
import io
import math
import os
from typing import Any

from basketry.api import mining, signatures
from basketry.api.baskets import Baskets, as_baskets, run_for
from basketry.api.catalogue import CATALOGUE
from basketry.api.holders import holders_into
from basketry.api.results import Comparison, Itemsets, Partners, Rules
from basketry.api.signatures import takes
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
from basketry.output import targets
from basketry.output.atomic import replacing
from basketry.output.rows import FileName, Rows
from basketry.output.saved import read_saved
from basketry.output.sinks import Memory


@takes(signatures.Read)
def read(data: Any, **options: Any) -> Baskets:
    """Baskets from files, a folder, a pattern or a URI; a table or matrix; or a list of lists."""
    return as_baskets(data, *sort_into(options, Reading))


@takes(signatures.CountItemsets)
def count_itemsets(data: Any, **options: Any) -> dict[Any, Any]:
    """How many frequent itemsets there are of each length, exactly; with `per`, by segment."""
    return mining.count(data, *sort_into(options, Reading, ItemsetOptions, Running))[0]


def _ask(group: type[Options], data: Any, output: FileName | None, options: dict[str, Any]) -> Any:
    reading, asked, running = sort_into(options, Reading, group, Running)
    return mining.mine(data, reading, asked, running, None if output is None else os.fspath(output))


@takes(signatures.Findings)
def findings(data: Any, *, output: FileName | None = None, **options: Any) -> Rules:
    """A few different things worth knowing, with no threshold to choose."""
    return _ask(FindingOptions, data, output, options)


@takes(signatures.Partners)
def partners(data: Any, *, output: FileName | None = None, **options: Any) -> Partners:
    """For each item, or those in `of`, the items that go with it most; with `apart`, least."""
    return _ask(PartnerOptions, data, output, options)


@takes(signatures.Compare)
def compare(
    data: Any, other: Any = None, *, output: FileName | None = None, **options: Any
) -> Comparison:
    """What differs between two sets of baskets, or between two parts of one, surest first."""
    return _ask(CompareOptions, (data,) if other is None else (data, other), output, options)


@takes(signatures.MineNext)
def mine_next(data: Any, *, output: FileName | None = None, **options: Any) -> Rules:
    """Rules from a `customer`'s basket to the next in `time`."""
    return _ask(NextOptions, data, output, options)


@takes(signatures.MineItemsets)
def mine_itemsets(data: Any, *, output: FileName | None = None, **options: Any) -> Itemsets:
    """The frequent itemsets of `Baskets`, or of anything `read` takes; streamed to any `output`."""
    return _ask(ItemsetOptions, data, output, options)


@takes(signatures.MineRules)
def mine_rules(data: Any, *, output: FileName | None = None, **options: Any) -> Rules:
    """The association rules of `Baskets`, of anything `read` takes, or of `Itemsets`."""
    return _ask(RuleOptions, data, output, options)


@takes(signatures.Holding)
def holding(data: Any, *, output: FileName | None = None, **options: Any) -> Rows:
    """The keys of the baskets that hold all of `include`, which may also be a row of a result.

    With `output`, the keys are streamed to that file, and none is returned.
    """
    target = None if output is None else os.fspath(output)
    with targets.opened(target) if target else contextlib.nullcontext(Memory()) as sink:
        holders_into(sink, data, options, target)
    return Rows(sink.table() if type(sink) is Memory else sink.schema.empty_table(), "basket")


def load(path: FileName) -> Any:
    """A saved result. Parquet and Arrow files also keep how it was made."""
    return load_within(os.fspath(path), math.inf)


def load_within(path: str, room: float) -> Any:
    kind, table = read_saved(path, [entry.result.kind for entry in CATALOGUE.values()], room)
    return CATALOGUE[kind.name].result(table)


@takes(signatures.Encode)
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
