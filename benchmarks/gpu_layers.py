"""The Keras models on a GPU through JAX, where TensorFlow has none: KERAS_BACKEND=jax python benchmarks/gpu_layers.py

For each model, it compares the loss and gradients of one batch with the CPU's, and times plain SGD on random batches
that are already on the GPU. That measures the layers, and not the pipelines or the training steps.
"""

import time
from collections.abc import Iterator
from typing import Any

import jax
import keras
import numpy as np

from keras_nlp_basics import config, models

WORDS, STEPS = 70_000, 100
COUNTS = 10 * WORDS // np.arange(1, WORDS + 1)
random = np.random.default_rng(0)


def words(*shape: int) -> np.ndarray:
    return random.choice(WORDS, shape, p=COUNTS**0.75 / np.sum(COUNTS**0.75)).astype(np.int32)


def cases() -> Iterator[tuple[str, keras.Model, dict[str, Any], int]]:
    for kind, loss, size in [
        *[("skipgram", "negative-sampling", size) for size in (1024, 8192, 65536)],
        ("skipgram", "nce", 1024),
        ("skipgram", "hierarchical", 1024),
        ("cbow", "negative-sampling", 8192),
    ]:
        options, place = config.MODELS[kind](loss=loss), np.arange(size, dtype=np.int32)
        window = {"first": np.maximum(place - 3, 0), "last": np.minimum(place + 3, size - 1)}
        batch = window | {"tokens": words(size), "negatives": words(size, options.noise_words)}
        yield f"{kind}, {loss}", getattr(models, kind)(COUNTS, options), batch, size
    yield (
        "nplm",
        models.nplm(COUNTS, config.FeedForwardConfig()),
        {"history": words(1024, 4), "word": words(1024)},
        1024,
    )
    for cell, lanes in ("elman", 64), ("gru", 64), ("lstm", 64), ("lstm", 512):
        batch = {"previous": words(lanes, 16), "word": words(lanes, 16), "keep": np.ones((lanes, 16), np.float32)}
        yield cell, models.rnn(COUNTS, config.RecurrentConfig(cell=cell)), batch | {"state": None}, lanes * 16


def measure(model: keras.Model, batch: dict[str, Any]) -> tuple[float, float]:
    """The worst relative difference between the devices, and the seconds of a step."""
    # Tables that start at zero would make most gradients zero.
    weights = [random.normal(0, 0.05, variable.shape).astype(np.float32) for variable in model.trainable_variables]
    fixed = [np.asarray(variable) for variable in model.non_trainable_variables]

    @jax.value_and_grad
    def loss(weights: Any, batch: Any) -> Any:
        return model.stateless_call(weights, fixed, batch, training=True)[0]["loss"].mean()

    @jax.jit
    def steps(weights: Any, batch: Any) -> Any:
        def step(_: int, weights: Any) -> Any:
            return jax.tree.map(lambda weight, gradient: weight - 0.01 * gradient, weights, loss(weights, batch)[1])

        return jax.lax.fori_loop(0, STEPS, step, weights)

    placed = [jax.device_put((weights, batch), device) for device in (jax.devices("cpu")[0], jax.devices()[0])]
    with jax.default_matmul_precision("float32"):
        on_cpu, on_gpu = (map(np.asarray, jax.tree.leaves(jax.jit(loss)(*arguments))) for arguments in placed)
    difference = max(np.linalg.norm(a - b) / np.linalg.norm(a) for a, b in zip(on_cpu, on_gpu, strict=True))
    jax.block_until_ready(steps(*placed[1]))
    began = time.perf_counter()
    jax.block_until_ready(steps(*placed[1]))
    return difference, (time.perf_counter() - began) / STEPS


if __name__ == "__main__":
    print(jax.devices("gpu")[0].device_kind, "with JAX", jax.__version__, "and Keras", keras.__version__)
    for name, model, batch, size in cases():
        difference, seconds = measure(model, batch)
        print(f"{name}, batch {size}: differs by {difference:.0e}; {size / seconds / 1e6:.2f}M a second", flush=True)
