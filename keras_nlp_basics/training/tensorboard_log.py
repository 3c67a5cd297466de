"""A run's TensorBoard log."""

import math
import numbers
import socket
import time
from pathlib import Path
from typing import Any, override

import numpy as np
import tensorflow as tf
from keras.callbacks import Callback
from tensorboard.plugins.hparams import api as hparams

from keras_nlp_basics.training.job import Job

_HISTOGRAMS_A_RUN = 10
_WEIGHTS_A_HISTOGRAM = 5_000
_SECONDS_BETWEEN_LOSSES = 10


class TensorBoardLog(Callback):
    """Logs the options, each epoch's scalars, a running loss, and histograms of a sample of the weights.

    Keras's own callback would read every weight of every table. The log travels with the model, so it names neither
    the machine nor a folder on it.

    Args:
        folder: Where the log goes.
        job: Holds the options.
    """

    def __init__(self, folder: Path, job: Job) -> None:
        super().__init__()
        self._folder = folder
        self._writers: dict[str, tf.summary.SummaryWriter] = {}
        self._last_loss_time = time.monotonic()
        with self._writer("").as_default():
            hparams.hparams(_plain_options(job))

    def _writer(self, run: str) -> tf.summary.SummaryWriter:
        if run not in self._writers:
            self._writers[run] = tf.summary.create_file_writer(str(self._folder / run))
        return self._writers[run]

    def _log_scalar(self, run: str, name: str, value: float, step: int) -> None:
        with self._writer(run).as_default(step):
            tf.summary.scalar(name, value)

    @override
    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if time.monotonic() - self._last_loss_time > _SECONDS_BETWEEN_LOSSES:
            self._last_loss_time = time.monotonic()
            self._log_scalar("train", "running_loss", logs["loss"], int(self.model.steps_done))
            self._writer("train").flush()

    @override
    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        for name, value in logs.items():
            if isinstance(value, numbers.Real):
                run = "validation" if name.startswith("val_") else "train"
                self._log_scalar(run, "epoch_" + name.removeprefix("val_"), float(value), epoch)
        if epoch % math.ceil(self.params["epochs"] / _HISTOGRAMS_A_RUN) == 0:
            with self._writer("train").as_default(epoch):
                for variable in self.model.trainable_variables:
                    tf.summary.histogram(variable.path, _sample(variable))
        for writer in self._writers.values():
            writer.flush()

    def close(self) -> None:
        """Close the files, and take the machine's name out of theirs."""
        for writer in self._writers.values():
            writer.close()
        host = f".{socket.gethostname()}."
        for path in list(self._folder.rglob("events.out.tfevents.*")):
            path.rename(path.with_name(path.name.replace(host, ".")))


def _plain_options(job: Job) -> dict[str, Any]:
    """In the types that TensorBoard takes."""
    options = {"model": job.config.kind} | job.shareable_options
    return {
        name: str(value) if isinstance(value, tuple) else value for name, value in options.items() if value is not None
    }


def _sample(variable: Any) -> np.ndarray:
    weights = np.asarray(memoryview(variable.value.value())).ravel()  # Not a copy.
    places = np.random.default_rng(0).integers(len(weights), size=min(len(weights), _WEIGHTS_A_HISTOGRAM))
    return np.nan_to_num(weights[places])
