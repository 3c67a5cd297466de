"""Word vectors that are built from character n-grams, after Bojanowski et al. (2017)."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from keras_nlp_basics.features.bags import Bags, starts_of
from keras_nlp_basics.features.ngrams import Features, Lengths
from keras_nlp_basics.reading.texts import batches
from keras_nlp_basics.text.tokens import Tokens
from keras_nlp_basics.text.vocabulary import Vocabulary

# The greater of these two limits applies.
_MOST_NGRAMS = 200_000
_MOST_NGRAMS_A_WORD = 2
_MOST_PARTS = 64  # of one word, itself included
_PADDING = -1
_CHARACTERS_A_BLOCK = 1 << 16


def learn_subwords(vocabulary: Vocabulary, shortest: int, longest: int) -> tuple[Features, np.ndarray]:
    """Choose the character n-grams that the most words hold.

    Args:
        vocabulary: The words.
        shortest: The fewest characters in an n-gram.
        longest: The most.

    Returns:
        The n-grams; and each word's parts, `[words, most parts]`. A part is a row in a table of the words and then the
        n-grams. A word's parts start with the word itself, and are padded with -1.
    """
    words = len(vocabulary)
    features, counts = Features.learn(_one_a_line(vocabulary.words), vocabulary, Lengths(0, shortest, longest))
    features = features.commonest(counts, 1, max(_MOST_NGRAMS, _MOST_NGRAMS_A_WORD * words))
    bags = _ngrams_of(vocabulary.words, features)
    columns = np.arange(min(bags.lengths.max(), _MOST_PARTS - 1))
    ngrams = bags.ids.take(bags.starts[:-1, None] + columns, mode="clip")
    ngram_rows = np.where(columns < bags.lengths[:, None], words + ngrams, _PADDING)
    return features, np.column_stack((np.arange(words), ngram_rows)).astype(np.int32)


class Subwords(NamedTuple):
    """The vectors of character n-grams.

    Attributes:
        features: The n-grams.
        table: A vector for each, `[n-grams, dim]`.
    """

    features: Features
    table: np.ndarray

    @classmethod
    def from_trained(cls, features: Features, parts: np.ndarray, table: np.ndarray) -> tuple[np.ndarray, Subwords]:
        """Take apart the table that training made.

        Args:
            features: The n-grams, from `learn_subwords`.
            parts: Each word's parts, from `learn_subwords`.
            table: A row for each word, and then for the n-grams up to the last that is a part.

        Returns:
            Each word's vector, which is the mean of its parts, `[words, dim]`; and the n-grams' own.
        """
        is_part = parts != _PADDING
        word_vectors = _means(starts_of(is_part.sum(axis=1)), parts[is_part], table)
        trained = table[len(parts) :]
        ngram_vectors = np.pad(trained, ((0, len(features) - len(trained)), (0, 0)))
        return word_vectors, cls(features, ngram_vectors)

    def vectors(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Build vectors for words outside the vocabulary.

        Args:
            words: Tokens as they are stored.

        Returns:
            The mean of each word's known n-grams, `[words, dim]`, and whether it has any.
        """
        bags = _ngrams_of(words, self.features)
        return _means(bags.starts, bags.ids, self.table), bags.lengths > 0

    def rotated(self, rotation: np.ndarray) -> Subwords:
        """Turn every vector.

        Args:
            rotation: The matrix to multiply them by, `[dim, dim]`.

        Returns:
            The same n-grams with new vectors.
        """
        return Subwords(self.features, self.table @ rotation)


def _one_a_line(words: Sequence[str]) -> Iterator[Tokens]:
    return (Tokens.from_lists([[word] for word in batch]) for batch in batches(words, _CHARACTERS_A_BLOCK))


def _ngrams_of(words: Sequence[str], features: Features) -> Bags:
    return Bags.join(list(map(features.count, _one_a_line(words))))


def _means(starts: np.ndarray, rows: np.ndarray, table: np.ndarray) -> np.ndarray:
    """Mean i is that of `table[rows[starts[i] : starts[i + 1]]]`, or zeros."""
    sums = Bags(starts, rows, np.ones(len(rows), np.float32)).times(table)
    return sums / np.maximum(np.diff(starts), 1).astype(np.float32)[:, None]
