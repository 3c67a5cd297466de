"""The callbacks that steer and guard every run. Where Keras has one that does the job, it is Keras's."""

import math
import time
from collections.abc import Sequence
from typing import Any, override

import numpy as np
from keras.callbacks import Callback, CallbackList, EarlyStopping, LearningRateScheduler, ReduceLROnPlateau

from keras_nlp_basics.config import KerasConfig
from keras_nlp_basics.errors import DivergenceError
from keras_nlp_basics.training.feed import Feed
from keras_nlp_basics.training.job import Job
from keras_nlp_basics.training.trainer import Logs, Trainer

_BATCH_HOOKS = "on_batch_begin", "on_batch_end", "on_train_batch_begin", "on_train_batch_end"


def rate_callbacks(config: KerasConfig, validates: bool) -> list[Callback]:
    """Make the callback of a schedule that acts between epochs.

    Args:
        config: The options.
        validates: Whether epochs are judged by validation, and not by their training loss.

    Returns:
        That callback, or none.
    """
    factor = config.rate_factor
    if config.schedule == "epoch":
        return [LearningRateScheduler(lambda epoch, rate: rate * factor if epoch else rate)]
    if config.schedule == "plateau" and factor < 1:
        return [ReduceLROnPlateau(_monitor(validates), factor, patience=1, min_delta=0)]
    return []


def best_epoch_callback(job: Job, validates: bool) -> list[Callback]:
    """Make the callback that ends a run with its best epoch, and stops it when `patience` runs out.

    Args:
        job: The run's job.
        validates: Whether epochs are judged by validation, and not by their training loss.

    Returns:
        That callback, or none.
    """
    # An optimizer that averages the weights ends the run with its average.
    keeps_best = validates and job.keeps_best and not job.step.optimizer.use_ema
    if not (keeps_best or job.config.patience):
        return []
    return [EarlyStopping(_monitor(validates), patience=job.config.patience or math.inf, restore_best_weights=True)]


def _monitor(validates: bool) -> str:
    return "val_loss" if validates else "loss"


def diverged(trainer: Trainer, symptom: str) -> DivergenceError:
    """Make the error of a run that has diverged.

    Args:
        trainer: The run's trainer.
        symptom: What was seen.

    Returns:
        The error, which names a cure.
    """
    rate = float(trainer.optimizer.learning_rate)
    return DivergenceError(f"training diverged: {symptom}. Try a --learning-rate below {rate:.3g}.")


class Recorder(Callback):
    """Adds the rate and the speed to each epoch's logs, keeps them, and raises if the loss diverges.

    Args:
        job: The run's job.

    Attributes:
        epochs: The logs of each finished epoch.
    """

    def __init__(self, job: Job) -> None:
        super().__init__()
        self.epochs: list[Logs] = []
        self._job = job
        self._speed_name = f"{job.unit}_per_second"
        self._validation_began = 0.0

    @override
    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if math.isnan(logs["loss"]) or logs["loss"] > self._job.worst_loss:
            raise diverged(self.model, f"the loss became {logs['loss']:.3g}")

    @override
    def on_test_begin(self, logs: Any = None) -> None:
        self._validation_began = time.perf_counter()

    @override
    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        trainer = self.model
        if "val_loss" in logs:
            trainer.seconds += time.perf_counter() - self._validation_began
        # Workers must agree to the last bit, or one would stop without the others.
        agreed = self._job.devices.from_chief(np.array(list(logs.values()), np.float64))
        logs.update(zip(list(logs), agreed.tolist(), strict=True))
        if not math.isfinite(logs.get("val_loss", 0.0)):
            raise diverged(trainer, f"the validation loss became {logs['val_loss']}")

        logs["rate"] = float(trainer.rate_at(trainer.steps_done - 1))
        logs[self._speed_name] = self._job.size / trainer.seconds
        trainer.seconds = 0.0
        self.epochs.append(dict(logs))

    def metrics(self) -> dict[str, Any]:
        """Sum up the run.

        Returns:
            Its time, speed and last loss, and the `history` of each value in the logs.
        """
        if not self.epochs:  # `BackupAndRestore` has found a run that was complete.
            return {"train_seconds": 0.0, "epoch_losses": [], "history": {"loss": []}}
        history = {name: [logs[name] for logs in self.epochs] for name in self.epochs[0]}
        seconds = sum(self._job.size / speed for speed in history[self._speed_name])
        return {
            "train_seconds": seconds,
            self._speed_name: self._job.size * len(self.epochs) / seconds,
            "loss": history["loss"][-1],
            "epoch_losses": history["loss"],
            "history": history,
        }


class RunCallbacks(CallbackList):
    """All the callbacks of a run. It sees to it that each finds the model as plain Keras would have it.

    Args:
        before: The run's own callbacks that precede the caller's.
        callers: The caller's callbacks.
        after: The run's own callbacks that follow them.
        trainer: The model that they see.
        feed: The batches, which must start where the callbacks have put the run.
        epochs: The length of the run.
        verbose: Whether the run shows progress.
    """

    callbacks: list[Callback]

    def __init__(
        self,
        before: Sequence[Callback],
        callers: Sequence[Callback],
        after: Sequence[Callback],
        trainer: Trainer,
        feed: Feed,
        epochs: int,
        verbose: bool,
    ) -> None:
        params = {"epochs": epochs, "steps": feed.steps_per_epoch, "verbose": int(verbose)}
        super().__init__([*before, *callers, *after], add_history=True, model=trainer, **params)
        self._feed = feed
        self._own = [*before, *after]
        self._callers_watch_batches = any(map(_has_batch_hook, callers))
        self._skipping = False
        self._has_begun = False

    @override
    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        super().on_epoch_begin(epoch, logs)
        trainer = self.model
        # `BackupAndRestore` starts at a later epoch, and knows nothing of steps.
        step = max(int(trainer.steps_done), epoch * trainer.steps_per_epoch)
        trainer.skip_to(step)
        trainer.calls_to_skip = math.ceil((step - epoch * trainer.steps_per_epoch) / trainer.steps_per_execution)
        if not self._has_begun:
            self._feed.start_at(step)
        self._has_begun = True

    @override
    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        self._skipping = self.model.calls_to_skip > 0
        if not self._skipping:
            super().on_train_batch_begin(batch, logs)

    @override
    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if self._skipping:
            return
        if self._callers_watch_batches:  # Copying a fused step's tables takes a while.
            self.model.update_variables()
        super().on_train_batch_end(min(batch, self.model.steps_per_epoch - 1), logs)

    @override
    def on_test_begin(self, logs: Any = None) -> None:
        self.model.update_variables()
        super().on_test_begin(logs)

    @override
    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self.model.update_variables()
        super().on_epoch_end(epoch, logs)

    @override
    def on_train_end(self, logs: Any = None) -> None:
        # The run's own callbacks go first, so that the caller's have the last word on the weights.
        self.callbacks = [*self._own, *(callback for callback in self.callbacks if callback not in self._own)]
        super().on_train_end(logs)


def _has_batch_hook(callback: Callback) -> bool:
    """A `LambdaCallback` sets its hooks on the object, and any other in its class."""
    return any(
        hook in vars(callback) or getattr(type(callback), hook) is not getattr(Callback, hook) for hook in _BATCH_HOOKS
    )
