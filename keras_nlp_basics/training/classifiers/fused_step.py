"""The fused step of the perceptron and of logistic regression."""

from typing import Any, override

import keras
import numpy as np
import tensorflow as tf

from keras_nlp_basics.classification.weights import LinearWeights
from keras_nlp_basics.models.classifiers import assign_network, network_of
from keras_nlp_basics.pipelines.feature_bags import examples_of
from keras_nlp_basics.training.steps import Batch, Step


class FusedLinearStep(Step):
    """Trains NumPy weights, since numba cannot write to a variable. The network may get their average.

    Args:
        network: What `models.perceptron` or `models.logistic` returns.
        optimizer: Holds the learning rate.
        cost: The loss whose gradient the kernel follows.
        weights: The weights to train, with their rule.
    """

    steps_per_execution = 16

    def __init__(
        self,
        network: keras.Model,
        optimizer: keras.optimizers.Optimizer,
        cost: keras.losses.Loss,
        weights: LinearWeights,
    ) -> None:
        super().__init__(network, optimizer, cost)
        self._weights = weights

    @override
    def update(self, batch: Batch, rate: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        def train(rate: float, *columns: np.ndarray) -> np.float64:
            examples = examples_of(tf.nest.pack_sequence_as(batch, columns))
            rates = np.full(examples.size, rate, np.float32)
            return np.float64(self._weights.train(examples, np.arange(examples.size), rates))

        _, _, record_weights = batch
        loss = tf.numpy_function(train, [rate, *tf.nest.flatten(batch)], tf.float64)
        return tf.ensure_shape(loss, []), tf.reduce_sum(record_weights)

    @override
    def state(self) -> list[Any]:
        weights = self._weights
        is_averaged = len(weights.lagged) > 0
        return [weights.seen, weights.table, weights.lagged] if is_averaged else [weights.seen]

    @override
    def read_variables(self) -> None:
        self._weights.assign(network_of(self.network, self._weights.shape))

    @override
    def write_variables(self) -> None:
        assign_network(self.network, self._weights.network())
