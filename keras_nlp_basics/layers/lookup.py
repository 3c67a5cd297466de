"""An embedding table whose steps cost nothing for the rows that they do not touch."""

from typing import Any, Self, override

import keras
from keras import ops

from keras_nlp_basics.layers.common import Config, Shape, Tensor, gather_rows, sequence_mask, serializable


@serializable
class Lookup(keras.layers.Layer):
    """Turns ids into vectors, which are the rows of its weight `table`. A negative id is padding, and gives zeros.

    Args:
        vocabulary_size: The number of rows.
        dim: The length of a row.
        initializer: How the table starts: a Keras initializer or its name.
        frozen_rows: How many of the first rows get no gradient.
        mask_padding: Whether later layers get a mask of the padding. A sequence of nothing else keeps one step of
            zeros, so that pooling gives zeros.
        **kwargs: Those of `keras.layers.Layer`.

    Input shape:
        Integers `[...]`.

    Output shape:
        `[..., dim]`.

    Examples:
        >>> vectors = Lookup(1000, 2, "ones")(ops.array([[3, 7, -1]]))
        >>> keras.layers.GlobalAveragePooling1D()(vectors).numpy().tolist()
        [[1.0, 1.0]]
    """

    def __init__(
        self,
        vocabulary_size: int,
        dim: int,
        initializer: Any = "uniform",
        frozen_rows: int = 0,
        mask_padding: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.vocabulary_size = vocabulary_size
        self.dim = dim
        self.initializer = keras.initializers.get(initializer)
        self.frozen_rows = frozen_rows
        self.mask_padding = mask_padding

    @override
    def build(self, ids_shape: Shape) -> None:
        # Mixed precision would otherwise cast the whole table in each step, and make its gradient dense.
        self.table = self.add_weight(
            shape=(self.vocabulary_size, self.dim), initializer=self.initializer, autocast=False, name="table"
        )

    def _rows(self, ids: Tensor) -> Tensor:
        """The rows in the table's own precision. Padding reads row 0."""
        rows = gather_rows(self.table, ids)
        if self.frozen_rows:
            return ops.where(ids[..., None] < self.frozen_rows, ops.stop_gradient(rows), rows)
        return rows

    @override
    def call(self, ids: Tensor) -> Tensor:
        rows = ops.cast(self._rows(ids), self.compute_dtype)
        return rows * ops.cast(ids >= 0, rows.dtype)[..., None]

    @override
    def compute_mask(self, ids: Tensor, previous_mask: Tensor = None) -> Tensor:
        if not self.mask_padding:
            return previous_mask
        return sequence_mask(ids if previous_mask is None else ops.where(previous_mask, ids, -1))

    @override
    def compute_output_shape(self, ids_shape: Shape) -> Shape:
        return *ids_shape, self.dim

    @override
    def get_config(self) -> Config:
        return super().get_config() | {
            "vocabulary_size": self.vocabulary_size,
            "dim": self.dim,
            "initializer": keras.initializers.serialize(self.initializer),
            "frozen_rows": self.frozen_rows,
            "mask_padding": self.mask_padding,
        }

    @classmethod
    @override
    def from_config(cls, config: Config) -> Self:
        # A model that was saved without this entry was trained without a mask, and must keep its answers.
        return cls(**{"mask_padding": False} | config)
