"""What the layers share."""

from typing import Any

import keras
from keras import ops

Tensor = Any
Shape = tuple[int | None, ...]
serializable = keras.saving.register_keras_serializable("keras_nlp_basics")


def gather_rows(table: keras.Variable, ids: Tensor) -> Tensor:
    """The rows of a table, with a sparse gradient. Padding reads row 0, so the caller must mask it."""
    ids = ops.maximum(ops.cast(ids, "int32"), 0)
    if keras.backend.backend() != "tensorflow":
        return ops.take(table, ids, axis=0)
    import tensorflow as tf

    # `ops.take` would read, and differentiate, the whole table.
    return tf.gather(table.value, ids)
