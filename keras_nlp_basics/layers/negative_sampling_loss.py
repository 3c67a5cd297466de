"""Negative sampling, after Mikolov et al. (2013)."""

from typing import override

from keras_nlp_basics.layers.common import Tensor, serializable
from keras_nlp_basics.layers.output_layer import OutputLayer, against_noise, logistic_loss


@serializable
class NegativeSamplingLoss(OutputLayer):
    """The loss -log sigmoid(h . u[word]) - sum of log sigmoid(-h . u[negative]). It takes `OutputLayer`'s arguments.

    Input shape:
        `hidden[..., dim]`, `word[...]` and `negatives[..., k]`; `OutputLayer` gives the other ways to call it.

    Output shape:
        `[...]`.

    Examples:
        >>> from keras import ops
        >>> loss = NegativeSamplingLoss(1000)(ops.ones((1, 8)), ops.array([3]), ops.array([[5, 3, 9]]))
        >>> round(float(loss[0]), 3)  # 3 log 2 before training: the word itself is no negative
        2.079
    """

    @override
    def pair_losses(self, hidden: Tensor, word: Tensor, negatives: Tensor) -> Tensor:
        rows, signs = against_noise(word, negatives)
        return logistic_loss(self.scores(hidden, rows), signs)
