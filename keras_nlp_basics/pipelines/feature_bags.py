"""Bags of features with their labels, for classifiers."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from keras_nlp_basics.features.bags import Bags, starts_of
from keras_nlp_basics.features.examples import ExampleFile, Examples
from keras_nlp_basics.pipelines.chunks import PADDING, Columns, FirstEpoch, epochs_of, pad

_SIGNATURE = {
    "ids": tf.TensorSpec([None], tf.int32),
    "values": tf.TensorSpec([None], tf.float32),
    "lengths": tf.TensorSpec([None], tf.int32),
    "labels": tf.TensorSpec([None, None], tf.int32),
    "weights": tf.TensorSpec([None], tf.float32),
}


def feature_bags(
    examples: ExampleFile,
    *,
    class_weights: np.ndarray | None = None,
    batch_size: int = 64,
    padded: bool = False,
    seed: int = 0,
    first_epoch: FirstEpoch = 0,
) -> tf.data.Dataset:
    """Make one epoch of shuffled batches for a classifier.

    Args:
        examples: The `examples` of what `encode_examples` returns.
        class_weights: `[classes]`. A record's own weight is multiplied by the greatest among its labels.
        batch_size: The most records in a batch.
        padded: Whether n is always `batch_size`, and k a power of two, since XLA compiles once for each shape. Padding
            has the id -1 and the weight 0.
        seed: With the number of the pass, this decides the order.
        first_epoch: The number of the first pass.

    Returns:
        A dataset of `(x, y, sample_weight)`. In `x`, record i has the next `lengths[i]` of `ids[k]` and `values[k]`.
        `y[n, l]` holds each record's classes, padded with -1, and `sample_weight[n]` its weight.
    """
    batches_in_bucket = -(-examples.sizes // batch_size)

    def stacks(random: np.random.Generator) -> Iterator[Columns]:
        for number in random.permutation(len(batches_in_bucket)):
            bucket = examples[number]
            for rows in np.array_split(random.permutation(len(bucket.labels)), batches_in_bucket[number]):
                columns = _columns(bucket.take(rows), class_weights)
                if padded:
                    columns = _padded(columns, batch_size)
                yield {name: column[None] for name, column in columns.items()}

    return epochs_of(stacks, _SIGNATURE, int(batches_in_bucket.sum()), seed, first_epoch).map(_for_keras)


def one_batch(examples: Examples) -> tf.data.Dataset:
    """Put examples into a single batch.

    Args:
        examples: Records in memory.

    Returns:
        A dataset like that of `feature_bags`.
    """
    return tf.data.Dataset.from_tensors(_for_keras(_columns(examples, None)))


def examples_of(batch: Any) -> Examples:
    """Undo `one_batch`.

    Args:
        batch: `(x, y, sample_weight)`, as arrays, without padding.

    Returns:
        The records.
    """
    inputs, labels, weights = batch
    return Examples(Bags(starts_of(inputs["lengths"]), inputs["ids"], inputs["values"]), labels, weights)


def _columns(examples: Examples, class_weights: np.ndarray | None) -> Columns:
    weights = examples.weights
    if class_weights is not None:
        heaviest = np.append(class_weights, 0)[examples.labels].max(axis=1)
        weights = weights * np.where(examples.labels[:, 0] < 0, 1, heaviest).astype(np.float32)
    return {
        "ids": examples.bags.ids,
        "values": examples.bags.values,
        "lengths": examples.bags.lengths.astype(np.int32),
        "labels": examples.labels,
        "weights": weights,
    }


def _padded(columns: Columns, records: int) -> Columns:
    features = 1 << len(columns["ids"]).bit_length()
    return {
        "ids": pad(columns["ids"], features, PADDING),
        "values": pad(columns["values"], features, 0),
        **{name: pad(columns[name], records, 0) for name in ("lengths", "labels", "weights")},
    }


def _for_keras(columns: dict[str, Any]) -> tuple[dict[str, Any], Any, Any]:
    return {name: columns[name] for name in ("ids", "values", "lengths")}, columns["labels"], columns["weights"]
