"""A softmax that trains on a sample of the vocabulary, after Bengio and Senécal (2008)."""

from collections.abc import Sequence
from typing import Any, Self, override

import keras
import numpy as np
from keras import ops

from keras_nlp_basics.corpus.frequencies import noise_distribution
from keras_nlp_basics.layers.common import Config, Shape, Tensor, add_array, gather_rows, serializable
from keras_nlp_basics.layers.lookup import Lookup
from keras_nlp_basics.layers.output_layer import CountedOutputLayer

_NOISE_EXPONENT = 0.6
_GROUPS = 8  # With one set of samples for all, the noise in the table's gradient would not average out.
_IMPOSSIBLE = -1e4  # A logit whose exponential is 0, and whose gradient is still finite.
_LEAST_LOG_EXPECTED = -30
_RAREST_ZIPF_COUNT = 10


@serializable
class SampledSoftmax(CountedOutputLayer):
    """The loss -log softmax(U h + b)[word], whose mean joins the model's loss.

    That is exact, except in training: then each eighth of the batch shares a sample of words, which estimates the
    softmax's sum.

    Args:
        counts: How often each word occurs, in order of id. A word with a count of 0 is impossible. A number means that
            many words, most frequent first.
        samples: The size of a sample. With 0, training is exact too.
        contrastive: Whether to train by noise-contrastive estimation, with the sample as the noise.
        tied_to: A `Lookup` whose table serves as U.
        seed: The seed of the samples.
        **kwargs: Those of `keras.layers.Layer`.

    Input shape:
        `hidden[..., dim]`, `word[...]` and optional `weights[...]`, as for `OutputLayer`.

    Output shape:
        `[...]`.

    Examples:
        >>> losses = SampledSoftmax([6, 3, 1])(ops.ones((3, 8)), ops.array([0, 1, 2]))
        >>> [round(float(p), 2) for p in ops.exp(-losses)]  # It starts as the unigram distribution.
        [0.6, 0.3, 0.1]
    """

    def __init__(
        self,
        counts: int | Sequence[int] | np.ndarray,
        samples: int = 512,
        contrastive: bool = False,
        tied_to: Lookup | None = None,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        if isinstance(counts, int):
            counts = _RAREST_ZIPF_COUNT * counts // np.arange(1, counts + 1)  # Zipf's law
        super().__init__(counts, **kwargs)
        self.samples = samples
        self.contrastive = contrastive
        self.tied_to = tied_to
        self.seed = seed
        self.seed_generator = keras.random.SeedGenerator(seed)

    @override
    def build(self, hidden_shape: Shape) -> None:
        if self.tied_to is None:
            super().build(hidden_shape)
        elif self.tied_to.dim != hidden_shape[-1]:
            raise ValueError(
                f"A tied table needs hidden vectors of its own length, {self.tied_to.dim}. Received: {hidden_shape}"
            )
        noise = noise_distribution(self.counts, _NOISE_EXPONENT)
        with np.errstate(divide="ignore"):
            log_unigrams = np.maximum(np.log(self.counts / self.counts.sum()), _IMPOSSIBLE)
            log_expected = np.maximum(np.log(self.samples * noise), _LEAST_LOG_EXPECTED)
        self.bias = add_array(self, "bias", log_unigrams[:, None], trainable=True)
        self.log_expected = add_array(self, "log_expected", log_expected[:, None])  # of a word's count in a sample
        self.cumulative = add_array(self, "cumulative", np.cumsum(noise))

    @property
    def rows(self) -> keras.Variable:
        """U: its own table, or the tied one."""
        return self.table if self.tied_to is None else self.tied_to.table

    @override
    def call(  # type: ignore[override]
        self, hidden: Tensor, word: Tensor, weights: Tensor = None, training: bool = False, hidden_mask: Tensor = None
    ) -> Tensor:
        words = ops.reshape(ops.cast(word, "int32"), (-1,))
        vectors = ops.reshape(hidden, (-1, hidden.shape[-1]))
        worth_sampling = self.samples > 0 and (self.contrastive or self.samples < self.vocabulary_size)
        if training and worth_sampling:
            losses = self._sampled_losses(vectors, words)
        else:
            losses = self.word_losses(vectors, words)
        return self._report(ops.reshape(losses, ops.shape(word)), word, weights, hidden_mask)

    @override
    def word_losses(self, hidden: Tensor, word: Tensor, negatives: Tensor = None) -> Tensor:
        return ops.logsumexp(self._logits(hidden), axis=-1) - self._own_logits(hidden, word)

    def log_probabilities(self, hidden: Tensor) -> Tensor:
        """Compute the whole distribution.

        Args:
            hidden: `[n, dim]`.

        Returns:
            `[n, words]`: the natural log of every word's probability.
        """
        return ops.log_softmax(self._logits(hidden))

    def _logits(self, hidden: Tensor) -> Tensor:
        return self._products(hidden, self.rows) + self.bias[:, 0]

    def _own_logits(self, hidden: Tensor, words: Tensor) -> Tensor:
        products = ops.sum(ops.cast(hidden, self.variable_dtype) * gather_rows(self.rows, words), axis=-1)
        return products + gather_rows(self.bias, words)[..., 0]

    def _draw_noise(self) -> Tensor:
        """`[groups, samples]`: a draw from each of equal slices of the distribution, which varies less than free draws.

        Each slice is cut again, and its parts are dealt to the groups.
        """
        draws = keras.random.uniform((self.samples, 1), seed=self.seed_generator)
        within_slice = (draws + np.arange(_GROUPS, dtype="float32") / _GROUPS) % 1
        places = np.arange(self.samples, dtype="float32")[:, None] + within_slice
        quantiles = ops.reshape(ops.transpose(places), (-1,)) / self.samples
        return ops.reshape(self._words_at(ops.cast(quantiles, self.cumulative.dtype)), (_GROUPS, self.samples))

    def _words_at(self, quantiles: Tensor) -> Tensor:
        """Invert the noise's cumulative distribution, by bisection. Under XLA, `searchsorted` compares every pair."""
        last_word = self.vocabulary_size - 1
        cumulative = ops.convert_to_tensor(self.cumulative)
        words = ops.zeros_like(quantiles, "int32")
        for bit in reversed(range(last_word.bit_length())):
            later = ops.minimum(words + (1 << bit), last_word)
            words = ops.where(ops.take(cumulative, later - 1) <= quantiles, later, words)
        return words

    def _noise_logits(self, hidden: Tensor, words: Tensor) -> Tensor:
        """`[n, samples]`: the logits of each word's sample, less the log of how often each is expected in one."""
        noise = self._draw_noise()
        count = ops.shape(words)[0]

        def grouped(rows: Tensor) -> Tensor:
            padded = ops.pad(rows, [[0, -count % _GROUPS], [0, 0]])
            return ops.reshape(padded, (_GROUPS, -1, rows.shape[1]))

        shift = gather_rows(self.bias, noise) - gather_rows(self.log_expected, noise)
        logits = self._products(grouped(hidden), gather_rows(self.rows, noise)) + ops.swapaxes(shift, 1, 2)
        is_the_word = grouped(words[:, None]) == noise[:, None]
        return ops.reshape(ops.where(is_the_word, _IMPOSSIBLE, logits), (-1, self.samples))[:count]

    def _sampled_losses(self, hidden: Tensor, words: Tensor) -> Tensor:
        own = self._own_logits(hidden, words)
        others = self._noise_logits(hidden, words)
        if self.contrastive:
            own = own - gather_rows(self.log_expected, words)[:, 0]
            return ops.softplus(-own) + ops.sum(ops.softplus(others), axis=1)
        logits = ops.concatenate([own[:, None], others], axis=1)
        return ops.sparse_categorical_crossentropy(ops.zeros_like(words), logits, from_logits=True)

    @override
    def get_config(self) -> Config:
        return super().get_config() | {
            "samples": self.samples,
            "contrastive": self.contrastive,
            "tied_to": keras.saving.serialize_keras_object(self.tied_to),
            "seed": self.seed,
        }

    @classmethod
    @override
    def from_config(cls, config: Config) -> Self:
        return cls(**config | {"tied_to": keras.saving.deserialize_keras_object(config["tied_to"])})
