"""CBOW's hidden layer."""

from typing import Any

import keras
from keras import ops

from keras_nlp_basics.layers.common import Tensor, serializable


@serializable
class ContextPooling(keras.layers.Layer):
    """The `mean` or `sum` of each centre's context: `vectors[g, c, d]` and `pairs[g, t, c]` give `[g, t, d]`.

    As in word2vec, gensim and fastText, every context word gets the whole gradient of the mean and not a share of it,
    so that a learning rate means here what it means there.
    """

    def __init__(self, combine: str = "mean", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if combine not in ("mean", "sum"):
            raise ValueError(f'`combine` must be "mean" or "sum". Received: {combine!r}')
        self.combine = combine

    def call(self, vectors: Tensor, pairs: Tensor) -> Tensor:
        summed = ops.matmul(pairs, vectors)
        if self.combine == "sum":
            return summed
        mean = summed / ops.maximum(ops.sum(pairs, axis=-1, keepdims=True), 1)
        return summed + ops.stop_gradient(mean - summed)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"combine": self.combine}
