"""Trained word vectors as the first layer of another model."""

from collections.abc import Sequence
from typing import Any, override

import keras
import tensorflow as tf

from keras_nlp_basics.layers.common import Config, Shape, Tensor, sequence_mask, serializable
from keras_nlp_basics.layers.token_vectors import TokenVectors
from keras_nlp_basics.layers.word_ids import pad_ids
from keras_nlp_basics.text.tokenizer import Tokenizer


@serializable
class TextVectors(TokenVectors):
    """Turns raw strings into padded and masked sequences of vectors. `WordVectors.as_layer()` makes one.

    A text with no vectors is one step of zeros, so that pooling gives zeros.

    Args:
        tokenizer: What splits the strings.
        words: The vocabulary.
        dim: The length of a vector.
        length: The number of steps to cut or pad each text to. By default it is that of the batch's longest.
        **kwargs: Those of `TokenVectors`.

    Input shape:
        Strings `[n]` or `[n, 1]`.

    Output shape:
        `[n, length, dim]`, with a mask `[n, length]`.

    Raises:
        ValueError: If `length` is below 1.

    Examples:
        >>> import numpy as np
        >>> layer = TextVectors.from_arrays(["tea"], np.ones((1, 1)), tokenizer=Tokenizer(), length=3)
        >>> layer(["Tea, tea"]).numpy().tolist()
        [[[1.0], [1.0], [0.0]]]
    """

    def __init__(
        self, tokenizer: Tokenizer, words: Sequence[str], dim: int, length: int | None = None, **kwargs: Any
    ) -> None:
        super().__init__(words, dim, tokenizer=tokenizer, **kwargs)
        if length is not None and length < 1:
            raise ValueError(f"`length` must be at least 1, or None for the longest text's. Received: {length}")
        self.length = length

    @override
    def call(self, texts: Tensor) -> Tensor:
        vectors = super().call(texts)
        places = self._places(vectors)
        with_padding = tf.pad(vectors.values, [[1, 0], [0, 0]])
        return tf.gather(with_padding, places + 1)

    def _places(self, vectors: tf.RaggedTensor) -> tf.Tensor:
        """`[n, length]`: where each step is among the vectors, or -1 for padding."""
        return pad_ids(vectors.with_values(tf.range(tf.shape(vectors.values)[0])), self.length)

    @override
    def compute_mask(self, texts: Tensor, previous_mask: Tensor = None) -> Tensor:
        if isinstance(texts, keras.KerasTensor):
            return keras.KerasTensor((texts.shape[0], self.length), "bool")
        return sequence_mask(self._places(super().call(texts)))

    @override
    def compute_output_shape(self, texts_shape: Shape) -> Shape:
        return texts_shape[0], self.length, self.dim

    @override
    def compute_output_spec(self, texts: Tensor) -> keras.KerasTensor:
        return keras.KerasTensor(self.compute_output_shape(texts.shape), self.compute_dtype)

    @override
    def get_config(self) -> Config:
        return super().get_config() | {"length": self.length}
