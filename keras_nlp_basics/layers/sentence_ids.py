"""`text.sentences` as a layer."""

from collections.abc import Sequence
from typing import Any, Self, override

import keras
import tensorflow as tf

from keras_nlp_basics.layers.common import Config, Tensor, serializable
from keras_nlp_basics.layers.graph_ops import take
from keras_nlp_basics.layers.text_layer import TextLayer, ragged_spec
from keras_nlp_basics.layers.word_ids import WordIds
from keras_nlp_basics.text.lines import INNER_BLANK_LINES, OUTER_BLANK_LINES
from keras_nlp_basics.text.sentences import END, START, UNK
from keras_nlp_basics.text.tokenizer import Tokenizer


@serializable
class SentenceIds(TextLayer):
    r"""Turns raw strings into the ids that a language model reads. Each line is a sentence, and ends in `</s>`.

    Args:
        tokenizer: What splits the lines.
        words: A language model's `vocabulary.words`, which start with `<unk>`, `<s>` and `</s>`.
        **kwargs: Those of `keras.layers.Layer`.

    Input shape:
        Strings `[n]` or `[n, 1]`.

    Output shape:
        Ragged integers `[n, tokens]`.

    Examples:
        >>> SentenceIds(Tokenizer(), ["<unk>", "<s>", "</s>", "tea"])(["Hot tea\ntea"]).to_list()
        [[0, 3, 2, 3, 2]]
    """

    def __init__(self, tokenizer: Tokenizer, words: Sequence[str], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.tokenizer = tokenizer
        self.word_ids = WordIds(words, tokenizer)

    def encode_lines(self, lines: tf.Tensor) -> tf.RaggedTensor:
        """Encode strings as one sentence each.

        Args:
            lines: Strings `[n]`.

        Returns:
            Ragged ids `[n, tokens]`.
        """
        found = self.word_ids.encode(lines)
        ids = tf.maximum(found.values, UNK)
        # Typed marks are dropped, since every line gets its own.
        kept = tf.where((ids != START) & (ids != END))[:, 0]
        word_splits = tf.searchsorted(kept, found.row_splits, out_type=tf.int64)
        # Each line takes its words and one id more, which is then overwritten.
        places = tf.ragged.range(word_splits[:-1], word_splits[1:] + 1)
        ids = take(tf.pad(take(ids, kept), [[0, 1]]), places.values)
        ends = places.row_splits[1:] - 1
        return places.with_values(tf.tensor_scatter_nd_update(ids, ends[:, None], tf.fill(tf.shape(ends), END)))

    @override
    def call(self, texts: Tensor) -> tf.RaggedTensor:
        texts = tf.strings.regex_replace(tf.reshape(texts, [-1]), r"\r\n?", "\n")
        texts = tf.strings.regex_replace(texts, INNER_BLANK_LINES, "\n")
        lines = tf.strings.split(tf.strings.regex_replace(texts, OUTER_BLANK_LINES, ""), "\n")
        ids = self.encode_lines(lines.values)
        return tf.RaggedTensor.from_row_splits(ids.values, tf.gather(ids.row_splits, lines.row_splits), validate=False)

    @override
    def compute_output_spec(self, texts: Tensor) -> keras.KerasTensor:
        return ragged_spec(texts, "int32")

    @override
    def get_config(self) -> Config:
        return super().get_config() | {"tokenizer": self.tokenizer.get_config(), "words": self.word_ids.words}

    @classmethod
    @override
    def from_config(cls, config: Config) -> Self:
        config = config | {"tokenizer": Tokenizer.from_config(config["tokenizer"])}
        return cls(**config)
