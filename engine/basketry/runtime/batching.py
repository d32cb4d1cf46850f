"""Dealing payloads out to tasks by their sizes."""

import itertools
from collections.abc import Sequence

import numpy as np

from basketry_workers import Handle


def evenly(handles: Sequence[Handle], parts: int) -> list[list[Handle]]:
    """About `parts` lists of about equal size. A list mixes nodes only if they outnumber those."""
    by_node: dict[str | None, list[Handle]] = {}
    for handle in handles:
        by_node.setdefault(handle.node, []).append(handle)
    if len(by_node) > parts:
        return _dealt(list(by_node.values()), parts)
    size = _size_of(handles) / parts
    return [
        share
        for own in by_node.values()
        for share in _dealt([[handle] for handle in own], max(1, round(_size_of(own) / size)))
    ]


def _size_of(handles: Sequence[Handle]) -> int:
    return sum(handle.nbytes + 1 for handle in handles)  # so that no share stays empty


def _dealt(lots: list[list[Handle]], parts: int) -> list[list[Handle]]:
    shares: list[list[Handle]] = [[] for _ in range(min(parts, len(lots)))]
    sizes = np.zeros(len(shares))
    for lot in sorted(lots, key=_size_of, reverse=True):
        shares[sizes.argmin()] += lot
        sizes[sizes.argmin()] += _size_of(lot)
    return shares


def batched_by_size(handles: Sequence[Handle], size: int) -> list[list[Handle]]:
    totals = itertools.accumulate(handle.nbytes for handle in handles)
    runs = itertools.groupby(
        zip(totals, handles, strict=True), lambda pair: pair[0] // max(1, size)
    )
    return [[handle for _, handle in run] for _, run in runs]
