"""From counts of n-grams to what a model is given, as some training records decide."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from keras_nlp_basics.classification.network import Network
from keras_nlp_basics.classification.scores import score_count
from keras_nlp_basics.classification.weights import TableShape
from keras_nlp_basics.config.classifiers import MOST_DENSE_CLASSES
from keras_nlp_basics.features.examples import Examples
from keras_nlp_basics.features.mean_vectors import MeanVectors
from keras_nlp_basics.features.ngrams import Lengths
from keras_nlp_basics.features.sparse_table import SparseTable
from keras_nlp_basics.features.weighting import FeatureCounts


class Encoding(NamedTuple):
    """How records are to be encoded.

    Attributes:
        lengths: Which n-grams count.
        weighting: `indicator`, `tf-idf` or `naive-bayes`.
        vector_weight: The length of a record's mean word vector, beside that of its n-grams, which is 1.
        given_words: So many of the first features are words with vectors, which count even if training lacks them.
    """

    lengths: Lengths
    weighting: str
    vector_weight: float = 0.0
    given_words: int = 0


class Encoder(NamedTuple):
    """Turns counts of n-grams into the features of a model.

    Attributes:
        scales: `[features]`, the weight of each n-gram.
        frequency: Whether that is multiplied by 1 + ln(count).
        mean_vectors: The features that follow the n-grams, if any do.
        shape: The weights that a linear model of all these features has.
    """

    scales: np.ndarray
    frequency: bool
    mean_vectors: MeanVectors | None
    shape: TableShape

    @classmethod
    def fit(
        cls,
        counts: FeatureCounts,
        training: Iterable[Examples],
        encoding: Encoding,
        multi_label: bool,
        directions: np.ndarray | None = None,
    ) -> Encoder:
        """Make the encoder that some training records call for.

        Args:
            counts: Their counts.
            training: The records, in buckets, of which only the first is read.
            encoding: What is wanted.
            multi_label: Whether a record can have several labels.
            directions: `[words, dim]`, from `word_directions`, for the first features. Any `vector_weight` needs them.

        Returns:
            The encoder.
        """
        frequency = encoding.weighting == "tf-idf"
        scales = counts.scales(encoding.weighting) * counts.features.within(encoding.lengths)
        _count_unseen_words(scales[: encoding.given_words])
        classes = counts.by_class.width
        cells = counts.by_class if classes > MOST_DENSE_CLASSES else None
        width = score_count(classes, multi_label)
        if directions is None or not encoding.vector_weight:
            return cls(scales, frequency, None, TableShape(len(scales), width, cells))
        dim = directions.shape[1]
        sample = next(iter(training)).bags.weighted(scales, frequency)
        mean_vectors = MeanVectors.fit(directions, scales, sample, encoding.vector_weight)
        if cells is not None:
            cells = cells.followed_by(SparseTable.full(np.zeros((dim, classes))))
        return cls(scales, frequency, mean_vectors, TableShape(len(scales) + dim, width, cells))

    def encode(self, examples: Examples) -> Examples:
        """Weight some records.

        Args:
            examples: Records whose values are counts.

        Returns:
            The same records, as the model is given them.
        """
        bags = examples.bags.weighted(self.scales, self.frequency)
        return examples._replace(bags=self.mean_vectors.appended(bags) if self.mean_vectors else bags)

    def folded(self, network: Network) -> Network:
        """Turn a model of encoded records into one of their weighted n-grams alone.

        Args:
            network: The model.

        Returns:
            One that gives the same scores, with the mean vector's weights folded into those of the words.
        """
        if self.mean_vectors is None:
            return network
        table, shift = self.mean_vectors.folded(network.table)
        return replace(network, table=table, biases=[network.biases[0] + shift / np.float32(network.bias_input)])


def _count_unseen_words(scales: np.ndarray) -> None:
    """Replace each 0, which is the scale of a word that no training record has, by the mean of the others."""
    is_seen = scales > 0
    scales[~is_seen] = scales[is_seen].mean() if is_seen.any() else 1
