"""Words and their ids."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from keras_nlp_basics.kernels.lookup import SLOT_SIZE, SPARE_BYTES, look_up
from keras_nlp_basics.text.tokens import Tokens

_FIRST_WORDS = 1 << 10
_FIRST_BYTES = 1 << 14
_GROWTH = 4


class TokenIndex:
    """Gives each distinct token the next id.

    Args:
        most_words: How many tokens it has room for at first.
        most_bytes: How long their text may be.

    Attributes:
        size: How many tokens it holds.

    >>> TokenIndex().add(Tokens.from_words(["b", "a", "b"])).tolist()
    [0, 1, 0]
    """

    def __init__(self, most_words: int = 0, most_bytes: int = 0) -> None:
        self._clear(max(most_words, _FIRST_WORDS), max(most_bytes + SPARE_BYTES, _FIRST_BYTES))

    def _clear(self, most_words: int, most_bytes: int) -> None:
        slots = 2 << (most_words - 1).bit_length()  # a power of two, and never more than half full
        self.size = 0
        self._slots = np.zeros(slots * SLOT_SIZE, np.uint64)
        self._known = Tokens(np.zeros(most_bytes, np.uint8), np.full(most_words + 1, -1, np.int64))

    @property
    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The `slots`, `words` and `word_bounds` that `kernels.lookup.look_up` takes."""
        return self._slots, *self._known

    def known(self) -> Tokens:
        """List what has been added.

        Returns:
            The distinct tokens, in order of id.
        """
        return Tokens(self._known.text, self._known.bounds[: self.size + 1])

    def find(self, tokens: Tokens) -> np.ndarray:
        """Look tokens up.

        Args:
            tokens: Any tokens.

        Returns:
            Their ids, with `UNKNOWN_ID` for one that was never added and `LINE_END_ID` for an empty one.
        """
        ids = np.empty(tokens.size, np.int32)
        look_up(*tokens, ids, 0, self._slots, *self._known, self.size, False)
        return ids

    def add(self, tokens: Tokens) -> np.ndarray:
        """Look tokens up, and give ids to the new ones.

        Args:
            tokens: Any tokens.

        Returns:
            Their ids, with `LINE_END_ID` for an empty one.
        """
        ids = np.empty(tokens.size, np.int32)
        done = 0
        while True:
            done, self.size = look_up(*tokens, ids, done, self._slots, *self._known, self.size, True)
            if done == len(ids):
                return ids
            self._grow(new_bytes=len(tokens.text))

    def _grow(self, new_bytes: int) -> None:
        known = self.known()
        most_words = max(_GROWTH * known.size, _FIRST_WORDS)
        self._clear(most_words, _GROWTH * known.bounds[-1] + new_bytes + SPARE_BYTES)
        self.add(known)


class Vocabulary:
    """Words and their counts. A word's id is its place in the list.

    Args:
        words: Distinct tokens, exactly as the tokenizer stores them.
        counts: How often each occurs, `[words]`. By default, zeros.

    >>> Vocabulary(["tea", "hot"]).encode(Tokens.from_lists([["hot", "milk"]])).tolist()
    [1, -1, -2]
    """

    def __init__(self, words: Sequence[str], counts: np.ndarray | None = None) -> None:
        self.words = words
        self.counts = np.zeros(len(words), np.int64) if counts is None else counts

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def ids(self) -> dict[str, int]:
        """Each word's id."""
        return dict(zip(self.words, range(len(self)), strict=True))

    @cached_property
    def _index(self) -> TokenIndex:
        tokens = Tokens.from_words(self.words)
        index = TokenIndex(tokens.size, len(tokens.text))
        index.add(tokens)
        return index

    @property
    def hash_table(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The `slots`, `words` and `word_bounds` that `kernels.lookup.look_up` takes."""
        return self._index.arrays

    def only(self, words: Sequence[str]) -> Vocabulary:
        """Make another vocabulary, with the counts of this one.

        Args:
            words: Its words. Repeats are left out.

        Returns:
            The vocabulary, in which a word that is not in this one has the count 0.
        """
        words = list(dict.fromkeys(words))
        counts = np.append(self.counts, 0)  # The last is that of `UNKNOWN_ID`.
        return Vocabulary(words, counts[self.encode(Tokens.from_words(words))])

    def encode(self, tokens: Tokens) -> np.ndarray:
        """Look tokens up.

        Args:
            tokens: Any tokens.

        Returns:
            Their ids, with `UNKNOWN_ID` for other words and `LINE_END_ID` at the end of each line.
        """
        return self._index.find(tokens)
