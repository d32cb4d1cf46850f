"""The errors that users can act on."""

from basketry.common.wording import for_python

CALLERS_OWN = "Raised by what gives the baskets."  # a note on an error that passes as it is


class BasketryError(Exception):
    """Bad input or options, or a run that cannot finish. The message names the cause and a fix."""

    def __str__(self) -> str:
        return for_python(super().__str__())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self)!r})"


class TemporaryError(BasketryError):
    """Storage, a database or the cluster failed, so the same call may work later."""


class TooManyResults(BasketryError):
    """The answer passes `limit`, or would not fit in memory."""


class OverLimit(TooManyResults):
    """The answer has more rows than `limit`."""
