"""Many tokens in two arrays, so that none need become a Python string."""

from collections.abc import Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from keras_nlp_basics.errors import DataError

SPARE_BYTES = 8  # Look-ups read whole machine words.


def utf8(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        near = text[max(error.start - 20, 0) : error.end + 20]
        raise DataError(f"{near!a} holds a lone surrogate, so it was not decoded properly.") from None


class Tokens(NamedTuple):
    """Token i is `text[bounds[i] + 1 : bounds[i + 1]]`, in UTF-8. An empty token ends a line."""

    text: np.ndarray
    bounds: np.ndarray

    @classmethod
    def from_words(cls, words: Sequence[str]) -> "Tokens":
        text = np.frombuffer(utf8("\n".join(words)) + b"\n" + bytes(SPARE_BYTES), np.uint8).copy()
        ends = np.flatnonzero(text == ord("\n"))
        if len(ends) != len(words):  # Some hold a newline themselves.
            ends = np.cumsum(np.fromiter(map(len, map(str.encode, words)), np.int64, len(words)) + 1) - 1
        return cls(text, np.concatenate(([-1], ends)))

    @classmethod
    def from_lists(cls, lines: Sequence[Sequence[str]]) -> "Tokens":
        return cls.from_words(list(chain.from_iterable([*filter(None, line), ""] for line in lines)))

    @property
    def size(self) -> int:
        return len(self.bounds) - 1

    def words(self) -> list[str]:
        text = self.text[: self.bounds[-1] + 1].copy()
        text[self.bounds[1:]] = ord("\n")
        words = text.tobytes().decode().split("\n")[:-1]
        if len(words) == self.size:
            return words
        return [text[before + 1 : end].tobytes().decode() for before, end in pairwise(self.bounds.tolist())]

    def first_lines(self, count: int) -> "Tokens":
        return Tokens(self.text, self.bounds[: self.line_ends()[:count][-1] + 2])

    def line_ends(self) -> np.ndarray:
        return np.flatnonzero(np.diff(self.bounds) == 1)
