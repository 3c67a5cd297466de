"""Fitting skip-gram or CBOW to an encoded corpus."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np

from keras_nlp_basics import models, pipelines
from keras_nlp_basics.config import WordVectorConfig
from keras_nlp_basics.models.word2vec import OUTPUT, TARGET
from keras_nlp_basics.text.corpus import Corpus
from keras_nlp_basics.training.fit import fit, prepare_tensorflow
from keras_nlp_basics.training.fused_word2vec import FusedWord2VecStep, fused_batch_size
from keras_nlp_basics.training.steps import AutomaticStep

# A skip-gram vector predicts the centres round it, so its left context is the centres that have it on their right.
_MIRRORED = {"both": "both", "left": "right", "right": "left"}


def fit_word2vec(
    corpus: Corpus,
    config: WordVectorConfig,
    initial: Sequence[np.ndarray],
    folder: Path,
    callbacks: Sequence[keras.callbacks.Callback],
    verbose: bool,
) -> tuple[np.ndarray, np.ndarray | None, dict[str, Any]]:
    """Return the target matrix, the context matrix if the loss has one, and metrics.

    `initial` holds the first rows of the target matrix, and perhaps of the context matrix.
    """
    assert config.epochs and config.subsample is not None
    prepare_tensorflow(config.threads)
    counts = corpus.vocabulary.counts
    model = getattr(models, config.kind)(counts, config, frozen_rows=len(initial[0]) if config.freeze else 0)
    target, context = model.get_layer(TARGET).table, model.get_layer(OUTPUT).table
    for table, rows in zip((target, context), initial, strict=False):
        table.value[: len(rows)].assign(rows)
    batch_size = fused_batch_size(config, int(counts.sum())) if config.fused else config.batch_size
    data = pipelines.windows(
        corpus,
        window=config.window,
        window_side=_MIRRORED[config.window_side] if config.kind == "skipgram" else config.window_side,
        fixed_window=config.fixed_window,
        subsample=config.subsample,
        negatives=config.noise_words,
        noise_exponent=config.noise_exponent,
        batch_size=batch_size,
        seed=config.seed,
    )
    total_steps = len(data) * config.epochs
    step = (
        FusedWord2VecStep(model, total_steps, config, batch_size)
        if config.fused
        else AutomaticStep(model, total_steps, keras.optimizers.SGD(config.learning_rate))
    )
    untrained_loss = max(config.noise_words + 1, math.log(len(counts)))
    metrics = fit(
        step,
        data,
        config,
        folder,
        words=corpus.words,
        worst_loss=20 * untrained_loss,
        callbacks=callbacks,
        verbose=verbose,
    )
    metrics["step"] = "fused" if config.fused else "automatic"
    return target.numpy(), None if config.loss == "hierarchical" else context.numpy(), metrics
