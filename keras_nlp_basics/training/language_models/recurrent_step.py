"""The automatic step of a recurrent language model."""

from typing import Any, override

import keras
import tensorflow as tf

from keras_nlp_basics.layers.common import Tensor
from keras_nlp_basics.training.steps import AutomaticStep, Batch


class RecurrentStep(AutomaticStep):
    """Carries the state of each lane on to the next batch. The gradient does not flow back through it.

    Args:
        network: What `models.rnn` returns.
        optimizer: Any Keras optimizer.
        lanes: The rows of a training batch.
        validation_lanes: The rows of a validation batch.
        **options: Those of `AutomaticStep`.
    """

    def __init__(self, network: keras.Model, optimizer: Any, lanes: int, validation_lanes: int, **options: Any) -> None:
        super().__init__(network, optimizer, **options)
        width = network.input["state"].shape[1]
        self._training_state = tf.Variable(tf.zeros((lanes, width)), trainable=False)
        self._validation_state = tf.Variable(tf.zeros((validation_lanes, width)), trainable=False)

    @override
    def measure(self, batch: Batch, training: bool = False) -> tuple[Tensor, Tensor, Any]:
        if not training and "state" in batch:  # A lone batch from the training pipeline starts afresh.
            return super().measure(batch, training)
        state = self._training_state if training else self._validation_state
        loss, count, outputs = super().measure(batch | {"state": tf.convert_to_tensor(state)}, training)
        state.assign(tf.cast(outputs["state"], state.dtype))
        return loss, count, outputs

    @override
    def state(self) -> list[Any]:
        return [self._training_state]
