"""Reading a corpus in a new order each epoch, without holding it in memory."""

import itertools
import math
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import SupportsInt

import numpy as np
import tensorflow as tf

from keras_nlp_basics.corpus.id_file import IdFile
from keras_nlp_basics.kernels.lookup import LINE_END_ID

Columns = dict[str, np.ndarray]
# A number, or a `tf.Variable`, which is read as each pass begins.
FirstEpoch = SupportsInt
PADDING = -1
_CHUNK_TOKENS = 1 << 19  # So many are in memory, and shuffled together, at a time.
_MOST_OPEN_PASSES = 16
# tf.data would otherwise parse and rewrite each function, which takes longer than training a small model.
as_written = tf.autograph.experimental.do_not_convert


def chunk_count(ids: IdFile) -> int:
    """Count the chunks that `shuffled_chunks` yields.

    Args:
        ids: A corpus on disk.

    Returns:
        Their number.
    """
    pieces = len(ids.cuts) - 1
    return min(math.ceil(len(ids) / _CHUNK_TOKENS), pieces)


def shuffled_chunks(ids: IdFile, random: np.random.Generator, separate: bool) -> Iterator[np.ndarray]:
    """Read the pieces of a corpus in a random order.

    Args:
        ids: A corpus on disk.
        random: Decides the order.
        separate: Whether each piece must end a line.

    Yields:
        The ids of several pieces, joined.
    """
    separator = np.array([LINE_END_ID] if separate else [], np.int32)
    order = random.permutation(len(ids.cuts) - 1)
    for pieces in np.array_split(order, chunk_count(ids)):
        parts = []
        for piece in pieces:
            parts += [ids.read(ids.cuts[piece], ids.cuts[piece + 1]), separator]
        yield np.concatenate(parts)


class _Passes:
    """The passes over some data that are under way. Each draws on the seed and its own epoch alone.

    TensorFlow does not say when an iterator is dropped, so only the passes that were read last keep their chunk in
    memory. An older one that is read again is replayed up to its place.
    """

    def __init__(self, stacks: Callable[[np.random.Generator], Iterator[Columns]], seed: int) -> None:
        self._stacks = stacks
        self._seed = seed
        self._open: dict[tuple[int, int], Iterator[Columns]] = {}  # By epoch and next place, oldest first.
        self._lock = threading.Lock()

    def read(self, epoch: int, place: int) -> Columns | None:
        with self._lock:
            stacks = self._open.pop((epoch, place), None)
        if stacks is None:
            stacks = itertools.islice(self._stacks(np.random.default_rng([self._seed, epoch])), place, None)
        stack = next(stacks, None)
        if stack is not None:
            with self._lock:
                self._open[epoch, place + 1] = stacks
                if len(self._open) > _MOST_OPEN_PASSES:
                    del self._open[next(iter(self._open))]
        return stack


def epochs_of(
    stacks: Callable[[np.random.Generator], Iterator[Columns]],
    signature: dict[str, tf.TensorSpec],
    steps: int,
    seed: int,
    first_epoch: FirstEpoch,
) -> tf.data.Dataset:
    """Make a dataset whose every pass is the next epoch.

    `Dataset.from_generator` would do, but it sets malloc's `M_TRIM_THRESHOLD` for the whole process, after which every
    large block is mapped afresh. The page faults then halve the speed of training.

    Args:
        stacks: Given an epoch's randomness, yields its batches in stacks: each column has an extra first axis.
        signature: The shape and type of each column of one batch.
        steps: The batches in an epoch.
        seed: With the number of the epoch, this decides its randomness.
        first_epoch: The number of the first pass.

    Returns:
        A dataset of `steps` batches.
    """
    passes = _Passes(stacks, seed)
    passes_begun = itertools.count()
    empty_stack = {
        name: np.zeros([0, *(size or 0 for size in spec.shape)], spec.dtype.as_numpy_dtype)
        for name, spec in signature.items()
    }

    def next_epoch() -> np.int64:
        return np.int64(int(first_epoch) + next(passes_begun))

    def read_columns(epoch: np.int64, place: np.int64) -> list[np.ndarray]:
        stack = passes.read(int(epoch), int(place)) or empty_stack
        return [stack[name] for name in signature]

    def read_stack(place: tf.Tensor, epoch: tf.Tensor) -> dict[str, tf.Tensor]:
        columns = tf.numpy_function(read_columns, [epoch, place], [spec.dtype for spec in signature.values()])
        return {
            name: tf.ensure_shape(column, [None, *spec.shape])
            for (name, spec), column in zip(signature.items(), columns, strict=True)
        }

    def has_batches(stack: dict[str, tf.Tensor]) -> tf.Tensor:
        return tf.shape(next(iter(stack.values())))[0] > 0

    epoch = tf.data.Dataset.range(1).map(as_written(lambda _: tf.numpy_function(next_epoch, [], tf.int64)))
    places = epoch.flat_map(as_written(lambda number: tf.data.Dataset.from_tensors(number).repeat())).enumerate()
    batches = places.map(as_written(read_stack)).take_while(as_written(has_batches)).prefetch(1).unbatch()
    return without_autotuning(batches.apply(tf.data.experimental.assert_cardinality(steps)))


def without_autotuning(dataset: tf.data.Dataset) -> tf.data.Dataset:
    """Turn off tf.data's tuner, which has nothing to tune here and can hold up the start of an epoch for seconds.

    Args:
        dataset: Any dataset.

    Returns:
        The same batches.
    """
    options = tf.data.Options()
    options.autotune.enabled = False
    return dataset.with_options(options)


def whole_batches(chunks: Iterable[Columns], size: int) -> Iterator[Columns]:
    """Regroup columns so that they can be cut into batches.

    Args:
        chunks: Columns of equal length, one of which is `word`.
        size: The rows in a batch.

    Yields:
        The same rows, in multiples of `size`. The last group is padded with -1.
    """
    rest: Columns = {}
    for chunk in chunks:
        if rest:
            chunk = {name: np.concatenate((rest[name], column)) for name, column in chunk.items()}
        cut = len(chunk["word"]) // size * size
        if cut:
            yield {name: column[:cut] for name, column in chunk.items()}
        rest = {name: column[cut:] for name, column in chunk.items()}
    if len(rest["word"]):
        yield {name: pad(column, size, PADDING) for name, column in rest.items()}


def pad(column: np.ndarray, size: int, fill: int) -> np.ndarray:
    """Lengthen an array along its first axis.

    Args:
        column: The array.
        size: Its new length.
        fill: The value of the new rows.

    Returns:
        The longer array.
    """
    padding = np.full((size - len(column), *column.shape[1:]), fill, column.dtype)
    return np.concatenate((column, padding))
