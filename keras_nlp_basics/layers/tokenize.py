"""The tokenizer as a layer."""

from typing import Any, Self, override

import keras
import tensorflow as tf

from keras_nlp_basics.layers.common import Config, Tensor, serializable
from keras_nlp_basics.layers.graph_tokenizer import GraphTokenizer
from keras_nlp_basics.layers.text_layer import TextLayer, ragged_spec
from keras_nlp_basics.text.tokenizer import Tokenizer


@serializable
class Tokenize(TextLayer):
    """Splits raw strings into tokens, as a `Tokenizer` does. A line break counts as a space.

    Args:
        tokenizer: A model's `tokenizer`, or a new one. It is saved with the layer.
        **kwargs: Those of `keras.layers.Layer`.

    Input shape:
        Strings `[n]` or `[n, 1]`.

    Output shape:
        Ragged strings `[n, tokens]`.

    Examples:
        >>> Tokenize(Tokenizer())(["Hot tea!", ""]).to_list()
        [[b'hot', b'tea', b'!'], []]
    """

    def __init__(self, tokenizer: Tokenizer, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.tokenizer = tokenizer
        self._split = GraphTokenizer(tokenizer)

    @override
    def call(self, texts: Tensor) -> tf.RaggedTensor:
        return self._split(tf.reshape(texts, [-1]))

    @override
    def compute_output_spec(self, texts: Tensor) -> keras.KerasTensor:
        return ragged_spec(texts, "string")

    @override
    def get_config(self) -> Config:
        return super().get_config() | {"tokenizer": self.tokenizer.get_config()}

    @classmethod
    @override
    def from_config(cls, config: Config) -> Self:
        return cls(**config | {"tokenizer": Tokenizer.from_config(config["tokenizer"])})
