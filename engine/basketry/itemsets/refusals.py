"""Refusing a search whose candidates outgrow the memory."""

from basketry.common.errors import TooManyResults
from basketry.common.wording import size_in_words, typed, ways_to_less


def outgrown(algorithm: str, room: int) -> TooManyResults:
    return TooManyResults(
        f"The candidates of {algorithm} outgrow the {size_in_words(room)} of memory that is free "
        f"for them. Use {typed(algorithm='auto')}. {ways_to_less(typed(max_length=3))}"
    )
