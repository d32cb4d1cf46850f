"""The facts behind `basketry info`."""

from typing import Any

from basketry.data import describe
from basketry.data.dataset import Dataset
from basketry.itemsets.previews import preview_thresholds
from basketry.runtime.run import Run


def info_about(run: Run, data: Dataset) -> dict[str, Any]:
    from basketry.itemsets.apriori.plan import encoded_size

    return {
        "baskets": data.baskets,
        "items": len(data.keys),
        "entries": data.entries,
        "mean_length": data.entries / max(1, data.baskets),
        "max_length": data.longest,
        "lengths": describe.length_histogram(data),
        "top_items": [
            {"item": item, "count": n} for item, n in describe.commonest(data, describe.TOP_ITEMS)
        ],
        "encoded_bytes": encoded_size(run, data),
        "thresholds": [preview._asdict() for preview in preview_thresholds(run, data)],
        "warnings": describe.warnings_about(data),
    }
