"""The calling convention of every layer that predicts a word from a hidden vector."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_nlp_basics.layers.common import Shape, Tensor, gather_rows


class OutputLayer(keras.layers.Layer):
    """`layer(hidden[..., d], word[...])` returns the loss `[...]` of each word, and adds their mean to the model's.

    Layers that contrast with noise also take `negatives[..., k]`. `weights[...]` scales each loss, and a negative
    word is padding. With `hidden[g, c, d]`, `word[g, t]` and `weights[g, t, c]`, each word of a group is predicted
    from each of its hidden vectors, and the weighted losses are summed over c.
    """

    def __init__(self, vocabulary_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.vocabulary_size = vocabulary_size

    def build(self, hidden_shape: Shape) -> None:
        self.table = self.add_weight(shape=(self.vocabulary_size, hidden_shape[-1]), initializer="zeros", name="table")

    def call(self, hidden: Tensor, word: Tensor, negatives: Tensor = None, weights: Tensor = None) -> Tensor:
        word = ops.cast(word, "int32")
        real = ops.cast(word >= 0, hidden.dtype)[..., None]
        if weights is not None and len(weights.shape) > len(word.shape):
            weights = weights * real
            losses = self.pair_losses(hidden, word, negatives)
        else:
            weights = real if weights is None else weights[..., None] * real
            alone = None if negatives is None else negatives[..., None, :]
            losses = self.pair_losses(hidden[..., None, :], word[..., None], alone)[..., 0]
        return self.report(losses, weights)

    def report(self, losses: Tensor, weights: Tensor) -> Tensor:
        losses = ops.sum(losses * weights, axis=-1)
        self.add_loss(ops.divide_no_nan(ops.sum(losses), ops.sum(weights)))
        return losses

    def pair_losses(self, hidden: Tensor, word: Tensor, negatives: Tensor) -> Tensor:
        """From `hidden[..., c, d]`, `word[..., t]` and `negatives[..., t, k]`, the losses `[..., t, c]`."""
        raise NotImplementedError

    def scores(self, hidden: Tensor, rows: Tensor) -> Tensor:
        """The products `[..., t, m, c]` of `hidden[..., c, d]` with the table's `rows[..., t, m]`."""
        *groups, t, m = ops.shape(rows)
        vectors = gather_rows(self.table, ops.reshape(rows, (*groups, t * m)))
        return ops.reshape(products(vectors, hidden), (*groups, t, m, ops.shape(hidden)[-2]))

    def compute_output_shape(self, hidden_shape: Shape, word_shape: Shape) -> Shape:
        return word_shape

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"vocabulary_size": self.vocabulary_size}


class CountedOutputLayer(OutputLayer):
    """An output layer that is shaped by how often each word occurs."""

    def __init__(self, counts: Sequence[int] | np.ndarray, **kwargs: Any) -> None:
        super().__init__(len(counts), **kwargs)
        self.counts = np.asarray(counts, np.int64)

    def add_array(self, name: str, values: np.ndarray, trainable: bool = False) -> keras.Variable:
        dtype = "int32" if values.dtype.kind == "i" else None
        weight = self.add_weight(shape=values.shape, initializer="zeros", dtype=dtype, trainable=trainable, name=name)
        weight.assign(values)
        return weight

    def get_config(self) -> dict[str, Any]:
        config = super().get_config() | {"counts": self.counts.tolist()}
        del config["vocabulary_size"]
        return config


def products(left: Tensor, right: Tensor) -> Tensor:
    """`left[..., a, d]` times the transpose of `right[..., b, d]`."""
    if right.shape[-2] == 1:  # A batch of matrix-vector products is slow on a CPU.
        return ops.sum(left * right, axis=-1, keepdims=True)
    return ops.matmul(left, ops.swapaxes(right, -1, -2))


def logistic_loss(scores: Tensor, signs: Tensor) -> Tensor:
    """The sum over m of -log sigmoid(`signs[..., m]` x `scores[..., m, c]`), leaving out signs of 0."""
    signs = ops.cast(signs, scores.dtype)[..., None]
    margins = signs * scores
    # `ops.softplus` is several times slower, and `ops.abs` has the wrong slope at 0, where training starts.
    shortfall = ops.where(margins < 0, -margins, 0)
    return ops.sum(ops.abs(signs) * (shortfall + ops.log(1 + ops.exp(-margins - 2 * shortfall))), axis=-2)


def against_noise(word: Tensor, negatives: Tensor) -> tuple[Tensor, Tensor]:
    """The word and its negatives, with the signs 1 and -1; but 0 where a negative is the word itself."""
    if negatives is None:
        raise ValueError("This layer contrasts each word with noise: call it as layer(hidden, word, negatives).")
    word, negatives = word[..., None], ops.cast(negatives, "int32")
    signs = ops.concatenate([ops.ones_like(word), -ops.cast(negatives != word, "int32")], axis=-1)
    return ops.concatenate([word, negatives], axis=-1), signs
