"""Fitting a feed-forward or recurrent language model to an encoded corpus."""

import dataclasses
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np

from keras_nlp_basics import models, pipelines
from keras_nlp_basics.config import FeedForwardConfig, RecurrentConfig
from keras_nlp_basics.inference.model import Origin
from keras_nlp_basics.inference.networks import network_for
from keras_nlp_basics.inference.neural_model import NeuralLanguageModel
from keras_nlp_basics.inference.word_vectors import WordVectors
from keras_nlp_basics.models.language_model import TABLE
from keras_nlp_basics.text.corpus import Corpus
from keras_nlp_basics.training.callbacks import KeepBest
from keras_nlp_basics.training.fit import fit, prepare_tensorflow
from keras_nlp_basics.training.language_model_step import LanguageModelStep

_VALIDATION_LANES = 32
_START_SIZE = 0.2  # The root mean square of given vectors, which is about what training reaches.


def fit_neural(
    corpus: Corpus,
    valid: np.ndarray,
    config: FeedForwardConfig | RecurrentConfig,
    start: WordVectors | None,
    folder: Path,
    callbacks: Sequence[keras.callbacks.Callback],
    verbose: bool,
) -> NeuralLanguageModel:
    assert config.epochs
    prepare_tensorflow(config.threads)
    counts = corpus.vocabulary.counts
    model = getattr(models, config.kind)(counts, config)
    table = model.get_layer(TABLE).table
    if start:
        table.assign(_with_vectors(table.numpy(), corpus.tokenizer.show(corpus.vocabulary.words), start))
    # A small corpus would otherwise be a handful of steps.
    shared: dict[str, Any] = {"batch_size": min(config.batch_size, max(int(counts.sum()) // 100, 64))}
    shared |= {"running_text": config.running_text, "seed": config.seed}
    if isinstance(config, RecurrentConfig):
        data = pipelines.sequences(corpus, unroll=config.unroll, **shared)
    else:
        data = pipelines.ngram_windows(corpus, order=config.order, **shared)
    network = network_for(model, _VALIDATION_LANES)
    opening: Any = "running" if config.running_text else "mark"
    best = KeepBest("val_perplexity", lambda: float(np.exp(network.losses(valid, opening).mean())))
    step = LanguageModelStep(model, len(data) * config.epochs, config, data.element_spec)
    worst_loss = 20 * (config.samples if config.loss == "nce" else math.log(len(counts)))
    metrics = fit(
        step,
        data,
        config,
        folder,
        words=int(counts.sum()),
        worst_loss=worst_loss,
        callbacks=callbacks,
        verbose=verbose,
        judge=best,
    )
    metrics |= {
        "valid_perplexity": min(best.scores),
        "epoch_valid_perplexities": best.scores,
        "best_epoch": 1 + int(np.argmin(best.scores)),
    }
    trained = NeuralLanguageModel(
        corpus.tokenizer, corpus.vocabulary, Origin(config.kind, dataclasses.asdict(config), metrics), table.numpy()
    )
    trained.network = network_for(model)
    return trained


def _with_vectors(table: np.ndarray, words: list[str], start: WordVectors) -> np.ndarray:
    found = {row: source for row, word in enumerate(words) if (source := start.find(word)) is not None}
    if found:
        given = start.vectors[list(found.values())]
        table[list(found)] = given * _START_SIZE / max(np.sqrt(np.mean(given**2)), 1e-9)
    return table
