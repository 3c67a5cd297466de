"""The arithmetic that all smoothing methods share."""

import numpy as np

from keras_nlp_basics.kernels.jit import kernel

_U = np.uint64


@kernel
def discount(
    counts: np.ndarray, fanout: np.ndarray, discounts: np.ndarray, added: float, weight: float, reserve: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return each n-gram's share, `weight x (count - discounts[count]) / (total + added)`, and each context's rest.

    The last discount serves all higher counts. A negative count is that of a pruned n-gram, which gives up its share.
    With `reserve`, a context that would have nothing left counts one more event.
    """
    shares, left, at = np.empty(len(counts), np.float32), np.ones(len(fanout), np.float32), 0
    for context, size in enumerate(fanout):
        total, kept = added, 0.0
        for i in range(at, at + size):
            count = counts[_U(i)]
            total += abs(count)
            kept += count - discounts[_U(min(count, len(discounts) - 1))] if count > 0 else 0
        if size:
            total += reserve and kept == total
            scale = weight / total
            for i in range(at, at + size):
                count = max(counts[_U(i)], 0)
                shares[_U(i)] = (count - discounts[_U(min(count, len(discounts) - 1))]) * scale
            left[context] = max(total - kept * weight, 0) / total  # So that nothing left is exactly 0.
        at += size
    return shares, left


@kernel
def count_counts(counts: np.ndarray, highest: int) -> np.ndarray:
    """How many n-grams have each count up to `highest`, pruned or not."""
    tally = np.zeros((4, highest + 2), np.int64)  # Four copies, since nearly every count is 1.
    for i, count in enumerate(counts):
        tally[i & 3, _U(min(abs(count), highest + 1))] += 1
    return tally.sum(axis=0)[:-1]
