"""Find listed pairs of neighbouring words."""

import numpy as np

from keras_nlp_basics.kernels.jit import kernel


@kernel
def find_pairs(ids: np.ndarray, starts: np.ndarray, seconds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions where a pair begins, left to right and without overlap, and the pairs' numbers.

    The words that pair with word w are `seconds[starts[w] : starts[w + 1]]`, in ascending order.
    """
    positions, pairs = np.empty(len(ids) // 2, np.int64), np.empty(len(ids) // 2, np.int64)
    at = found = 0
    while at + 1 < len(ids):
        if ids[at] >= 0 and starts[ids[at]] < starts[ids[at] + 1]:
            low, high = starts[ids[at]], starts[ids[at] + 1]
            pair = low + np.searchsorted(seconds[low:high], ids[at + 1])
            if pair < high and seconds[pair] == ids[at + 1]:
                positions[found], pairs[found] = at, pair
                found, at = found + 1, at + 1
        at += 1
    return positions[:found], pairs[:found]
