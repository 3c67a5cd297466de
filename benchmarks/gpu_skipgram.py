"""Which batch size suits skip-gram on a GPU: KERAS_BACKEND=jax python benchmarks/gpu_skipgram.py TEXT EVAL_FOLDER.

It trains the Keras model through JAX by the automatic step's rule, on batches that are already on the GPU.
"""

import sys
import time
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import keras_nlp_basics as knb
from keras_nlp_basics.kernels.windows import cut_windows, subsample
from keras_nlp_basics.text.frequencies import keep_probabilities, noise_distribution

EPOCHS, RATE, SUBSAMPLE, SAFE_REPEATS = 5, 0.025, 1e-3, 32
corpus, tests = knb.Corpus.encode(sys.argv[1], tokenizer=knb.Tokenizer("whitespace")), Path(sys.argv[2])
counts, random = corpus.vocabulary.counts, np.random.default_rng(0)
model = knb.models.skipgram(counts, knb.config.SkipGramConfig())
tiles = knb.layers.WindowTiles(5)


def epoch(size: int) -> dict[str, Any]:
    thresholds = (keep_probabilities(counts, SUBSAMPLE) * 2**32).astype(np.uint64)
    words, bounds = subsample(corpus.ids.read(0, len(corpus.ids)), thresholds, int(random.integers(2**63)))
    order, batches = (
        random.permutation(len(bounds) - 1),
        int(1.01 * keep_probabilities(counts, SUBSAMPLE) @ counts / size) + 1,
    )
    columns = cut_windows(words, bounds, order, 5, 5, True, int(random.integers(2**63)), batches, size)
    noise = jnp.cumsum(jnp.array(noise_distribution(counts, 0.75)))
    draws = jax.random.uniform(jax.random.key(int(random.integers(2**31))), (batches, size, 5))
    negatives = jnp.minimum(jnp.searchsorted(noise, draws), len(counts) - 1)
    return dict(zip(("tokens", "first", "last"), map(jnp.array, columns), strict=True)) | {"negatives": negatives}


def step(tables: Any, given: Any) -> Any:
    batch, rate = given
    gradients = jax.grad(lambda tables: model.stateless_call(tables, [], batch)[0]["loss"].sum())(tables)
    uses = tiles(**batch)["neighbours"], jnp.append(batch["tokens"], batch["negatives"])
    repeats = [jnp.bincount(jnp.maximum(ids, 0).ravel(), length=len(counts))[:, None] for ids in uses]
    parts = zip(tables, gradients, repeats, strict=True)
    return [table - rate * gradient / jnp.maximum(n / SAFE_REPEATS, 1) for table, gradient, n in parts], None


for size in 1024, 8192, 32768, 131072:
    tables, seconds, run = [jnp.array(variable) for variable in model.trainable_variables], 0.0, None
    for number in range(EPOCHS):
        batches = epoch(size)
        given = batches, RATE * (1 - (number + jnp.linspace(0, 1, len(batches["tokens"]), endpoint=False)) / EPOCHS)
        run = run or jax.jit(lambda *state: jax.lax.scan(step, *state)[0]).lower(tables, given).compile()
        began = jax.block_until_ready(given) and time.perf_counter()
        tables = jax.block_until_ready(run(tables, given))
        seconds += time.perf_counter() - began
    vectors = knb.WordVectors.from_arrays(corpus.vocabulary.words, np.asarray(tables[0]))
    scores = [
        knb.evaluate_similarities(vectors, tests / name)["spearman"] for name in ("wordsim353.tsv", "simlex999.txt")
    ]
    scores.append(knb.evaluate_analogies(vectors, tests / "questions-words.txt", 30_000)["accuracy"])
    print(f"batch {size}: {EPOCHS * corpus.words / seconds / 1e6:.0f}M words/s;", *(f"{score:.3f}" for score in scores))
