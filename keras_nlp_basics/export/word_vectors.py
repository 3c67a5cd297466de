"""Word vectors as a Keras model of raw strings, and as a SavedModel."""

from collections.abc import Sequence
from typing import override

import keras
import numpy as np
import tensorflow as tf

from keras_nlp_basics import layers
from keras_nlp_basics.config.serving import TOP
from keras_nlp_basics.export.graph import PRECISION, Graph, Outputs, Signature, string_variable, text_input
from keras_nlp_basics.export.halves import in_halves
from keras_nlp_basics.features.subwords import Subwords
from keras_nlp_basics.text.tokenizer import Tokenizer

_TINY = 1e-30
_BELOW_EVERY_COSINE = -2.0


class WordVectorsGraph(Graph):
    """A model from strings `[n]` to mean vectors `[n, dim]`, with a copy of some word vectors.

    Args:
        tokenizer: Their tokenizer.
        words: Their vocabulary.
        vectors: `[words, dim]`.
        subwords: Their character n-grams, if they have any.
    """

    def __init__(
        self, tokenizer: Tokenizer, words: Sequence[str], vectors: np.ndarray, subwords: Subwords | None
    ) -> None:
        text = text_input()
        look_up = layers.TokenVectors.from_arrays(
            words, vectors, subwords, tokenizer=tokenizer, dtype=PRECISION, name="vectors"
        )
        super().__init__(keras.Model(text, layers.TokenPooling("mean", name="mean")(look_up(text))))

    @override
    def signatures(self) -> dict[str, Signature]:
        vectors = self.model.get_layer("vectors")
        table = vectors.lookup.table.value
        norms = tf.Variable(tf.maximum(tf.norm(table, axis=1), _TINY), trainable=False)
        words = string_variable(vectors.tokenizer.show(vectors.word_ids.words))
        word_count = words.shape[0]
        mean_vectors = in_halves(self.model)

        def embed(text: tf.Tensor) -> Outputs:
            return {"vector": mean_vectors(text)}

        def similar(word: tf.Tensor) -> Outputs:
            """An unknown word gets empty strings and zeros, so that it does not fail the rest of its batch."""
            tokens = vectors.tokenize(word)
            respelt = (vectors.word_ids.find(word) < 0) & (tokens.row_lengths() == 1)
            word = tf.where(respelt, tf.strings.reduce_join(tokens, axis=1), word)
            found, places = vectors.look_up(word)
            queries = tf.math.unsorted_segment_sum(tf.math.l2_normalize(found, 1, _TINY), places, tf.size(word))
            known = tf.math.unsorted_segment_sum(tf.ones_like(places), places, tf.size(word))[:, None] > 0

            cosines = tf.matmul(queries, table, transpose_b=True) / norms
            is_query = tf.range(word_count) == vectors.word_ids.find(word)[:, None]
            best = tf.math.top_k(tf.where(is_query, _BELOW_EVERY_COSINE, cosines), min(TOP, word_count - 1))
            return {
                "words": tf.where(known, tf.gather(words, best.indices), ""),
                "similarities": tf.where(known, best.values, 0.0),
            }

        return {"serving_default": embed, "similar": similar}
