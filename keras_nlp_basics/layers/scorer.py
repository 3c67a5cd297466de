"""What a language model's layer answers."""

import math
from typing import override

import keras
import tensorflow as tf

from keras_nlp_basics.layers.common import Tensor
from keras_nlp_basics.layers.graph_ops import previous
from keras_nlp_basics.layers.text_layer import TextLayer, ragged_spec
from keras_nlp_basics.text.sentences import END


class Scorer(TextLayer):
    """The base of the layers that give each token of some sentences its log10 probability.

    A subclass defines `probabilities` and `distributions`.

    Input shape:
        Ragged integers `[n, tokens]`, from `SentenceIds`.

    Output shape:
        Ragged `[n, tokens]`, in double precision.
    """

    def probabilities(self, ids: tf.Tensor, at_floor: tf.Tensor | None = None) -> tf.Tensor:
        """Find the probability of each token, given those before it in its sentence.

        Args:
            ids: `[k]`: whole sentences, each of which ends in `END`.
            at_floor: Booleans `[k]`. Such a token gets a lower bound on the probability of every word in its place.

        Returns:
            `[k]`, in double precision.
        """
        raise NotImplementedError

    def distributions(self, ids: tf.Tensor) -> tf.Tensor:
        """Find the probability of every word that could stand in the place of each `END`.

        Args:
            ids: As for `probabilities`.

        Returns:
            `[sentences, words]`, in double precision.
        """
        raise NotImplementedError

    @override
    def call(self, ids: tf.RaggedTensor) -> tf.RaggedTensor:
        return ids.with_values(tf.math.log(self.probabilities(ids.values)) / math.log(10))

    @override
    def compute_output_spec(self, ids: Tensor) -> keras.KerasTensor:
        return ragged_spec(ids, "float64")


def opens_sentence(ids: tf.Tensor) -> tf.Tensor:
    """Find the first token of each sentence.

    Args:
        ids: `[k]`: whole sentences, each of which ends in `END`.

    Returns:
        Booleans `[k]`.
    """
    return previous(ids, END) == END
