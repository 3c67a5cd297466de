"""The callbacks that every run has."""

import io
import math
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from keras.callbacks import Callback
from tqdm import tqdm

from keras_nlp_basics.errors import TrainingError
from keras_nlp_basics.training.steps import Step

Logs = Any
_BATCH_HOOKS = "on_batch_begin", "on_batch_end", "on_train_batch_begin", "on_train_batch_end"


def around(step: Step, callbacks: Sequence[Callback]) -> list[Callback]:
    """Surround users' callbacks so that they see current weights, and the step sees what they change."""
    every_batch = any(
        hook in vars(callback) or getattr(type(callback), hook) is not getattr(Callback, hook)
        for callback in callbacks
        for hook in _BATCH_HOOKS
    )

    class Before(Callback):
        def on_train_batch_end(self, batch: int, logs: Logs = None) -> None:
            if every_batch:
                step.write_variables()

        def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
            step.write_variables()
            logs["loss"] = float(step.mean_loss())  # Keras has put its own tracker's value there, which is unused.

    class After(Callback):
        def on_train_batch_begin(self, batch: int, logs: Logs = None) -> None:
            if batch == 0:
                step.begin_epoch()
            if every_batch or batch == 0:
                step.read_variables()

    return [Before(), *callbacks, After()]


class Progress(Callback):
    """A bar with the speed and the time left, and a line for each epoch, on standard error. It also keeps time."""

    def __init__(self, words: int, verbose: bool) -> None:
        super().__init__()
        self._words, self._verbose, self._live = words, verbose, verbose and sys.stderr.isatty()
        self.seconds = 0.0
        self._bar = tqdm(disable=True)

    def on_train_begin(self, logs: Logs = None) -> None:
        self._bar = tqdm(
            total=self._words * self.params["epochs"],
            file=sys.stderr if self._live else io.StringIO(),  # A log file gets whole lines, now and then.
            mininterval=0.2 if self._live else 30,
            bar_format="{desc} {percentage:3.0f}% |{bar:20}| {rate_noinv_fmt}, {remaining} left",
            unit=" words",
            unit_scale=True,
            leave=False,
        )

    def on_epoch_begin(self, epoch: int, logs: Logs = None) -> None:
        self._epoch, self._began = epoch, time.perf_counter()
        self._bar.set_description_str(f"epoch {epoch + 1}/{self.params['epochs']}", refresh=False)

    def on_train_batch_end(self, batch: int, logs: Logs = None) -> None:
        done = self._epoch + min((batch + 1) / self.params["steps"], 1)
        if self._bar.update(int(done * self._words) - self._bar.n) and not self._live:
            self._say(str(self._bar))

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        seconds = time.perf_counter() - self._began
        self.seconds += seconds
        speed = logs["words_per_second"] = self._words / seconds
        losses = ", ".join(f"{name} {value:.4f}" for name, value in logs.items() if name != "words_per_second")
        left = tqdm.format_interval(seconds * (self.params["epochs"] - epoch - 1))
        self._say(f"{self._bar.desc}: {losses}, {tqdm.format_sizeof(speed)} words/s, {left} left")

    def _say(self, line: str) -> None:
        if self._verbose:
            tqdm.write(line, sys.stderr)

    def close(self) -> None:
        self._bar.close()


class KeepBest(Callback):
    """Scores the model after each epoch, and ends with the weights that scored lowest."""

    def __init__(self, name: str, score: Callable[[], float]) -> None:
        super().__init__()
        self._name, self._score = name, score
        self.scores: list[float] = []

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        logs[self._name] = score = self._score()
        if not math.isfinite(score):
            raise _diverged(self.model, f"{self._name} became {score}")
        if score <= min(self.scores, default=score):
            self._weights = self.model.get_weights()
        self.scores.append(score)

    def on_train_end(self, logs: Logs = None) -> None:
        self.model.set_weights(self._weights)


def _diverged(model: Any, symptom: str) -> TrainingError:
    rate = float(model.optimizer.learning_rate)
    return TrainingError(f"training diverged: {symptom}. Try a --learning-rate below {rate:.3g}.")


class StopOnDivergence(Callback):
    def __init__(self, worst_loss: float) -> None:
        super().__init__()
        self._worst_loss = worst_loss

    def on_train_batch_end(self, batch: int, logs: Logs = None) -> None:
        if not math.isfinite(logs["loss"]) or logs["loss"] > self._worst_loss:
            raise _diverged(self.model, f"the loss became {logs['loss']:.3g}")


class DeferInterrupt(Callback):
    """Raises Ctrl-C between steps. Inside one, TensorFlow would turn it into an error of its own."""

    pressed = False

    def on_train_batch_end(self, batch: int, logs: Logs = None) -> None:
        if self.pressed:
            raise KeyboardInterrupt

    @contextmanager
    def listening(self) -> Iterator[None]:
        usual = signal.default_int_handler
        if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGINT) is not usual:
            yield
            return
        signal.signal(signal.SIGINT, lambda *_: setattr(self, "pressed", True))
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, usual)
        self.on_train_batch_end(0)
