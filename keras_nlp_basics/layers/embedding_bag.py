"""The weighted sum of a table's rows, for each record."""

from typing import Any, override

from keras import ops

from keras_nlp_basics.layers.common import Config, Shape, Tensor, records_of, serializable
from keras_nlp_basics.layers.lookup import Lookup


@serializable
class EmbeddingBag(Lookup):
    """Multiplies sparse vectors by a table, and adds a bias.

    Args:
        vocabulary_size: The number of features.
        dim: The length of a row.
        bias_input: The bias is the row of one more feature, which every record has with this value.
        **kwargs: Those of `Lookup`.

    Input shape:
        `ids[k]`, `values[k]` and `lengths[n]`. Record i has the next `lengths[i]` ids. Padding comes last.

    Output shape:
        `[n, dim]`.

    Examples:
        >>> layer = EmbeddingBag(10, 1, initializer="ones")
        >>> layer(ops.array([3, 7, 3, -1]), ops.array([1.0, 2, 4, 0]), ops.array([2, 0, 1])).numpy().tolist()
        [[3.0], [0.0], [4.0]]
    """

    def __init__(self, vocabulary_size: int, dim: int, bias_input: float = 1.0, **kwargs: Any) -> None:
        super().__init__(vocabulary_size, dim, **kwargs)
        self.bias_input = bias_input

    @override
    def build(self, ids_shape: Shape) -> None:
        super().build(ids_shape)
        self.bias = self.add_weight(shape=(self.dim,), initializer="zeros", autocast=False, name="bias")

    @override
    def call(self, ids: Tensor, values: Tensor, lengths: Tensor) -> Tensor:  # type: ignore[override]
        # A record may have thousands of features, so they are summed in the table's own precision.
        values = ops.where(ids >= 0, ops.cast(values, self.variable_dtype), 0)
        records = records_of(lengths, ops.shape(ids)[0])
        sums = ops.segment_sum(self._rows(ids) * values[:, None], records, ops.shape(lengths)[0])
        return ops.cast(sums + self.bias_input * self.bias, self.compute_dtype)

    @override
    def compute_mask(self, ids: Tensor, previous_mask: Tensor = None) -> None:
        return None

    @override
    def compute_output_shape(  # type: ignore[override]
        self, ids_shape: Shape, values_shape: Shape, lengths_shape: Shape
    ) -> Shape:
        return lengths_shape[0], self.dim

    @override
    def get_config(self) -> Config:
        return super().get_config() | {"bias_input": self.bias_input}
