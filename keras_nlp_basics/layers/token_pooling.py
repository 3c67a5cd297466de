"""From something for each token to something for each text."""

from typing import Any, override

import keras
import tensorflow as tf

from keras_nlp_basics.layers.common import Config, Tensor, serializable
from keras_nlp_basics.layers.text_layer import TextLayer

_REDUCTIONS = {"mean": tf.math.unsorted_segment_mean, "sum": tf.math.unsorted_segment_sum}


@serializable
class TokenPooling(TextLayer):
    """Takes the mean or the sum over each text's tokens. A text with none gives zeros.

    Args:
        combine: `"mean"` or `"sum"`.
        **kwargs: Those of `keras.layers.Layer`.

    Input shape:
        Ragged `[n, tokens, ...]`.

    Output shape:
        `[n, ...]`.

    Raises:
        ValueError: If `combine` is neither.

    Examples:
        >>> TokenPooling()(tf.ragged.constant([[1.0, 2.0], []])).numpy().tolist()
        [1.5, 0.0]
    """

    def __init__(self, combine: str = "mean", **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)
        if combine not in _REDUCTIONS:
            raise ValueError(f'`combine` must be "mean" or "sum". Received: {combine!r}')
        self.combine = combine

    @override
    def call(self, items: tf.RaggedTensor) -> tf.Tensor:
        values = items.values
        if values.dtype in (tf.float16, tf.bfloat16):  # These could not count a long text's tokens.
            values = tf.cast(values, tf.float32)
        return tf.cast(_REDUCTIONS[self.combine](values, items.value_rowids(), items.nrows()), items.dtype)

    @override
    def compute_output_spec(self, items: Tensor) -> keras.KerasTensor:
        return keras.KerasTensor((items.shape[0], *items.shape[2:]), items.dtype)

    @override
    def get_config(self) -> Config:
        return super().get_config() | {"combine": self.combine}
