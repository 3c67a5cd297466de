"""Sparse vectors, one for each record."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from keras_nlp_basics.kernels.bags import take_runs, weigh, weighted_sums


class Bags(NamedTuple):
    """The rows of a sparse matrix. Bag i has the features `ids[starts[i] : starts[i + 1]]`, each once.

    Attributes:
        starts: `[bags + 1]`, int64.
        ids: `[k]`, int32, the features of all bags.
        values: `[k]`, float32, their values.
    """

    starts: np.ndarray
    ids: np.ndarray
    values: np.ndarray

    @classmethod
    def from_matrix(cls, matrix: np.ndarray) -> Bags:
        """Keep the numbers of a matrix that are not zero.

        Args:
            matrix: `[bags, features]`.

        Returns:
            A bag for each row.
        """
        present = matrix != 0
        ids = np.nonzero(present)[1].astype(np.int32)
        return cls(starts_of(present.sum(axis=1)), ids, matrix[present].astype(np.float32))

    @classmethod
    def join(cls, parts: Sequence[Bags]) -> Bags:
        """Put several runs of bags one after another.

        Args:
            parts: At least one run.

        Returns:
            All their bags, in order.
        """
        return cls(
            starts_of(np.concatenate([part.lengths for part in parts])),
            np.concatenate([part.ids for part in parts]),
            np.concatenate([part.values for part in parts]),
        )

    @property
    def size(self) -> int:
        """The number of bags."""
        return len(self.starts) - 1

    @property
    def lengths(self) -> np.ndarray:
        """The number of features in each bag."""
        return np.diff(self.starts)

    def take(self, rows: np.ndarray) -> Bags:
        """Copy some of the bags.

        Args:
            rows: Their numbers.

        Returns:
            Those bags, in that order.
        """
        starts = starts_of(self.starts[rows + 1] - self.starts[rows])
        return Bags(starts, take_runs(self.starts, self.ids, rows), take_runs(self.starts, self.values, rows))

    def where(self, kept: np.ndarray) -> Bags:
        """Drop some of the features from their bags.

        Args:
            kept: `[k]`, whether each of `ids` stays.

        Returns:
            As many bags as before.
        """
        return Bags(starts_of(kept)[self.starts], self.ids[kept], self.values[kept])

    def weighted(self, scales: np.ndarray, frequency: bool) -> Bags:
        """Turn counts into weights, and scale each bag to length 1.

        Args:
            scales: `[features]`, the weight of each feature. One with the weight 0 is left out.
            frequency: Whether to multiply that by 1 + ln(count).

        Returns:
            As many bags as before.
        """
        return Bags(*weigh(*self, scales, frequency))

    def times(self, table: np.ndarray) -> np.ndarray:
        """Multiply by a dense matrix.

        Args:
            table: `[features, width]`, float32.

        Returns:
            `[bags, width]`.
        """
        return weighted_sums(*self, table)


def starts_of(lengths: np.ndarray) -> np.ndarray:
    """Find where each of some consecutive runs starts.

    Args:
        lengths: `[runs]`.

    Returns:
        `[runs + 1]`, from 0 to the sum of the lengths.
    """
    return np.concatenate(([0], np.cumsum(lengths, dtype=np.int64)))
