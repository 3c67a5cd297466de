"""The job of skip-gram or CBOW."""

import dataclasses
import math
import zlib
from pathlib import Path
from typing import Any, override

import keras
import numpy as np
import tensorflow as tf

from keras_nlp_basics import models, pipelines
from keras_nlp_basics.config import WordVectorConfig
from keras_nlp_basics.corpus.corpus import Corpus
from keras_nlp_basics.features.subwords import Subwords, learn_subwords
from keras_nlp_basics.inference.origin import Origin
from keras_nlp_basics.inference.word_vectors import WordVectors
from keras_nlp_basics.layers.common import Tensor
from keras_nlp_basics.models.word2vec import OUTPUT, TARGET
from keras_nlp_basics.pipelines.chunks import FirstEpoch
from keras_nlp_basics.storage.manifest import KERAS_FILE
from keras_nlp_basics.training.devices import Devices
from keras_nlp_basics.training.gradients import multiply
from keras_nlp_basics.training.job import Job
from keras_nlp_basics.training.optimizers import choose_optimizer
from keras_nlp_basics.training.request import Request
from keras_nlp_basics.training.starting_vectors import assign_first_rows
from keras_nlp_basics.training.steps import Batch, SummedStep
from keras_nlp_basics.training.word_vectors.data import WordData
from keras_nlp_basics.training.word_vectors.epoch_decay import EpochDecay
from keras_nlp_basics.training.word_vectors.fused_step import FusedWord2VecStep, fused_batch_size

# A skip-gram vector predicts the centres round it, so its left context is the centres that have it on their right.
_MIRRORED = {"both": "both", "left": "right", "right": "left"}
_SAFE_USES = 32  # Of one row in one batch.
_DENSE_USES = 8  # A softmax pushes a word away about as often as that many negatives would.
_COUNTERS = 1 << 15  # Rows share counters, so that counting costs the same for any vocabulary.
_FEWEST_ADAPTIVE_STEPS = 1000  # In a run.
_SMALLEST_BATCH_SIZE = 32
_VALIDATION_BATCHES = 50
_VALIDATION_BATCH_SIZE = 2048
_WORST_LOSS_FACTOR = 20


class _DampedStep(SummedStep):
    """Word by word, a frequent row's error would shrink as it moved. Summed over a batch, it would overshoot."""

    @override
    def scale(self, gradient: Tensor, batch: Batch, count: Tensor) -> Tensor:
        if isinstance(gradient, tf.IndexedSlices):
            rows = uses = gradient.indices
        else:
            rows = tf.range(gradient.shape[0])
            tokens = tf.distribute.get_replica_context().all_gather(batch["tokens"], axis=0)
            uses = tf.tile(tokens, [_DENSE_USES])
        counters = tf.math.unsorted_segment_sum(tf.ones_like(uses, tf.float32), uses % _COUNTERS, _COUNTERS)
        excess = tf.gather(counters, rows % _COUNTERS) / _SAFE_USES
        return multiply(gradient, 1 / tf.maximum(excess, 1)[:, None])


class WordVectorJob(Job):
    """Builds skip-gram or CBOW.

    Args:
        data: The encoded corpus.
        request: The checked options.
    """

    config: WordVectorConfig

    def __init__(self, data: WordData, request: Request) -> None:
        config = self.config = data.config
        counts = data.corpus.vocabulary.counts
        self._data = data
        self.devices = Devices(config)
        self.size = data.corpus.words
        self.worst_loss = _WORST_LOSS_FACTOR * max(config.noise_words + 1, math.log(len(counts)))
        self.checksum = zlib.crc32(str(data.valid and data.valid.checksum()).encode(), data.corpus.checksum())
        self._batch_size = self._choose_batch_size(int(counts.sum()))
        self._subword_features = self._subword_parts = None
        if config.subwords:
            self._subword_features, self._subword_parts = learn_subwords(data.corpus.vocabulary, *config.subwords)

        # On a CPU, XLA speeds up plain SGD, and slows down whatever must sum repeated rows.
        is_plain_sgd = config.rule == "sgd" and not (config.weight_decay or config.clip)
        jit_compile = self.devices.jit_compile or (is_plain_sgd and not config.distribute)
        with self.devices.building():
            frozen_rows = len(data.initial_tables[0]) if config.freeze else 0
            network = getattr(models, config.kind)(counts, config, frozen_rows, self._subword_parts)
            for name, rows in zip((TARGET, OUTPUT), data.initial_tables, strict=False):
                assign_first_rows(network.get_layer(name).table, rows)
            optimizer = choose_optimizer(config, request.objects.get("optimizer"), jit_compile)
            if config.fused:
                self.step = FusedWord2VecStep(network, optimizer, config, self._batch_size)
            else:
                self.step = _DampedStep(network, optimizer, clip=config.clip, jit_compile=jit_compile)

    def _choose_batch_size(self, words: int) -> int:
        """For one replica."""
        config = self.config
        if config.fused:
            return fused_batch_size(config, words)
        size = config.batch_size_for(words, self.devices.on_gpu)
        if config.rule != "sgd" and not config.batch_size:
            # The steps of the other rules do not grow with the batch, so a small corpus needs more of them.
            often_enough = words * (config.epochs or 1) // _FEWEST_ADAPTIVE_STEPS
            size = min(size, max(often_enough, _SMALLEST_BATCH_SIZE))
        return max(size // self.devices.replicas, 2 * config.window + 1)  # No window crosses a batch.

    def _windows(
        self, corpus: Corpus, batch_size: int, subsample: float, first_epoch: FirstEpoch = 0
    ) -> tf.data.Dataset:
        config = self.config
        return pipelines.windows(
            corpus,
            window=config.window,
            window_side=_MIRRORED[config.window_side] if config.kind == "skipgram" else config.window_side,
            fixed_window=config.fixed_window,
            subsample=subsample,
            negatives=config.noise_words,
            noise_exponent=config.noise_exponent,
            batch_size=batch_size,
            seed=config.seed,
            first_epoch=first_epoch,
        )

    @override
    def callbacks(self) -> list[keras.callbacks.Callback]:
        tables = [self.step.network.get_layer(name).table for name in (TARGET, OUTPUT)]
        return [EpochDecay(tables, self.config.epoch_decay)] if self.config.epoch_decay else []

    @override
    def batches(self, replica: int, first_epoch: FirstEpoch) -> tf.data.Dataset:
        shard = self._data.corpus.shard(replica, self.devices.replicas)
        return self._windows(shard, self._batch_size, self.config.subsample or 0, first_epoch)

    @override
    def validation_batches(self) -> tf.data.Dataset | None:
        if self._data.valid is None:
            return None
        for subsample in self.config.subsample or 0, 0:  # Subsampling can leave a short text without a pair.
            batches = self._windows(self._data.valid, _VALIDATION_BATCH_SIZE, subsample)
            batches = batches.take(_VALIDATION_BATCHES).cache()
            # Only a whole pass fills the cache, and any other would draw new windows.
            if sum(np.sum(batch["last"] - batch["first"]) for batch in batches):
                break
        return batches

    @override
    def two_examples(self, batch: Batch) -> Batch:
        # One pair. With any more, one word could be another's context and negative at once.
        centre = int(np.argmax(batch["first"] < batch["last"]))
        neighbour = centre + 1 if batch["last"][centre] > centre else centre - 1
        pair = {name: tf.gather(batch[name], [centre, neighbour]) for name in ("tokens", "negatives")}
        return pair | {"first": tf.constant([0, 1]), "last": tf.constant([1, 1])}

    @override
    def finish(self, metrics: dict[str, Any], folder: Path) -> WordVectors:
        config = self.config
        corpus = self._data.corpus
        network = self.step.network
        network.save(folder / KERAS_FILE)

        target = network.get_layer(TARGET).table.numpy()
        context = None if config.loss == "hierarchical" else network.get_layer(OUTPUT).table.numpy()
        subwords = None
        if self._subword_features and self._subword_parts is not None:
            target, subwords = Subwords.from_trained(self._subword_features, self._subword_parts, target)
        # Vectors that were put into the target matrix alone are to be found there, and so are those of new words.
        only_target = context is None or len(self._data.initial_tables) == 1 or subwords
        matrix = "target" if only_target else config.default_matrix

        metrics = metrics | {
            "corpus_words": corpus.words,
            "step": "fused" if config.fused else "automatic",
            "batch_size": self._batch_size * self.devices.replicas,
        }
        origin = Origin(config.kind, dataclasses.asdict(config), metrics)
        return WordVectors(corpus.tokenizer, corpus.vocabulary, origin, target, context, matrix, subwords)
