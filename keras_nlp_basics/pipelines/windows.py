"""The window batch, which both training steps of skip-gram and CBOW read."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from keras_nlp_basics.config import SkipGramConfig
from keras_nlp_basics.kernels.lookup import LINE_END_ID
from keras_nlp_basics.kernels.windows import cut_windows
from keras_nlp_basics.kernels.windows import subsample as subsample_words
from keras_nlp_basics.text.corpus import Corpus
from keras_nlp_basics.text.frequencies import keep_probabilities, noise_distribution

CHUNK = 1 << 19  # Tokens that are in memory, and shuffled together, at a time.
_LINE_END = np.array([LINE_END_ID], np.int32)


def windows(
    corpus: Corpus,
    *,
    window: int = SkipGramConfig.window,
    window_side: Any = SkipGramConfig.window_side,
    fixed_window: bool = SkipGramConfig.fixed_window,
    subsample: float = 1e-3,
    negatives: int = SkipGramConfig.negatives,
    noise_exponent: float = SkipGramConfig.noise_exponent,
    batch_size: int = SkipGramConfig.batch_size,
    seed: int = SkipGramConfig.seed,
) -> tf.data.Dataset:
    """One epoch of batches of `tokens[n]`, `first[n]`, `last[n]` and `negatives[n, k]`, with n near `batch_size`.

    The context of position i is `tokens[first[i] : last[i] + 1]` without i. It stays inside one record, and is cut
    after unknown words are removed and frequent ones subsampled. Each pass over the dataset shuffles the records
    and draws anew, from the seed and the number of the pass alone.
    """
    SkipGramConfig(window=window, window_side=window_side, subsample=subsample, batch_size=batch_size, seed=seed)
    counts, cuts = corpus.vocabulary.counts, corpus.ids.cuts
    keep = keep_probabilities(counts, subsample)
    thresholds = (keep * 2**32).astype(np.uint64)
    reach = window * (window_side != "right"), window * (window_side != "left")
    # Subsampling varies the size of the batches and not their number, which Keras needs to know.
    chunks = min(math.ceil(len(corpus.ids) / CHUNK), len(cuts) - 1)
    batches = max(math.ceil(keep @ counts / chunks / batch_size), 1)

    def size_for(words: int) -> int:
        """Sizes are few, since XLA compiles once for each."""
        unit = math.ceil(batch_size / 32)
        return unit * max(math.ceil(words / batches / unit), 1)

    longest_chunk = np.sort(np.diff(cuts))[-math.ceil((len(cuts) - 1) / chunks) :].sum()
    noise = _noise_table(counts, noise_exponent, 2 * negatives * size_for(longest_chunk), seed)
    epochs = itertools.count()

    def epoch() -> Iterator[tuple[np.ndarray, ...]]:
        random = np.random.default_rng([seed, next(epochs)])
        for pieces in np.array_split(random.permutation(len(cuts) - 1), chunks):
            ids = np.concatenate([part for i in pieces for part in (corpus.ids.read(cuts[i], cuts[i + 1]), _LINE_END)])
            words, bounds = subsample_words(ids, thresholds, random.integers(2**63))
            order, size = random.permutation(len(bounds) - 1), size_for(len(words))
            batch = cut_windows(words, bounds, order, *reach, not fixed_window, random.integers(2**63), batches, size)
            yield (
                *batch,
                random.integers(len(noise) - size * negatives, size=batches) & -16,
            )  # Aligned slices are not copied.

    def with_negatives(tokens: tf.Tensor, first: tf.Tensor, last: tf.Tensor, start: tf.Tensor) -> dict[str, tf.Tensor]:
        size = tf.size(tokens, tf.int64)
        drawn = tf.reshape(tf.slice(noise, [start], [size * negatives]), [size, negatives])
        return {"tokens": tokens, "first": first, "last": last, "negatives": drawn}

    signature = (*[tf.TensorSpec((batches, None), tf.int32)] * 3, tf.TensorSpec((batches,), tf.int64))
    data = tf.data.Dataset.from_generator(epoch, output_signature=signature).prefetch(1).unbatch().map(with_negatives)
    options = tf.data.Options()
    options.autotune.enabled = False  # It has nothing to tune here, and can hold up the start of an epoch for seconds.
    return data.apply(tf.data.experimental.assert_cardinality(chunks * batches)).prefetch(2).with_options(options)


def _noise_table(counts: np.ndarray, exponent: float, least: int, seed: int) -> tf.Tensor:
    """Words in proportion to their noise probability, shuffled: a slice of it costs no random number."""
    size = max(least, 32 * len(counts), min(64 * int(counts.sum()), 1 << 22))
    ends = np.round(np.cumsum(noise_distribution(counts, exponent)) * size).astype(np.int64)
    table = np.repeat(np.arange(len(counts), dtype=np.int32), np.diff(ends, prepend=0))
    np.random.default_rng(seed).shuffle(table)
    return tf.constant(table)
