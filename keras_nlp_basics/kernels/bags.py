"""Pooling the rows of a table over lines of ids."""

import numpy as np

from keras_nlp_basics.kernels.jit import kernel
from keras_nlp_basics.kernels.lookup import LINE_END_ID


@kernel
def mean_of_lines(table: np.ndarray, ids: np.ndarray, means: np.ndarray, known: np.ndarray) -> None:
    """Write each line's mean row, and how many of its ids are known, over the zeros in `means` and `known`."""
    line, sums = 0, np.zeros(table.shape[1], np.float64)
    for word in ids:
        if word >= 0:
            known[line] += 1
            for d in range(len(sums)):
                sums[d] += table[word, d]
        elif word == LINE_END_ID:
            for d in range(len(sums)):
                means[line, d], sums[d] = sums[d] / max(known[line], 1), 0
            line += 1
