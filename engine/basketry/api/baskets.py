"""Baskets: a source, how to read it, and its shards once they are needed."""

import os
import threading
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

import pyarrow as pa

from basketry.common import arrays
from basketry.common.errors import BasketryError
from basketry.common.options import Reading, Running, sort_into
from basketry.common.wording import counted, for_python, named
from basketry.data import labels as label_rules
from basketry.data.dataset import Dataset
from basketry.data.describe import TOP_ITEMS
from basketry.output.rows import Rows
from basketry.output.targets import refuse_overwriting
from basketry.reading.detect.objects import is_ray_dataset, located
from basketry.reading.files import Files
from basketry.reading.loading import load
from basketry.runtime.run import Run, start
from basketry_workers import Pool


class Baskets:
    """Made by `basketry.read`. Files are read at first need; other data is encoded at once."""

    def __init__(
        self, data: Any, options: Reading, run: Run | None = None, bins: Any = None
    ) -> None:
        self.options, self._bins = options, bins
        self._source = located(data)
        self._loaded: dict[str, Dataset] = {}  # by where the shards are
        self._lock = threading.Lock()
        if not (self.files or is_on_cluster(self)):
            if run and run.pool.shares_memory:
                self.dataset(run)
            self._here()
            self._source = None

    @property
    def files(self) -> Files:
        """Those that the baskets are read from; none for data in memory."""
        return self._source if isinstance(self._source, Files) else Files()

    def dataset(self, run: Run) -> Dataset:
        """The shards, where the run's tasks can get them."""
        with self._lock:
            if run.pool.home not in self._loaded:
                if self._source is None:
                    return next(iter(self._loaded.values()))
                self._loaded[run.pool.home] = load(run, self._source, self.options, self._bins)
            return self._loaded[run.pool.home]

    def refuse_overwriting(self, output: str | None) -> None:
        refuse_overwriting(output, self.files)
        for table in self.options.tables().values():
            refuse_overwriting(
                output, located(table) if isinstance(table, str | os.PathLike) else []
            )

    def __getstate__(self) -> dict[str, Any]:
        """With the shards that this process holds; others are read again when they are needed."""
        own = {home: data for home, data in self._loaded.items() if home == Pool.home}
        return vars(self) | {"_loaded": own, "_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def _here(self) -> Dataset:
        """The dataset, wherever it was loaded, for what the driver knows of it."""
        if not self._loaded:
            with run_for(self, Running()) as run:
                self.dataset(run)
        return next(iter(self._loaded.values()))

    def __len__(self) -> int:
        return self._here().baskets

    def item_counts(self) -> Rows:
        """Each item with the number of baskets that hold it, commonest first."""
        data = self._here()
        labels, _ = label_rules.for_results(data.labels)
        table = pa.table({"item": labels, "count": arrays.from_numpy(data.counts)})
        return Rows(table.sort_by([("count", "descending"), ("item", "ascending")]), "item")

    def info(self, **running: Any) -> dict[str, Any]:
        """Sizes, basket lengths, top items, what some supports would find, and warnings."""
        from basketry.api.info import info_about

        with run_for(self, *sort_into(running, Running)) as run:
            info = info_about(run, self.dataset(run))
        return info | {"warnings": list(map(for_python, info["warnings"]))}

    def _summary(self) -> str:
        data = self._here()
        mean = data.entries / max(1, data.baskets)
        return (
            f"{counted(data.baskets, 'basket')} of {counted(len(data.keys), 'item')}, "
            f"{mean:.1f} in a basket on average"
        )

    def __repr__(self) -> str:
        name = self.files.name if self.files else "a Ray Dataset"
        return f"<Baskets: {self._summary() if self._loaded else f'{name}, not read yet'}>"

    def _repr_html_(self) -> str:
        from basketry.output.display import html_table

        table = self.item_counts().to_arrow()[:TOP_ITEMS]
        shares = arrays.from_numpy(arrays.to_numpy(table["count"]) / max(1, len(self)))
        return html_table(
            f"{self._summary()}. The commonest:", table.append_column("support", shares)
        )

    def plot(self) -> Any:
        """Charts of the commonest items and of basket lengths, for a notebook."""
        from basketry.output.report.plots import plot_baskets

        return plot_baskets(self._here())


def is_on_cluster(data: Any) -> bool:
    return is_ray_dataset(data._source if isinstance(data, Baskets) else data)


def run_for(data: Any, running: Running) -> AbstractContextManager[Run]:
    """A Ray Dataset is mined where it is."""
    is_implied = is_on_cluster(data) and not running.cluster
    return start(replace(running, cluster="auto") if is_implied else running)


def as_baskets(data: Any, options: Reading, run: Run | None = None, bins: Any = None) -> Baskets:
    if not isinstance(data, Baskets):
        return Baskets(data, options, run, bins)
    if given := list(options.given()):
        raise BasketryError(
            f"These baskets are read already; give {named(given[0])} to basketry.read."
        )
    return Baskets(data.files, data.options, run, bins) if bins and data.files else data


def dataset_of(
    data: Any, options: Reading, run: Run, output: str | None, bins: Any = None
) -> Dataset:
    """For a run that writes to `output`, which must be none of the inputs."""
    (baskets := as_baskets(data, options, run, bins)).refuse_overwriting(output)
    return baskets.dataset(run)
