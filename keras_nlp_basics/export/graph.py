"""What the SavedModels of all families share."""

from collections.abc import Callable
from pathlib import Path

import tensorflow as tf

TOP = 10
Outputs = dict[str, tf.Tensor]


def fixed(values: object) -> tf.Variable:
    """Arrays are variables, since a graph would hold a constant once for each use, and only up to 2 GB."""
    return tf.Variable(values, trainable=False)


class Graph(tf.Module):
    def methods(self) -> dict[str, Callable[[tf.Tensor], Outputs]]:
        """The signatures. Each takes a batch of strings, and returns a row for each."""
        raise NotImplementedError

    def save(self, folder: Path) -> None:
        strings = [tf.TensorSpec([None], tf.string)]
        signatures = {name: tf.function(method, strings, autograph=False) for name, method in self.methods().items()}
        options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
        try:
            tf.saved_model.save(self, str(folder), signatures, options)
        except tf.errors.OpError as error:
            raise OSError(
                f"cannot write the SavedModel: {error.message.split(';')[-1].split('[')[0].strip()}"
            ) from None
