"""The fused step of skip-gram and CBOW: `kernels.word2vec` on several threads."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_nlp_basics.config import CbowConfig, WordVectorConfig
from keras_nlp_basics.kernels import word2vec
from keras_nlp_basics.kernels.simd import as_matrix, packed_table
from keras_nlp_basics.models.word2vec import OUTPUT, TARGET
from keras_nlp_basics.training.steps import Batch, Step

_SPANS_A_THREAD = 24
_SHORTEST_SPAN = 512
_POSITIONS_A_COPY = 32  # Keeps merging to a few percent of a step.


def fused_batch_size(config: WordVectorConfig, words: int) -> int:
    """Large, to hide the cost of a call; but short enough for Ctrl-C, and for the rate to fall smoothly."""
    work = config.dim * config.window * (config.noise_words + 1 if config.noise_words else 16)
    return int(np.clip(min(2e9 * config.thread_count / work, words * (config.epochs or 1) / 50), 4096, 1 << 19))


class FusedWord2VecStep(Step):
    """Trains NumPy tables, since numba cannot write to a variable.

    Threads share the tables without locks, as in word2vec. They would spend half their time passing the rows of
    frequent words between their caches, so each has copies of those, which are merged after every batch.
    """

    steps_a_call = 4  # The cores idle between calls.

    def __init__(self, model: keras.Model, config: WordVectorConfig, batch_size: int) -> None:
        super().__init__(model, config)
        target, output = model.get_layer(TARGET), model.get_layer(OUTPUT)
        self._variables = target.table, output.table
        self._kernel: Any = word2vec.train_subword_windows if config.subwords else word2vec.train_windows
        self._about_inputs = target.parts.numpy() if config.subwords else target.frozen_rows
        self._paths = output.paths.numpy() if config.loss == "hierarchical" else np.zeros((0, 0), np.int32)
        self._kind = word2vec.SKIPGRAM
        if isinstance(config, CbowConfig):
            self._kind = word2vec.CBOW_MEAN if config.combine == "mean" else word2vec.CBOW_SUM

        threads, rows = config.thread_count, target.vocabulary_size
        self._copied = min(batch_size // (_POSITIONS_A_COPY * threads), output.vocabulary_size) if threads > 1 else 0
        self._copies = rows + self._copied * np.arange(threads)
        self._tables = [packed_table(rows + self._copied * threads, config.dim) for _ in self._variables]
        shape = config.dim, 2 * config.window + 1, max(config.noise_words + 1, self._paths.shape[1])
        self._workspaces = [word2vec.Workspace.allocate(*shape, self._copied, int(start)) for start in self._copies]
        self._span = max(batch_size // (_SPANS_A_THREAD * threads), _SHORTEST_SPAN)
        self._pool = ThreadPoolExecutor(threads)
        lone = tf.zeros(1, tf.int32)
        self._train_batch(0, lone, lone, lone, lone[:, None])  # Compiles before the clock starts, and trains nothing.

    def update(self, batch: Batch, rate: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        parts = [batch[name] for name in ("tokens", "first", "last", "negatives")]
        sums = tf.ensure_shape(tf.py_function(self._train_batch, [rate, *parts], tf.float64), [2])
        return sums[0], sums[1]

    def _train_batch(self, rate: float, *tensors: tf.Tensor) -> np.ndarray:
        batch, rate = [np.asarray(memoryview(tensor)) for tensor in tensors], float(rate)  # No copies.
        # Threads take short spans as they come, because the pipeline borrows a core from one of them now and then.
        starts = iter(range(0, len(batch[0]), self._span))
        sums = sum(self._pool.map(self._train_spans, self._workspaces, repeat(starts), repeat(batch), repeat(rate)))
        if self._copied:
            list(self._pool.map(lambda table: word2vec.merge_copies(table, self._copied, self._copies), self._tables))
        return np.asarray(sums)

    def _train_spans(
        self, work: word2vec.Workspace, starts: Iterable[int], batch: Sequence[np.ndarray], rate: float
    ) -> np.ndarray:
        sums, model = np.zeros(2), (*self._tables, self._paths, self._kind, self._about_inputs)
        for start in starts:
            sums += self._kernel(*model, *batch, start, min(start + self._span, len(batch[0])), rate, work)
        return sums

    def read_variables(self) -> None:
        for variable, table in zip(self._variables, self._tables, strict=True):
            rows, dim = variable.shape
            as_matrix(table, dim)[:rows] = variable.value
            for start in self._copies:
                table[start : start + self._copied] = table[: self._copied]

    def write_variables(self) -> None:
        for variable, table in zip(self._variables, self._tables, strict=True):
            rows, dim = variable.shape
            variable.assign(as_matrix(table, dim)[:rows])
