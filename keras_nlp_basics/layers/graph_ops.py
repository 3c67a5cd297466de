"""Small steps of the layers of strings. Each is quicker than TensorFlow's own on one short text, or on a batch."""

import tensorflow as tf


def places_of(flags: tf.Tensor) -> tf.Tensor:
    """Find the true, or non-zero, values.

    Args:
        flags: `[k]`.

    Returns:
        Their places, as int32.
    """
    return tf.cast(tf.reshape(tf.where(flags), [-1]), tf.int32)


def take(values: tf.Tensor, places: tf.Tensor) -> tf.Tensor:
    """Do what `tf.gather` does. For many single numbers, this takes two thirds of its time.

    Args:
        values: `[n]`.
        places: Integers of any shape.

    Returns:
        The value at each place.
    """
    return tf.gather_nd(values, tf.expand_dims(places, -1))


def previous(values: tf.Tensor, first: int = 0) -> tf.Tensor:
    """Shift values by one place. Unlike `tf.roll`, this wakes no other thread.

    Args:
        values: `[k]`.
        first: What comes before the first.

    Returns:
        `[k]`, in which element i is `values[i - 1]`.
    """
    return tf.pad(values, [[1, 0]], constant_values=first)[:-1]


def ragged(values: tf.Tensor, row_splits: tf.Tensor) -> tf.RaggedTensor:
    """Make a ragged tensor, without the ops that would check it.

    Args:
        values: `[k]`.
        row_splits: `[rows + 1]`, of any integer type.

    Returns:
        Ragged `[rows, None]`, with int64 splits.
    """
    return tf.RaggedTensor.from_row_splits(values, tf.cast(row_splits, tf.int64), validate=False)


def row_ids(row_splits: tf.Tensor) -> tf.Tensor:
    """Find the row of each value of a ragged tensor, in far fewer ops than `value_rowids` takes.

    Args:
        row_splits: `[rows + 1]`.

    Returns:
        `[values]`, of the same type.
    """
    return tf.searchsorted(row_splits[1:], tf.range(row_splits[-1]), side="right", out_type=row_splits.dtype)
