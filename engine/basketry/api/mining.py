"""One mining job from checked options to its result; the API and the command both come here."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from basketry.api.baskets import dataset_of, is_on_cluster, run_for
from basketry.api.catalogue import entry_for
from basketry.api.comparing import both_sides
from basketry.api.provenance import origin_for, with_items
from basketry.api.results import Itemsets
from basketry.common.errors import BasketryError
from basketry.common.options import (
    Asking,
    CompareOptions,
    ItemsetOptions,
    Reading,
    RuleOptions,
    Running,
)
from basketry.common.wording import fitted, for_command, named, note, typed
from basketry.data.shard import SEGMENT
from basketry.native.kernel import load_ahead
from basketry.output import targets
from basketry.output.origin import with_origin
from basketry.output.question import Question
from basketry.output.saved import Streamed, read_saved
from basketry.output.sinks import Memory, Sink
from basketry.reading.detect.formats import HoldsItemsets
from basketry.reading.files import find_files
from basketry.runtime.run import Run

ITEMSETS_FACTOR = 8  # checking and indexing saved itemsets takes so many times their size


def mine(data: Any, reading: Reading, asked: Asking, running: Running, output: str | None) -> Any:
    if asked.flat and not output:
        raise BasketryError(
            f"{named('flat')} needs {named('output')}; or call flat() on the result."
        )
    if is_on_cluster(data) and not output:
        from basketry.output.on_cluster import OnCluster

        _, stats = mine_into(blocks := OnCluster(), data, reading, asked, running)
        return entry_for(asked).result(blocks, stats)
    with targets.opened(output, asked.flat) if output else contextlib.nullcontext(Memory()) as sink:
        size, stats = mine_into(sink, data, reading, asked, running, output)
    if isinstance(sink, Memory):
        return entry_for(asked).result(sink.table(), stats)
    return entry_for(asked).result(Streamed.to(str(output), sink.schema, size), stats)


def mine_into(
    sink: Sink,
    data: Any,
    reading: Reading,
    asked: Asking,
    running: Running,
    output: str | None = None,
) -> tuple[int, dict[str, Any]]:
    """Returns the number of rows, and the run's statistics."""
    first = data[0] if isinstance(asked, CompareOptions) and data else data
    with _advice_fitted_to(asked), run_for(first, running) as run:
        _load_ahead(run, entry_for(asked).question.kernels + sink.kernels)
        question = _question(run, data, reading, asked, output)
        baskets, origin = question.data.baskets, origin_for(question, asked)
        sink.start(with_items(with_origin(question.schema, baskets, origin), question), run.room)
        sink.rows, stats = question.answer(sink), run.stats()
        if not sink.rows:
            note(advice := fitted(question.why_empty(), asked.given()))
            sink.schema = with_origin(
                sink.schema, baskets, origin | {"advice": for_command(advice)}
            )
        return sink.rows, stats


def count(
    data: Any, reading: Reading, asked: ItemsetOptions, running: Running
) -> tuple[dict[Any, Any], dict[str, Any]]:
    with _advice_fitted_to(asked), run_for(data, running) as run:
        _load_ahead(run, entry_for(asked).question.kernels[:1])
        question: Any = _question(run, data, reading, asked, None)
        counts, stats = question.count(running.algorithm), run.stats()
        if not any(counts.values()):
            note(question.why_empty())
        return counts, stats


def _load_ahead(run: Run, kernels: tuple[str, ...]) -> None:
    if run.options.algorithm == "auto" and run.pool.shares_memory:
        load_ahead(*kernels)


def _question(run: Run, data: Any, reading: Reading, asked: Asking, output: str | None) -> Question:
    if isinstance(asked, CompareOptions):
        dataset = both_sides(run, data, reading, asked, output)
    else:
        try:
            dataset = dataset_of(data, reading, run, output)
        except HoldsItemsets:
            if type(asked) is not RuleOptions:
                raise
            from basketry.rules.from_itemsets import RulesFromItemsets

            return RulesFromItemsets(run, _itemsets(data, reading, output, run.room), asked)
    run.figures["passes"] += dataset.passes
    run.reserve(dataset.driver_bytes)
    if request := missing_threshold(asked):
        from basketry.itemsets.previews import what_thresholds_find

        raise BasketryError(request + what_thresholds_find(run, dataset))
    question = entry_for(asked).question(run, dataset, asked)
    if SEGMENT not in dataset.columns:
        return question
    from basketry.questions.segments.question import PerSegment

    return PerSegment(question, asked)


def _itemsets(data: Any, reading: Reading, output: str | None, room: int) -> pa.Table:
    if given := list(reading.given()):
        raise BasketryError(f"These are itemsets, so {named(given[0])} has no meaning.")
    data = data[0] if isinstance(data, tuple | list) and len(data) == 1 else data
    if isinstance(data, tuple | list) and isinstance(data[0], str | os.PathLike):
        raise BasketryError("These are itemsets. Give one file of them at a time.")
    if isinstance(data, str | os.PathLike):
        targets.refuse_overwriting(output, find_files(os.fspath(data)))
        data = Itemsets(read_saved(os.fspath(data), [Itemsets.kind], room // ITEMSETS_FACTOR)[1])
    itemsets = data if isinstance(data, Itemsets) else Itemsets.from_frame(data)
    if itemsets._segment():
        baskets = itemsets[0]["baskets"]
        table = itemsets.to_arrow()
        return table.replace_schema_metadata(table.schema.metadata | {b"baskets": str(baskets)})
    return itemsets.to_arrow()


@contextlib.contextmanager
def _advice_fitted_to(asked: Asking) -> Iterator[None]:
    try:
        yield
    except BasketryError as error:
        error.args = (fitted(error.args[0], asked.given()),)
        raise


def missing_threshold(asked: Asking) -> str | None:
    """What to ask for, if a threshold is needed and not given."""
    needing = entry_for(asked).question.needing_threshold(asked)
    thresholds = f"{named('min_support')} or {named('min_count')}"
    if asked.has_threshold or (asked.top and not needing):
        return None
    return (
        f"{needing} needs {thresholds}." if needing else f"Give {thresholds}, or {typed(top=20)}."
    )
