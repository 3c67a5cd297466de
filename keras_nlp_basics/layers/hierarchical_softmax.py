"""Hierarchical softmax, after Morin and Bengio (2005), on word2vec's Huffman tree."""

from typing import override

from keras import ops

from keras_nlp_basics.corpus.frequencies import huffman_paths
from keras_nlp_basics.layers.common import Shape, Tensor, add_array, gather_rows, serializable
from keras_nlp_basics.layers.output_layer import CountedOutputLayer, logistic_loss


@serializable
class HierarchicalSoftmax(CountedOutputLayer):
    """The loss -log P(word), exactly, where P is the product of a sigmoid at each fork on the way to the word.

    It takes `counts`: how often each word occurs. Its table has a row for each fork, not for each word.

    Input shape:
        `hidden[..., dim]` and `word[...]`; `OutputLayer` gives the other ways to call it.

    Output shape:
        `[...]`.

    Examples:
        >>> losses = HierarchicalSoftmax([8, 1, 1])(ops.ones((3, 8)), ops.array([0, 1, 2]))
        >>> [round(float(p), 2) for p in ops.exp(-losses)]
        [0.5, 0.25, 0.25]
    """

    @override
    def build(self, hidden_shape: Shape) -> None:
        super().build(hidden_shape)
        self.paths = add_array(self, "paths", huffman_paths(self.counts))

    @override
    def pair_losses(self, hidden: Tensor, word: Tensor, negatives: Tensor) -> Tensor:
        forks, turns = _decode(gather_rows(self.paths, word))
        return logistic_loss(self.scores(hidden, forks), turns)

    def log_probabilities(self, hidden: Tensor) -> Tensor:
        """Compute the whole distribution.

        Args:
            hidden: `[n, dim]`.

        Returns:
            `[n, words]`: the natural log of every word's probability.
        """
        forks, turns = _decode(self.paths)
        scores = ops.take(self._products(self.table, hidden), forks, axis=0)
        return -ops.transpose(logistic_loss(scores, turns))


def _decode(paths: Tensor) -> tuple[Tensor, Tensor]:
    """The forks of some rows of `huffman_paths`, and the turn at each: 1, -1, or 0 past the end."""
    paths = ops.cast(paths, "int32")
    return ops.maximum(ops.abs(paths) - 1, 0), ops.sign(paths)
