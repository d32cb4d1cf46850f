"""What some thresholds would find, for a user who gave none."""

import contextlib
import threading
from collections.abc import Iterator
from typing import NamedTuple

from basketry.common.options import ItemsetOptions
from basketry.common.wording import counted, typed
from basketry.data.dataset import Dataset
from basketry.itemsets.question import ItemsetQuestion
from basketry.runtime.run import Run
from basketry_workers.pool import Stopped

SUPPORTS = (0.9, 0.7, 0.5, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001, 0.0005, 0.0001)
PREVIEW_SECONDS = 2.0
PLENTY = 10_000_000


class Preview(NamedTuple):
    support: float
    min_count: int
    items: int
    itemsets: int | None  # None if counting them took too long


@contextlib.contextmanager
def _for_at_most(run: Run, seconds: float) -> Iterator[threading.Event]:
    over, done = threading.Event(), threading.Event()

    def stop() -> None:
        """Again and again, because a stage may start just after a cancellation."""
        while not done.wait(0.05 if over.is_set() else seconds):
            over.set()
            run.pool.cancel()

    watch = threading.Thread(target=stop)
    watch.start()
    try:
        with contextlib.suppress(Stopped):
            yield over
    finally:
        done.set()
        watch.join()
        run.pool.cancel()


def preview_thresholds(run: Run, data: Dataset) -> list[Preview]:
    """What falling supports would find, as far as that can be counted in a moment."""
    counts = {data.least_count(ItemsetOptions(min_support=s)): s for s in reversed(SUPPORTS)}
    previews = [
        Preview(support, count, items, None)
        for count, support in sorted(counts.items(), reverse=True)
        if (items := int((data.counts >= count).sum()))
    ]

    def count(at: int) -> int:
        question = ItemsetQuestion(run, data, ItemsetOptions(min_count=previews[at].min_count))
        sets = sum(question.count("auto").values())
        previews[at] = previews[at]._replace(itemsets=sets)
        return sets

    trivial = ItemsetOptions(min_count=int(data.counts.max(initial=1)), max_length=2)
    ItemsetQuestion(run, data, trivial).count("auto")
    with _for_at_most(run, PREVIEW_SECONDS) as over:  # after the line above has compiled the search
        for at in range(len(previews)):
            if over.is_set() or count(at) > PLENTY:
                break
    return previews


def what_thresholds_find(run: Run, data: Dataset) -> str:
    lines = [
        f"\n  {typed(min_support=p.support)} ({counted(p.min_count, 'basket')}): "
        f"{counted(p.items, 'item')}, {counted(p.itemsets, 'itemset')}"
        for p in preview_thresholds(run, data)
        if p.itemsets is not None
    ]
    return " These thresholds would find:" + "".join(lines) if lines else ""
