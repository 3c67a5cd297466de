"""The vocabulary as a layer."""

from collections.abc import Sequence
from typing import Any, Self, override

import keras
import numpy as np
import tensorflow as tf

from keras_nlp_basics.layers.common import PADDING, Config, Tensor, serializable
from keras_nlp_basics.layers.graph_encoder import GraphEncoder
from keras_nlp_basics.layers.graph_tokenizer import word_table
from keras_nlp_basics.layers.text_layer import TextLayer
from keras_nlp_basics.text.tokenizer import Tokenizer


@serializable
class WordIds(TextLayer):
    """Gives each token its place in a vocabulary. An unknown token is -1, as padding is, so `Lookup` masks both.

    Args:
        words: Distinct tokens as the tokenizer gives them: a model's or a corpus's `vocabulary.words`.
        tokenizer: With one, the layer takes raw strings. That is about twice as fast as `Tokenize` before it.
        **kwargs: Those of `keras.layers.Layer`.

    Input shape:
        Ragged strings `[n, tokens]`, from `Tokenize`; or with a tokenizer, strings `[n]` or `[n, 1]`.

    Output shape:
        Integers `[n, longest]`.

    Examples:
        >>> WordIds(["hot", "tea"])(tf.ragged.constant([["tea", "is", "hot"], ["tea"]])).numpy().tolist()
        [[1, -1, 0], [1, -1, -1]]
        >>> WordIds(["hot", "tea"], Tokenizer())(["Tea, hot"]).numpy().tolist()
        [[1, -1, 0]]
    """

    def __init__(self, words: Sequence[str], tokenizer: Tokenizer | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._words = np.array(words, object)  # Keras would search a list for weights, again and again.
        self._table = word_table(words)
        self.tokenizer = tokenizer
        self._encoder = GraphEncoder(tokenizer, self.words, self._table) if tokenizer else None

    @property
    def words(self) -> list[str]:
        """The vocabulary, in order of id."""
        return list(self._words)

    def find(self, tokens: tf.Tensor) -> tf.Tensor:
        """Look tokens up, without padding.

        Args:
            tokens: Strings of any shape.

        Returns:
            Their ids, with -1 for unknown ones.
        """
        return self._table.lookup(tokens)

    def encode(self, inputs: Tensor) -> tf.RaggedTensor:
        """Do what calling the layer does, without padding.

        Args:
            inputs: As for a call.

        Returns:
            Ragged ids `[n, tokens]`.
        """
        ids, _ = self.encode_and_spell(inputs)
        return ids

    def encode_and_spell(self, inputs: Tensor) -> tuple[tf.RaggedTensor, tf.RaggedTensor]:
        """Do what `encode` does, and keep the tokens that it had to spell out.

        Args:
            inputs: As for a call.

        Returns:
            Ragged ids `[n, tokens]`; and ragged strings `[n, None]`, among which are all tokens that have parts.
        """
        if self._encoder is None:
            return inputs.with_values(self.find(inputs.values)), inputs
        return self._encoder(tf.reshape(inputs, [-1]))

    @override
    def call(self, inputs: Tensor) -> tf.Tensor:
        return pad_ids(self.encode(inputs))

    @override
    def compute_output_spec(self, inputs: Tensor) -> keras.KerasTensor:
        return keras.KerasTensor((inputs.shape[0], None), "int32")

    @override
    def get_config(self) -> Config:
        return super().get_config() | {"words": self.words, "tokenizer": self.tokenizer and self.tokenizer.get_config()}

    @classmethod
    @override
    def from_config(cls, config: Config) -> Self:
        config = config | {"tokenizer": config["tokenizer"] and Tokenizer.from_config(config["tokenizer"])}
        return cls(**config)


def pad_ids(ids: tf.RaggedTensor, length: int | None = None) -> tf.Tensor:
    """Make rows of ids equally long.

    Args:
        ids: Ragged `[n, None]`.
        length: The length to cut or pad them to. By default it is that of the longest.

    Returns:
        `[n, length]`, padded with -1.
    """
    if length:
        return ids.to_tensor(PADDING, shape=[None, length])
    padded = ids.to_tensor(PADDING)
    # A recurrent layer cannot take a batch with no steps.
    missing = tf.maximum(1 - tf.shape(padded)[1], 0)
    return tf.pad(padded, [[0, 0], [0, missing]], constant_values=PADDING)
