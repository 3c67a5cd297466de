"""A classifier as a Keras model of raw strings, and as a SavedModel."""

from typing import override

import keras
import numpy as np
import tensorflow as tf

from keras_nlp_basics import layers
from keras_nlp_basics.classification.network import Network
from keras_nlp_basics.classification.parts import ClassifierParts
from keras_nlp_basics.config.serving import TOP
from keras_nlp_basics.export.graph import PRECISION, Graph, Outputs, Signature, string_variable, text_input
from keras_nlp_basics.export.halves import in_halves
from keras_nlp_basics.features.sparse_table import SparseTable
from keras_nlp_basics.layers.common import Tensor
from keras_nlp_basics.text.tokenizer import Tokenizer


class ClassifierGraph(Graph):
    """A model from strings `[n]` to probabilities `[n, classes]`, with a copy of a classifier's weights.

    Args:
        tokenizer: The classifier's tokenizer.
        parts: Its features, layers and classes.
    """

    def __init__(self, tokenizer: Tokenizer, parts: ClassifierParts) -> None:
        weighting = layers.FeatureWeighting(len(parts.features), parts.frequency, dtype=PRECISION, name="weighting")
        text = text_input()
        ids, counts, lengths = layers.NgramCounts(parts.features, tokenizer, name="ngrams")(text)
        scores = _scores(parts.network, ids, weighting(ids, counts, lengths), lengths)
        weighting.set_weights([parts.scales])
        probabilities = layers.ClassProbabilities(parts.multi_label, dtype=PRECISION, name="probabilities")(scores)
        super().__init__(keras.Model(text, probabilities))
        self._parts = parts

    @override
    def signatures(self) -> dict[str, Signature]:
        parts = self._parts
        classes = string_variable(parts.classes)
        probabilities_of = in_halves(self.model)
        thresholds = parts.threshold if parts.label_thresholds is None else parts.label_thresholds

        def likeliest(probabilities: tf.Tensor) -> Outputs:
            best = tf.math.top_k(probabilities, min(TOP, len(parts.classes)))
            return {"labels": tf.gather(classes, best.indices), "probabilities": best.values}

        def choose_one(text: tf.Tensor) -> Outputs:
            """`label` is the likeliest, or empty if the model abstains."""
            best = likeliest(probabilities_of(text))
            return best | {"label": tf.where(best["probabilities"][:, 0] >= thresholds, best["labels"][:, 0], "")}

        def choose_several(text: tf.Tensor) -> Outputs:
            """`predicted` holds the labels that reach their thresholds, likeliest first. `label` is the first."""
            probabilities = probabilities_of(text)
            is_chosen = probabilities >= thresholds
            most = tf.reduce_max(tf.concat([[0], tf.math.count_nonzero(is_chosen, axis=1, dtype=tf.int32)], 0))
            chosen = tf.math.top_k(tf.where(is_chosen, probabilities, -1.0), most)
            predicted = tf.where(chosen.values >= 0, tf.gather(classes, chosen.indices), "")
            first = tf.strings.reduce_join(predicted[:, :1], axis=1)
            return likeliest(probabilities) | {"label": first, "predicted": predicted}

        return {"serving_default": choose_several if parts.multi_label else choose_one}


def _scores(network: Network, ids: Tensor, values: Tensor, lengths: Tensor) -> Tensor:
    """Apply the network as Keras layers. Its calibration becomes part of the last."""
    factor = np.float32(network.factor)
    table = network.table
    table_factor = factor if network.is_linear else np.float32(1)
    if isinstance(table, SparseTable):
        bag = layers.SparseBag.from_table(
            table.with_cells(table.rows.values * table_factor), dtype=PRECISION, name="bag"
        )
        x = bag(ids, values, lengths)
    else:
        bag = layers.EmbeddingBag(*table.shape, initializer="zeros", dtype=PRECISION, name="bag")
        x = bag(ids, values, lengths)
        bag.table.assign(table * table_factor)
    if network.is_linear:
        bag.bias.assign(network.intercepts)
        return x

    bag.bias.assign(network.biases[0] * np.float32(network.bias_input))
    for depth, kernel in enumerate(network.kernels[:-1], 1):
        hidden = keras.layers.Dense(kernel.shape[1], network.activation, dtype=PRECISION, name=f"hidden_{depth}")
        x = hidden(x)
        hidden.set_weights([kernel, network.biases[depth]])
    output = keras.layers.Dense(network.width, dtype=PRECISION, name="scores")
    x = output(x)
    output.set_weights([network.kernels[-1] * factor, network.intercepts])
    return x
