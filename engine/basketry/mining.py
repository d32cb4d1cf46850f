"""One mining job from checked options to its result; the API and the command both come here."""

import contextlib
from typing import Any

from basketry import __version__, arrays
from basketry.baskets import Baskets, as_baskets
from basketry.data import labels as label_rules
from basketry.data.dataset import Dataset
from basketry.driver import advice, describe
from basketry.driver.itemsets import ItemsetQuestion
from basketry.driver.rules import BOUNDED_BY_SUPPORT, RuleQuestion
from basketry.kernels import rule_columns, rules, search
from basketry.native.cache import compile_ahead
from basketry.options import ItemsetOptions, Reading, RuleOptions, Running
from basketry.output import files
from basketry.output.saved import Streamed
from basketry.output.schema import with_origin
from basketry.output.sinks import Memory, Sink
from basketry.results import Itemsets, Rules
from basketry.runtime.run import Run, start
from basketry.wording import note, typed

Asked = ItemsetOptions | RuleOptions


def mine(data: Any, reading: Reading, asked: Asked, running: Running, output: str | None) -> Any:
    with files.opened(output) if output else contextlib.nullcontext(Memory()) as sink:
        size, stats = mine_into(sink, data, reading, asked, running, output)
    result = Rules if isinstance(asked, RuleOptions) else Itemsets
    if isinstance(sink, Memory) and sink.retains:
        return result(sink.table(), stats)
    return result(Streamed.to(str(output), sink.schema, size), stats)


def mine_into(
    sink: Sink,
    data: Any,
    reading: Reading,
    asked: Asked,
    running: Running,
    output: str | None = None,
) -> tuple[int, dict[str, Any]]:
    """Returns the number of rows, and the run's statistics."""
    with start(running) as run:
        baskets = as_baskets(data, reading, run)
        baskets.refuse_overwriting(output)
        dataset = _dataset_for(run, baskets, asked)
        question = (
            RuleQuestion(run, dataset, asked)
            if isinstance(asked, RuleOptions)
            else ItemsetQuestion(run, dataset, asked)
        )
        origin = _origin(dataset, asked, running, question.floor)
        sink.start(with_origin(question.schema, dataset.baskets, origin), run.room)
        size, stats = question.answer(sink), run.stats()
        sink.rows = size
        if not size:
            note(
                advice.why_no_rules(question)
                if isinstance(question, RuleQuestion)
                else advice.why_no_itemsets(question)
            )
        return size, stats


def count(
    data: Any, reading: Reading, asked: ItemsetOptions, running: Running
) -> tuple[dict[int, int], dict[str, Any]]:
    with start(running) as run:
        question = ItemsetQuestion(
            run, _dataset_for(run, as_baskets(data, reading, run), asked), asked
        )
        by_length, stats = question.count(running.algorithm), run.stats()
        if not by_length:
            note(advice.why_no_itemsets(question))
        return by_length, stats


def needs_threshold(asked: Asked) -> str | None:
    """If a threshold is missing, what needs it, which may be nothing in particular."""
    if asked.has_threshold:
        return None
    if isinstance(asked, ItemsetOptions) and asked.kind == "maximal":
        return typed(kind="maximal")
    if isinstance(asked, RuleOptions) and asked.top and asked.by not in BOUNDED_BY_SUPPORT:
        return f"Ranking with {typed(by=asked.by)}"
    return None if asked.top else ""


def _dataset_for(run: Run, baskets: Baskets, asked: Asked) -> Dataset:
    if run.options.algorithm == "auto" and run.pool.shares_memory:
        later = [rules, rule_columns] if isinstance(asked, RuleOptions) else []
        compile_ahead(*(module.__name__ for module in (search, *later)))
    dataset = baskets.dataset(run)
    run.figures["passes"] += dataset.passes
    if (needed_by := needs_threshold(asked)) is not None:
        raise advice.no_threshold(run, dataset, needed_by)
    return dataset


def _origin(data: Dataset, asked: Asked, running: Running, floor: int) -> dict[str, Any]:
    return describe.figures_of(data) | {
        "version": __version__,
        "options": asked.given(),
        "algorithm": running.algorithm,
        "least_count": floor,
        "integer_labels": label_rules.for_results(data.labels)[1],
        "bins": data.bins,
        "codes": _codes(data, floor),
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
