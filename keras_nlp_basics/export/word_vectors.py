"""The SavedModel of word vectors."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf

from keras_nlp_basics.layers.graph_tokenizer import GraphTokenizer, word_table
from keras_nlp_basics.text.tokenizer import Tokenizer

TOP = 10
STRINGS = [tf.TensorSpec([None], tf.string)]


class WordVectorsGraph(tf.Module):
    def __init__(self, tokenizer: Tokenizer, words: Sequence[str], vectors: np.ndarray) -> None:
        super().__init__()
        self.split, self.ids = GraphTokenizer(tokenizer), word_table(words)
        self.words = tf.Variable(tf.constant(tokenizer.show(words)), trainable=False)
        self.vectors = tf.Variable(vectors, trainable=False)
        self.lengths = tf.Variable(np.maximum(np.linalg.norm(vectors, axis=1), 1e-30), trainable=False)

    def embed(self, text: tf.Tensor) -> dict[str, tf.Tensor]:
        tokens = self.split(text)
        ids = self.ids[tokens.values]
        rows, known = tokens.value_rowids(), ids >= 0
        return {"vector": tf.sparse.segment_mean(self.vectors, ids[known], rows[known], num_segments=tf.size(text))}

    def similar(self, word: tf.Tensor) -> dict[str, tf.Tensor]:
        """An unknown word gets empty strings and zeros, so that it does not fail the rest of its batch."""
        tokens = self.split(word)
        spelt = tf.where(tokens.row_lengths() == 1, tf.strings.reduce_join(tokens, axis=1), word)
        ids = tf.where((exact := self.ids[word]) >= 0, exact, self.ids[spelt])
        rows, size = tf.maximum(ids, 0), self.vectors.shape[0]
        queries = tf.gather(self.vectors, rows) / tf.gather(self.lengths, rows)[:, None]
        cosines = tf.matmul(queries, self.vectors, transpose_b=True) / self.lengths
        best = tf.math.top_k(tf.where(tf.range(size) == ids[:, None], -2.0, cosines), min(TOP, size - 1))
        known = ids[:, None] >= 0
        return {
            "words": tf.where(known, tf.gather(self.words, best.indices), ""),
            "similarities": tf.where(known, best.values, 0.0),
        }

    def save(self, folder: Path) -> None:
        methods = {"serving_default": self.embed, "similar": self.similar}
        signatures = {name: tf.function(method, STRINGS, autograph=False) for name, method in methods.items()}
        tf.saved_model.save(self, str(folder), signatures)
