"""A table with a row for each feature, which holds only the cells that matter."""

from typing import NamedTuple

import numpy as np

from keras_nlp_basics.features.bags import Bags, starts_of
from keras_nlp_basics.kernels.sparse import sparse_product

MOST_FULL_ROW_CLASSES = 512  # With more, not even a common feature or the bias has a weight for every class.


class SparseTable(NamedTuple):
    """A matrix in compressed rows, whose missing cells are zero.

    Attributes:
        rows: A bag for each row, with its columns as ids. A row that has every column has them in order.
        width: The number of columns.
    """

    rows: Bags
    width: int

    @classmethod
    def full(cls, matrix: np.ndarray) -> SparseTable:
        """Hold every cell of a matrix, zeros too.

        Args:
            matrix: `[rows, width]`.

        Returns:
            The table.
        """
        height, width = matrix.shape
        columns = np.tile(np.arange(width, dtype=np.int32), height)
        return cls(Bags(starts_of(np.full(height, width)), columns, matrix.astype(np.float32).ravel()), width)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns."""
        return self.rows.size, self.width

    @property
    def row_of_each_cell(self) -> np.ndarray:
        """`[cells]`, in the order of `rows.values`."""
        return np.repeat(np.arange(self.shape[0], dtype=np.int32), self.rows.lengths)

    def with_cells(self, cells: np.ndarray) -> SparseTable:
        """Put other numbers in the same places.

        Args:
            cells: `[cells]`, float32.

        Returns:
            The new table.
        """
        return SparseTable(self.rows._replace(values=cells), self.width)

    def where(self, kept: np.ndarray) -> SparseTable:
        """Drop some cells.

        Args:
            kept: `[cells]`, whether each stays.

        Returns:
            A table of the same shape.
        """
        return SparseTable(self.rows.where(kept), self.width)

    def take(self, rows: np.ndarray) -> SparseTable:
        """Copy some rows.

        Args:
            rows: Their numbers.

        Returns:
            A table of those rows, in that order.
        """
        return SparseTable(self.rows.take(rows), self.width)

    def followed_by(self, other: SparseTable) -> SparseTable:
        """Append the rows of a table of the same width.

        Args:
            other: That table.

        Returns:
            A table of the rows of both.
        """
        return SparseTable(Bags.join([self.rows, other.rows]), self.width)

    def dense(self) -> np.ndarray:
        """Fill in the zeros.

        Returns:
            `[rows, width]`.
        """
        matrix = np.zeros(self.shape, np.float32)
        matrix[self.row_of_each_cell, self.rows.ids] = self.rows.values
        return matrix


Table = np.ndarray | SparseTable


def product(bags: Bags, table: Table) -> np.ndarray:
    """Multiply bags of features by a table of either kind.

    Args:
        bags: The bags.
        table: `[features, width]`.

    Returns:
        `[bags, width]`.
    """
    if isinstance(table, SparseTable):
        return sparse_product(*bags, *table.rows, table.width)
    return bags.times(table)


def dense_rows(table: Table, rows: np.ndarray) -> np.ndarray:
    """Copy some rows of a table of either kind.

    Args:
        table: `[features, width]`.
        rows: Their numbers.

    Returns:
        `[rows, width]`.
    """
    return table.take(rows).dense() if isinstance(table, SparseTable) else table[rows]


def as_sparse(table: Table) -> SparseTable:
    """View a table of either kind as a sparse one.

    Args:
        table: `[rows, width]`.

    Returns:
        The table itself, or one that holds all its cells.
    """
    return table if isinstance(table, SparseTable) else SparseTable.full(table)
