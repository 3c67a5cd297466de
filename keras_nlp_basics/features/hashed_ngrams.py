"""Character and word n-grams that share rows by their hash, as in fastText's models."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from keras_nlp_basics.kernels.hashed_ngrams import (
    BUCKETS_A_BLOCK,
    LONGEST_NGRAM,
    SPARE_FLOATS,
    NgramTable,
    sum_character_ngrams,
)
from keras_nlp_basics.kernels.jit import read_only
from keras_nlp_basics.kernels.simd import packed_table
from keras_nlp_basics.text.tokens import Tokens

_MOST_BUCKETS = 1 << 28
_FLOATS_A_CACHE_LINE = 16


class Hashing(NamedTuple):
    """Which n-grams a model has.

    Attributes:
        buckets: The number of buckets that their hashes fall into.
        shortest: The fewest characters in a character n-gram.
        longest: The most characters in one, or 0 if there are none.
        most_words: The most words in a word n-gram, or 1 if there are none.
    """

    buckets: int
    shortest: int
    longest: int
    most_words: int


def check_hashing(hashing: Hashing, kept_buckets: np.ndarray | None) -> None:
    """Check settings from a file, before a kernel sees them.

    Args:
        hashing: Which n-grams the model has.
        kept_buckets: If it is pruned, the buckets that have a row.

    Raises:
        ValueError: If they could lead a kernel outside its arrays.
    """
    if not all(type(number) is int for number in hashing):
        raise ValueError("its n-gram settings are not whole numbers")
    if not 0 <= hashing.buckets <= _MOST_BUCKETS:
        raise ValueError(f"it has {hashing.buckets:,} buckets, and the limit is {_MOST_BUCKETS:,}")
    for length in hashing.shortest, hashing.longest, hashing.most_words:
        if not 0 <= length <= LONGEST_NGRAM:
            raise ValueError(f"it has n-grams of length {length:,}, and the limit is {LONGEST_NGRAM}")
    if kept_buckets is not None:
        steps = np.diff(kept_buckets.astype(np.int64), prepend=-1, append=hashing.buckets)
        if (steps <= 0).any():
            raise ValueError("one of the buckets that pruning kept is repeated or out of range")


def new_weights(rows: int, width: int) -> np.ndarray:
    """Make room for the rows of a table.

    Args:
        rows: The number of rows.
        width: The length of a row.

    Returns:
        `[rows * width + SPARE_FLOATS]` zeros, which start at a cache line.
    """
    size = rows * width + SPARE_FLOATS
    lines = packed_table(size // _FLOATS_A_CACHE_LINE + 1, _FLOATS_A_CACHE_LINE)
    return lines.view(np.float32)[:size]


class HashedNgrams:
    """A vector for each bucket of n-grams.

    Args:
        hashing: Which n-grams there are. It must have passed `check_hashing`.
        weights: The rows end to end, as from `new_weights`: one for each bucket, or for each that is kept.
        width: The length of a row.
        kept_buckets: If the table is pruned, the buckets that have a row, in rising order.
    """

    def __init__(
        self, hashing: Hashing, weights: np.ndarray, width: int, kept_buckets: np.ndarray | None = None
    ) -> None:
        self.hashing = hashing
        self.weights = weights
        self.width = width
        self.kept_buckets = kept_buckets

    def table(self) -> NgramTable:
        """Arrange the vectors for a kernel.

        Returns:
            The table, which shares these weights.
        """
        hashing = self.hashing if self.hashing.buckets else Hashing(buckets=1, shortest=0, longest=0, most_words=1)
        return NgramTable(read_only(self.weights), self.width, *hashing, self._kept_blocks())

    def _kept_blocks(self) -> np.ndarray:
        """`NgramTable.kept`, which is small enough to stay in the processor's cache."""
        if self.kept_buckets is None:
            return np.empty(0, np.uint64)
        blocks, places = np.divmod(self.kept_buckets, BUCKETS_A_BLOCK)
        kept = np.zeros(self.hashing.buckets // BUCKETS_A_BLOCK + 1, np.uint64)
        used, first_rows = np.unique(blocks, return_index=True)
        kept[used] = first_rows << BUCKETS_A_BLOCK
        np.bitwise_or.at(kept, blocks, np.uint64(1) << places.astype(np.uint64))
        return kept

    def sums(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Add up the rows of each word's character n-grams.

        Args:
            words: Any words.

        Returns:
            The sums, `[words, width]`, and the number of rows in each.
        """
        sums = np.zeros((len(words), self.width + SPARE_FLOATS), np.float32)
        counts = np.zeros(len(words), np.int64)
        sum_character_ngrams(self.table(), *Tokens.from_words(words), sums, counts)
        return sums[:, : self.width], counts

    def vectors(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Build vectors for words outside the vocabulary.

        Args:
            words: Any words.

        Returns:
            The mean of each word's n-grams, `[words, width]`, and whether it has any.
        """
        sums, counts = self.sums(words)
        return sums / np.maximum(counts, 1).astype(np.float32)[:, None], counts > 0

    def rotated(self, rotation: np.ndarray) -> HashedNgrams:
        """Turn every vector.

        Args:
            rotation: The matrix to multiply them by, `[width, width]`.

        Returns:
            The same buckets with new vectors.
        """
        rows = self.weights[:-SPARE_FLOATS].reshape(-1, self.width)
        weights = new_weights(*rows.shape)
        np.matmul(rows, rotation, out=weights[:-SPARE_FLOATS].reshape(rows.shape))
        return HashedNgrams(self.hashing, weights, self.width, self.kept_buckets)
