"""Count pairs of neighbouring tokens, and measure how strongly they belong together."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from keras_nlp_basics.kernels.pairs import find_pairs

_MOST_PAIRS = 8_000_000  # Counted at a time. Past that, the rarer half is forgotten.
_ID_BITS = 32


class PairCounts:
    """Distinct pairs of ids, in order, with their counts.

    Args:
        firsts: Each pair's first id, `[pairs]`.
        seconds: Each pair's second id, `[pairs]`.
        counts: How often each pair occurs, `[pairs]`.
    """

    def __init__(self, firsts: np.ndarray, seconds: np.ndarray, counts: np.ndarray) -> None:
        self.firsts = firsts
        self.seconds = seconds
        self.counts = counts

    @classmethod
    def count(cls, blocks: Iterable[tuple[np.ndarray, np.ndarray]]) -> PairCounts:
        """Count pairs in bounded memory.

        Args:
            blocks: Arrays of first ids, each with the array of their second ids. A negative id is in no pair.

        Returns:
            The pairs.
        """
        keys = np.empty(0, np.int64)
        counts = np.empty(0, np.int64)
        for left, right in blocks:
            is_pair = (left >= 0) & (right >= 0)
            block_keys = left[is_pair].astype(np.int64) << _ID_BITS | right[is_pair]
            keys, counts = _merge(keys, counts, *np.unique(block_keys, return_counts=True))
            if len(keys) > _MOST_PAIRS:
                is_frequent = counts > np.median(counts)
                keys = keys[is_frequent]
                counts = counts[is_frequent]
        firsts, seconds = np.divmod(keys, 1 << _ID_BITS)
        return cls(firsts.astype(np.int32), seconds.astype(np.int32), counts)

    def __len__(self) -> int:
        return len(self.counts)

    def only(self, kept: np.ndarray) -> PairCounts:
        """Leave out some pairs.

        Args:
            kept: A boolean for each pair.

        Returns:
            The pairs for which it is true.
        """
        return PairCounts(self.firsts[kept], self.seconds[kept], self.counts[kept])

    def find(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Look pairs up.

        Args:
            left: First ids, `[n]`.
            right: Second ids, `[n]`.

        Returns:
            Each pair's place among these, or `NO_PAIR`, `[n]`.
        """
        left = np.ascontiguousarray(left, np.int32)
        right = np.ascontiguousarray(right, np.int32)
        return find_pairs(self._starts, self.seconds, left, right)

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.append(0, np.cumsum(np.bincount(self.firsts)))


def _merge(
    keys: np.ndarray, counts: np.ndarray, new_keys: np.ndarray, new_counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Two sorted lists of keys as one, with the counts of equal keys added."""
    keys = np.concatenate((keys, new_keys))
    counts = np.concatenate((counts, new_counts))
    order = np.argsort(keys, kind="stable")  # It merges the two sorted runs in linear time.
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    return keys[order[starts]], np.add.reduceat(counts[order], starts)


def association(together: np.ndarray, first: np.ndarray, second: np.ndarray, total: int | np.ndarray) -> np.ndarray:
    """Compute normalised pointwise mutual information (Bouma, 2009): log(p(a, b) / (p(a) p(b))) / -log p(a, b).

    Args:
        together: How often each a stands before its b.
        first: How often each a occurs.
        second: How often each b occurs.
        total: The number of tokens.

    Returns:
        For each pair, a number from -1 to 1. It is 0 if the two meet by chance, and 1 if neither occurs alone.

    >>> association(np.array([10, 1]), np.array([10, 10]), np.array([10, 10]), 100).round(6).tolist()
    [1.0, 0.0]
    """
    information = np.log(together / first * total / second)
    return information / -np.log(together / total)
