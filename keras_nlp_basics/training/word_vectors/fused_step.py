"""The fused step of skip-gram and CBOW: `kernels.word2vec` on several threads."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, override

import keras
import numpy as np
import tensorflow as tf

from keras_nlp_basics.config import CbowConfig, WordVectorConfig
from keras_nlp_basics.kernels import word2vec
from keras_nlp_basics.kernels.simd import as_matrix, packed_table
from keras_nlp_basics.models.word2vec import OUTPUT, TARGET
from keras_nlp_basics.training.steps import Batch, Step

_PRODUCTS_A_THREAD = 2e9  # In one batch.
_USUAL_PATH_LENGTH = 16  # Of a word in the Huffman tree.
_FEWEST_STEPS = 50
_SMALLEST_BATCH = 4096
_LARGEST_BATCH = 1 << 19

_SPANS_A_THREAD = 24
_SHORTEST_SPAN = 512
_POSITIONS_A_COPIED_ROW = 32  # Keeps merging to a few percent of a step.


def fused_batch_size(config: WordVectorConfig, words: int) -> int:
    """Choose a batch that hides the cost of a call, but is short enough for Ctrl-C and for the rate to fall smoothly.

    Args:
        config: The options.
        words: The size of the corpus.

    Returns:
        The positions in a batch.
    """
    outputs = config.noise_words + 1 if config.noise_words else _USUAL_PATH_LENGTH
    products_a_position = config.dim * config.window * outputs
    quick_enough = _PRODUCTS_A_THREAD * config.thread_count / products_a_position
    often_enough = words * (config.epochs or 1) / _FEWEST_STEPS
    return int(np.clip(min(quick_enough, often_enough), _SMALLEST_BATCH, _LARGEST_BATCH))


class FusedWord2VecStep(Step):
    """Trains NumPy copies of the two tables, since numba cannot write to a variable.

    Threads share the tables without locks, as in word2vec. They would spend half their time passing the rows of
    frequent words between their caches, so each has copies of those, which are merged after every batch.

    Args:
        network: What `models.skipgram` or `models.cbow` returns.
        optimizer: Holds the learning rate.
        config: The options.
        batch_size: The usual number of positions in a batch.
    """

    steps_per_execution = 4  # The cores idle between calls.

    def __init__(
        self, network: keras.Model, optimizer: keras.optimizers.Optimizer, config: WordVectorConfig, batch_size: int
    ) -> None:
        super().__init__(network, optimizer)
        target = network.get_layer(TARGET)
        output = network.get_layer(OUTPUT)
        threads = config.thread_count
        self._variables = target.table, output.table
        self._pool = ThreadPoolExecutor(threads)
        self._span = max(batch_size // (_SPANS_A_THREAD * threads), _SHORTEST_SPAN)

        # Each thread's copies of the first rows stand after the table's own rows.
        self._copied_rows = 0
        if threads > 1:
            self._copied_rows = min(batch_size // (_POSITIONS_A_COPIED_ROW * threads), output.vocabulary_size)
        self._copy_starts = target.vocabulary_size + self._copied_rows * np.arange(threads)
        all_rows = target.vocabulary_size + self._copied_rows * threads
        self._tables = [packed_table(all_rows, config.dim) for _ in self._variables]

        paths = output.paths.numpy().astype(np.int32) if config.loss == "hierarchical" else np.zeros((0, 0), np.int32)
        self._kernel: Any = word2vec.train_subword_windows if config.subwords else word2vec.train_windows
        parts_or_frozen_rows = target.parts.numpy().astype(np.int32) if config.subwords else target.frozen_rows
        self._model_arguments = (*self._tables, paths, _kernel_kind(config), parts_or_frozen_rows)
        most_inputs = 2 * config.window + 1
        most_outputs = max(config.noise_words + 1, paths.shape[1])
        self._workspaces = [
            word2vec.Workspace.allocate(config.dim, most_inputs, most_outputs, self._copied_rows, int(start))
            for start in self._copy_starts
        ]

        # A lone word trains nothing, and has the kernel compiled before the clock starts.
        lone = tf.zeros(1, tf.int32)
        self._train_batch(0, lone, lone, lone, lone[:, None])

    @override
    def update(self, batch: Batch, rate: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        columns = [batch[name] for name in ("tokens", "first", "last", "negatives")]
        sums = tf.ensure_shape(tf.py_function(self._train_batch, [rate, *columns], tf.float64), [2])
        return sums[0], sums[1]

    def _train_batch(self, rate: float, *tensors: tf.Tensor) -> np.ndarray:
        """Return the summed loss and the count of its terms."""
        columns = [np.asarray(memoryview(tensor)) for tensor in tensors]  # Not copies.
        # Threads take short spans as they come, because the pipeline borrows a core from one of them now and then.
        starts = iter(range(0, len(columns[0]), self._span))
        tasks = [self._pool.submit(self._train_spans, each, starts, columns, float(rate)) for each in self._workspaces]
        sums = np.sum([task.result() for task in tasks], axis=0)
        if self._copied_rows:
            list(self._pool.map(self._merge_copies, self._tables))
        return sums

    def _train_spans(
        self, workspace: word2vec.Workspace, starts: Iterable[int], columns: Sequence[np.ndarray], rate: float
    ) -> np.ndarray:
        sums = np.zeros(2)
        for start in starts:
            stop = min(start + self._span, len(columns[0]))
            sums += self._kernel(*self._model_arguments, *columns, start, stop, rate, workspace)
        return sums

    def _merge_copies(self, table: np.ndarray) -> None:
        word2vec.merge_copies(table, self._copied_rows, self._copy_starts)

    @override
    def read_variables(self) -> None:
        for variable, table in zip(self._variables, self._tables, strict=True):
            rows, dim = variable.shape
            as_matrix(table, dim)[:rows] = memoryview(variable.value.value())
            for start in self._copy_starts:
                table[start : start + self._copied_rows] = table[: self._copied_rows]

    @override
    def write_variables(self) -> None:
        for variable, table in zip(self._variables, self._tables, strict=True):
            rows, dim = variable.shape
            variable.assign(as_matrix(table, dim)[:rows])


def _kernel_kind(config: WordVectorConfig) -> int:
    if not isinstance(config, CbowConfig):
        return word2vec.SKIPGRAM
    return word2vec.CBOW_MEAN if config.combine == "mean" else word2vec.CBOW_SUM
