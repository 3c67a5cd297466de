"""The calling convention of every layer that predicts a word from a hidden vector."""

from collections.abc import Sequence
from typing import Any, override

import keras
import numpy as np
from keras import ops

from keras_nlp_basics.layers.common import Config, Shape, Tensor, gather_rows
from keras_nlp_basics.layers.sample_weights import sample_weight_would_be_lost


class OutputLayer(keras.layers.Layer):
    """The base of the layers that give each word's loss, and add the weighted mean of those to the model's loss.

    A subclass defines `pair_losses`. Under mixed precision, only the products are in half precision.

    Args:
        vocabulary_size: The number of words, which is that of the rows of the weight `table`.
        **kwargs: Those of `keras.layers.Layer`.

    Call arguments:
        hidden: `[..., dim]`. Masked vectors count for nothing.
        word: Integers `[...]`. A negative one is padding.
        negatives: Integers `[..., k]`, for the layers that contrast a word with noise.
        weights: `[...]`, optional. It scales each loss. Keras would not apply the `sample_weight` of `fit` to a
            layer's loss, so that is refused: make this an input of the model in its place.

    Output shape:
        `[...]`, with 0 for padding.

    Tiles are a second way to call it: `hidden[tiles, neighbours, dim]`, `word[tiles, centres]` and
    `weights[tiles, centres, neighbours]`. Each word is then predicted from each hidden vector of its tile, and its
    weighted losses are summed.

    Examples:
        >>> class Quadratic(OutputLayer):
        ...     def pair_losses(self, hidden, word, negatives):
        ...         return ops.square(1 - self.scores(hidden, word[..., None])[..., 0, :])
        >>> Quadratic(50)(ops.ones((2, 8)), ops.array([3, -1])).numpy().tolist()
        [1.0, 0.0]
    """

    def __init__(self, vocabulary_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.vocabulary_size = vocabulary_size

    @override
    def build(self, hidden_shape: Shape) -> None:
        shape = self.vocabulary_size, hidden_shape[-1]
        self.table = self.add_weight(shape=shape, initializer="zeros", autocast=False, name="table")

    @override
    def call(
        self, hidden: Tensor, word: Tensor, negatives: Tensor = None, weights: Tensor = None, hidden_mask: Tensor = None
    ) -> Tensor:
        word = ops.cast(word, "int32")
        in_tiles = weights is not None and len(weights.shape) > len(word.shape)
        if not in_tiles:
            return self._report(self.word_losses(hidden, word, negatives), word, weights, hidden_mask)
        weights = ops.cast(weights, self.variable_dtype) * ops.cast(word >= 0, self.variable_dtype)[..., None]
        losses = ops.sum(self.pair_losses(hidden, word, negatives) * weights, axis=-1)
        self._add_mean(losses, weights)
        return losses

    def _report(self, losses: Tensor, word: Tensor, weights: Tensor, mask: Tensor) -> Tensor:
        """Weigh one loss for each word, and add their mean to the model's."""
        factors = ops.cast(word >= 0, losses.dtype)
        if weights is not None:
            factors *= ops.cast(weights, losses.dtype)
        # A layer that pools a sequence may have passed on the mask of its steps, which is not that of the words.
        if mask is not None and len(mask.shape) == len(word.shape):
            factors *= ops.cast(mask, losses.dtype)
        losses = losses * factors
        self._add_mean(losses, factors)
        return losses

    def _add_mean(self, weighted_losses: Tensor, weights: Tensor) -> None:
        if sample_weight_would_be_lost():
            raise ValueError(
                f"Keras does not apply `sample_weight` to the loss of {type(self).__name__}. "
                "Make the weights an input of the model, and call the layer with `weights=`."
            )
        self.add_loss(ops.divide_no_nan(ops.sum(weighted_losses), ops.sum(weights)))

    def word_losses(self, hidden: Tensor, word: Tensor, negatives: Tensor = None) -> Tensor:
        """Compute each word's loss as outside training, and add nothing to the model's.

        Args:
            hidden: `[..., dim]`.
            word: `[...]`.
            negatives: `[..., k]`, for the layers that need them.

        Returns:
            `[...]`.
        """
        if negatives is not None:
            negatives = negatives[..., None, :]
        return self.pair_losses(hidden[..., None, :], word[..., None], negatives)[..., 0, 0]

    def pair_losses(self, hidden: Tensor, word: Tensor, negatives: Tensor) -> Tensor:
        """Compute the loss of predicting each of some words from each of some hidden vectors.

        Args:
            hidden: `[..., vectors, dim]`.
            word: `[..., words]`.
            negatives: `[..., words, k]`, or None.

        Returns:
            `[..., words, vectors]`.
        """
        raise NotImplementedError

    def scores(self, hidden: Tensor, rows: Tensor) -> Tensor:
        """Multiply hidden vectors by some rows of the table.

        Args:
            hidden: `[..., vectors, dim]`.
            rows: `[..., words, m]`: the numbers of m rows for each word.

        Returns:
            `[..., words, m, vectors]`.
        """
        *groups, word_count, row_count = ops.shape(rows)
        vectors = gather_rows(self.table, ops.reshape(rows, (*groups, word_count * row_count)))
        return ops.reshape(self._products(vectors, hidden), (*groups, word_count, row_count, ops.shape(hidden)[-2]))

    def _products(self, left: Tensor, right: Tensor) -> Tensor:
        """`left[..., a, dim]` times the transpose of `right[..., b, dim]`, as `[..., a, b]` in full precision."""
        left = ops.cast(left, self.compute_dtype)
        right = ops.cast(right, self.compute_dtype)
        if right.shape[-2] == 1:  # A batch of matrix-vector products is slow on a CPU.
            products = ops.sum(left * right, axis=-1, keepdims=True)
        else:
            products = ops.matmul(left, ops.swapaxes(right, -1, -2))
        return ops.cast(products, self.variable_dtype)

    @override
    def compute_mask(self, hidden: Tensor, previous_mask: Tensor = None) -> None:
        return None  # The losses have had it applied.

    @override
    def compute_output_shape(self, hidden_shape: Shape, word_shape: Shape) -> Shape:
        return word_shape

    @override
    def compute_output_spec(self, hidden: Tensor, word: Tensor, *args: Any, **kwargs: Any) -> keras.KerasTensor:
        return keras.KerasTensor(word.shape, self.variable_dtype)

    @override
    def get_config(self) -> Config:
        return super().get_config() | {"vocabulary_size": self.vocabulary_size}


class CountedOutputLayer(OutputLayer):
    """An output layer that is shaped by how often each word occurs.

    Args:
        counts: How often each word occurs, in order of id.
        **kwargs: Those of `keras.layers.Layer`.
    """

    def __init__(self, counts: Sequence[int] | np.ndarray, **kwargs: Any) -> None:
        super().__init__(len(counts), **kwargs)
        self.counts = np.asarray(counts, np.int64)

    @override
    def get_config(self) -> Config:
        config = super().get_config() | {"counts": self.counts.tolist()}
        del config["vocabulary_size"]
        return config


def logistic_loss(scores: Tensor, signs: Tensor) -> Tensor:
    """Sum -log sigmoid(sign x score) over some yes-or-no decisions.

    Args:
        scores: `[..., decisions, vectors]`.
        signs: `[..., decisions]`: 1 for yes, -1 for no, and 0 for a decision to leave out.

    Returns:
        `[..., vectors]`.
    """
    signs = ops.cast(signs, scores.dtype)[..., None]
    margins = signs * scores
    # -log sigmoid(m) = max(-m, 0) + log(1 + exp(-|m|)). `ops.softplus` is several times slower, and `ops.abs` has the
    # wrong slope at 0, where training starts.
    shortfall = ops.where(margins < 0, -margins, 0)
    distance = margins + 2 * shortfall
    return ops.sum(ops.abs(signs) * (shortfall + ops.log(1 + ops.exp(-distance))), axis=-2)


def against_noise(word: Tensor, negatives: Tensor) -> tuple[Tensor, Tensor]:
    """List the decisions that tell a word from its negatives.

    Args:
        word: `[...]`.
        negatives: `[..., k]`.

    Returns:
        The rows `[..., 1 + k]` of the word and its negatives, and their signs for `logistic_loss`. A negative that is
        the word itself is left out.

    Raises:
        ValueError: If there are no negatives.
    """
    if negatives is None:
        raise ValueError("This layer contrasts each word with noise: call it as layer(hidden, word, negatives).")
    word = word[..., None]
    negatives = ops.cast(negatives, "int32")
    signs = ops.concatenate([ops.ones_like(word), -ops.cast(negatives != word, "int32")], axis=-1)
    return ops.concatenate([word, negatives], axis=-1), signs
