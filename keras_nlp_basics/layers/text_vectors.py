"""Trained word vectors as the first layer of another model."""

from collections.abc import Sequence
from typing import Any, Self

import keras
import numpy as np

from keras_nlp_basics.layers.common import Shape, Tensor, serializable
from keras_nlp_basics.layers.lookup import Lookup
from keras_nlp_basics.text.tokenizer import Tokenizer


@serializable
class TextVectors(keras.layers.Layer):
    """Strings `[n]` or `[n, 1]` to the vectors `[n, longest, dim]` of their known words, padded with masked zeros.

    `WordVectors.as_layer()` makes one. It needs the TensorFlow backend.
    """

    def __init__(self, tokenizer: dict[str, Any], words: Sequence[str], dim: int, **kwargs: Any) -> None:
        from keras_nlp_basics.layers.graph_tokenizer import GraphTokenizer, word_table

        super().__init__(**kwargs)
        self.supports_jit = False
        self._convert_input_args, self._allow_non_tensor_positional_args = False, True
        self._tokenizer, self._words = Tokenizer.from_config(tokenizer), np.array(words, object)
        self._split, self._ids = GraphTokenizer(self._tokenizer), word_table(words)
        self.lookup = Lookup(len(words), dim, "zeros", trainable=self.trainable)
        self.lookup.build(())
        self.built = True

    @classmethod
    def from_vectors(cls, tokenizer: Tokenizer, words: Sequence[str], vectors: np.ndarray, **kwargs: Any) -> Self:
        layer = cls(tokenizer.get_config(), words, vectors.shape[1], **kwargs)
        layer.lookup.table.assign(vectors)
        return layer

    def _padded_ids(self, texts: Tensor) -> Tensor:
        import tensorflow as tf

        ids = self._ids.lookup(self._split(tf.reshape(tf.convert_to_tensor(texts, tf.string), [-1])))
        padded = tf.ragged.boolean_mask(ids, ids >= 0).to_tensor(-1)
        # A recurrent layer cannot take a batch with no steps.
        return tf.pad(padded, [[0, 0], [0, tf.maximum(1 - tf.shape(padded)[1], 0)]], constant_values=-1)

    def call(self, texts: Tensor) -> Tensor:
        return self.lookup(self._padded_ids(texts))

    def compute_mask(self, texts: Tensor, previous_mask: Tensor = None) -> Tensor:
        if isinstance(texts, keras.KerasTensor):
            return keras.KerasTensor((texts.shape[0], None), "bool")
        return self._padded_ids(texts) >= 0

    def compute_output_shape(self, texts_shape: Shape) -> Shape:
        return texts_shape[0], None, self.lookup.dim

    def get_config(self) -> dict[str, Any]:
        own = {"tokenizer": self._tokenizer.get_config(), "words": self._words.tolist(), "dim": self.lookup.dim}
        return super().get_config() | own
