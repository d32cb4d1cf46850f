"""Testing how well rules recommend: one item of each basket is hidden, and must be found."""

from collections import Counter
from typing import Any

import numpy as np

from basketry.apply.advising import Advising
from basketry.apply.recommend import Recommender
from basketry.common import arrays
from basketry.common.errors import BasketryError
from basketry.data.dataset import Dataset
from basketry.data.labels import as_text, hashes_of
from basketry.data.lookup import places_of
from basketry.data.shard import Shard
from basketry.runtime.run import Run
from basketry_workers import Context, Handle

BYTES_PER_ENTRY, BYTES_PER_CHOICE = 120, 24
UNRANKED = np.iinfo(np.int32).max


def evaluate(
    run: Run,
    data: Dataset,
    recommender: Recommender,
    bestsellers: list[str],
    top: int | None,
    seed: int,
) -> dict[str, Any]:
    if data.ancestry:
        raise BasketryError(
            "An item's parents would give it away when it is hidden; recount instead."
        )
    if "next" in recommender.origin:
        raise BasketryError(
            "Rules about the next visit cannot be tested on one basket; recount them."
        )
    advising, about = Advising.of(recommender, data, top, is_test=True), {}
    baseline = places_of(arrays.texts(bestsellers), recommender.codes, data)
    if advising.target:
        classes = np.flatnonzero(advising.is_target)
        if not len(classes):
            raise BasketryError(f"The rules predict {advising.target!r}, which this data lacks.")
        labels = as_text(arrays.take(data.labels, classes)).to_pylist()
        ranked = sorted(zip(-data.counts[classes], labels, classes, strict=True))
        baseline = np.array([place for _, _, place in ranked])
        about = {"column": advising.target, "majority_class": ranked[0][1]}
    shared, totals = run.pool.share((advising, baseline, seed)), Counter[str]()
    entries = run.task_bytes // (
        BYTES_PER_ENTRY + BYTES_PER_CHOICE * min(advising.top, len(recommender.labels))
    )
    calls = [(s, shared, at, entries) for s, at in zip(data.shards, data.firsts, strict=True)]
    for outcome in run.map("evaluate", evaluate_shard, calls):
        totals.update(outcome.value)
    if not (tested := totals.pop("baskets")):
        raise BasketryError("No basket has two items, so none can be hidden and recommended.")
    shares = {name: hits / tested for name, hits in totals.items()}
    return {"baskets": tested, "top": advising.top, **shares, **about}


def evaluate_shard(
    _context: Context, handle: Handle, shared: Handle, first: int, entries: int
) -> Counter[str]:
    shard, totals = handle.get(), Counter[str]()
    for start, some in shard.slices(entries):
        totals.update(_hits(some, first + start, *shared.get()))
    return totals


def _hits(
    shard: Shard, first: int, advising: Advising, baseline: np.ndarray, seed: int
) -> dict[str, int]:
    """`baseline` holds places in the dataset, in the order in which it offers them."""
    places = shard.positions_among(advising.keys)[shard.entries]
    owners = np.repeat(np.arange(len(shard)), shard.lengths)
    may_hide = advising.is_target[places] if advising.target else shard.lengths[owners] > 1
    is_hidden = _drawn(shard, first, seed, owners, may_hide)
    hidden = np.full(len(shard), -1)
    hidden[owners[is_hidden]] = places[is_hidden]
    is_tested, is_shown = hidden >= 0, ~(may_hide if advising.target else is_hidden)
    shown = np.where(is_shown, advising.items[places], -1)
    baskets, _, chosen, _ = advising.recommender.choose(shard.offsets, shown, advising.top)
    # The baseline offers the first of its items that the basket does not show.
    rank = np.full(len(advising.items), UNRANKED)
    rank[baseline[baseline >= 0]] = np.flatnonzero(baseline >= 0)
    passed_over = np.bincount(owners, is_shown & (rank[places] < rank[hidden][owners]), len(shard))
    return {
        "baskets": int(is_tested.sum()),
        "hit_rate": int((chosen == advising.items[hidden[baskets]]).sum()),
        "coverage": int(is_tested[np.unique(baskets)].sum()),
        "bestseller_hit_rate": int((is_tested & (rank[hidden] - passed_over < advising.top)).sum()),
    }


def _drawn(
    shard: Shard, first: int, seed: int, owners: np.ndarray, among: np.ndarray
) -> np.ndarray:
    """One entry of each basket, by the seed, the key and the labels, whatever the sharding."""
    salts = (hashes_of(shard.keys_from(first)) + hashes_of(arrays.texts([str(seed)])))[owners]
    draws = (hashes_of(shard.labels)[shard.entries] ^ salts) * (salts | 1)
    lowest = np.full(len(shard), np.iinfo(np.int64).max)
    np.minimum.at(lowest, owners[among], draws[among])
    return among & (draws == lowest[owners])
