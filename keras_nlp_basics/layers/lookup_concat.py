"""The input layer of a feed-forward language model."""

from typing import override

from keras import ops

from keras_nlp_basics.layers.common import Shape, Tensor, serializable
from keras_nlp_basics.layers.lookup import Lookup


@serializable
class LookupConcat(Lookup):
    """Sets the vectors of some ids side by side. Padding gives zeros. It takes the arguments of `Lookup`.

    Input shape:
        Integers `[n, length]`.

    Output shape:
        `[n, length x dim]`.

    Examples:
        >>> LookupConcat(1000, 2, "ones")(ops.array([[-1, 7]])).numpy().tolist()
        [[0.0, 0.0, 1.0, 1.0]]
    """

    @override
    def call(self, ids: Tensor) -> Tensor:
        return ops.reshape(super().call(ids), (-1, ids.shape[-1] * self.dim))

    @override
    def compute_mask(self, ids: Tensor, previous_mask: Tensor = None) -> None:
        return None

    @override
    def compute_output_shape(self, ids_shape: Shape) -> Shape:
        count, length = ids_shape
        return count, length and length * self.dim
