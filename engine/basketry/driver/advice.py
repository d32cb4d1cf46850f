"""What to tell a user who gave no threshold, or found nothing."""

import contextlib
import dataclasses
import math
import threading
from collections.abc import Iterator
from typing import NamedTuple

from basketry.data.dataset import Dataset
from basketry.driver.itemsets import ItemsetQuestion
from basketry.driver.rules import RuleQuestion
from basketry.errors import BasketryError
from basketry.options import ItemsetOptions
from basketry.runtime.run import Run
from basketry.wording import counted, named, typed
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


def no_threshold(run: Run, data: Dataset, needed_by: str | None) -> BasketryError:
    lines = [
        f"  {typed(min_support=p.support)} ({counted(p.min_count, 'basket')}): "
        f"{counted(p.items, 'item')}, {counted(p.itemsets, 'itemset')}"
        for p in preview_thresholds(run, data)
        if p.itemsets is not None
    ]
    thresholds = f"{named('min_support')} or {named('min_count')}"
    ask = (
        f"{needed_by} needs {thresholds}" if needed_by else f"Give {thresholds}, or {typed(top=20)}"
    )
    found = " These thresholds would find:\n" + "\n".join(lines) if lines else ""
    return BasketryError(f"{ask}.{found}")


def why_no_itemsets(question: ItemsetQuestion) -> str:
    options = question.options
    if options.kind == "maximal" and question.floor <= question.data.counts.max(initial=0):
        return "No maximal itemset meets the conditions on length and items; loosen them."
    anywhere = dataclasses.replace(options, min_support=None, min_count=1, kind="all")
    best = ItemsetQuestion(question.run, question.data, anywhere).best_count()
    if best >= question.floor:
        return (
            f"No itemset of {typed(kind=options.kind)} qualifies; {typed(kind='all')} finds some."
        )
    if not best:
        return "No basket holds an itemset that meets the conditions on length and items."
    return _support_failed("itemset", question.data, question.floor, best)


def why_no_rules(question: RuleQuestion) -> str:
    options, (confidence, lift) = question.options, question.best
    if not confidence:
        best = question.count_of_rank(1, 0)
        if not 0 < best < question.floor:
            return "No rules: no frequent itemset holds an allowed item for each side."
        return _support_failed("pair of items", question.data, question.floor, best)
    if confidence < options.min_confidence:
        return (
            f"No rule reaches confidence {options.min_confidence:g}; the best is {confidence:.3g}. "
            f"Try {typed(min_confidence=_rounded_down(confidence))} or a lower support."
        )
    if lift < (options.min_lift or 0):
        return (
            f"No confident rule reaches lift {options.min_lift:g}; the best is {lift:.3g}. "
            f"Try {typed(min_lift=_rounded_down(lift))}."
        )
    test = "significance" if options.significance else "non_redundant"
    return f"No rule passes {named(test)}; leave it out to see those that meet the thresholds."


def _support_failed(what: str, data: Dataset, needed: int, best: int) -> str:
    return (
        f"No {what} reaches the minimum support ({counted(needed, 'basket')}); the best count is "
        f"{best}. Try {typed(min_count=best)} or "
        f"{typed(min_support=_rounded_down(best / data.baskets))}."
    )


def _rounded_down(value: float) -> float:
    scale = 10 ** (1 - math.floor(math.log10(value)))
    return float(f"{math.floor(value * scale) / scale:.2g}")
