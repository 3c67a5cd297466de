"""The job of a feed-forward or recurrent language model."""

import dataclasses
import math
import zlib
from pathlib import Path
from typing import Any, override

import keras
import numpy as np
import tensorflow as tf

from keras_nlp_basics import models, pipelines
from keras_nlp_basics.config import RecurrentConfig
from keras_nlp_basics.inference.neural_model import NeuralLanguageModel
from keras_nlp_basics.inference.origin import Origin
from keras_nlp_basics.models.language_model import OUTPUT, TABLE
from keras_nlp_basics.models.portable import portable
from keras_nlp_basics.pipelines.chunks import PADDING, FirstEpoch
from keras_nlp_basics.pipelines.ngram_windows import ordered_ngram_windows
from keras_nlp_basics.pipelines.sequences import lane_bounds, ordered_sequences
from keras_nlp_basics.storage.manifest import KERAS_FILE
from keras_nlp_basics.training.devices import Devices
from keras_nlp_basics.training.job import Job
from keras_nlp_basics.training.language_models.data import SentenceData
from keras_nlp_basics.training.language_models.encoder import note_unused_width, open_encoder
from keras_nlp_basics.training.language_models.recurrent_step import RecurrentStep
from keras_nlp_basics.training.metrics import Perplexity
from keras_nlp_basics.training.optimizers import choose_optimizer
from keras_nlp_basics.training.request import Request
from keras_nlp_basics.training.starting_vectors import assign_known_words
from keras_nlp_basics.training.steps import AutomaticStep, Batch
from keras_nlp_basics.training.trainer import Logs, Trainer
from keras_nlp_basics.training.update_rules import ROW_ADAGRAD

_START_SIZE = 0.2  # The root mean square of given vectors, which is about what training reaches.
_WORST_LOSS_FACTOR = 20

_VALIDATION_LOGITS = 1 << 22  # In one batch, unless that would be too few tokens.
_FEWEST_VALIDATION_TOKENS = 64
_MOST_VALIDATION_TOKENS = 2048
_VALIDATION_LANES = 32
_LONGEST_VALIDATION_UNROLL = 16


class _LanguageModelTrainer(Trainer):
    """Validates by the exact softmax, and reports the perplexity too."""

    @override
    def validation_metrics(self) -> list[keras.metrics.Metric]:
        return [Perplexity()]

    @override
    def test_step(self, batch: Batch) -> Logs:
        loss, count, outputs = self.step.measure(batch)
        self.mean_loss.update_state(loss, count)
        return self.compute_metrics(batch, batch["word"], outputs["loss"], outputs["count"])


class LanguageModelJob(Job):
    """Builds `nplm` or `rnn`.

    Args:
        data: The encoded corpus.
        request: The checked options.
    """

    trainer_class = _LanguageModelTrainer

    def __init__(self, data: SentenceData, request: Request) -> None:
        assert data.valid is not None
        config = self.config = data.config
        counts = data.corpus.vocabulary.counts
        self._corpus = data.corpus
        self._valid = data.valid
        self.devices = Devices(config)
        self.size = int(counts.sum())
        self.worst_loss = _WORST_LOSS_FACTOR * (config.samples if config.loss == "nce" else math.log(len(counts)))
        self.checksum = zlib.crc32(data.valid.data, data.corpus.checksum())
        self._batch_size = max(config.batch_size // self.devices.replicas, 1)

        with self.devices.building():
            network = self._build_network(counts, request)
            if data.start:
                words = data.corpus.tokenizer.show(data.corpus.vocabulary.words)
                assign_known_words(network.get_layer(TABLE).table, words, data.start, _START_SIZE)
            self.step = self._build_step(network, request.objects.get("optimizer"))

    def _build_network(self, counts: np.ndarray, request: Request) -> keras.Model:
        config = self.config
        build = getattr(models, config.kind)
        if getattr(config, "encoder", None) is None:
            return build(counts, config)
        self.devices.jit_compile = False  # XLA cannot compile every layer.
        encoder = open_encoder(request)
        network = build(counts, config, encoder)
        portable(network)  # One that cannot be saved is refused now, and not after its training.
        if "hidden" in request.named:
            note_unused_width(encoder, config)
        return network

    def _build_step(self, network: keras.Model, given_optimizer: Any) -> AutomaticStep:
        config = self.config
        optimizer = choose_optimizer(config, given_optimizer, self.devices.jit_compile)
        tables = []
        if config.table_learning_rate:
            tables = [network.get_layer(TABLE).table, *network.get_layer(OUTPUT).trainable_variables]
            optimizer.use_rule_for(tables, ROW_ADAGRAD, rate_factor=config.table_learning_rate / config.rate)
        options = {"clip": config.clip, "jit_compile": self.devices.jit_compile, "apart": tables}
        if not isinstance(config, RecurrentConfig):
            return AutomaticStep(network, optimizer, **options)
        lanes = self._batch_size // self._unroll
        validation_lanes = len(lane_bounds(self._valid, _VALIDATION_LANES)) - 1
        return RecurrentStep(network, optimizer, lanes, validation_lanes, **options)

    @property
    def _unroll(self) -> int:
        return min(self.config.unroll, self._batch_size)

    @override
    def batches(self, replica: int, first_epoch: FirstEpoch) -> tf.data.Dataset:
        config = self.config
        shard = self._corpus.shard(replica, self.devices.replicas).counted_as_sentences()
        shared: dict[str, Any] = {
            "running_text": config.running_text,
            "batch_size": self._batch_size,
            "seed": config.seed,
            "first_epoch": first_epoch,
        }
        if isinstance(config, RecurrentConfig):
            return pipelines.sequences(shard, unroll=self._unroll, **shared)
        return pipelines.ngram_windows(shard, order=config.order, **shared)

    @override
    def validation_batches(self) -> tf.data.Dataset:
        config = self.config
        tokens = _VALIDATION_LOGITS // len(self._corpus.vocabulary)
        tokens = int(np.clip(tokens, _FEWEST_VALIDATION_TOKENS, _MOST_VALIDATION_TOKENS))
        if not isinstance(config, RecurrentConfig):
            return ordered_ngram_windows(self._valid, config.order, config.running_text, tokens)
        bounds = lane_bounds(self._valid, _VALIDATION_LANES)
        unroll = min(tokens // (len(bounds) - 1), _LONGEST_VALIDATION_UNROLL, config.unroll)
        return ordered_sequences(self._valid, bounds, unroll, config.running_text)

    @override
    def two_examples(self, batch: Batch) -> Batch:
        word = batch["word"].numpy()
        word.reshape(-1)[2:] = PADDING
        return batch | {"word": tf.constant(word)}

    @override
    def finish(self, metrics: dict[str, Any], folder: Path) -> NeuralLanguageModel:
        network = portable(self.step.network)
        network.save(folder / KERAS_FILE)
        metrics = metrics | {"epoch_valid_perplexities": metrics["history"].get("val_perplexity", [])}
        origin = Origin(self.config.kind, dataclasses.asdict(self.config), metrics)
        table = network.get_layer(TABLE).table.numpy()
        trained = NeuralLanguageModel(self._corpus.tokenizer, self._corpus.vocabulary, origin, table)
        # Mirrored variables answer only when every worker asks.
        trained.functional = models.load_keras_model(folder / KERAS_FILE) if self.config.distribute else network
        return trained
