"""The weighted sum of a table's rows, for each record."""

from typing import Any

from keras import ops

from keras_nlp_basics.layers.common import Shape, Tensor, serializable
from keras_nlp_basics.layers.lookup import Lookup


@serializable
class EmbeddingBag(Lookup):
    """`layer(ids[k], values[k], lengths[n])` is `[n, dim]`. Record i has the next `lengths[i]` ids. Padding is last.

    The bias is the row of one more feature, which every record has with the value `bias_input`.

    >>> layer = EmbeddingBag(10, 1, initializer="ones")
    >>> layer(ops.array([3, 7, 3, -1]), ops.array([1.0, 2, 4, 0]), ops.array([2, 0, 1])).numpy().tolist()
    [[3.0], [0.0], [4.0]]
    """

    def __init__(self, vocabulary_size: int, dim: int, bias_input: float = 1.0, **kwargs: Any) -> None:
        super().__init__(vocabulary_size, dim, **kwargs)
        self.bias_input = bias_input

    def build(self, ids_shape: Shape) -> None:
        super().build(ids_shape)
        self.bias = self.add_weight((self.dim,), "zeros", name="bias")

    def call(self, ids: Tensor, values: Tensor, lengths: Tensor) -> Tensor:  # type: ignore[override]
        count, places = ops.shape(lengths)[0], ops.arange(ops.shape(ids)[0], dtype="int32")
        records = ops.minimum(ops.searchsorted(ops.cumsum(lengths, dtype="int32"), places, side="right"), count - 1)
        return ops.segment_sum(super().call(ids) * values[:, None], records, count) + self.bias_input * self.bias

    def compute_output_shape(self, ids_shape: Shape, values_shape: Shape, lengths_shape: Shape) -> Shape:
        return lengths_shape[0], self.dim

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"bias_input": self.bias_input}
