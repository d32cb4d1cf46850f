"""One mining job from checked options to its result; the API and the command both come here."""

import contextlib
from collections.abc import Iterator
from typing import Any

from basketry import __version__
from basketry.api.baskets import Baskets, as_baskets, is_on_cluster, run_for
from basketry.api.catalogue import entry_for
from basketry.common import arrays
from basketry.common.errors import BasketryError
from basketry.common.options import Asking, ItemsetOptions, Reading, Running
from basketry.common.wording import fitted, named, note, typed
from basketry.data import describe
from basketry.data import labels as label_rules
from basketry.data.dataset import Dataset
from basketry.itemsets.previews import what_thresholds_find
from basketry.itemsets.question import ItemsetQuestion
from basketry.native.cache import compile_ahead
from basketry.output import targets
from basketry.output.origin import with_origin
from basketry.output.question import Question
from basketry.output.saved import Streamed
from basketry.output.sinks import Memory, Sink
from basketry.runtime.run import Run


def mine(data: Any, reading: Reading, asked: Asking, running: Running, output: str | None) -> Any:
    if is_on_cluster(data) and not output:
        from basketry.output.on_cluster import OnCluster

        _, stats = mine_into(blocks := OnCluster(), data, reading, asked, running)
        return entry_for(asked).result(blocks, stats)
    with targets.opened(output) if output else contextlib.nullcontext(Memory()) as sink:
        size, stats = mine_into(sink, data, reading, asked, running, output)
    if isinstance(sink, Memory) and sink.retains:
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
    with _advice_fitted_to(asked), run_for(data, running) as run:
        baskets = as_baskets(data, reading, run)
        baskets.refuse_overwriting(output)
        question = entry_for(asked).question(run, _dataset_for(run, baskets, asked), asked)
        sink.start(with_origin(question.schema, question.data.baskets, _origin(question)), run.room)
        sink.rows, stats = question.answer(sink), run.stats()
        if not sink.rows:
            note(question.why_empty())
        return sink.rows, stats


def count(
    data: Any, reading: Reading, asked: ItemsetOptions, running: Running
) -> tuple[dict[int, int], dict[str, Any]]:
    with _advice_fitted_to(asked), run_for(data, running) as run:
        dataset = _dataset_for(run, as_baskets(data, reading, run), asked)
        question = ItemsetQuestion(run, dataset, asked)
        by_length, stats = question.count(running.algorithm), run.stats()
        if not by_length:
            note(question.why_empty())
        return by_length, stats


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


def _dataset_for(run: Run, baskets: Baskets, asked: Asking) -> Dataset:
    if run.options.algorithm == "auto" and run.pool.shares_memory:
        compile_ahead(*entry_for(asked).question.kernels)
    dataset = baskets.dataset(run)
    run.figures["passes"] += dataset.passes
    run.reserve(dataset.driver_bytes)
    if request := missing_threshold(asked):
        raise BasketryError(request + what_thresholds_find(run, dataset))
    return dataset


def _origin(question: Question) -> dict[str, Any]:
    data = question.data
    return {
        **question.kind.about(question.ranked_by),
        **describe.figures_of(data),
        "version": __version__,
        "options": question.options.given(),
        "algorithm": question.run.options.algorithm,
        "least_count": question.floor,
        "integer_labels": label_rules.for_results(data.labels)[1],
        "bins": data.bins,
        "codes": _codes(data, question.floor),
        **question.about(),
    }


def _codes(data: Dataset, floor: int) -> dict[str, str]:
    """The key behind each frequent item's label, where they differ."""
    if data.labels is data.keys:
        return {}
    columns = (
        label_rules.as_text(arrays.take(c, data.counts >= floor)) for c in (data.labels, data.keys)
    )
    pairs = zip(*(column.to_pylist() for column in columns), strict=True)
    return {label: key for label, key in pairs if label != key}
