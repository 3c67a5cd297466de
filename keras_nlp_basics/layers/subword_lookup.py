"""A word's vector as the mean of its own row and those of its character n-grams."""

from typing import Any

from keras import ops

from keras_nlp_basics.layers.common import Shape, Tensor, gather_rows, serializable
from keras_nlp_basics.layers.lookup import Lookup


@serializable
class SubwordLookup(Lookup):
    """Word ids `[...]` to `[..., dim]`. Assign `parts[words, width]` each word's rows of the table, padded with -1.

    As in fastText, each part gets the whole gradient of the mean, so that the word moves as a plain one would.
    """

    def __init__(self, vocabulary_size: int, dim: int, words: int, width: int, **kwargs: Any) -> None:
        super().__init__(vocabulary_size, dim, **kwargs)
        self.words, self.width = words, width

    def build(self, ids_shape: Shape) -> None:
        super().build(ids_shape)
        self.parts = self.add_weight((self.words, self.width), "zeros", "int32", trainable=False, name="parts")

    def call(self, ids: Tensor) -> Tensor:
        parts = ops.where(ids[..., None] < 0, -1, gather_rows(self.parts, ids))
        summed = ops.sum(super().call(parts), axis=-2)
        mean = summed / ops.maximum(ops.sum(ops.cast(parts >= 0, summed.dtype), axis=-1, keepdims=True), 1)
        return summed + ops.stop_gradient(mean - summed)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"words": self.words, "width": self.width}
