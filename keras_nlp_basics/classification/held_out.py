"""A model's scores on records that it was not trained on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from keras_nlp_basics.classification.network import Network
from keras_nlp_basics.features.examples import Examples

_LISTED = 96  # With many classes, a record keeps the scores of its labels and of its likeliest others,
_SAMPLED = 32  # and a sample stands for the rest.


class HeldOutScores(NamedTuple):
    """For each record, the scores of all classes or of a shortlist. Two exclusive classes share one score.

    Attributes:
        scores: `[records, listed]`.
        columns: `[records, listed]`, which of the model's scores each is.
        true: `[records, listed]`, whether the record has that class.
        stands_for: `[records, listed]`, for how many classes each stands. A class that is listed again has 0.
        weights: `[records]`, how much each record counts.
        width: The number of the model's scores.
    """

    scores: np.ndarray
    columns: np.ndarray
    true: np.ndarray
    stands_for: np.ndarray
    weights: np.ndarray
    width: int

    @classmethod
    def of(cls, network: Network, examples: Examples, multi_label: bool) -> HeldOutScores:
        """Score some records.

        Args:
            network: The model.
            examples: At least one record, with weighted features.
            multi_label: Whether a record can have several labels.

        Returns:
            Their scores.
        """
        width = network.width
        if width <= _LISTED + _SAMPLED:
            scores = network.scores(examples.bags)
            columns = np.broadcast_to(np.arange(width, dtype=np.int32), scores.shape)
            stands_for = np.ones_like(scores)
        else:
            columns, stands_for = _shortlist(network, examples)
            scores = network.scores_at(examples.bags, columns)
        is_binary = width == 1 and not multi_label
        true = _is_among(columns + is_binary, examples.labels) & (stands_for > 0)
        return cls(scores, columns, true, stands_for, examples.weights, width)

    @classmethod
    def join(cls, parts: Sequence[HeldOutScores]) -> HeldOutScores:
        """Put the scores of several runs of records one after another.

        Args:
            parts: At least one run.

        Returns:
            The scores of all.
        """
        names = "scores", "columns", "true", "stands_for", "weights"
        joined = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
        return cls(**joined, width=parts[0].width)

    def mean(self, values: np.ndarray) -> float:
        """Average a number over the records, by their weights.

        Args:
            values: `[records]`.

        Returns:
            The mean.
        """
        return float(np.average(values, weights=self.weights.astype(np.float64)))

    def is_likeliest_true(self) -> np.ndarray:
        """Judge a model of exclusive classes.

        Returns:
            `[records]`, whether the highest score is that of the record's class.
        """
        if self.width == 1:
            return (self.scores[:, 0] > 0) == self.true[:, 0]
        return self.true[np.arange(len(self.true)), self.scores.argmax(axis=1)]

    def by_column(self, values: np.ndarray) -> np.ndarray:
        """Sum a number over the records, by their weights, for each of the model's scores.

        Args:
            values: `[records, listed]`.

        Returns:
            `[width]`.
        """
        return np.bincount(self.columns.ravel(), (values * self.weights[:, None]).ravel(), self.width)


def _shortlist(network: Network, examples: Examples) -> tuple[np.ndarray, np.ndarray]:
    """Each record's likeliest classes, its labels and a sample of all classes; and for how many each stands."""
    labels = examples.labels
    likeliest = network.best(examples.bags, _LISTED).columns
    sampled = np.random.default_rng(0).integers(network.width, size=(examples.size, _SAMPLED), dtype=np.int32)
    is_new_label = (labels >= 0) & ~_is_among(labels, likeliest)
    is_new_sample = ~_is_among(sampled, np.hstack((likeliest, labels)))
    stands_for = np.ones(likeliest.shape), is_new_label, is_new_sample * network.width / _SAMPLED
    return np.hstack((likeliest, np.maximum(labels, 0), sampled)), np.hstack(stands_for, dtype=np.float32)


def _is_among(numbers: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Whether each of `numbers[n, k]` is in the same row of `others[n, m]`."""
    return (numbers[:, :, None] == others[:, None, :]).any(axis=2)
