"""Dealing payloads out to tasks by their sizes."""

import itertools
from collections.abc import Sequence

import numpy as np

from basketry_workers import Handle


def evenly(handles: Sequence[Handle], parts: int) -> list[list[Handle]]:
    """At most `parts` lists of about equal size."""
    shares: list[list[Handle]] = [[] for _ in range(min(parts, len(handles)))]
    sizes = np.zeros(len(shares))
    for handle in sorted(handles, key=lambda handle: -handle.nbytes):
        shares[sizes.argmin()].append(handle)
        sizes[sizes.argmin()] += handle.nbytes + 1  # so that no share stays empty
    return shares


def batched_by_size(handles: Sequence[Handle], size: int) -> list[list[Handle]]:
    totals = itertools.accumulate(handle.nbytes for handle in handles)
    runs = itertools.groupby(
        zip(totals, handles, strict=True), lambda pair: pair[0] // max(1, size)
    )
    return [[handle for _, handle in run] for _, run in runs]
