"""The two sides of a comparison, from two inputs or from one."""

from dataclasses import replace
from typing import Any

from basketry.api.baskets import Baskets, dataset_of
from basketry.common.errors import BasketryError
from basketry.common.options import CompareOptions, Reading
from basketry.common.wording import named, typed
from basketry.data.dataset import Dataset
from basketry.reading.detect.objects import located
from basketry.runtime.run import Run


def both_sides(
    run: Run, inputs: Any, reading: Reading, asked: CompareOptions, output: str | None
) -> Dataset:
    """The first, with the second as its `other`. A table's second side takes the first's bins."""
    if len(inputs) not in (1, 2) or (len(inputs) == 1 and not asked.first):
        raise BasketryError(
            f"Give two inputs to compare, or one and a condition: {typed(first='year = 2025')}."
        )
    conditions = [asked.first, asked.second]
    if len(inputs) == 1:
        conditions[1] = asked.second or f"{_bracketed(asked.first)} is not true"
        inputs = [inputs[0] if isinstance(inputs[0], Baskets) else located(inputs[0])] * 2
    datasets: list[Dataset] = []
    for data, condition in zip(inputs, conditions, strict=True):
        bins = datasets[0].bins if datasets else None
        datasets.append(dataset_of(*_narrowed(data, reading, condition), run, output, bins))
    first, second = datasets
    if other := [
        name for name, edges in first.bins.items() if second.bins.get(name, edges) != edges
    ]:
        raise BasketryError(
            f"The two sides cut {other[0]!r} into different bins. Give both one {named('bins')}."
        )
    return replace(first, other=second)


def _bracketed(condition: str | None) -> str:
    """Even if it ends in a comment or a semicolon."""
    text = str(condition).rstrip("; ")
    return f"({text}\n)" if "--" in text else f"({text})"


def _narrowed(data: Any, reading: Reading, condition: str | None) -> tuple[Any, Reading]:
    if not condition:
        return data, reading
    if isinstance(data, Baskets):
        if not data.files or reading.given():
            raise BasketryError(
                f"{named('first')} and {named('second')} choose rows, so give the table itself."
            )
        data, reading = data.files, data.options
    where = (
        f"{_bracketed(reading.where)} and {_bracketed(condition)}" if reading.where else condition
    )
    return data, replace(reading, where=where)
