"""The look-up tables of a fastText classifier: its dictionary, and a cache of tokens for each thread."""

from collections.abc import Sequence

import numpy as np

from keras_nlp_basics.features.hashed_ngrams import new_weights
from keras_nlp_basics.kernels.binding import Bundle, new_bundle
from keras_nlp_basics.kernels.fasttext_means import TOKEN_FACTS, Dictionary, TokenCache
from keras_nlp_basics.kernels.jit import read_only
from keras_nlp_basics.kernels.lookup import SPARE_BYTES, look_up
from keras_nlp_basics.text.tokens import Tokens

_MOST_TOKENS = 1 << 18
_MOST_FLOATS = 1 << 24
_TEXT_BYTES = 1 << 22


def _new_token_table(tokens: int, text_bytes: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The empty slots, text and bounds for `look_up` to add so many tokens to. The slots stay half empty."""
    slots = np.zeros(4 << (tokens - 1).bit_length(), np.uint64)
    bounds = np.zeros(tokens + 1, np.int64)
    bounds[0] = -1
    return slots, np.zeros(text_bytes + 2 * SPARE_BYTES, np.uint8), bounds


def new_dictionary(words: Sequence[str], labels: Sequence[str], word_rows: np.ndarray) -> Dictionary:
    """Index a classifier's words and labels.

    Args:
        words: Its words.
        labels: Its labels, with any prefix.
        word_rows: `[words, width]`.

    Returns:
        The dictionary, in the form that kernels take.
    """
    tokens = Tokens.from_words([*words, *labels])
    slots, text, bounds = _new_token_table(tokens.size, len(tokens.text))
    look_up(*tokens, np.empty(tokens.size, np.int32), 0, slots, text, bounds, 0, True)
    return Dictionary(slots, text, bounds, read_only(word_rows))


class TokenCaches:
    """Lends each call a cache of a fixed size. There are never more caches than calls have run at once.

    Args:
        width: The length of a token's row.
    """

    def __init__(self, width: int) -> None:
        self._width = width
        self._idle: list[Bundle] = []  # A list's `pop` and `append` are atomic.

    def borrow(self, text_bytes: int) -> Bundle:
        """Get a cache that no other thread is using.

        Args:
            text_bytes: The length of the text that it is for, which may be all one token.

        Returns:
            A `TokenCache`, in a bundle.
        """
        if text_bytes > _TEXT_BYTES:
            return new_bundle(_new_cache(self._width, text_bytes))
        try:
            return self._idle.pop()
        except IndexError:
            return new_bundle(_new_cache(self._width, _TEXT_BYTES))

    def give_back(self, cache: Bundle, text_bytes: int) -> None:
        """Keep a cache for a later call, unless it was made for one very long text.

        Args:
            cache: One from `borrow`.
            text_bytes: What `borrow` was given.
        """
        if text_bytes <= _TEXT_BYTES:
            self._idle.append(cache)


def _new_cache(width: int, text_bytes: int) -> TokenCache:
    tokens = max(min(_MOST_TOKENS, _MOST_FLOATS // width), 1)
    slots, text, bounds = _new_token_table(tokens, text_bytes)
    size = np.zeros(1, np.int64)
    return TokenCache(slots, text, bounds, size, new_weights(tokens, width), np.zeros(tokens, TOKEN_FACTS))
