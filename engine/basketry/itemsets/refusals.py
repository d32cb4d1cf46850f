"""Refusing a search whose candidates outgrow the memory."""

from basketry.common.errors import TooManyResults
from basketry.common.wording import named, size_in_words, typed


def outgrown(algorithm: str, room: int) -> TooManyResults:
    return TooManyResults(
        f"The candidates of {algorithm} outgrow the {size_in_words(room)} of memory that is free "
        f"for them. Raise {named('min_support')}, give {named('max_length')}, or use "
        f"{typed(algorithm='auto')}."
    )
