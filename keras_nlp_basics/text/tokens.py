"""Many tokens in two arrays, so that none need become a Python string."""

from collections.abc import Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from keras_nlp_basics.errors import DataError
from keras_nlp_basics.kernels.lookup import SPARE_BYTES

_NEWLINE = ord("\n")
_QUOTED_ROUND_A_FAULT = 20  # characters on each side


def utf8(text: str) -> bytes:
    """Encode a text.

    Args:
        text: Any string.

    Returns:
        Its UTF-8.

    Raises:
        DataError: If it holds a lone surrogate, which UTF-8 cannot encode.
    """
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        near = text[max(error.start - _QUOTED_ROUND_A_FAULT, 0) : error.end + _QUOTED_ROUND_A_FAULT]
        raise DataError(f"{near!a} holds a lone surrogate, so it was not decoded properly.") from None


class Tokens(NamedTuple):
    """Token i is `text[bounds[i] + 1 : bounds[i + 1]]`. An empty token ends a line.

    Attributes:
        text: The tokens in UTF-8, each with one byte after it, and then at least `SPARE_BYTES` more.
        bounds: -1, and then where each token stops, `[tokens + 1]`.

    >>> tokens = Tokens.from_lists([["hot", "tea"], ["milk"]])
    >>> tokens.words(), tokens.line_ends().tolist()
    (['hot', 'tea', '', 'milk', ''], [2, 4])
    """

    text: np.ndarray
    bounds: np.ndarray

    @classmethod
    def from_words(cls, words: Sequence[str]) -> Tokens:
        """Pack strings as they are.

        Args:
            words: Any strings.

        Returns:
            A token for each.
        """
        text = np.frombuffer(utf8("\n".join(words)) + b"\n" + bytes(SPARE_BYTES), np.uint8).copy()
        ends = np.flatnonzero(text == _NEWLINE)
        if len(ends) != len(words):  # Some hold a newline themselves.
            lengths = np.array([len(word.encode()) for word in words], np.int64)
            ends = np.cumsum(lengths + 1) - 1
        return cls(text, np.concatenate(([-1], ends)))

    @classmethod
    def from_lists(cls, lines: Sequence[Sequence[str]]) -> Tokens:
        """Pack lines that are split already.

        Args:
            lines: The strings of each line. Empty ones are left out.

        Returns:
            Their tokens, with an empty one after each line.
        """
        return cls.from_words(list(chain.from_iterable([*filter(None, line), ""] for line in lines)))

    @property
    def size(self) -> int:
        """The number of tokens, the empty ones included."""
        return len(self.bounds) - 1

    def words(self) -> list[str]:
        """Unpack the tokens.

        Returns:
            A string for each.
        """
        text = self.text[: self.bounds[-1] + 1].copy()
        text[self.bounds[1:]] = _NEWLINE
        words = text.tobytes().decode().split("\n")[:-1]
        if len(words) == self.size:
            return words
        # Some hold a newline themselves.
        return [text[before + 1 : end].tobytes().decode() for before, end in pairwise(self.bounds.tolist())]

    def first_lines(self, count: int) -> Tokens:
        """Cut the tokens short.

        Args:
            count: How many lines to keep, at least 1.

        Returns:
            The tokens of those lines, which share this text.
        """
        last_token = self.line_ends()[:count][-1]
        return Tokens(self.text, self.bounds[: last_token + 2])

    def line_ends(self) -> np.ndarray:
        """Find where the lines end.

        Returns:
            The places of the empty tokens.
        """
        return np.flatnonzero(np.diff(self.bounds) == 1)
