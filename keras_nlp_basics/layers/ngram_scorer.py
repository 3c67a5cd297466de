"""`ngrams.trie` as a layer."""

from collections.abc import Iterator, Sequence
from typing import Any, Self, override

import keras
import tensorflow as tf

from keras_nlp_basics.layers.common import Config, serializable
from keras_nlp_basics.layers.graph_ops import previous
from keras_nlp_basics.layers.key_index import ABSENT, KeyIndex, read_column
from keras_nlp_basics.layers.scorer import Scorer, opens_sentence
from keras_nlp_basics.ngrams.trie import Trie
from keras_nlp_basics.text.sentences import END, START
from keras_nlp_basics.threads import map_ahead


@serializable
class NgramScorer(Scorer):
    """A count model. It has nothing to train. `Scorer` gives the shapes, and `Trie` the meaning of the weights.

    A node's key is its parent x the number of words + its word. A level is in order of key, so a node's children
    are neighbours.

    Args:
        sizes: The number of n-grams of each order.
        interpolated: Whether the model interpolates, or else backs off.
        **kwargs: Those of `keras.layers.Layer`.

    Examples:
        >>> import keras_nlp_basics as knb
        >>> model = knb.train_language_model(["a a a"], order=1, smoothing="none")
        >>> NgramScorer.from_trie(model.trie).probabilities(tf.constant([3, 2])).numpy().tolist()
        [0.75, 0.25]
    """

    def __init__(self, sizes: Sequence[int], interpolated: bool, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.sizes = tuple(sizes)
        self.interpolated = interpolated
        self.shares = [self._new_column("shares", size) for size in sizes]
        self.backoffs = [self._new_column("backoffs", size) for size in sizes[:-1]]
        self.indexes = [KeyIndex(size) for size in sizes[1:]]

    def _new_column(self, name: str, size: int) -> keras.Variable:
        shape = (max(size, 1),)  # Nothing can be gathered from an empty level.
        return self.add_weight(
            shape=shape, initializer="zeros", dtype="float32", trainable=False, autocast=False, name=name
        )

    @classmethod
    def from_trie(cls, trie: Trie) -> Self:
        """Make a layer that holds a copy of a count model.

        Args:
            trie: The model's n-grams.

        Returns:
            The layer.
        """
        levels = trie.sorted_levels()
        layer = cls([len(shares) for shares in levels.shares], trie.interpolated)
        for weight, values in zip([*layer.shares, *layer.backoffs], [*levels.shares, *levels.backoffs], strict=True):
            if len(values):
                weight.assign(values)
        list(map_ahead(lambda level: layer.indexes[level].assign(levels.keys[level]), range(len(levels.keys))))
        return layer

    @override
    def probabilities(self, ids: tf.Tensor, at_floor: tf.Tensor | None = None) -> tf.Tensor:
        probabilities = _read(self.shares[0], ids)
        backoffs = []
        for level, contexts, nodes in self._walk(ids):
            backoffs.append(self._backoffs_of(level, contexts))
            probabilities = self._extend(level, nodes, probabilities * backoffs[-1])
        if at_floor is None:
            return probabilities
        # The floor is what the rarest word gets after contexts that it has never followed.
        unigrams = tf.cast(self.shares[0], tf.float64)
        floors = tf.reduce_min(tf.boolean_mask(unigrams, tf.range(self.sizes[0]) != START))
        for backoff in backoffs:
            floors *= tf.minimum(backoff, 1)
        return tf.where(at_floor, floors, probabilities)

    @override
    def distributions(self, ids: tf.Tensor) -> tf.Tensor:
        vocabulary_size = self.sizes[0]
        ends = tf.where(ids == END)[:, 0]
        probabilities = tf.tile(tf.cast(self.shares[0], tf.float64)[None], [tf.size(ends), 1])
        for level, all_contexts, _ in self._walk(ids):
            contexts = tf.gather(all_contexts, ends)
            probabilities *= self._backoffs_of(level, contexts)[:, None]
            index = self.indexes[level - 1]
            first_keys = contexts * vocabulary_size
            children = tf.ragged.range(index.first_from(first_keys), index.first_from(first_keys + vocabulary_size))
            words = read_column(index.keys, children.values, tf.int64) % vocabulary_size
            places = tf.stack([children.value_rowids(), words], axis=1)
            listed = self._extend(level, children.values, tf.gather_nd(probabilities, places))
            probabilities = tf.tensor_scatter_nd_update(probabilities, places, listed)
        return probabilities

    def _walk(self, ids: tf.Tensor) -> Iterator[tuple[int, tf.Tensor, tf.Tensor]]:
        """For each level above 0, the node of each token's context, and that of the n-gram which the token ends."""
        words = tf.cast(ids, tf.int64)
        opens = opens_sentence(ids)
        nodes = words
        for level in range(1, len(self.sizes)):
            first_context = tf.constant(START if level == 1 else ABSENT, tf.int64)
            contexts = tf.where(opens, first_context, previous(nodes))
            nodes = self.indexes[level - 1].find(contexts * self.sizes[0] + words)
            yield level, contexts, nodes

    def _backoffs_of(self, level: int, contexts: tf.Tensor) -> tf.Tensor:
        """The share of the probability that each context leaves to shorter ones."""
        return tf.where(contexts >= 0, _read(self.backoffs[level - 1], contexts), 1)

    def _extend(self, level: int, nodes: tf.Tensor, lower: tf.Tensor) -> tf.Tensor:
        """The probabilities on this level, given the part of each that comes from the levels below."""
        shares = _read(self.shares[level], nodes)
        listed = shares + lower if self.interpolated else shares
        return tf.where((nodes < 0) | tf.math.is_nan(shares), lower, listed)

    @override
    def get_config(self) -> Config:
        return super().get_config() | {"sizes": list(self.sizes), "interpolated": self.interpolated}


def _read(column: keras.Variable, nodes: tf.Tensor) -> tf.Tensor:
    """An absent node reads the first, so the caller must mask it."""
    return read_column(column, tf.maximum(nodes, 0), tf.float64)
