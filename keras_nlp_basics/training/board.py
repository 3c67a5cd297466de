"""A run's TensorBoard log."""

import dataclasses
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from keras.callbacks import Callback
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.plugins.histogram.summary_v2 import histogram_pb
from tensorboard.plugins.hparams.summary_v2 import hparams_pb
from tensorboard.plugins.scalar.summary_v2 import scalar_pb
from tensorboard.summary.writer.record_writer import RecordWriter

from keras_nlp_basics.config import KerasConfig

_HISTOGRAMS, _SAMPLE = 10, 5_000
_SECONDS_APART = 10


class Board(Callback):
    """Scalars, weight histograms and options. Keras's own callback would read every weight of every table."""

    def __init__(self, folder: Path, config: KerasConfig) -> None:
        super().__init__()
        self._folder, self._files, self._logged = folder, ExitStack(), time.monotonic()
        self._writers: dict[str, RecordWriter] = {}
        options = {"model": config.kind} | dataclasses.asdict(config)
        plain = {name: str(value) if isinstance(value, tuple) else value for name, value in options.items()}
        self._write("", 0, hparams_pb({name: value for name, value in plain.items() if value is not None}))

    def _write(self, run: str, step: int, summary: Any) -> None:
        if run not in self._writers:
            (self._folder / run).mkdir(parents=True, exist_ok=True)
            file = self._files.enter_context(open(self._folder / run / f"events.out.tfevents.{time.time_ns()}", "wb"))  # noqa: SIM115
            self._writers[run] = RecordWriter(file)
        self._writers[run].write(Event(wall_time=time.time(), step=step, summary=summary).SerializeToString())
        self._writers[run].flush()

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if time.monotonic() - self._logged > _SECONDS_APART:
            self._logged = time.monotonic()
            step = int(self.model.optimizer.iterations.numpy())
            self._write("train", step, scalar_pb("running_loss", logs["loss"]))

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        for name, value in logs.items():
            if isinstance(value, int | float | np.number):
                run = "validation" if name.startswith("val_") else "train"
                self._write(run, epoch, scalar_pb("epoch_" + name.removeprefix("val_"), float(value)))
        if epoch % -(-self.params["epochs"] // _HISTOGRAMS) == 0:
            for variable in self.model.trainable_variables:
                values = np.asarray(memoryview(variable.value.value())).ravel()
                sample = values[np.random.default_rng(0).integers(len(values), size=min(len(values), _SAMPLE))]
                self._write("train", epoch, histogram_pb(variable.path, np.nan_to_num(sample)))

    def close(self) -> None:
        self._files.close()
