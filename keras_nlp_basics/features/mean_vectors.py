"""A weighted mean of word vectors, as more features of a linear model.

The mean is linear in a record's weighted words. So once the model is trained, the weights of the mean fold into those
of the words, and what is left is an ordinary linear model that also knows the words that training never saw.
"""

from typing import NamedTuple

import numpy as np

from keras_nlp_basics.features.bags import Bags
from keras_nlp_basics.features.sparse_table import SparseTable, Table, dense_rows
from keras_nlp_basics.kernels.bags import append_dense

_HALF_WEIGHT_FREQUENCY = 1e-3  # The constant a of Arora, Liang and Ma (2017)
_LEAST_SCALE = 0.25  # of the mean scale; dividing by a smaller one would blow a word's vector up


def word_directions(vectors: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Centre word vectors, and give each the length a / (a + its frequency), so that common words count little.

    Args:
        vectors: `[words, dim]`.
        counts: `[words]`, how often each word occurred. Only their ratios matter.

    Returns:
        `[words, dim]`, float32.
    """
    frequencies = counts / counts.sum()
    lengths = _HALF_WEIGHT_FREQUENCY / (_HALF_WEIGHT_FREQUENCY + frequencies)
    centred = vectors - np.average(vectors, axis=0, weights=frequencies * lengths).astype(np.float32)
    return centred * (lengths / np.maximum(np.linalg.norm(centred, axis=1), 1e-12)).astype(np.float32)[:, None]


class MeanVectors(NamedTuple):
    """Maps a bag x to (sum of x[i] * factors[i] * directions[i]) - centre, over the first features, which are words.

    Attributes:
        directions: `[words, dim]`, from `word_directions`.
        factors: `[words]`. They undo the words' own scales, and set the length of the result.
        centre: `[dim]`, which makes the mean over the training records zero.
        features: The number of all n-grams. The new features follow them.
    """

    directions: np.ndarray
    factors: np.ndarray
    centre: np.ndarray
    features: int

    @classmethod
    def fit(cls, directions: np.ndarray, scales: np.ndarray, sample: Bags, length: float) -> MeanVectors:
        """Choose the factors and the centre.

        Args:
            directions: `[words, dim]`, from `word_directions`.
            scales: `[features]`, the scales that `sample` was weighted by.
            sample: The weighted bags of some training records.
            length: The root mean square length that their means are to have. That of the n-grams is 1.

        Returns:
            The map.
        """
        word_scales = scales[: len(directions)]
        factors = 1 / np.maximum(word_scales, _LEAST_SCALE * word_scales.mean())
        sums = cls(directions, factors, np.zeros(directions.shape[1], np.float32), len(scales))._means(sample)
        centre = sums.mean(axis=0)
        spread = float(np.sqrt(np.square(sums - centre).sum(axis=1).mean()))
        gain = length / spread if spread > 1e-6 else 0.0
        return cls(directions, factors * gain, centre * gain, len(scales))

    def _means(self, bags: Bags) -> np.ndarray:
        words = bags.where(bags.ids < len(self.directions))
        return words._replace(values=words.values * self.factors[words.ids]).times(self.directions) - self.centre

    def appended(self, bags: Bags) -> Bags:
        """Add each record's mean vector to its features.

        Args:
            bags: Weighted bags of n-grams.

        Returns:
            The same bags with `dim` more features.
        """
        return Bags(*append_dense(*bags, self._means(bags), self.features))

    def folded(self, table: Table) -> tuple[Table, np.ndarray]:
        """Turn a linear model of appended bags into one that gives the same scores to the n-grams alone.

        Args:
            table: `[features + dim, scores]`.

        Returns:
            The table `[features, scores]`, and what to add to the scores, `[scores]`.
        """
        words = len(self.directions)
        of_means = dense_rows(table, np.arange(self.features, table.shape[0]))
        of_words = dense_rows(table, np.arange(words)) + self.factors[:, None] * (self.directions @ of_means)
        shift = -self.centre @ of_means
        if isinstance(table, SparseTable):
            return SparseTable.full(of_words).followed_by(table.take(np.arange(words, self.features))), shift
        return np.concatenate((of_words, table[words : self.features])), shift
