"""Records as a classifier learns from them: bags of features, with labels and weights."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from keras_nlp_basics.corpus.spill_file import SpillFile
from keras_nlp_basics.features.bags import Bags


class Examples(NamedTuple):
    """Some records, in memory.

    Attributes:
        bags: The features of each record.
        labels: `[records, most labels]`, int32, the numbers of its classes, padded with -1.
        weights: `[records]`, float32, how much it counts.
    """

    bags: Bags
    labels: np.ndarray
    weights: np.ndarray

    @classmethod
    def join(cls, parts: Sequence[Examples]) -> Examples:
        """Put several runs of records one after another.

        Args:
            parts: At least one run.

        Returns:
            All their records, in order.
        """
        return cls(
            Bags.join([part.bags for part in parts]),
            np.concatenate([part.labels for part in parts]),
            np.concatenate([part.weights for part in parts]),
        )

    @property
    def size(self) -> int:
        """The number of records."""
        return len(self.labels)

    def take(self, rows: np.ndarray) -> Examples:
        """Copy some of the records.

        Args:
            rows: Their numbers.

        Returns:
            Those records, in that order.
        """
        return Examples(self.bags.take(rows), self.labels[rows], self.weights[rows])

    def weighted(self, scales: np.ndarray, frequency: bool) -> Examples:
        """Turn counts of features into weights, as `Bags.weighted` does.

        Args:
            scales: `[features]`, the weight of each feature.
            frequency: Whether to multiply that by 1 + ln(count).

        Returns:
            The same records.
        """
        return self._replace(bags=self.bags.weighted(scales, frequency))


class ExampleFile:
    """Buckets of examples on disk. Iterate over it, or index it, to read them.

    Args:
        buckets: The examples. Empty buckets are left out.
        folder: Where the temporary file goes. By default, with the system's.

    Attributes:
        sizes: `[buckets]`, the number of records in each.
    """

    def __init__(self, buckets: Iterable[Examples], folder: Path | None = None) -> None:
        self._spill = SpillFile(folder)
        self._folder = folder
        self._locations = []
        sizes = []
        for bucket in buckets:
            if bucket.size:
                self._locations.append(self._spill.put([*bucket.bags, bucket.labels, bucket.weights]))
                sizes.append(bucket.size)
        self.sizes = np.array(sizes, np.int64)

    def __getitem__(self, bucket: int) -> Examples:
        *bags, labels, weights = self._spill.get(self._locations[bucket])
        return Examples(Bags(*bags), labels, weights)

    def __iter__(self) -> Iterator[Examples]:
        return map(self.__getitem__, range(len(self.sizes)))

    def repeated(self, times: int) -> ExampleFile:
        """List every bucket several times, without copying it.

        Args:
            times: How often.

        Returns:
            A view of the same file.
        """
        view = copy.copy(self)
        view._locations = self._locations * times
        view.sizes = np.tile(self.sizes, times)
        return view

    def shard(self, index: int, count: int) -> ExampleFile:
        """Take one replica's share of every bucket. With fewer records than replicas, a record serves several.

        Args:
            index: The replica's number.
            count: The number of replicas.

        Returns:
            That share.
        """
        if count == 1:
            return self
        shares = (bucket.take(np.arange(index % bucket.size, bucket.size, count)) for bucket in self)
        return ExampleFile(shares, self._folder)
