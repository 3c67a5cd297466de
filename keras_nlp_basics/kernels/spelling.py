"""Finding the words that are a typing slip or two away."""

import numpy as np

from keras_nlp_basics.kernels.jit import helper, kernel

MOST_EDITS = 2


@kernel
def letter_sets(points: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """For each word of a run of code points, a bit for each letter that it holds."""
    sets = np.zeros(len(starts) - 1, np.int64)
    for word in range(len(sets)):
        for point in points[starts[word] : starts[word + 1]]:
            sets[word] |= 1 << point % 63
    return sets


@helper
def _few_bits(bits: int, most: int) -> bool:
    for _ in range(most):
        bits &= bits - 1
    return bits == 0


@kernel
def edit_distances(
    typed: np.ndarray, typed_set: int, points: np.ndarray, starts: np.ndarray, sets: np.ndarray
) -> np.ndarray:
    """The insertions, deletions, substitutions and swaps from each word to `typed`, or `MOST_EDITS` + 1."""
    distances = np.full(len(sets), MOST_EDITS + 1, np.int8)
    table = np.empty((len(typed) + MOST_EDITS + 1, len(typed) + 1), np.int32)
    table[0], table[:, 0] = np.arange(table.shape[1]), np.arange(table.shape[0])
    for word in range(len(sets)):
        start, length = starts[word], starts[word + 1] - starts[word]
        if abs(length - len(typed)) > MOST_EDITS:
            continue
        if not (_few_bits(sets[word] & ~typed_set, MOST_EDITS) and _few_bits(typed_set & ~sets[word], MOST_EDITS)):
            continue
        for i in range(1, length + 1):
            letter = points[start + i - 1]
            for j in range(1, len(typed) + 1):
                best = min(table[i - 1, j] + 1, table[i, j - 1] + 1, table[i - 1, j - 1] + (letter != typed[j - 1]))
                if i > 1 and j > 1 and letter == typed[j - 2] and points[start + i - 2] == typed[j - 1]:
                    best = min(best, table[i - 2, j - 2] + 1)
                table[i, j] = best
        distances[word] = min(table[length, len(typed)], MOST_EDITS + 1)
    return distances
