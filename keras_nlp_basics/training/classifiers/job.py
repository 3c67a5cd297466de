"""The job of a perceptron, a logistic regression or a multi-layer perceptron."""

import dataclasses
import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, override

import keras
import numpy as np
import tensorflow as tf

from keras_nlp_basics import models, pipelines
from keras_nlp_basics.classification.cross_validation import CrossValidation
from keras_nlp_basics.classification.decisions import Decisions, decide
from keras_nlp_basics.classification.held_out import HeldOutScores
from keras_nlp_basics.classification.network import Network
from keras_nlp_basics.classification.parts import ClassifierParts
from keras_nlp_basics.classification.weights import LinearWeights, Pace, TableShape, fit_linear
from keras_nlp_basics.config import ClassifierConfig, MlpConfig
from keras_nlp_basics.features.examples import ExampleFile, Examples
from keras_nlp_basics.inference.ngram_classifier import NgramClassifier
from keras_nlp_basics.inference.origin import Origin
from keras_nlp_basics.models.classifiers import BAG, build_classifier, network_of
from keras_nlp_basics.pipelines.chunks import FirstEpoch
from keras_nlp_basics.pipelines.feature_bags import examples_of, one_batch
from keras_nlp_basics.training.callbacks import rate_callbacks
from keras_nlp_basics.training.classifiers.data import LabelledData
from keras_nlp_basics.training.classifiers.encoding import trains_as_trials_do
from keras_nlp_basics.training.classifiers.fused_step import FusedLinearStep
from keras_nlp_basics.training.devices import Devices
from keras_nlp_basics.training.job import Job
from keras_nlp_basics.training.metrics import Accuracy
from keras_nlp_basics.training.optimizers import choose_optimizer
from keras_nlp_basics.training.request import Request
from keras_nlp_basics.training.starting_vectors import assign_first_rows
from keras_nlp_basics.training.steps import AutomaticStep, Batch, Step, SummedStep
from keras_nlp_basics.training.trainer import Logs, Trainer

_FEWEST_FUSED_STEPS = 60  # in a run, since the rate falls only between them
_MOST_FUSED_SCORES = 1 << 20  # in a batch
_MOST_COSTLY_SCORES = 256  # of a record. A step with more classes skips most of them.
_WORST_LOSS_FACTOR = 100


class _ClassifierTrainer(Trainer):
    """Validates on one batch of all the held-out records, since the loss that counts is that after calibration."""

    def __init__(self, judge: Callable[[keras.Model, Examples], Decisions], *arguments: Any) -> None:
        super().__init__(*arguments)
        self._judge = judge

    @override
    def validation_metrics(self) -> list[keras.metrics.Metric]:
        return [Accuracy()]

    @override
    def make_test_function(self, force: bool = False) -> None:
        # The judge is NumPy, so a graph would only take time to trace.
        self.test_function = lambda batches: self.test_step(next(batches))

    @override
    def test_step(self, batch: Batch) -> Logs:
        found = self._judge(self.step.network, examples_of(tf.nest.map_structure(np.array, batch)))
        self.mean_loss.update_state(np.float32(found.loss), 1)
        return self.compute_metrics(None, tf.ones(1), tf.constant([found.accuracy], tf.float32), tf.ones(1))


def _judge(
    shape: TableShape, config: ClassifierConfig, class_weights: np.ndarray | None, model: keras.Model, valid: Examples
) -> Decisions:
    """Calibrate a model quickly, in its NumPy form. Keras would hold a vector for every feature of `valid`."""
    held = HeldOutScores.of(network_of(model, shape), valid, config.multi_label)
    return decide(held, config, class_weights, quickly=True)


class ClassifierJob(Job):
    """Builds `perceptron`, `logistic` or `mlp`.

    Args:
        data: The encoded records.
        request: The checked options.
    """

    config: ClassifierConfig
    unit = "records"

    def __init__(self, data: LabelledData, request: Request) -> None:
        config = self.config = data.config
        classes = len(data.encoded.classes)
        self._data = data.encoded
        self._recorded = data.recorded
        self._given_optimizer = request.objects.get("optimizer")
        self._stand_in: tuple[Trainer, list[np.ndarray]] | None = None
        judge = partial(_judge, data.encoded.encoder.shape, config, data.encoded.class_weights)
        self.trainer_class = partial(_ClassifierTrainer, judge)  # type: ignore[assignment]
        self.devices = Devices(config)
        self.size = int(self._data.examples.sizes.sum())
        self.worst_loss = _WORST_LOSS_FACTOR * (classes if config.multi_label else math.log(classes))
        self.checksum = self._data.checksum
        # The trials chose a linear model's epochs, and a few held-out records would only pick a lucky one.
        self.keeps_best = isinstance(config, MlpConfig)
        self._batch_size = config.batch_size
        if config.fused:
            often_enough = self.size * (config.epochs or 1) / _FEWEST_FUSED_STEPS
            self._batch_size = int(np.clip(often_enough, 1, _MOST_FUSED_SCORES / min(classes, _MOST_COSTLY_SCORES)))
        with self.devices.building():
            self.step = self._build_step(self._data.encoder.shape)

    def _build_step(self, shape: TableShape) -> Step:
        config = self.config
        initial = self._data.initial
        frozen_rows = len(initial) if initial is not None and getattr(config, "freeze", False) else 0
        network = build_classifier(shape, len(self._data.classes), config, frozen_rows)
        if initial is not None:
            assign_first_rows(network.get_layer(BAG).table, initial)

        jit_compile = self.devices.jit_compile and network.get_layer(BAG).supports_jit
        cost = models.ClassCost(getattr(config, "loss", "perceptron"), config.multi_label)
        optimizer = choose_optimizer(config, self._given_optimizer, jit_compile)
        if config.fused:
            weights = LinearWeights.for_config(shape, config, config.weight_decay or 0)
            return FusedLinearStep(network, optimizer, cost, weights)
        step_class = AutomaticStep if isinstance(config, MlpConfig) else SummedStep
        return step_class(network, optimizer, cost, clip=config.clip, jit_compile=jit_compile)

    @override
    def batches(self, replica: int, first_epoch: FirstEpoch) -> tf.data.Dataset:
        return pipelines.feature_bags(
            self._data.examples.shard(replica, self.devices.replicas),
            batch_size=max(self._batch_size // self.devices.replicas, 1),
            padded=self.step.jit_compile,
            seed=self.config.seed,
            first_epoch=first_epoch,
        )

    @override
    def validation_batches(self) -> tf.data.Dataset | None:
        return one_batch(self._data.valid) if self._data.valid else None

    @override
    def two_examples(self, batch: Batch) -> Batch:
        # Of different classes if there are such, so that the bias alone cannot fit them.
        inputs, labels, _ = batch
        differs = np.any(labels != labels[0], axis=1)
        weights = np.zeros(len(labels), np.float32)
        weights[[0, int(np.argmax(differs))]] = 1
        return inputs, labels, tf.constant(weights)

    @override
    def finish(self, metrics: dict[str, Any], folder: Path) -> NgramClassifier:
        config = self.config
        data = self._data
        encoder = data.encoder
        network = network_of(self.step.network, encoder.shape)
        decisions = decide(self._held_out_scores(network), config, data.class_weights)
        parts = ClassifierParts(
            features=data.features,
            scales=encoder.scales,
            frequency=encoder.frequency,
            network=encoder.folded(network),
            classes=data.classes,
            multi_label=config.multi_label,
            threshold=0.0,
            spreads=data.spreads,
        )
        accuracy = "valid_accuracy" if data.calibration_source is data.valid else "cross_validated_accuracy"
        metrics = metrics | data.metrics | {accuracy: decisions.accuracy, "score_factor": decisions.factor}
        metrics["step"] = "fused" if config.fused else "automatic"
        origin = Origin(config.kind, dataclasses.asdict(self._recorded), metrics)
        return NgramClassifier(data.tokenizer, origin, decisions.applied(parts))

    def _held_out_scores(self, network: Network) -> HeldOutScores:
        config = self.config
        source = self._data.calibration_source
        if isinstance(source, HeldOutScores):
            return source
        if isinstance(source, Examples):
            return HeldOutScores.of(network, source, config.multi_label)
        assert isinstance(source, CrossValidation)
        folds = source.folds(source.folds_needed)
        if not trains_as_trials_do(config):
            return source.scores(folds, self._data.encoding, self._train_stand_in, threads=1)
        pace = Pace(config.epochs or 1, config.rate, config.weight_decay or 0)
        return source.scores(folds, self._data.encoding, partial(fit_linear, config=config, pace=pace), config.threads)

    def _train_stand_in(self, examples: Examples, shape: TableShape) -> Network:
        """Train a model like the run's own on one fold of the data."""
        config = self.config
        if isinstance(config, MlpConfig):
            shape = shape._replace(cells=None)
        # Keras spends more on an epoch of small data than its steps take, so the run is one epoch where it can be.
        passes = config.epochs or 1
        epochs = passes if config.schedule in ("epoch", "plateau") else 1
        with self.devices.running():
            if self._stand_in is None or shape.cells is not None:  # Otherwise its traced step serves again.
                steps = math.ceil(examples.size / self._batch_size) * passes // epochs
                trainer = Trainer(self._build_step(shape), steps, epochs, config.schedule)
                self._stand_in = trainer, trainer.snapshot()
            trainer, untrained = self._stand_in
            trainer.restore(untrained)
            records = ExampleFile([examples]).repeated(passes // epochs)
            padded = trainer.step.jit_compile
            batches = pipelines.feature_bags(records, batch_size=self._batch_size, padded=padded, seed=config.seed)
            trainer.fit(
                batches.repeat(),
                epochs=epochs,
                steps_per_epoch=trainer.steps_per_epoch,
                callbacks=rate_callbacks(config, validates=False),
                shuffle=False,
                verbose=0,
            )
            trainer.update_variables()
        return network_of(trainer.step.network, shape)
