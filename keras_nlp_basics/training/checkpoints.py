"""Saving a run so that it can go on exactly where it stopped."""

import io
import json
import logging
import threading
import time
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, override

import numpy as np
from keras.callbacks import Callback

from keras_nlp_basics.config.options import GIVEN_IN_PYTHON, flag
from keras_nlp_basics.errors import DataError, OptionError
from keras_nlp_basics.storage.atomic import write_durably
from keras_nlp_basics.training.callbacks import Recorder
from keras_nlp_basics.training.job import Job

log = logging.getLogger(__name__)
_VERSION = 2
# What `EarlyStopping` and `ReduceLROnPlateau` remember from epoch to epoch, beside the best weights.
_CALLBACK_STATE = "best", "best_epoch", "wait"


class Checkpointer(Callback):
    """Saves the run after each epoch, now and then inside one, and on Ctrl-C; and puts a saved run back.

    Unlike Keras's `BackupAndRestore`, it keeps the place inside an epoch, the random state and the best epoch. It must
    be the last callback.

    Args:
        path: The checkpoint's file, or None to save nothing. Only the chief has one.
        job: The run's job.
        recorder: Holds the logs of the finished epochs.
        steering: The run's own Keras callbacks, whose state is saved too.
        interrupt: Is set by Ctrl-C, upon which this saves the run and raises `KeyboardInterrupt`.
    """

    def __init__(
        self,
        path: Path | None,
        job: Job,
        recorder: Recorder,
        steering: Sequence[Callback],
        interrupt: threading.Event,
    ) -> None:
        super().__init__()
        self._path = path
        self._job = job
        self._recorder = recorder
        self._steering = steering
        self._interrupt = interrupt
        self._identity = _identity(job)
        self._last_saved = time.monotonic()
        self._epoch = 0
        self._notes: dict[str, Any] = {}  # Of the checkpoint that waits to be put back, as are the arrays.
        self._arrays: list[np.ndarray] = []

    def read(self) -> int:
        """Read the checkpoint, which is put back when `fit` begins. The chief sends it to the other workers.

        Returns:
            The `initial_epoch` to give to `fit`.

        Raises:
            DataError: If the file is damaged.
            OptionError: If it is of a run with other data or options.
        """
        content = self._path.read_bytes() if self._path and self._path.exists() else b""
        content = self._job.devices.from_chief(np.frombuffer(content, np.uint8)).tobytes()
        if not content:
            log.info("there is no checkpoint, so training starts from the beginning")
            return 0
        try:
            with np.load(io.BytesIO(content)) as file:
                self._notes = json.loads(str(file["notes"]))
                self._arrays = [file[f"arr_{index}"] for index in range(len(file) - 1)]
        except ValueError, KeyError, EOFError, zipfile.BadZipFile:
            raise DataError(f"{self._path} is damaged. Leave out --resume to start again.") from None
        if self._notes.get("version") != _VERSION:
            raise DataError(f"{self._path} is from another release. Leave out --resume to start again.")
        if difference := _difference(self._notes["identity"], self._identity):
            raise OptionError(
                f"the stopped run had {difference}. Repeat its command, or leave out --resume to start again."
            )
        if self._notes["epoch"] < self._job.config.epochs:
            log.info("going on from step %s, in epoch %s", f"{self._notes['step']:,}", self._notes["epoch"] + 1)
        else:
            log.info("going on after the last epoch")
        return self._notes["epoch"]

    @override
    def on_train_begin(self, logs: Any = None) -> None:
        if self._notes:
            self._restore()

    @override
    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._epoch = epoch
        if self._notes and self._notes["inside_epoch"]:
            # This epoch has begun once before, so undo what `fit` and the other callbacks have just done again.
            self._restore()
        self._notes = {}
        self._arrays = []

    @override
    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if batch + 1 == self.params["steps"] or self.model.stop_training:
            return  # The end of the epoch comes next.
        is_due = time.monotonic() - self._last_saved > self._job.config.checkpoint_seconds
        if is_due or self._interrupt.is_set():
            self._save(self._epoch, inside_epoch=True)

    @override
    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        next_epoch = self.params["epochs"] if self.model.stop_training else epoch + 1
        self._save(next_epoch, inside_epoch=False)

    def _save(self, epoch: int, inside_epoch: bool) -> None:
        """`epoch` is the one to go on in."""
        if self._path:
            best_weights = [weight for each in self._steering for weight in getattr(each, "best_weights", None) or ()]
            notes = {
                "version": _VERSION,
                "identity": self._identity,
                "epoch": epoch,
                "inside_epoch": inside_epoch,
                "step": int(self.model.steps_done),
                "seconds": self.model.seconds,
                "logs": self._recorder.epochs,
                "steering": [_state_of(callback) for callback in self._steering],
                "best_weights": len(best_weights),
            }
            with write_durably(self._path) as file:
                np.savez(file, *best_weights, *self.model.snapshot(), notes=json.dumps(notes))
        self._last_saved = time.monotonic()
        if self._interrupt.is_set():
            raise KeyboardInterrupt

    def _restore(self) -> None:
        best_count = self._notes["best_weights"]
        self.model.restore(self._arrays[best_count:])
        self.model.seconds = self._notes["seconds"]
        self._recorder.epochs = self._notes["logs"]
        for callback, state in zip(self._steering, self._notes["steering"], strict=True):
            vars(callback).update(state)
            if hasattr(callback, "best_weights"):
                callback.best_weights = self._arrays[:best_count] or None


def _state_of(callback: Callback) -> dict[str, Any]:
    return {name: getattr(callback, name) for name in _CALLBACK_STATE if hasattr(callback, name)}


def _identity(job: Job) -> dict[str, Any]:
    """What must be the same for a run to go on, as it reads after a trip through JSON."""
    options = job.shareable_options
    del options["checkpoint_seconds"]
    identity = {"model": job.config.kind, "data": job.checksum, **options}
    identity["layers"] = [tuple(variable.shape) for variable in job.step.network.variables]
    if job.config.optimizer == GIVEN_IN_PYTHON:
        settings = {name: value for name, value in job.step.optimizer.get_config().items() if _is_plain(name, value)}
        identity["optimizer settings"] = [type(job.step.optimizer).__name__, settings]
    return json.loads(json.dumps(identity))


def _is_plain(name: str, value: Any) -> bool:
    return name != "name" and isinstance(value, bool | int | float | str | None)


def _difference(before: dict[str, Any], now: dict[str, Any]) -> str | None:
    for name, value in now.items():
        if before.get(name) == value:
            continue
        if name in ("model", "data", "layers", "optimizer settings"):
            return f"other {name}"
        return f"{flag(name)} {before.get(name)}, not {value}"
    return None
