"""The one fit routine."""

from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_nlp_basics.config import KerasConfig
from keras_nlp_basics.errors import TrainingError
from keras_nlp_basics.storage.directory import KERAS_FILE, LOGS
from keras_nlp_basics.training.callbacks import DeferInterrupt, Progress, StopOnDivergence, around
from keras_nlp_basics.training.steps import Step


def prepare_tensorflow(threads: int | None) -> None:
    if keras.backend.backend() != "tensorflow":
        raise TrainingError(f"Keras is on {keras.backend.backend()}. Set KERAS_BACKEND=tensorflow before importing it.")
    if threads:
        with suppress(RuntimeError):  # TensorFlow's pools are fixed once the process has used them.
            tf.config.threading.set_intra_op_parallelism_threads(threads)
            tf.config.threading.set_inter_op_parallelism_threads(threads)


def fit(
    step: Step,
    data: tf.data.Dataset,
    config: KerasConfig,
    folder: Path,
    *,
    words: int,
    worst_loss: float,
    callbacks: Sequence[keras.callbacks.Callback],
    verbose: bool,
    judge: keras.callbacks.Callback | None = None,
) -> dict[str, Any]:
    """Train the step's model, leave it and its logs in the folder, and return the metrics.

    `judge` adds validation scores to each epoch's logs, before the other callbacks read them.
    """
    model = step.model
    steps = len(data)
    # Starting an iterator takes as long as an epoch of a small corpus, so one serves them all. Then a call must not
    # run past the end of an epoch.
    steps_a_call = max(count for count in range(1, step.steps_per_execution + 1) if steps % count == 0)
    model.compile(step.optimizer, steps_per_execution=steps_a_call, jit_compile=step.jit_compile)
    progress, interrupt = Progress(words, verbose), DeferInterrupt()
    before, *others = around(step, callbacks)
    board = keras.callbacks.TensorBoard(str(folder / LOGS), write_graph=False)
    # Replacing the method, and not subclassing, leaves a plain functional model for callbacks to see and save.
    model.train_step = step
    with closing(progress), interrupt.listening():
        history = model.fit(
            data.repeat(config.epochs).prefetch(1),
            steps_per_epoch=steps,
            epochs=config.epochs,
            callbacks=[
                StopOnDivergence(worst_loss),
                before,
                *filter(None, [judge]),
                progress,
                *others,
                board,
                interrupt,
            ],
            shuffle=False,
            verbose=0,
        ).history
    if not all(np.isfinite(variable.value).all() for variable in model.trainable_variables):
        raise TrainingError(f"training diverged in its last step. Try a --learning-rate below {config.learning_rate}.")
    model.save(folder / KERAS_FILE)
    return {
        "train_seconds": progress.seconds,
        "words_per_second": words * len(history["loss"]) / progress.seconds,
        "loss": history["loss"][-1],
        "epoch_losses": history["loss"],
    }
