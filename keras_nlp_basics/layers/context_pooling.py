"""CBOW's hidden layer."""

from typing import Any, override

import keras
from keras import ops

from keras_nlp_basics.layers.common import Config, Tensor, mean_with_whole_gradient, serializable


@serializable
class ContextPooling(keras.layers.Layer):
    """Takes the mean or the sum of each centre's context, in tiles from `WindowTiles`.

    As in word2vec, gensim and fastText, every context word gets the whole gradient of the mean and not a share of it,
    so that a learning rate means here what it means there.

    Args:
        combine: `"mean"` or `"sum"`.
        **kwargs: Those of `keras.layers.Layer`.

    Input shape:
        `vectors[tiles, neighbours, dim]`, of which masked ones are left out; and `pairs[tiles, centres, neighbours]`.

    Output shape:
        `[tiles, centres, dim]`.

    Raises:
        ValueError: If `combine` is neither.

    Examples:
        >>> ContextPooling()(ops.array([[[1.0], [9.0], [3.0]]]), ops.array([[[1.0, 0.0, 1.0]]])).numpy().tolist()
        [[[2.0]]]
    """

    def __init__(self, combine: str = "mean", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if combine not in ("mean", "sum"):
            raise ValueError(f'`combine` must be "mean" or "sum". Received: {combine!r}')
        self.combine = combine

    @override
    def call(self, vectors: Tensor, pairs: Tensor, vectors_mask: Tensor = None) -> Tensor:
        if vectors_mask is not None:
            pairs = pairs * ops.cast(vectors_mask, pairs.dtype)[..., None, :]
        sums = ops.matmul(pairs, vectors)
        if self.combine == "sum":
            return sums
        return mean_with_whole_gradient(sums, ops.sum(pairs, axis=-1))

    @override
    def compute_mask(self, vectors: Tensor, previous_mask: Tensor = None) -> None:
        return None  # The mask is of the neighbours, and the output of the centres.

    @override
    def get_config(self) -> Config:
        return super().get_config() | {"combine": self.combine}
