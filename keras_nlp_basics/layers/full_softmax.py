"""The softmax over the whole vocabulary, which the other losses approximate."""

from keras import ops

from keras_nlp_basics.layers.common import Tensor, serializable
from keras_nlp_basics.layers.output_layer import OutputLayer


@serializable
class FullSoftmax(OutputLayer):
    """-log softmax(U h)[word]. Each hidden vector costs the whole table. `OutputLayer` gives the shapes.

    >>> round(float(ops.exp(FullSoftmax(50)(ops.ones((1, 8)), ops.array([3])))[0]))
    50
    """

    def pair_losses(self, hidden: Tensor, word: Tensor, negatives: Tensor) -> Tensor:
        normalizer = ops.logsumexp(ops.matmul(hidden, ops.transpose(self.table)), axis=-1)
        return normalizer[..., None, :] - self.scores(hidden, word[..., None])[..., 0, :]
