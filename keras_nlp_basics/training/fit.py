"""The one fit routine.

It drives Keras's callbacks as `Model.fit` does, which can neither start inside an epoch nor run on several workers.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_nlp_basics.errors import DivergenceError
from keras_nlp_basics.storage.directory import KERAS_FILE, LOGS
from keras_nlp_basics.training.board import Board
from keras_nlp_basics.training.callbacks import Steering, diverged, interrupts_deferred, watch_batches
from keras_nlp_basics.training.checkpoints import restore_checkpoint, save_checkpoint
from keras_nlp_basics.training.job import Job, Standing
from keras_nlp_basics.training.progress import Progress
from keras_nlp_basics.training.steps import Batch


def stepper(job: Job, next_batch: Callable[[], Batch]) -> Callable[[int], float]:
    """A function that takes some steps, and returns the epoch's mean loss so far."""
    one = tf.function(job.step, jit_compile=True, autograph=False) if job.step.jit_compile else job.step

    def advance(done: tf.Tensor) -> list[tf.Tensor]:
        one(next_batch())
        return [done + 1]

    @tf.function(input_signature=[tf.TensorSpec((), tf.int32)], autograph=False)
    def several(count: tf.Tensor) -> tf.Tensor:
        if job.step.config.distribute:
            advance(count)
        else:
            tf.while_loop(lambda done: done < count, advance, [0], parallel_iterations=1)
        return job.step.mean_loss()

    return lambda count: float(several(count))


def _steps_a_call(job: Job) -> int:
    return 1 if job.step.config.distribute else job.step.steps_a_call  # Replicas cannot meet inside a loop.


def batches_from(job: Job, steps_done: int) -> tuple[int, Callable[[], Batch]]:
    """The steps in an epoch, and a function that gives each replica its next batch.

    A replica goes round its shard without end, so a short shard holds nobody up.
    """
    dataset, iterators = cache(job.batches), {}

    def start(replica: int) -> int:
        passes, skipped = divmod(steps_done, len(dataset(replica, 0)))
        iterators[replica] = iter(dataset(replica, passes).repeat().skip(skipped).prefetch(1))
        return 0

    job.devices.for_replicas(start)
    steps = int(job.devices.from_chief(np.array([len(dataset(min(iterators), 0))]))[0])
    return steps, lambda: job.devices.for_replicas(lambda replica: next(iterators[replica]))


def fit(
    job: Job,
    folder: Path,
    checkpoint: Path | None = None,
    resume: bool = False,
    callbacks: Sequence[keras.callbacks.Callback] = (),
    verbose: bool = False,
) -> dict[str, Any]:
    """Train the job's model, leave it and its logs in the folder, and return the metrics."""
    model, config = job.step.model, job.step.config
    with job.devices.scope():
        standing = restore_checkpoint(checkpoint, job) if resume else Standing()
        with closing(Progress(job, standing, verbose)) as progress, closing(Board(folder / LOGS, config)) as board:
            model.optimizer, model.stop_training = job.step.optimizer, False
            hooks = [Steering(job, standing), progress, *callbacks, board]
            try:
                _run_epochs(job, standing, hooks, watch_batches(callbacks), checkpoint)
            except DivergenceError:
                if checkpoint:
                    checkpoint.unlink(missing_ok=True)
                raise
        if not all(np.isfinite(variable.numpy()).all() for variable in model.trainable_variables):
            raise diverged(model, "a weight is not finite")
        model.optimizer = None  # Its memory can be twice the size of the model.
        model.save(folder / KERAS_FILE)
    history = {name: [logs.get(name) for logs in standing.epochs] for name in standing.epochs[-1]}
    metrics = {
        "train_seconds": standing.seconds,
        f"{job.unit}_per_second": job.size * len(standing.epochs) / standing.seconds,
        "loss": history["loss"][-1],
        "epoch_losses": history["loss"],
        "history": history,
    }
    kept = -1
    if standing.best_weights:
        metrics["best_epoch"], kept = len(standing.epochs) - standing.epochs_since_best, -1 - standing.epochs_since_best
    return metrics | {f"valid_{name[4:]}": scores[kept] for name, scores in history.items() if name.startswith("val_")}


def _run_epochs(job: Job, standing: Standing, hooks: list[Any], every_batch: bool, checkpoint: Path | None) -> None:
    step, model, epochs = job.step, job.step.model, job.step.config.epochs or 1
    steps, next_batch = batches_from(job, standing.steps)
    step.total_steps.assign(steps * epochs)
    train, logs, saved = stepper(job, next_batch), {}, time.monotonic()
    callbacks = keras.callbacks.CallbackList(
        hooks, add_history=True, model=model, epochs=epochs, steps=steps, verbose=0
    )

    def save() -> None:
        nonlocal saved
        if checkpoint:
            save_checkpoint(checkpoint, job, standing)
        saved = time.monotonic()

    with interrupts_deferred() as pressed:
        callbacks.on_train_begin()
        step.read_variables()
        for epoch in range(len(standing.epochs), epochs):
            first = standing.steps - epoch * steps
            if not first:  # A resumed epoch has begun before, and a callback may have changed its rate then.
                step.begin_epoch()
                callbacks.on_epoch_begin(epoch)
            for batch in range(first, steps, _steps_a_call(job)):
                callbacks.on_train_batch_begin(batch)
                if every_batch or batch == 0:
                    step.read_variables()
                count, began = min(_steps_a_call(job), steps - batch), time.perf_counter()
                logs = {"loss": train(count)}
                standing.steps += count
                standing.seconds += time.perf_counter() - began
                if every_batch:
                    step.write_variables()
                callbacks.on_train_batch_end(batch + count - 1, logs)
                if model.stop_training:
                    break
                if batch + count < steps and (pressed or time.monotonic() - saved > step.config.checkpoint_seconds):
                    save()
                    if pressed:
                        raise KeyboardInterrupt
            step.write_variables()
            callbacks.on_epoch_end(epoch, logs)
            if model.stop_training or epoch + 1 == epochs:
                break
            save()
            if pressed:
                raise KeyboardInterrupt
        callbacks.on_train_end(logs)
