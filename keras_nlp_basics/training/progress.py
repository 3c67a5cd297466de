"""Showing how far a run has come."""

import io
import sys
from typing import Any, override

from keras.callbacks import Callback
from tqdm import tqdm

from keras_nlp_basics.training.job import Job
from keras_nlp_basics.training.tensorflow_import import in_notebook

_SECONDS_BETWEEN_REDRAWS = 0.2
_SECONDS_BETWEEN_LINES = 30


class Progress(Callback):
    """A bar with the speed and the time left, and a line for each epoch.

    The bar is redrawn in a terminal or a notebook. A log file gets it as a whole line, now and then.

    Args:
        job: Tells the size of an epoch.
        verbose: Whether to show anything.
    """

    def __init__(self, job: Job, verbose: bool) -> None:
        super().__init__()
        self._size = job.size
        self._unit = job.unit
        self._verbose = verbose
        self._stream = sys.stdout if in_notebook() else sys.stderr  # A notebook shows standard error as an alarm.
        self._redraws = verbose and (sys.stderr.isatty() or in_notebook())
        self._epoch = 0
        self._epoch_name = ""
        self._bar: tqdm | None = None

    @override
    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._epoch = epoch
        self._epoch_name = f"epoch {epoch + 1}/{self.params['epochs']}"

    @override
    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        if self._bar is None:  # Only now is it known where a resumed run starts.
            self._bar = tqdm(
                desc=self._epoch_name,
                initial=self._units_after(batch),
                total=self._size * self.params["epochs"],
                file=self._stream if self._redraws else io.StringIO(),
                mininterval=_SECONDS_BETWEEN_REDRAWS if self._redraws else _SECONDS_BETWEEN_LINES,
                bar_format="{desc} {percentage:3.0f}% |{bar:20}| {rate_noinv_fmt}, {remaining} left",
                unit=f" {self._unit}",
                unit_scale=True,
                leave=False,
            )

    @override
    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        assert self._bar is not None
        self._bar.set_description_str(self._epoch_name, refresh=False)
        was_drawn = self._bar.update(self._units_after(batch + 1) - self._bar.n)
        if was_drawn and not self._redraws:
            self._say(str(self._bar))

    @override
    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        speed = logs[f"{self._unit}_per_second"]
        scores = ", ".join(f"{name} {value:.4f}" for name, value in logs.items() if name.startswith(("loss", "val_")))
        epochs_left = self.params["epochs"] - epoch - 1
        time_left = tqdm.format_interval(epochs_left * self._size / speed)
        self._say(f"{self._epoch_name}: {scores}, {tqdm.format_sizeof(speed)} {self._unit}/s, {time_left} left")

    def _units_after(self, batches: int) -> int:
        """The words or records that the run has seen after so many batches of this epoch."""
        return self._epoch * self._size + batches * self._size // self.params["steps"]

    def _say(self, line: str) -> None:
        if self._verbose:
            tqdm.write(line, self._stream)

    def close(self) -> None:
        """Remove the bar."""
        if self._bar is not None:
            self._bar.close()
