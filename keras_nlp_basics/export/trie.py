"""`ngrams.trie` in standard TensorFlow ops."""

from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from keras_nlp_basics.export.graph import fixed
from keras_nlp_basics.export.language_models import Scorer, opens_sentence
from keras_nlp_basics.ngrams.trie import Trie
from keras_nlp_basics.text.sentences import END, START


def _at(column: tf.Variable, nodes: tf.Tensor, dtype: tf.DType = tf.float64) -> tf.Tensor:
    """A node of -1 reads some other node, so the caller must mask it."""
    # Gathering from the variable itself would make TensorFlow copy it for every search.
    return tf.cast(tf.gather(column.value(), tf.clip_by_value(nodes, 0, column.shape[0] - 1)), dtype)


def _filled(array: np.ndarray) -> tf.Variable:
    return fixed(array if len(array) else np.full(1, np.iinfo(np.int64).max).astype(array.dtype))


class TrieScorer(Scorer):
    """A node's key joins its parent and its word. A level is in order of key, so one op searches it."""

    def __init__(self, trie: Trie) -> None:
        super().__init__()
        self._order, self._interpolated, self._size = trie.order, float(trie.interpolated), len(trie.words[0])
        self.shares, self.left = list(map(_filled, trie.shares)), list(map(_filled, trie.left))
        self.keys = [
            _filled(trie.parents(level, 0, len(words)) * self._size + words)
            for level, words in enumerate(trie.words[1:], 1)
        ]

    def _place(self, level: int, keys: tf.Tensor) -> tf.Tensor:
        return tf.searchsorted(self.keys[level - 1], keys, out_type=tf.int64)

    def _walk(self, ids: tf.Tensor) -> Iterator[tuple[int, tf.Tensor, tf.Tensor]]:
        nodes = words = tf.cast(ids, tf.int64)
        opens = opens_sentence(ids)
        for level in range(1, self._order):
            contexts = tf.where(opens, tf.constant(START if level == 1 else -1, tf.int64), tf.roll(nodes, 1, 0))
            places = self._place(level, keys := contexts * self._size + words)
            nodes = tf.where(_at(self.keys[level - 1], places, tf.int64) == keys, places, -1)
            yield level, contexts, nodes

    def _left(self, level: int, contexts: tf.Tensor) -> tf.Tensor:
        return tf.where(contexts >= 0, _at(self.left[level - 1], contexts), 1)

    def _extended(self, level: int, nodes: tf.Tensor, lower: tf.Tensor) -> tf.Tensor:
        shares = _at(self.shares[level], nodes)
        return tf.where((nodes < 0) | tf.math.is_nan(shares), lower, shares + lower * self._interpolated)

    def probabilities(self, ids: tf.Tensor) -> tf.Tensor:
        probabilities = _at(self.shares[0], ids)
        for level, contexts, nodes in self._walk(ids):
            probabilities = self._extended(level, nodes, probabilities * self._left(level, contexts))
        return probabilities

    def distributions(self, ids: tf.Tensor) -> tf.Tensor:
        ends = tf.where(ids == END)[:, 0]
        probabilities = tf.tile(tf.cast(self.shares[0], tf.float64)[None], [tf.size(ends), 1])
        for level, contexts, _ in self._walk(ids):
            contexts = tf.gather(contexts, ends)
            nodes = tf.ragged.range(*(self._place(level, (contexts + k) * self._size) for k in (0, 1)))
            places = tf.stack([nodes.value_rowids(), _at(self.keys[level - 1], nodes.values, tf.int64) % self._size], 1)
            probabilities *= self._left(level, contexts)[:, None]
            listed = self._extended(level, nodes.values, tf.gather_nd(probabilities, places))
            probabilities = tf.tensor_scatter_nd_update(probabilities, places, listed)
        return probabilities
