"""Training steps. Either kind stands in for a model's `train_step`, under Keras's own `fit`."""

from abc import ABC, abstractmethod

import keras
import tensorflow as tf

Batch = dict[str, tf.Tensor]
_SAFE_REPEATS = 32
_DENSE_USES = 8  # A softmax pushes a word away about as often as that many negatives would.
_COUNTERS = 1 << 15  # Rows share counters, so that counting costs the same for any vocabulary.


class Step(ABC):
    """Keeps the epoch's mean loss and the falling rate; a subclass makes the update."""

    steps_per_execution, jit_compile = 1, False
    steady_share = 0.0  # Of the run, before the rate starts its straight fall to zero.

    def __init__(self, model: keras.Model, total_steps: int, optimizer: keras.optimizers.Optimizer) -> None:
        self.model, self.optimizer, self._total_steps = model, optimizer, total_steps
        # Single precision would stop counting after some millions of words.
        self._sums = tf.Variable(tf.zeros(2, tf.float64), trainable=False)

    @abstractmethod
    def update(self, batch: Batch, rate: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Train on a batch; return its summed loss, and the number of predictions in that sum."""

    def __call__(self, batch: Batch) -> dict[str, tf.Tensor]:
        # The optimizer's own rate is left to users' callbacks, and the decay applies on top of it.
        left = 1 - tf.cast(self.optimizer.iterations.value, tf.float32) / self._total_steps
        rate = self.optimizer.learning_rate * tf.minimum(left / (1 - self.steady_share), 1)
        self._sums.assign_add([tf.cast(part, tf.float64) for part in self.update(batch, rate)])
        self.optimizer.iterations.assign_add(1)
        return {"loss": self.mean_loss()}

    def mean_loss(self) -> tf.Tensor:
        return tf.math.divide_no_nan(*tf.unstack(self._sums))

    def begin_epoch(self) -> None:
        self._sums.assign([0, 0])

    def read_variables(self) -> None:  # noqa: B027
        """If the step works on copies of the weights, refresh them: a callback may have changed the model."""

    def write_variables(self) -> None:  # noqa: B027
        """If the step works on copies of the weights, assign them: a callback may look at the model."""


class AutomaticStep(Step):
    """Plain SGD on the model's summed loss, by automatic differentiation, touching only the rows in the batch."""

    steps_per_execution, jit_compile = 64, True

    def update(self, batch: Batch, rate: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        variables = [variable.value for variable in self.model.trainable_variables]
        with tf.GradientTape() as tape:
            outputs = self.model(batch, training=True)
            loss = tf.reduce_sum(outputs["loss"])
        for variable, gradient in zip(variables, tape.gradient(loss, variables), strict=True):
            if isinstance(gradient, tf.IndexedSlices):
                rates = _capped(rate, gradient.indices, gradient.indices)
                variable.scatter_sub(tf.IndexedSlices(rates * gradient.values, gradient.indices))
            else:
                variable.assign_sub(
                    _capped(rate, tf.range(variable.shape[0]), tf.tile(batch["tokens"], [_DENSE_USES])) * gradient
                )
        return loss, tf.reduce_sum(outputs["predictions"])


def _capped(rate: tf.Tensor, rows: tf.Tensor, uses: tf.Tensor) -> tf.Tensor:
    """The rate for each row, lowered for one that is used many times.

    Word by word, a frequent row's error would shrink as it moved; summed over a batch, its updates overshoot.
    """
    repeats = tf.math.unsorted_segment_sum(tf.ones_like(uses, tf.float32), uses % _COUNTERS, _COUNTERS)
    return (rate / tf.maximum(tf.gather(repeats, rows % _COUNTERS) / _SAFE_REPEATS, 1))[:, None]
