"""The errors that users can act on."""


class BasketryError(Exception):
    """Bad input or options, or a run that cannot finish. The message names the cause and a fix."""


class TooManyResults(BasketryError):
    """The answer passes `limit`, or would not fit in memory."""
