"""An embedding table whose steps cost nothing for the rows that they do not touch."""

from typing import Any

import keras
from keras import ops

from keras_nlp_basics.layers.common import Shape, Tensor, gather_rows, serializable


@serializable
class Lookup(keras.layers.Layer):
    """Ids `[...]` to vectors `[..., dim]`. Padding gives zeros, and the first `frozen_rows` rows get no gradient.

    >>> Lookup(1000, 8)(ops.array([[3, 7, -1]])).shape
    TensorShape([1, 3, 8])
    """

    def __init__(
        self, vocabulary_size: int, dim: int, initializer: Any = "uniform", frozen_rows: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.vocabulary_size, self.dim, self.frozen_rows = vocabulary_size, dim, frozen_rows
        self.initializer = keras.initializers.get(initializer)

    def build(self, ids_shape: Shape) -> None:
        self.table = self.add_weight(shape=(self.vocabulary_size, self.dim), initializer=self.initializer, name="table")

    def call(self, ids: Tensor) -> Tensor:
        rows = gather_rows(self.table, ids)
        if self.frozen_rows:
            rows = ops.where(ids[..., None] < self.frozen_rows, ops.stop_gradient(rows), rows)
        return rows * ops.cast(ids >= 0, rows.dtype)[..., None]

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "vocabulary_size": self.vocabulary_size,
            "dim": self.dim,
            "initializer": keras.initializers.serialize(self.initializer),
            "frozen_rows": self.frozen_rows,
        }
