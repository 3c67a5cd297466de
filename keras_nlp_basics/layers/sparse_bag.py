"""`EmbeddingBag` for a table that holds only some of its cells."""

from typing import Any, Self, override

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from keras_nlp_basics.features.bags import starts_of
from keras_nlp_basics.features.sparse_table import SparseTable
from keras_nlp_basics.layers.common import Config, Shape, Tensor, add_array, gather_rows, records_of, serializable


@serializable
class SparseBag(keras.layers.Layer):
    """Multiplies sparse vectors by a sparse table, and adds a bias. Make one with `from_table`.

    Rows that have every cell are kept in the dense weight `full_rows`, where they are quicker to add. The cells of the
    others follow one another in `cells`. The amount of work depends on the ids, so XLA cannot compile this layer.

    Args:
        feature_count: The number of rows.
        dim: The number of columns.
        full_row_count: The number of rows that have every cell.
        cell_count: The number of cells in the other rows.
        bias_input: The bias is the row of one more feature, which every record has with this value.
        **kwargs: Those of `keras.layers.Layer`.

    Input shape:
        `ids[k]`, `values[k]` and `lengths[n]`. Record i has the next `lengths[i]` ids. Padding comes last.

    Output shape:
        `[n, dim]`.

    Examples:
        >>> table = SparseTable.full(np.array([[1, 2], [0, 5]]))
        >>> layer = SparseBag.from_table(table.where(table.rows.values != 0))
        >>> layer(ops.array([0, 1, 1]), ops.array([1.0, 1, 2]), ops.array([2, 1])).numpy().tolist()
        [[1.0, 7.0], [0.0, 10.0]]
    """

    def __init__(
        self, feature_count: int, dim: int, full_row_count: int, cell_count: int, bias_input: float = 1.0, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.feature_count = feature_count
        self.dim = dim
        self.full_row_count = full_row_count
        self.cell_count = cell_count
        self.bias_input = bias_input
        self.supports_jit = False
        self.full_rows = add_array(self, "full_rows", np.zeros((full_row_count, dim), np.float32), trainable=True)
        self.cells = add_array(self, "cells", np.zeros((cell_count, 1), np.float32), trainable=True)
        self.bias = add_array(self, "bias", np.zeros(dim, np.float32), trainable=True)
        self.places = add_array(self, "places", np.full(feature_count, -1))  # of each feature in `full_rows`, or -1
        self.starts = add_array(self, "starts", np.zeros(feature_count + 1, np.int64))  # of each feature in `cells`
        self.columns = add_array(self, "columns", np.zeros(cell_count, np.int64))  # of each of `cells`
        self.built = True

    @classmethod
    def from_table(cls, table: SparseTable, **kwargs: Any) -> Self:
        """Make a layer with the cells of a table, and a bias of zeros.

        Args:
            table: `[features, dim]`.
            **kwargs: Other arguments of the layer.

        Returns:
            The layer.
        """
        lengths = table.rows.lengths
        is_full = lengths == table.width
        columns = table.rows.ids[np.repeat(~is_full, lengths)]
        layer = cls(*table.shape, int(is_full.sum()), len(columns), **kwargs)
        layer.places.assign(np.where(is_full, np.cumsum(is_full) - 1, -1))
        layer.starts.assign(starts_of(np.where(is_full, 0, lengths)))
        layer.columns.assign(columns)
        layer.set_cells(table.rows.values)
        return layer

    def get_cells(self) -> np.ndarray:
        """Read the weights of the table.

        Returns:
            `[cells]`, in the order of the table that the layer was made from.
        """
        in_full_row = self._in_full_row()
        cells = np.empty(len(in_full_row), np.float32)
        cells[in_full_row] = self.full_rows.numpy().ravel()
        cells[~in_full_row] = self.cells.numpy().ravel()
        return cells

    def set_cells(self, cells: np.ndarray) -> None:
        """Replace the weights of the table.

        Args:
            cells: `[cells]`, as `get_cells` gives them.
        """
        in_full_row = self._in_full_row()
        self.full_rows.assign(cells[in_full_row].reshape(-1, self.dim))
        self.cells.assign(cells[~in_full_row, None])

    def _in_full_row(self) -> np.ndarray:
        is_full = self.places.numpy() >= 0
        return np.repeat(is_full, np.where(is_full, self.dim, np.diff(self.starts.numpy())))

    @override
    def call(self, ids: Tensor, values: Tensor, lengths: Tensor) -> Tensor:
        values = ops.where(ids >= 0, ops.cast(values, self.variable_dtype), 0)
        count = tf.size(lengths, tf.int64)
        records = tf.cast(records_of(lengths, tf.size(ids)), tf.int64)

        places = gather_rows(self.places, ids)
        full = tf.where(places >= 0)[:, 0]
        terms = gather_rows(self.full_rows, tf.gather(places, full)) * tf.gather(values, full)[:, None]
        of_full_rows = tf.math.unsorted_segment_sum(terms, tf.gather(records, full), count)

        cells = tf.ragged.range(gather_rows(self.starts, ids), gather_rows(self.starts, ids + 1))
        owners = cells.value_rowids()
        terms = gather_rows(self.cells, cells.values)[:, 0] * tf.gather(values, owners)
        targets = tf.gather(records * self.dim, owners) + gather_rows(self.columns, cells.values)
        of_others = tf.reshape(tf.math.unsorted_segment_sum(terms, targets, count * self.dim), [-1, self.dim])
        return ops.cast(of_full_rows + of_others + self.bias_input * self.bias, self.compute_dtype)

    @override
    def compute_output_shape(self, ids_shape: Shape, values_shape: Shape, lengths_shape: Shape) -> Shape:
        return lengths_shape[0], self.dim

    @override
    def get_config(self) -> Config:
        names = "feature_count", "dim", "full_row_count", "cell_count", "bias_input"
        return super().get_config() | {name: getattr(self, name) for name in names}
