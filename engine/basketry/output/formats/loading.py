"""Loading saved rows within the memory that is free."""

import math
from typing import Any

import pyarrow as pa

from basketry.common.errors import TooManyResults
from basketry.common.wording import named


def read_parquet(stored: Any, room: float) -> pa.Table:
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(stored, pre_buffer=room == math.inf)
    if room == math.inf:
        return file.read()
    batches = []
    for batch in file.iter_batches(use_threads=False):
        batches.append(batch)
        if (room := room - batch.nbytes) < 0:
            raise too_large_to_load()
    return pa.Table.from_batches(batches, file.schema_arrow)


def too_large_to_load() -> TooManyResults:
    return TooManyResults(
        f"These rows are too many to work with in the memory that is free. Raise "
        f"{named('memory')}, or keep the best of them, as with: basketry show RESULT --top 100000"
    )
