"""Noise-contrastive estimation, after Mnih and Teh (2012)."""

import math
from collections.abc import Sequence
from typing import Any, override

import numpy as np

from keras_nlp_basics.corpus.frequencies import noise_distribution
from keras_nlp_basics.layers.common import Config, Shape, Tensor, add_array, gather_rows, serializable
from keras_nlp_basics.layers.output_layer import CountedOutputLayer, against_noise, logistic_loss

_LEAST_PROBABILITY = 1e-30


@serializable
class NoiseContrastiveLoss(CountedOutputLayer):
    """The loss of telling the word from k draws of a noise distribution q, by the logit h . u + b - log(k q).

    Unlike negative sampling, it makes h . u + b approach the word's log probability.

    Args:
        counts: How often each word occurs, in order of id.
        noise_exponent: q is proportional to the counts to this power. It must be the pipeline's.
        **kwargs: Those of `keras.layers.Layer`.

    Input shape:
        `hidden[..., dim]`, `word[...]` and `negatives[..., k]`; `OutputLayer` gives the other ways to call it.

    Output shape:
        `[...]`.

    Examples:
        >>> from keras import ops
        >>> loss = NoiseContrastiveLoss([5, 5, 5])(ops.ones((1, 8)), ops.array([0]), ops.array([[1]]))
        >>> round(float(loss[0]), 3)  # 2 log 2 before training
        1.386
    """

    def __init__(self, counts: Sequence[int] | np.ndarray, noise_exponent: float = 0.75, **kwargs: Any) -> None:
        super().__init__(counts, **kwargs)
        self.noise_exponent = noise_exponent

    @override
    def build(self, hidden_shape: Shape) -> None:
        super().build(hidden_shape)
        log_noise = np.log(noise_distribution(self.counts, self.noise_exponent) + _LEAST_PROBABILITY)[:, None]
        # Starting as the noise distribution keeps the first gradients small.
        self.bias = add_array(self, "bias", log_noise, trainable=True)
        self.log_noise = add_array(self, "log_noise", log_noise)

    @override
    def pair_losses(self, hidden: Tensor, word: Tensor, negatives: Tensor) -> Tensor:
        rows, signs = against_noise(word, negatives)
        shift = gather_rows(self.bias, rows) - gather_rows(self.log_noise, rows) - math.log(negatives.shape[-1])
        return logistic_loss(self.scores(hidden, rows) + shift, signs)

    @override
    def get_config(self) -> Config:
        return super().get_config() | {"noise_exponent": self.noise_exponent}
