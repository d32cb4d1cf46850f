"""The thresholds under which a result was mined, defaults included, as one line."""

from collections.abc import Callable
from typing import Any

import pyarrow as pa

from basketry.common.options import RuleOptions
from basketry.common.wording import counted
from basketry.output.origin import shown_origin

PHRASES: dict[str, Callable[[Any], str]] = {
    "min_support": lambda share: f"in at least {100 * share:g}% of baskets",
    "min_count": lambda n: f"in at least {n:,} baskets" if n > 1 else "any count",
    "min_confidence": lambda share: (
        f"confidence at least {100 * share:g}%" if share else "any confidence"
    ),
    "min_lift": "lift at least {:g}".format,
    "significance": "significant at {:g}".format,
    "max_length": lambda n: f"at most {counted(n, 'item')}",
    "max_antecedent": lambda n: f"at most {counted(n, 'item')} on the left",
    "max_consequent": lambda n: f"at most {counted(n, 'item')} on the right",
}


def thresholds_of(schema: pa.Schema) -> dict[str, Any]:
    """A result that does not record them has those that its options and their defaults give."""
    origin = shown_origin(schema)
    if "thresholds" in origin or "options" not in origin or "confidence" not in schema.names:
        return dict(origin.get("thresholds", {}))
    values = {"min_confidence": RuleOptions.min_confidence} | origin["options"]
    return {
        n: v
        for n, v in (values | {"min_count": origin["least_count"]}).items()
        if n in PHRASES and n != "min_support"
    }


def thresholds_line(schema: pa.Schema) -> str:
    """Empty where they are not known, as for rows from a CSV file or from a recount."""
    values, given = thresholds_of(schema), shown_origin(schema).get("options", {})
    phrases = [
        phrase(values[name])
        + " (default)" * (name == "min_confidence" and name not in given and bool(values[name]))
        for name, phrase in PHRASES.items()
        if name in values
    ]
    return f"Thresholds: {', '.join(phrases)}." if phrases else ""
