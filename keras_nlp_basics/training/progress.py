"""Progress on standard error."""

import io
import sys
from typing import Any

from keras.callbacks import Callback
from tqdm import tqdm

from keras_nlp_basics.training.job import Job, Standing


class Progress(Callback):
    """A bar with the speed and the time left, and a line for each epoch."""

    def __init__(self, job: Job, standing: Standing, verbose: bool) -> None:
        super().__init__()
        self._size, self._unit, self._standing = job.size, job.unit, standing
        self._verbose, self._live = verbose, verbose and sys.stderr.isatty()
        self._bar = tqdm(disable=True)

    def _done(self) -> int:
        return int(self._standing.steps * self._size // self.params["steps"])

    def on_train_begin(self, logs: Any = None) -> None:
        self._bar = tqdm(
            initial=self._done(),
            total=self._size * self.params["epochs"],
            file=sys.stderr if self._live else io.StringIO(),  # A log file gets whole lines, now and then.
            mininterval=0.2 if self._live else 30,
            bar_format="{desc} {percentage:3.0f}% |{bar:20}| {rate_noinv_fmt}, {remaining} left",
            unit=f" {self._unit}",
            unit_scale=True,
            leave=False,
        )

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self._bar.set_description_str(f"epoch {len(self._standing.epochs) + 1}/{self.params['epochs']}", refresh=False)
        if self._bar.update(self._done() - self._bar.n) and not self._live:
            self._say(str(self._bar))

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        speed = logs[f"{self._unit}_per_second"]
        scores = ", ".join(f"{name} {value:.4f}" for name, value in logs.items() if name.startswith(("loss", "val_")))
        left = tqdm.format_interval(self._size / speed * (self.params["epochs"] - epoch - 1))
        self._say(f"{self._bar.desc}: {scores}, {tqdm.format_sizeof(speed)} {self._unit}/s, {left} left")

    def _say(self, line: str) -> None:
        if self._verbose:
            tqdm.write(line, sys.stderr)

    def close(self) -> None:
        self._bar.close()
