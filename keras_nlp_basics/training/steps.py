"""What every training step does, and the step that works for any model."""

from abc import ABC, abstractmethod
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_nlp_basics.config import KerasConfig
from keras_nlp_basics.layers.common import Tensor
from keras_nlp_basics.training.optimizers import ROW_ADAGRAD, SparseOptimizer

Batch = dict[str, Tensor]
_FALLING_SHARE = {"linear": 1.0, "late": 0.5}  # Of the run, in which the rate falls straight to zero.


class Step(ABC):
    """Keeps the epoch's mean loss and the falling rate; a subclass makes the update."""

    steps_a_call, jit_compile = 1, False

    def __init__(self, model: keras.Model, config: KerasConfig) -> None:
        self.model, self.config = model, config
        self.optimizer = SparseOptimizer(config.rule, config.rate, config.weight_decay or 0.0)
        self.total_steps = tf.Variable(np.inf, trainable=False)
        # Single precision would stop counting after some millions of words.
        self._sums = tf.Variable(tf.zeros(2, tf.float64), trainable=False)

    @abstractmethod
    def update(self, batch: Batch, rate: Tensor) -> tuple[Tensor, Tensor]:
        """Train on a batch; return its summed loss, and the number of predictions in that sum."""

    def rate(self, before: int = 0) -> Tensor:
        """Of the next step, or an earlier one. The optimizer's own is left to callbacks; the fall applies on top."""
        rate = tf.convert_to_tensor(self.optimizer.learning_rate)
        if share := _FALLING_SHARE.get(self.config.schedule):
            left = 1 - tf.cast(self.optimizer.iterations.value - before, tf.float32) / self.total_steps
            return rate * tf.minimum(left / share, 1)
        return rate

    def __call__(self, batch: Batch) -> None:
        rate = self.rate()
        if tf.distribute.has_strategy():
            strategy = tf.distribute.get_strategy()
            sums = [strategy.reduce("sum", part, None) for part in strategy.run(self.update, (batch, rate))]
        else:
            sums = list(self.update(batch, rate))
        self._sums.assign_add([tf.cast(part, tf.float64) for part in sums])
        self.optimizer.iterations.assign_add(1)

    def mean_loss(self) -> Tensor:
        return tf.math.divide_no_nan(*tf.unstack(self._sums))

    def begin_epoch(self) -> None:
        self._sums.assign([0, 0])

    def state(self) -> list[Any]:
        """The variables and arrays that decide, with the data, what the run does next."""
        return [*self.model.variables, *self.optimizer.variables, self._sums]

    def snapshot(self) -> list[np.ndarray]:
        self.write_variables()
        return [part.copy() if isinstance(part, np.ndarray) else part.numpy() for part in self.state()]

    def restore(self, snapshot: list[np.ndarray]) -> None:
        for part, value in zip(self.state(), snapshot, strict=True):
            np.copyto(part, value) if isinstance(part, np.ndarray) else part.assign(value)
        self.read_variables()

    def read_variables(self) -> None:  # noqa: B027
        """If the step works on copies of the weights, refresh them: a callback may have changed the model."""

    def write_variables(self) -> None:  # noqa: B027
        """If the step works on copies of the weights, assign them: a callback may look at the model."""


class AutomaticStep(Step):
    """Differentiates a model that returns each example's `loss` and its number of `predictions`.

    With a `table_rate`, the `tables` are trained by Adagrad with one accumulator a row, whatever trains the rest.
    A `state` that the model returns is carried to the next batch, and its gradient is not.
    """

    steps_a_call = 8

    def __init__(
        self,
        model: keras.Model,
        config: KerasConfig,
        compiled: bool,
        tables: tuple[keras.Variable, ...] = (),
        table_rate: float | None = None,
        lanes: int = 0,
    ) -> None:
        super().__init__(model, config)
        self.jit_compile = self.optimizer.static = compiled
        self._apart = {id(table) for table in tables} if table_rate else set()
        self._table_share = (table_rate or 0) / config.rate
        self._table_optimizer = SparseOptimizer(ROW_ADAGRAD, 1.0, static=compiled)
        self._table_optimizer.build([each for each in model.trainable_variables if id(each) in self._apart])
        self.optimizer.build([each for each in model.trainable_variables if id(each) not in self._apart])
        self._carried = {"state": tf.Variable(tf.zeros((lanes, model.input["state"].shape[1])))} if lanes else {}

    def update(self, batch: Batch, rate: Tensor) -> tuple[Tensor, Tensor]:
        variables = self.model.trainable_variables
        with tf.GradientTape() as tape:
            carried = {name: tf.convert_to_tensor(value) for name, value in self._carried.items()}
            outputs = self.model(batch | carried, training=True)
            loss = tf.reduce_sum(outputs["loss"])
        predictions = tf.reduce_sum(outputs["predictions"])
        *gradients, total = _over_replicas([*tape.gradient(loss, [each.value for each in variables]), predictions])
        ordinary = []
        for variable, gradient in zip(variables, gradients, strict=True):
            if id(variable) in self._apart:
                self._table_optimizer.update_step(gradient, variable, rate * self._table_share)
            else:
                ordinary.append((variable, self.scaled(gradient, batch, total)))
        clipped = _clipped([gradient for _, gradient in ordinary], self.config.clip)
        for (variable, _), gradient in zip(ordinary, clipped, strict=True):
            self.optimizer.update_step(gradient, variable, rate)
        for name, value in self._carried.items():
            value.assign(outputs[name])
        return loss, predictions

    def scaled(self, gradient: Tensor, batch: Batch, predictions: Tensor) -> Tensor:
        """What the optimizer follows, given the gradient of the summed loss: that of the mean."""
        return times(gradient, tf.math.divide_no_nan(1.0, predictions))

    def state(self) -> list[Any]:
        return [*super().state(), *self._table_optimizer.variables, *self._carried.values()]


class SummedStep(AutomaticStep):
    """Follows the summed loss, so that a rate means what it does on a fused step, at any batch size."""

    steps_a_call = 64

    def scaled(self, gradient: Tensor, batch: Batch, predictions: Tensor) -> Tensor:
        return gradient


def times(gradient: Tensor, factor: Tensor) -> Tensor:
    if isinstance(gradient, tf.IndexedSlices):
        return tf.IndexedSlices(gradient.values * factor, gradient.indices, gradient.dense_shape)
    return gradient * factor


def _clipped(gradients: list[Tensor], longest: float) -> list[Tensor]:
    if not longest:
        return gradients
    factor = longest / tf.maximum(tf.linalg.global_norm(gradients), longest)
    return [times(gradient, factor) for gradient in gradients]


def _over_replicas(parts: list[Tensor]) -> list[Tensor]:
    """Sum each over all replicas, so that all make the same update. Of a table, only the rows in use travel."""
    if not tf.distribute.has_strategy():
        return parts
    replicas = tf.distribute.get_replica_context()
    return [
        tf.IndexedSlices(replicas.all_gather(part.values, 0), replicas.all_gather(part.indices, 0))
        if isinstance(part, tf.IndexedSlices)
        else replicas.all_reduce("sum", part)
        for part in parts
    ]
