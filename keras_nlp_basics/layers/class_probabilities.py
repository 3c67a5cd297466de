"""A classifier's last step."""

from typing import Any, override

import keras
from keras import ops

from keras_nlp_basics.layers.common import Config, Shape, Tensor, serializable


@serializable
class ClassProbabilities(keras.layers.Layer):
    """Turns scores into probabilities, which stay in full precision under mixed precision.

    Args:
        multi_label: Whether each class has its own sigmoid. Otherwise the classes share a softmax, and a lone score is
            that of class 1 against class 0.
        **kwargs: Those of `keras.layers.Layer`.

    Input shape:
        `[..., classes]`, or `[..., 1]` for two exclusive classes.

    Output shape:
        `[..., classes]`.

    Examples:
        >>> ClassProbabilities()(ops.log(ops.array([[3.0]]))).numpy().round(2).tolist()
        [[0.25, 0.75]]
    """

    def __init__(self, multi_label: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.multi_label = multi_label
        self.supports_masking = True

    @override
    def call(self, scores: Tensor) -> Tensor:
        # In a SavedModel's inner function the rank is otherwise unknown, and TensorFlow warns of that.
        scores = ops.reshape(ops.cast(scores, self.variable_dtype), ops.shape(scores))
        # Keras's losses find the scores behind these two activations, and so keep their gradient when they saturate.
        if self.multi_label:
            return keras.activations.sigmoid(scores)
        if scores.shape[-1] == 1:
            scores = ops.concatenate([ops.zeros_like(scores), scores], axis=-1)
        return keras.activations.softmax(scores)

    @override
    def compute_output_spec(self, scores: Tensor) -> keras.KerasTensor:
        return keras.KerasTensor(self.compute_output_shape(scores.shape), self.variable_dtype)

    @override
    def compute_output_shape(self, scores_shape: Shape) -> Shape:
        if scores_shape[-1] == 1 and not self.multi_label:
            return *scores_shape[:-1], 2
        return scores_shape

    @override
    def get_config(self) -> Config:
        return super().get_config() | {"multi_label": self.multi_label}
