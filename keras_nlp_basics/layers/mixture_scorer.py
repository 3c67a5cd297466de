"""A mixture of language models as a layer."""

from collections.abc import Sequence
from typing import Any, Self, override

import keras
import numpy as np
import tensorflow as tf

from keras_nlp_basics.layers.common import Config, add_array, gather_rows, serializable
from keras_nlp_basics.layers.scorer import Scorer


@serializable
class MixtureScorer(Scorer):
    """A weighted sum of other scorers' probabilities. `Scorer` gives the shapes.

    Two weights that are not trained tie the parts together. `part_ids[word, part]` is a word's id in a part's own
    vocabulary, and `factors[word, part]` multiplies that part's probability of it. They start as the even mixture of
    parts that share one vocabulary.

    Args:
        parts: The scorers.
        vocabulary_size: The number of words that any of them knows.
        **kwargs: Those of `keras.layers.Layer`.

    Examples:
        >>> import keras_nlp_basics as knb
        >>> parts = [knb.train_language_model([line], order=1, smoothing="none").scorer() for line in ("a", "a a a")]
        >>> MixtureScorer(parts, 4).probabilities(tf.constant([3, 2])).numpy().tolist()
        [0.625, 0.375]
    """

    def __init__(self, parts: Sequence[Scorer], vocabulary_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"dtype": "float64"})
        self.parts = list(parts)
        self.vocabulary_size = vocabulary_size
        shape = vocabulary_size, len(parts)
        self.part_ids = add_array(self, "part_ids", np.indices(shape)[0])
        self.factors = add_array(self, "factors", np.full(shape, 1 / len(parts)))

    @classmethod
    def from_parts(
        cls, parts: Sequence[Scorer], weights: np.ndarray, ids: Sequence[np.ndarray], shares: Sequence[np.ndarray]
    ) -> Self:
        """Mix scorers whose vocabularies differ.

        Args:
            parts: The scorers.
            weights: `[parts]`: each one's weight.
            ids: For each part, `[words]`: its own id of each word.
            shares: For each part, `[words]`: each word's share of the probability of that id.

        Returns:
            The layer.
        """
        layer = cls(parts, len(ids[0]))
        layer.part_ids.assign(np.stack(ids, axis=1))
        layer.factors.assign(np.stack(shares, axis=1) * weights)
        return layer

    @override
    def probabilities(self, ids: tf.Tensor, at_floor: tf.Tensor | None = None) -> tf.Tensor:
        part_ids = tf.cast(gather_rows(self.part_ids, ids), tf.int32)
        by_part = [part.probabilities(part_ids[:, column], at_floor) for column, part in enumerate(self.parts)]
        return tf.reduce_sum(tf.stack(by_part, axis=-1) * gather_rows(self.factors, ids), axis=-1)

    @override
    def distributions(self, ids: tf.Tensor) -> tf.Tensor:
        part_ids = tf.cast(gather_rows(self.part_ids, ids), tf.int32)
        shares = []
        for column, part in enumerate(self.parts):
            distributions = tf.gather(part.distributions(part_ids[:, column]), self.part_ids[:, column], axis=1)
            shares.append(distributions * self.factors[:, column])
        return tf.add_n(shares)

    @override
    def get_config(self) -> Config:
        parts = [keras.saving.serialize_keras_object(part) for part in self.parts]
        return super().get_config() | {"parts": parts, "vocabulary_size": self.vocabulary_size}

    @classmethod
    @override
    def from_config(cls, config: Config) -> Self:
        return cls(**config | {"parts": keras.saving.deserialize_keras_object(config["parts"])})
