"""What steers and guards every run."""

import math
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from keras.callbacks import Callback

from keras_nlp_basics.errors import DivergenceError
from keras_nlp_basics.training.job import Job, Standing

_BATCH_HOOKS = "on_batch_begin", "on_batch_end", "on_train_batch_begin", "on_train_batch_end"


def watch_batches(callbacks: Sequence[Callback]) -> bool:
    """Whether any looks at the model inside an epoch, when a fused step must keep the variables current."""
    return any(
        hook in vars(callback) or getattr(type(callback), hook) is not getattr(Callback, hook)
        for callback in callbacks
        for hook in _BATCH_HOOKS
    )


def diverged(model: Any, symptom: str) -> DivergenceError:
    rate = float(model.optimizer.learning_rate.numpy())
    return DivergenceError(f"training diverged: {symptom}. Try a --learning-rate below {rate:.3g}.")


class Steering(Callback):
    """Scores each epoch, by validation or else by its loss; lowers the rate or stops; and ends with the best."""

    def __init__(self, job: Job, standing: Standing) -> None:
        super().__init__()
        self._job, self._standing, self._config = job, standing, job.step.config
        self._seconds_before = sum(job.size / logs[f"{job.unit}_per_second"] for logs in standing.epochs)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if not logs["loss"] <= self._job.worst_loss:
            raise diverged(self.model, f"the loss became {logs['loss']:.3g}")

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        job, standing, config, began = self._job, self._standing, self._config, time.perf_counter()
        scores = job.validate() if job.validate else {}
        # Workers must agree to the last bit, or one would stop without the others.
        score = float(job.devices.from_chief(np.array([next(iter(scores.values()), logs["loss"])]))[0])
        if not math.isfinite(score):
            raise diverged(self.model, f"the validation score became {score}")
        standing.scores.append(score)
        if not standing.epochs_since_best and (config.patience or (job.validate and job.keeps_best)):
            standing.best_weights = self.model.get_weights()
        standing.seconds += time.perf_counter() - began
        seconds, self._seconds_before = standing.seconds - self._seconds_before, standing.seconds
        logs |= {f"val_{name}": value for name, value in scores.items()}
        logs |= {"rate": float(job.step.rate(before=1)), f"{job.unit}_per_second": job.size / seconds}
        standing.epochs.append(dict(logs))
        if config.schedule == "epoch" or (config.schedule == "plateau" and standing.epochs_since_best):
            self.model.optimizer.learning_rate.assign(self.model.optimizer.learning_rate * config.rate_factor)
        if config.patience and standing.epochs_since_best >= config.patience:
            self.model.stop_training = True

    def on_train_end(self, logs: Any = None) -> None:
        if self._standing.best_weights:
            self.model.set_weights(self._standing.best_weights)


@contextmanager
def interrupts_deferred() -> Iterator[list[int]]:
    """Yield a list that grows with each Ctrl-C. Inside a step, TensorFlow would turn one into an error of its own."""
    pressed: list[int] = []
    usual = signal.default_int_handler
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGINT) is not usual:
        yield pressed
        return
    signal.signal(signal.SIGINT, lambda number, _: pressed.append(number))
    try:
        yield pressed
    finally:
        signal.signal(signal.SIGINT, usual)
    if pressed:
        raise KeyboardInterrupt
