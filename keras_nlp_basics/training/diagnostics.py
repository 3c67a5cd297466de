"""Two quick experiments to make before a long run."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from keras_nlp_basics.errors import OptionError
from keras_nlp_basics.training.job import Job
from keras_nlp_basics.training.run import plan

_FACTORS = 10 ** np.arange(-2, 2.1, 1 / 3)  # Of the usual rate.
_SWEEP_STEPS = 6, 30  # Within these, at most an epoch: on data seen before, the loss would favour rote learning.
_MOST_STEPS, _FITTED = 2000, 0.05


@contextmanager
def _job(data: Any, model: str, options: dict[str, Any]) -> Iterator[Job]:
    if model == "ngram" or options.get("distribute"):
        raise OptionError("this check needs a model that is trained through Keras, in one process.")
    prepare = plan(data, model, options.pop("valid", None), options).prepare
    with tempfile.TemporaryDirectory(prefix="knb-") as folder:
        job = prepare(Path(folder))
        assert isinstance(job, Job)
        with job.devices.scope():
            job.step.read_variables()
            yield job


def find_learning_rate(data: Any, model: str, **options: Any) -> dict[str, Any]:
    """Train briefly from one start at each of some `rates`. Return their `losses`, and a good `learning_rate`."""
    if model == "perceptron":
        raise OptionError("a perceptron has no learning rate.")
    with _job(data, model, options) as job:
        from keras_nlp_basics.training.fit import batches_from, stepper

        epoch, next_batch = batches_from(job, 0)
        train, start, third = stepper(job, next_batch), job.step.snapshot(), int(np.clip(epoch, *_SWEEP_STEPS)) // 3
        rates, losses = [float(f"{job.step.config.rate * factor:.2g}") for factor in _FACTORS], []
        for rate in rates:
            job.step.restore(start)
            job.step.optimizer.learning_rate.assign(rate)
            train(2 * third)
            job.step.begin_epoch()
            losses.append(train(third))
            if not losses[-1] < min(2 * losses[0], job.worst_loss):
                break
    best = int(np.argmin(np.nan_to_num(losses, nan=np.inf)))
    # A rate at the edge of divergence wins a short race, and loses a long one.
    return {"learning_rate": rates[max(best - 1, 0)], "rates": rates[: len(losses)], "losses": losses}


def overfit_check(data: Any, model: str, **options: Any) -> dict[str, Any]:
    """Train on two examples alone. A sound model and rate bring their loss close to zero: then `fits` is true."""
    with _job(data, model, options) as job:
        from keras_nlp_basics.training.fit import stepper

        batch = job.two_examples(next(iter(job.batches(0, 0))))

        def loss() -> float:
            job.step.write_variables()
            outputs = job.step.model(batch)
            return float(np.sum(outputs["loss"]) / np.sum(outputs["predictions"]))

        train, first, steps = stepper(job, lambda: batch), loss(), 0
        while (last := loss()) > _FITTED * first and steps < _MOST_STEPS:
            train(count := 10 + steps // 2)
            steps += count
    return {"fits": last <= _FITTED * first, "first_loss": first, "loss": last, "steps": steps}
