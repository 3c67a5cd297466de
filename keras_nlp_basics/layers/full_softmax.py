"""The softmax over the whole vocabulary, which the other losses approximate."""

from typing import override

from keras import ops

from keras_nlp_basics.layers.common import Tensor, serializable
from keras_nlp_basics.layers.output_layer import OutputLayer


@serializable
class FullSoftmax(OutputLayer):
    """The loss -log softmax(U h)[word]. Each hidden vector costs the whole table. It takes `OutputLayer`'s arguments.

    Input shape:
        `hidden[..., dim]` and `word[...]`; `OutputLayer` gives the other ways to call it.

    Output shape:
        `[...]`.

    Examples:
        >>> round(float(ops.exp(FullSoftmax(50)(ops.ones((1, 8)), ops.array([3])))[0]))
        50
    """

    @override
    def pair_losses(self, hidden: Tensor, word: Tensor, negatives: Tensor) -> Tensor:
        normalizer = ops.logsumexp(self._products(hidden, self.table), axis=-1)
        return normalizer[..., None, :] - self.scores(hidden, word[..., None])[..., 0, :]
