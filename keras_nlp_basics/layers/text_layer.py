"""The base of the layers that work on strings and ragged tensors."""

from typing import Any, override

import keras
import tensorflow as tf

from keras_nlp_basics.layers.common import Tensor


class TextLayer(keras.layers.Layer):
    """A layer of TensorFlow's own ops, which is whole as soon as it is made.

    XLA cannot compile strings, so Keras runs a model that holds one without it.

    Args:
        **kwargs: Those of `keras.layers.Layer`.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_jit = False
        self.built = True

    @override
    def __call__(self, inputs: Tensor, *args: Any, **kwargs: Any) -> Any:
        # Keras would take a list of strings for several inputs.
        if isinstance(inputs, list | tuple) and not any(map(keras.ops.is_tensor, inputs)):
            inputs = tf.constant(inputs, tf.string)
        return super().__call__(inputs, *args, **kwargs)


def ragged_spec(inputs: Tensor, dtype: str, *inner_shape: int) -> keras.KerasTensor:
    """Describe a ragged output.

    Args:
        inputs: The layer's symbolic input, `[n, ...]`.
        dtype: The output's type.
        *inner_shape: The shape of each of its items.

    Returns:
        A symbolic `[n, None, *inner_shape]`.
    """
    return keras.KerasTensor((inputs.shape[0], None, *inner_shape), dtype, ragged=True)


def ragged_rows(values: tf.Tensor, rows: tf.Tensor, row_count: tf.Tensor) -> tf.RaggedTensor:
    """Group values into rows.

    Args:
        values: `[k, ...]`.
        rows: `[k]`, in ascending order: the row of each value.
        row_count: The number of rows.

    Returns:
        A ragged `[row_count, None, ...]`.
    """
    return tf.RaggedTensor.from_value_rowids(values, rows, tf.cast(row_count, rows.dtype), validate=False)
