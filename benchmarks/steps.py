"""The time of a training step, and the size of the gradients that a replica would send for it."""

import tempfile
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_nlp_basics.training.feed import Feed
from keras_nlp_basics.training.request import check_options
from keras_nlp_basics.training.run import build, encode
from keras_nlp_basics.training.trainer import Trainer

STEPS = 10


def measure(name: str, data: Any, kind: str, **options: Any) -> None:
    with tempfile.TemporaryDirectory() as folder:
        request = check_options(kind, options)
        job = build(encode(data, None, request, Path(folder)), request)
        with tf.GradientTape() as tape:
            loss, _, _ = job.step.measure(next(iter(job.batches(0, 0))), training=True)
        parts = tf.nest.flatten(tape.gradient(loss, job.step.network.trainable_variables), expand_composites=True)
        trainer = Trainer(job.step, STEPS)
        ends = []
        # One `fit`, since each starts the pipeline afresh. The first epoch, which traces the step too, is left out.
        clock = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: ends.append(trainer.seconds))
        trainer.fit(Feed(job).dataset, epochs=4, steps_per_epoch=STEPS, callbacks=[clock], shuffle=False, verbose=0)
    size = sum(part.numpy().nbytes for part in parts if part is not None)
    print(f"{name}: {1000 * np.median(np.diff(ends)) / STEPS:.1f} ms and {size / 1e6:.2f} MB a step", flush=True)


def steps(_: int) -> None:
    measure("skipgram", "sample:books", "skipgram", step="automatic")
    measure("mlp", "sample:polarity", "mlp")
    for words in 10_000, 100_000:
        zipf = 1 / np.arange(1, words + 1)
        ids = np.append(np.arange(words), np.random.default_rng(0).choice(words, 400_000 - words, p=zipf / zipf.sum()))
        lines = np.random.default_rng(0).permutation(ids).reshape(-1, 20).astype(str).tolist()
        for kind in "nplm", "rnn":
            measure(f"{kind}, {words:,} words", lines, kind, min_count=1)
