"""The input layer of a feed-forward language model."""

from keras import ops

from keras_nlp_basics.layers.common import Tensor, serializable
from keras_nlp_basics.layers.lookup import Lookup


@serializable
class LookupConcat(Lookup):
    """Ids `[batch, n]` to their vectors side by side, `[batch, n x dim]`. Padding gives zeros.

    >>> LookupConcat(1000, 8)(ops.array([[3, 7, -1]])).shape
    TensorShape([1, 24])
    """

    def call(self, ids: Tensor) -> Tensor:
        return ops.reshape(super().call(ids), (-1, ids.shape[-1] * self.dim))
