"""The Keras metrics of a run."""

from typing import override

import keras
import tensorflow as tf

from keras_nlp_basics.layers.common import Tensor


class MeanLoss(keras.metrics.Metric):
    """The mean loss of all examples so far. It counts in float64: float32 stops after some millions of words."""

    def __init__(self) -> None:
        super().__init__(name="loss", dtype="float64")
        self.total = self.add_variable((), "zeros", "float64", name="total")
        self.count = self.add_variable((), "zeros", "float64", name="count")

    @override
    def update_state(self, summed_loss: Tensor, count: Tensor) -> None:
        self.total.value.assign_add(tf.cast(summed_loss, tf.float64))
        self.count.value.assign_add(tf.cast(count, tf.float64))

    @override
    def result(self) -> Tensor:
        return tf.math.divide_no_nan(self.total.value, self.count.value)


# From the base class of each metric below, Keras's callbacks know whether more or less of it is better.


class Perplexity(keras.metrics.SparseCategoricalCrossentropy):
    """exp of the mean of -ln P, which it takes as `y_pred`."""

    def __init__(self) -> None:
        super().__init__(name="perplexity")

    @override
    def update_state(self, y_true: Tensor, y_pred: Tensor, sample_weight: Tensor = None) -> None:
        keras.metrics.Mean.update_state(self, y_pred, sample_weight)

    @override
    def result(self) -> Tensor:
        return tf.exp(super().result())


class Accuracy(keras.metrics.Accuracy):
    """The mean of shares of right answers, which it takes as `y_pred`."""

    @override
    def update_state(self, y_true: Tensor, y_pred: Tensor, sample_weight: Tensor = None) -> None:
        keras.metrics.Mean.update_state(self, y_pred, sample_weight)
