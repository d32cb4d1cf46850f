"""Finding the threshold that a number of itemsets reaches."""

import dataclasses
from collections.abc import Callable

import numpy as np

from basketry.data.dataset import Dataset
from basketry.itemsets.auto.plan import Auto
from basketry.itemsets.kernels.families import BEST

FIRST_ITEMS = 64


def count_of_rank(data: Dataset, rank: int, floor: int, search: Callable[[int], Auto]) -> int:
    """The count of the set that ranks so by count, or `floor` if fewer sets reach that.

    `search` gives the miner for a threshold. Each attempt raises its own threshold as it goes; the
    attempts take in ever more items, so that rare ones are ranked only if they can matter.
    """
    descending, items = np.sort(data.counts)[::-1], FIRST_ITEMS
    while True:
        threshold = max(floor, int(descending[items])) if items < len(descending) else floor
        miner, best = search(max(1, threshold)), np.zeros(0, np.int64)
        miner.query = dataclasses.replace(miner.query, mode=BEST, best=rank)
        for outcome in miner.mine():
            best = np.sort(np.concatenate([best, outcome.value.best]))[-rank:]
            if len(best) == rank:
                miner.query = dataclasses.replace(miner.query, min_count=int(best[0]) + 1)
        if len(best) == rank:
            return int(best[0])
        if threshold <= max(1, floor):
            return floor
        items *= 8
