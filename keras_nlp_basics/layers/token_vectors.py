"""Word vectors, with any subwords, as a layer."""

from collections.abc import Sequence
from typing import Any, Self, override

import keras
import numpy as np
import tensorflow as tf

from keras_nlp_basics.features.subwords import Subwords
from keras_nlp_basics.layers.common import Config, Tensor, gather_rows, records_of, serializable
from keras_nlp_basics.layers.graph_ops import row_ids
from keras_nlp_basics.layers.lookup import Lookup
from keras_nlp_basics.layers.ngram_counts import NgramCounts
from keras_nlp_basics.layers.text_layer import TextLayer, ragged_rows, ragged_spec
from keras_nlp_basics.layers.tokenize import Tokenize
from keras_nlp_basics.layers.word_ids import WordIds
from keras_nlp_basics.text.tokenizer import Tokenizer


@serializable
class TokenVectors(TextLayer):
    """Gives each token its vector. The vectors are the weight `lookup.table`, and start at zero.

    Args:
        words: The vocabulary, as for `WordIds`.
        dim: The length of a vector.
        ngrams: Character n-grams. With them, any other token is the mean of its rows of `ngram_lookup.table`.
        keep_unknown: Whether a token that has no vector gets zeros. Otherwise it is left out.
        tokenizer: With one, the layer takes raw strings. Without `ngrams`, that is faster than `Tokenize` before it.
        **kwargs: Those of `keras.layers.Layer`.

    Input shape:
        Ragged strings `[n, tokens]`, from `Tokenize`; or with a tokenizer, strings `[n]` or `[n, 1]`.

    Output shape:
        Ragged `[n, tokens, dim]`.

    Examples:
        >>> layer = TokenVectors.from_arrays(["hot", "tea"], np.eye(2))
        >>> layer(tf.ragged.constant([["tea", "is", "hot"], []])).to_list()
        [[[0.0, 1.0], [1.0, 0.0]], []]
    """

    def __init__(
        self,
        words: Sequence[str],
        dim: int,
        ngrams: NgramCounts | None = None,
        keep_unknown: bool = False,
        tokenizer: Tokenizer | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.dim = dim
        self.keep_unknown = keep_unknown
        self.tokenizer = tokenizer
        self.tokenize = Tokenize(tokenizer) if tokenizer else None
        self.word_ids = WordIds(words, tokenizer if ngrams is None else None)
        self.lookup = self._new_table(len(words))
        self.ngrams = ngrams
        if ngrams is not None:
            self.ngram_lookup = self._new_table(len(ngrams.features))

    def _new_table(self, rows: int) -> Lookup:
        lookup = Lookup(rows, self.dim, "zeros", trainable=self.trainable, dtype=self.dtype_policy)
        lookup.build(())
        return lookup

    @classmethod
    def from_arrays(
        cls, words: Sequence[str], vectors: np.ndarray, subwords: Subwords | None = None, **kwargs: Any
    ) -> Self:
        """Make a layer that holds a copy of some vectors.

        Args:
            words: The vocabulary.
            vectors: `[words, dim]`.
            subwords: Character n-grams and their vectors, if there are any.
            **kwargs: The constructor's other arguments.

        Returns:
            The layer.
        """
        ngrams = NgramCounts(subwords.features) if subwords else None
        layer = cls(words=words, dim=vectors.shape[1], ngrams=ngrams, **kwargs)
        layer.lookup.table.assign(vectors)
        if subwords:
            layer.ngram_lookup.table.assign(subwords.table)
        return layer

    def look_up(self, tokens: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Find the vectors of a flat list of tokens.

        Args:
            tokens: Strings `[k]`.

        Returns:
            The vectors `[m, dim]` of the tokens that have one, and the places `[m]` of those tokens.
        """
        ids = self.word_ids.find(tokens)
        if self.ngrams is None:
            return self._known_vectors(ids)

        is_new = (ids < 0) & (tokens != "")
        new_places = tf.where(is_new)[:, 0]
        one_a_row = ragged_rows(tf.gather(tokens, new_places), new_places, tf.size(tokens))
        ngram_ids, _, ngram_counts = self.ngrams(one_a_row)
        owners = records_of(ngram_counts, tf.size(ngram_ids))
        built = tf.math.unsorted_segment_mean(gather_rows(self.ngram_lookup.table, ngram_ids), owners, tf.size(tokens))
        vectors = tf.where(ids[:, None] >= 0, gather_rows(self.lookup.table, ids), built)
        places = tf.where((ids >= 0) | (ngram_counts > 0))[:, 0]
        return tf.gather(vectors, places), places

    def _known_vectors(self, ids: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        places = tf.where(ids >= 0)[:, 0]
        return gather_rows(self.lookup.table, tf.gather(ids, places)), places

    @override
    def call(self, inputs: Tensor) -> tf.RaggedTensor:
        if self.ngrams is None:
            tokens = self.word_ids.encode(inputs)
            vectors, places = self._known_vectors(tokens.values)
        else:
            tokens = inputs if self.tokenize is None else self.tokenize(inputs)
            vectors, places = self.look_up(tokens.values)
        vectors = tf.cast(vectors, self.compute_dtype)
        if self.keep_unknown:
            return tokens.with_values(tf.math.unsorted_segment_sum(vectors, places, tf.size(tokens.values)))
        return ragged_rows(vectors, tf.gather(row_ids(tokens.row_splits), places), tokens.nrows())

    @override
    def compute_output_spec(self, inputs: Tensor) -> keras.KerasTensor:
        return ragged_spec(inputs, self.compute_dtype, self.dim)

    @override
    def get_config(self) -> Config:
        return super().get_config() | {
            "words": self.word_ids.words,
            "dim": self.dim,
            "ngrams": keras.saving.serialize_keras_object(self.ngrams),
            "keep_unknown": self.keep_unknown,
            "tokenizer": self.tokenizer and self.tokenizer.get_config(),
        }

    @classmethod
    @override
    def from_config(cls, config: Config) -> Self:
        ngrams = keras.saving.deserialize_keras_object(config.get("ngrams"))
        tokenizer = config["tokenizer"] and Tokenizer.from_config(config["tokenizer"])
        config = config | {"ngrams": ngrams, "tokenizer": tokenizer}
        return cls(**config)
