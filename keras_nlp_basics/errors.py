"""The errors that a user can cause and cure. Each message names the place, the cause and the cure."""


class Error(Exception):
    """The base of every error that this package raises on purpose."""


class OptionError(Error, ValueError):
    """A call was wrong: an unknown option, or a value out of range."""


class DataError(Error, ValueError):
    """A file, a corpus or a model cannot be used as it is."""


class TrainingError(Error):
    """Training went wrong, and no model came of it."""


class DivergenceError(TrainingError):
    """The loss or a weight left all bounds, so there is nothing to go on from."""


class UnknownWordError(Error, KeyError):
    """A query names a word that has no vector."""

    __str__ = Exception.__str__  # KeyError would put the message in quotes.
