"""The Keras models on a GPU through JAX, where TensorFlow has none: KERAS_BACKEND=jax python benchmarks/gpu_layers.py

For each model, it compares the loss and gradients of one batch with the CPU's, and times plain SGD on random batches
that are already on the GPU. That measures the layers, and not the pipelines or the training steps.
"""

import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import keras
import numpy as np

from keras_nlp_basics import config, models

WORDS = 70_000
COUNTS = 10 * WORDS // np.arange(1, WORDS + 1)
STEPS = 100
BATCH = 1024
LARGE_BATCH = 8192
BUCKETS = 200_000
PARTS_OF_A_WORD = 16
UNROLL = 16
CLASSES = 20
FEATURES_OF_A_RECORD = 200
random = np.random.default_rng(0)


class Case(NamedTuple):
    name: str
    model: keras.Model
    batch: dict[str, Any]
    size: int  # in positions, tokens or records
    loss_of: Callable[[Any], Any] = lambda outputs: outputs["loss"].mean()


def words(*shape: int) -> np.ndarray:
    return random.choice(WORDS, shape, p=COUNTS**0.75 / np.sum(COUNTS**0.75)).astype(np.int32)


def word_vectors(kind: str, size: int, loss: str = "negative-sampling", parts: np.ndarray | None = None) -> Case:
    options = config.MODELS[kind](loss=loss)
    place = np.arange(size, dtype=np.int32)
    batch = {
        "tokens": words(size),
        "first": np.maximum(place - 3, 0),
        "last": np.minimum(place + 3, size - 1),
        "negatives": words(size, options.noise_words),
    }
    name = f"{kind}, {loss}" if parts is None else f"{kind}, subwords"
    return Case(name, getattr(models, kind)(COUNTS, options, parts=parts), batch, size)


def nplm(loss: str = "sampled-softmax", encoder: keras.Layer | None = None) -> Case:
    options = config.FeedForwardConfig(loss=loss)
    batch = {"history": words(BATCH, options.order - 1), "word": words(BATCH)}
    name = f"nplm, {encoder.name if encoder else loss}"
    return Case(name, models.nplm(COUNTS, options, encoder), batch, BATCH)


def rnn(cell: str, size: int) -> Case:
    shape = size // UNROLL, UNROLL
    batch = {"previous": words(*shape), "word": words(*shape), "keep": np.ones(shape, np.float32), "state": None}
    return Case(f"rnn, {cell}", models.rnn(COUNTS, config.RecurrentConfig(cell=cell)), batch, size)


def classifier(kind: str, cost: str, multi_label: bool = False) -> Case:
    lengths = random.integers(0, 2 * FEATURES_OF_A_RECORD, BATCH, dtype=np.int32)  # Some records are empty.
    ids = np.pad(words(lengths.sum()), (0, FEATURES_OF_A_RECORD), constant_values=-1)
    batch = {"ids": ids, "values": random.random(len(ids), np.float32), "lengths": lengths}
    labels = random.integers(0, CLASSES, (BATCH, 3 if multi_label else 1))
    model = getattr(models, kind)(WORDS, CLASSES, config.MODELS[kind](multi_label=multi_label))
    loss = models.ClassCost(cost, multi_label)
    name = f"{kind}, {'multi-label' if multi_label else cost}"
    return Case(name, model, batch, BATCH, lambda scores: loss(labels, scores))


def cases() -> Iterator[Case]:
    for size in BATCH, LARGE_BATCH, 8 * LARGE_BATCH:
        yield word_vectors("skipgram", size)
    for loss in "nce", "hierarchical":
        yield word_vectors("skipgram", BATCH, loss)
    yield word_vectors("skipgram", BATCH, parts=random.integers(0, BUCKETS, (WORDS, PARTS_OF_A_WORD)))
    yield word_vectors("cbow", LARGE_BATCH)

    for loss in "sampled-softmax", "nce", "hierarchical":
        yield nplm(loss)
    yield nplm(encoder=keras.layers.GRU(128, name="a GRU as its encoder"))
    for cell in "elman", "gru", "lstm":
        yield rnn(cell, BATCH)
    yield rnn("lstm", LARGE_BATCH)

    yield classifier("perceptron", "perceptron")
    yield classifier("logistic", "cross-entropy")
    yield classifier("logistic", "quadratic")
    yield classifier("logistic", "cross-entropy", multi_label=True)
    yield classifier("mlp", "cross-entropy")


def measure(case: Case) -> tuple[float, float]:
    """The worst relative difference between the devices, and the seconds of a step."""
    model = case.model
    # Tables that start at zero would make most gradients zero.
    weights = [random.normal(0, 0.05, variable.shape).astype(np.float32) for variable in model.trainable_variables]
    fixed = [np.asarray(variable) for variable in model.non_trainable_variables]

    @jax.value_and_grad
    def loss(weights: Any, batch: Any) -> Any:
        outputs, _ = model.stateless_call(weights, fixed, batch, training=True)
        return case.loss_of(outputs)

    @jax.jit
    def steps(weights: Any, batch: Any) -> Any:
        def step(_: int, weights: Any) -> Any:
            return jax.tree.map(lambda weight, gradient: weight - 0.01 * gradient, weights, loss(weights, batch)[1])

        return jax.lax.fori_loop(0, STEPS, step, weights)

    on_cpu = jax.device_put((weights, case.batch), jax.devices("cpu")[0])
    on_gpu = jax.device_put((weights, case.batch), jax.devices("gpu")[0])
    with jax.default_matmul_precision("float32"):
        expected = jax.device_get(jax.tree.leaves(jax.jit(loss)(*on_cpu)))
        found = jax.device_get(jax.tree.leaves(jax.jit(loss)(*on_gpu)))
    # NumPy's maximum keeps a NaN, where Python's may drop it.
    difference = np.max([np.linalg.norm(a - b) / np.linalg.norm(a) for a, b in zip(expected, found, strict=True)])
    jax.block_until_ready(steps(*on_gpu))
    began = time.perf_counter()
    jax.block_until_ready(steps(*on_gpu))
    return difference, (time.perf_counter() - began) / STEPS


if __name__ == "__main__":
    print(jax.devices("gpu")[0].device_kind, "with JAX", jax.__version__, "and Keras", keras.__version__)
    for case in cases():
        difference, seconds = measure(case)
        millions = case.size / seconds / 1e6
        print(f"{case.name}, batch {case.size}: differs by {difference:.0e}; {millions:.2f}M a second", flush=True)
