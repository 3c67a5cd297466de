"""The Keras model whose `fit` trains every network."""

import time
from collections.abc import Callable
from typing import Any, override

import keras
import numpy as np
import tensorflow as tf

from keras_nlp_basics.layers.common import Tensor
from keras_nlp_basics.training.metrics import MeanLoss
from keras_nlp_basics.training.steps import Batch, Step

Logs = dict[str, Any]
# The share of a run, at its end, in which the rate falls straight to zero.
_FALLING_SHARE = {"linear": 1.0, "late": 0.5}


class Trainer(keras.Model):
    """A network's own layers, compiled with a fused or an automatic `train_step`.

    It is the model that callbacks see. Call `fit` on endless batches, with this `steps_per_epoch`, and then
    `update_variables`. Make it outside any distribution scope: the step brings its own reduction, because Keras's
    fails on several workers.

    Args:
        step: The training step, with its network and optimizer.
        steps_per_epoch: The batches in an epoch.
        epochs: The length of the run, over which the rate falls.
        schedule: With `linear` or `late` the rate falls. That multiplies the optimizer's rate, which callbacks may set.

    Attributes:
        steps_done: A variable that counts the steps of the run.
        calls_to_skip: Calls of `train_function` that are to do nothing. `fit` can start only at the beginning of an
            epoch, so this is how a run resumes inside one.
        seconds: The time spent in steps since this was last set.
    """

    train_function: Callable[[tf.data.Iterator], Logs] | None

    def __init__(self, step: Step, steps_per_epoch: int, epochs: int = 1, schedule: str = "constant") -> None:
        super().__init__(inputs=step.network.input, outputs=step.network.output, name=step.network.name)
        self.step = step
        self.steps_per_epoch = steps_per_epoch
        self.steps_done = tf.Variable(0, dtype=tf.int64, trainable=False)
        self.calls_to_skip = 0
        self.seconds = 0.0
        self.mean_loss = MeanLoss()
        self._variables_are_stale = False

        self._falling_share = _FALLING_SHARE.get(schedule)
        self._share_left = keras.optimizers.schedules.PolynomialDecay(1.0, steps_per_epoch * epochs, 0.0)

        scores = self.validation_metrics()
        self.compile(
            step.optimizer,
            weighted_metrics=scores or None,
            steps_per_execution=step.steps_per_execution,
            jit_compile=False,  # XLA is for the training step alone.
            auto_scale_loss=False,
        )
        if scores:  # Callbacks look up a metric's direction, which Keras knows only once the metric has been used.
            self.compute_metrics(None, tf.zeros(1), tf.zeros(1), tf.zeros(1))

    def validation_metrics(self) -> list[keras.metrics.Metric]:
        """Make the metrics that `test_step` reports beside the loss.

        Returns:
            New metrics.
        """
        return []

    @property
    @override
    def metrics(self) -> list[keras.metrics.Metric]:
        return [self.mean_loss, *(metric for metric in super().metrics if metric.name != "loss")]

    def rate_at(self, step: Tensor) -> Tensor:
        """Compute the learning rate of a step.

        Args:
            step: The number of steps before it.

        Returns:
            The optimizer's rate, times what the schedule has left of it.
        """
        rate = tf.convert_to_tensor(self.optimizer.learning_rate, tf.float32)
        if self._falling_share is None:
            return rate
        return rate * tf.minimum(self._share_left(step) / self._falling_share, 1.0)

    @override
    def train_step(self, batch: Batch) -> Logs:
        loss, count = self.step.update(batch, self.rate_at(self.steps_done))
        self.steps_done.assign_add(1)
        self.mean_loss.update_state(loss, count)
        return {"loss": self.mean_loss.result()}

    @override
    def test_step(self, batch: Batch) -> Logs:
        loss, count, _ = self.step.measure(batch)
        self.mean_loss.update_state(loss, count)
        return self.get_metrics_result()

    @override
    def make_train_function(self, force: bool = False) -> None:
        # Keras's own function always takes `steps_per_execution` steps, and so would run into the next epoch.
        if self.train_function is None or force:
            self._one_step = self.train_step
            if self.step.jit_compile:
                self._one_step = tf.function(self.train_step, jit_compile=True, autograph=False)
            self._several_steps = tf.function(self._take_steps, autograph=False)
            self.train_function = self._train

    def _train(self, iterator: tf.data.Iterator) -> Logs:
        if self.calls_to_skip:
            self.calls_to_skip -= 1
            return {"loss": self.mean_loss.result()}
        if not self._variables_are_stale:  # A callback may have changed them.
            self.step.read_variables()
        self._variables_are_stale = True
        began = time.perf_counter()
        loss = float(self._several_steps(iterator))
        self.seconds += time.perf_counter() - began
        return {"loss": loss}

    def _take_steps(self, iterator: tf.data.Iterator) -> Tensor:
        """Take `steps_per_execution` steps, or the rest of the epoch. Return the epoch's mean loss so far."""

        def take_one(steps_left: Tensor) -> list[Tensor]:
            self._one_step(iterator.get_next())
            return [steps_left - 1]

        if self.steps_per_execution == 1:
            self._one_step(iterator.get_next())
        else:
            rest_of_epoch = self.steps_per_epoch - self.steps_done % self.steps_per_epoch
            steps = tf.minimum(rest_of_epoch, self.steps_per_execution)
            tf.while_loop(lambda steps_left: steps_left > 0, take_one, [steps], parallel_iterations=1)
        return self.mean_loss.result()

    def skip_to(self, step: int) -> None:
        """Count some steps as taken, as when their weights were loaded from a backup.

        Args:
            step: The number of the next step, which is at least `steps_done`.
        """
        skipped = step - int(self.steps_done)
        if not skipped:
            return
        self.steps_done.assign(step)
        # Keras saves no random state with the weights. A layer's is its seed and a count of its draws, one a step.
        for variable in self.step.network.variables:
            if variable.name == "seed_generator_state":
                variable.assign(variable.numpy() + np.array([0, skipped], variable.dtype))

    def update_variables(self) -> None:
        """Bring the variables up to date with a fused step, which trains copies and will read them again."""
        if self._variables_are_stale:
            self.step.write_variables()
            self._variables_are_stale = False

    def snapshot(self) -> list[np.ndarray]:
        """Copy all that decides, with the data, what the run does next.

        Returns:
            The arrays that `restore` takes.
        """
        self.update_variables()
        return [part.copy() if isinstance(part, np.ndarray) else part.numpy() for part in self._state()]

    def restore(self, snapshot: list[np.ndarray]) -> None:
        """Go back to an earlier state.

        Args:
            snapshot: What `snapshot` returned then.
        """
        for part, value in zip(self._state(), snapshot, strict=True):
            if isinstance(part, np.ndarray):
                np.copyto(part, value)
            else:
                part.assign(value)
        self._variables_are_stale = False

    def _state(self) -> list[Any]:
        own = [self.steps_done, *self.mean_loss.variables]
        return [*own, *self.step.network.variables, *self.optimizer.variables, *self.step.state()]

    @override
    def save(self, *arguments: Any, **options: Any) -> None:
        # What `ModelCheckpoint` writes must open without the run, so it is the plain network.
        self.step.network.save(*arguments, **options)
