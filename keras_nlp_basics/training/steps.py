"""What every training step does, and the automatic step, which works for any model."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, override

import keras
import tensorflow as tf

from keras_nlp_basics.layers.common import Tensor
from keras_nlp_basics.training.gradients import multiply, sum_over_replicas, sum_repeated_rows
from keras_nlp_basics.training.optimizers import SparseOptimizer, has_own_schedule

Batch = Any  # A dict of tensors; or for a classifier, such a dict with its labels and weights.


class Step(ABC):
    """The body of `Trainer.train_step`.

    Args:
        network: A functional model. Unless there is a `cost`, it adds its mean loss to its `losses`, and returns the
            `count` of the terms in that mean.
        optimizer: Holds the learning rate. It is built here.
        cost: The Keras loss of a network that maps `x` to scores.

    Attributes:
        steps_per_execution: The steps in one call of the graph, between which no callback runs.
        jit_compile: Whether XLA compiles the step.
    """

    steps_per_execution = 1
    jit_compile = False

    def __init__(
        self, network: keras.Model, optimizer: keras.optimizers.Optimizer, cost: keras.losses.Loss | None = None
    ) -> None:
        self.network = network
        self.optimizer = optimizer
        self.cost = cost
        optimizer.build(network.trainable_variables)

    def measure(self, batch: Batch, training: bool = False) -> tuple[Tensor, Tensor, Any]:
        """Run the network on a batch.

        Args:
            batch: A batch of the network's pipeline.
            training: Whether dropout and sampling apply.

        Returns:
            The summed loss, the count of its terms, and the network's outputs.
        """
        if self.cost is None:
            outputs = self.network(batch, training=training)
            means = self.network.losses
            count = tf.reduce_sum(tf.cast(outputs["count"], tf.float32))
        else:
            inputs, labels, weights = batch
            outputs = self.network(inputs, training=training)
            means = [self.cost(labels, outputs, weights), *self.network.losses]
            count = tf.reduce_sum(weights)
        return count * tf.add_n([tf.cast(mean, tf.float32) for mean in means]), count, outputs

    @abstractmethod
    def update(self, batch: Batch, rate: Tensor) -> tuple[Tensor, Tensor]:
        """Train on a batch.

        Args:
            batch: A batch of the network's pipeline.
            rate: The learning rate.

        Returns:
            The summed loss, and the count of its terms.
        """

    def state(self) -> list[Any]:
        """List what a checkpoint must hold beside the network and the optimizer.

        Returns:
            Variables, and arrays that are changed in place.
        """
        return []

    def read_variables(self) -> None:  # noqa: B027
        """If the step trains copies of the weights, take them from the network."""

    def write_variables(self) -> None:  # noqa: B027
        """If the step trains copies of the weights, give them to the network."""


class AutomaticStep(Step):
    """Follows the gradient of a batch's mean loss. Make it inside the distribution scope, and run it outside.

    Args:
        network: As in `Step`.
        optimizer: Any Keras optimizer.
        cost: As in `Step`.
        clip: The greatest norm of the whole gradient, or 0 for any.
        jit_compile: Whether XLA compiles the step.
        apart: Variables that follow the summed loss and are not clipped, since their rule scales its own steps.
    """

    steps_per_execution = 8

    def __init__(
        self,
        network: keras.Model,
        optimizer: keras.optimizers.Optimizer,
        cost: keras.losses.Loss | None = None,
        *,
        clip: float = 0.0,
        jit_compile: bool = False,
        apart: Sequence[keras.Variable] = (),
    ) -> None:
        super().__init__(network, optimizer, cost)
        self.jit_compile = jit_compile
        self._clip = clip
        self._apart = {id(variable) for variable in apart}
        self._strategy = tf.distribute.get_strategy() if tf.distribute.has_strategy() else None
        if self._strategy:
            self.steps_per_execution = 1  # Replicas cannot meet inside a loop.

    @override
    def update(self, batch: Batch, rate: Tensor) -> tuple[Tensor, Tensor]:
        if self._strategy:
            # The pipeline gives a batch for each replica of this process, and all come back with the same sums.
            batches = self._strategy.experimental_distribute_values_from_function(
                lambda place: batch[place.replica_id_in_sync_group % len(batch)]
            )
            results = self._strategy.run(self._differentiate, (batches,))
            loss, count, gradients = self._strategy.experimental_local_results(results)[0]
        else:
            loss, count, gradients = self._differentiate(batch)
        self._apply(gradients, rate)
        return loss, count

    def _differentiate(self, batch: Batch) -> tuple[Tensor, Tensor, dict[int, Tensor]]:
        """The loss and count of all replicas, and the gradient to follow for each trainable variable that has one."""
        variables = self.network.trainable_variables
        with tf.GradientTape() as tape:
            loss, count, _ = self.measure(batch, training=True)
        found = tape.gradient(loss, [variable.value for variable in variables])
        loss, count = tf.unstack(sum_over_replicas(tf.stack([loss, count])))

        gradients = {index: sum_over_replicas(each) for index, each in enumerate(found) if each is not None}
        ordinary = [index for index in gradients if id(variables[index]) not in self._apart]
        followed = [self.scale(gradients[index], batch, count) for index in ordinary]
        if self._clip or not isinstance(self.optimizer, SparseOptimizer):  # Both would miscount repeated rows.
            followed = [sum_repeated_rows(gradient, self.jit_compile) for gradient in followed]
        if self._clip:
            followed, _ = tf.clip_by_global_norm(followed, self._clip)
        return loss, count, gradients | dict(zip(ordinary, followed, strict=True))

    def scale(self, gradient: Tensor, batch: Batch, count: Tensor) -> Tensor:
        """Turn the gradient of the summed loss into what the optimizer follows.

        Args:
            gradient: Of one variable, summed over all replicas.
            batch: This replica's batch.
            count: The terms in the summed loss.

        Returns:
            The gradient of the mean loss.
        """
        return multiply(gradient, tf.math.divide_no_nan(1.0, count))

    def _apply(self, gradients: dict[int, Tensor], rate: Tensor) -> None:
        optimizer = self.optimizer
        variables = [self.network.trainable_variables[index] for index in gradients]
        followed = list(gradients.values())
        if isinstance(optimizer, keras.optimizers.LossScaleOptimizer) or optimizer.loss_scale_factor:
            followed = [multiply(gradient, optimizer.scale_loss(tf.ones(()))) for gradient in followed]
        if has_own_schedule(optimizer):
            optimizer.apply(followed, variables)
            return
        # The optimizer's rate belongs to the callbacks, so the scheduled one stands in for this step only.
        own_rate = tf.identity(optimizer.learning_rate)
        optimizer.learning_rate.assign(rate)
        optimizer.apply(followed, variables)
        optimizer.learning_rate.assign(own_rate)


class SummedStep(AutomaticStep):
    """Follows the summed loss, so that a rate means what it does on a fused step, at any batch size."""

    steps_per_execution = 64

    @override
    def scale(self, gradient: Tensor, batch: Batch, count: Tensor) -> Tensor:
        return gradient
