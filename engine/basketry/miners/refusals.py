"""Refusing an answer that is too large, with ways to shrink it."""

from basketry.errors import TooManyResults
from basketry.wording import named, size_in_words, typed


def too_many(what: str, limit: int, asked: str | None = None) -> TooManyResults:
    """`what` there are too many of, on the way to what was `asked` for."""
    other = typed(max_antecedent=2) if (asked or what) == "rules" else typed(kind="closed")
    return TooManyResults(
        f"There are more than {limit:,} {what}. Raise {named('min_support')}, or ask for less "
        f"with {typed(max_length=3)}, {other} or {typed(top=1000)}. "
        f"To go on all the same, raise {named('limit')}."
    )


def outgrown(algorithm: str, room: int) -> TooManyResults:
    return TooManyResults(
        f"The candidates of {algorithm} outgrow the {size_in_words(room)} of memory that is free "
        f"for them. Raise {named('min_support')}, give {named('max_length')}, or use "
        f"{typed(algorithm='auto')}."
    )
