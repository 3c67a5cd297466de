"""A word's vector as the mean of its own row and those of its character n-grams."""

from typing import Any, override

import numpy as np
from keras import ops

from keras_nlp_basics.layers.common import (
    PADDING,
    Config,
    Shape,
    Tensor,
    add_array,
    gather_rows,
    mean_with_whole_gradient,
    serializable,
)
from keras_nlp_basics.layers.lookup import Lookup


@serializable
class SubwordLookup(Lookup):
    """Turns each word's id into the mean of several rows. Assign those to the weight `parts`, padded with -1.

    As in fastText, each part gets the whole gradient of the mean, so that the word moves as a plain one would.

    Args:
        vocabulary_size: The number of rows, of words and n-grams together.
        dim: The length of a row.
        words: The number of words.
        width: The most parts that a word has. `parts` is `[words, width]`.
        **kwargs: Those of `Lookup`.

    Input shape:
        Integers `[...]`.

    Output shape:
        `[..., dim]`.

    Examples:
        >>> layer = SubwordLookup(3, 1, words=2, width=2)
        >>> layer.build(())
        >>> layer.set_weights([np.array([[1.0], [2.0], [6.0]]), np.array([[0, -1], [1, 2]])])
        >>> layer(ops.array([0, 1])).numpy().tolist()
        [[1.0], [4.0]]
    """

    def __init__(self, vocabulary_size: int, dim: int, words: int, width: int, **kwargs: Any) -> None:
        super().__init__(vocabulary_size, dim, **kwargs)
        self.words = words
        self.width = width

    @override
    def build(self, ids_shape: Shape) -> None:
        super().build(ids_shape)
        self.parts = add_array(self, "parts", np.zeros((self.words, self.width), np.int64))

    @override
    def call(self, ids: Tensor) -> Tensor:
        parts = ops.where(ids[..., None] < 0, PADDING, ops.cast(gather_rows(self.parts, ids), "int32"))
        sums = ops.sum(super().call(parts), axis=-2)
        return mean_with_whole_gradient(sums, ops.sum(ops.cast(parts >= 0, sums.dtype), axis=-1))

    @override
    def get_config(self) -> Config:
        return super().get_config() | {"words": self.words, "width": self.width}
