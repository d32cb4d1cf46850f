"""S3 that waits out a short outage."""

from typing import Any

import pyarrow.fs

ATTEMPTS = 10  # the pauses double from 50 ms, and come to about 25 seconds


class PatientS3(pyarrow.fs.S3FileSystem):
    """Arrow's own gives up within a second, and loses another strategy when it is pickled."""

    def __init__(self, settings: dict[str, Any]) -> None:
        # Writing in the background queues, in memory, all that the network has not taken yet.
        patience = pyarrow.fs.AwsDefaultS3RetryStrategy(ATTEMPTS)
        super().__init__(**settings | {"retry_strategy": patience, "background_writes": False})
        self.settings = settings

    def __reduce__(self) -> tuple[Any, ...]:
        return PatientS3, (self.settings,)
