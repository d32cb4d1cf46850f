"""Ray Datasets as handles to their blocks, and back."""

from collections.abc import Iterator, Sequence
from typing import Any

import ray.data
from ray.data.block import BlockAccessor

from basketry_workers.pool import Handle
from basketry_workers.ray.execution import Remote, explained


def blocks_of(dataset: Any) -> Iterator[Handle]:
    """Runs the dataset's plan, as its blocks are asked for."""
    with explained():
        for bundle in dataset.iter_internal_ref_bundles():
            for reference, about in zip(bundle.block_refs, bundle.metadata, strict=True):
                if about.num_rows != 0:
                    yield Remote(reference, about.size_bytes or 0)


def as_arrow(block: Handle) -> Any:
    return BlockAccessor.for_block(block.get()).to_arrow()


def dataset_of(tables: Sequence[Any]) -> Any:
    """From Arrow tables, or handles to them."""
    return ray.data.from_arrow_refs(
        [own.reference if isinstance(own, Remote) else ray.put(own) for own in tables]
    )
