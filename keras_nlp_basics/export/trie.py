"""`ngrams.trie` in standard TensorFlow ops."""

from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from keras_nlp_basics.export.graph import fixed
from keras_nlp_basics.export.language_models import Scorer, opens_sentence
from keras_nlp_basics.ngrams.trie import COLUMNS, Trie
from keras_nlp_basics.text.sentences import END, START


def _at(column: tf.Variable, nodes: tf.Tensor, dtype: tf.DType) -> tf.Tensor:
    """A node of -1 reads some other node, so the caller must mask it."""
    return tf.cast(tf.gather(column, tf.clip_by_value(nodes, 0, column.shape[0] - 1)), dtype)


class TrieScorer(Scorer):
    def __init__(self, trie: Trie) -> None:
        super().__init__()
        levels = sum(len(words) > 0 for words in trie.words)
        # A level may be empty, and then still takes the share that its contexts leave.
        self._order, self._interpolated = min(levels + 1, trie.order), float(trie.interpolated)
        self.words, self.shares, self.left, self.children = (
            [fixed(array if len(array) else np.zeros(1, array.dtype)) for array in getattr(trie, column)]
            for column in COLUMNS
        )
        self._halvings = [int(np.diff(children).max(initial=0)).bit_length() for children in trie.children]

    def _span(self, level: int, parents: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        first, stop = (_at(self.children[level - 1], parents + step, tf.int64) for step in (0, 1))
        return first, tf.where(parents >= 0, stop, first)

    def _find(self, level: int, parents: tf.Tensor, wanted: tf.Tensor) -> tf.Tensor:
        low, stop = self._span(level, parents)
        high = stop
        for _ in range(self._halvings[level - 1]):
            middle = (low + high) // 2
            above = (_at(self.words[level], middle, tf.int32) < wanted) & (low < high)
            low, high = tf.where(above, middle + 1, low), tf.where(above, high, middle)
        return tf.where((low < stop) & (_at(self.words[level], low, tf.int32) == wanted), low, -1)

    def _walk(self, ids: tf.Tensor) -> Iterator[tuple[int, tf.Tensor, tf.Tensor]]:
        nodes = tf.cast(ids, tf.int64)
        for level in range(1, self._order):
            opening = tf.constant(START if level == 1 else -1, tf.int64)
            contexts = tf.where(opens_sentence(ids), opening, tf.roll(nodes, 1, 0))
            nodes = self._find(level, contexts, ids)
            yield level, contexts, nodes

    def _left(self, level: int, contexts: tf.Tensor) -> tf.Tensor:
        return tf.where(contexts >= 0, _at(self.left[level - 1], contexts, tf.float64), 1)

    def _extended(self, level: int, nodes: tf.Tensor, lower: tf.Tensor) -> tf.Tensor:
        shares = _at(self.shares[level], nodes, tf.float64)
        return tf.where((nodes < 0) | tf.math.is_nan(shares), lower, shares + lower * self._interpolated)

    def probabilities(self, ids: tf.Tensor) -> tf.Tensor:
        probabilities = _at(self.shares[0], ids, tf.float64)
        for level, contexts, nodes in self._walk(ids):
            probabilities = self._extended(level, nodes, probabilities * self._left(level, contexts))
        return probabilities

    def distributions(self, ids: tf.Tensor) -> tf.Tensor:
        ends = tf.where(ids == END)[:, 0]
        probabilities = tf.tile(tf.cast(self.shares[0], tf.float64)[None], [tf.size(ends), 1])
        for level, contexts, _ in self._walk(ids):
            contexts = tf.gather(contexts, ends)
            nodes = tf.ragged.range(*self._span(level, contexts))
            places = tf.stack([nodes.value_rowids(), _at(self.words[level], nodes.values, tf.int64)], 1)
            probabilities *= self._left(level, contexts)[:, None]
            listed = self._extended(level, nodes.values, tf.gather_nd(probabilities, places))
            probabilities = tf.tensor_scatter_nd_update(probabilities, places, listed)
        return probabilities
