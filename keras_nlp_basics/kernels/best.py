"""Keeping the best few of many scores. Of equal scores, the earlier is better."""

import numpy as np

from keras_nlp_basics.kernels.jit import helper, kernel

_U = np.uint64
_RUN = 64


@helper
def _is_worse(score: float, place: int, other_score: float, other_place: int) -> bool:
    return score < other_score or (score == other_score and place > other_place)


@helper
def _replace_worst(best: np.ndarray, places: np.ndarray, score: float, place: int) -> None:
    at = 0
    while 2 * at + 1 < len(best):
        child = 2 * at + 1
        if child + 1 < len(best) and _is_worse(best[child + 1], places[child + 1], best[child], places[child]):
            child += 1
        if not _is_worse(best[child], places[child], score, place):
            break
        best[at], places[at], at = best[child], places[child], child
    best[at], places[at] = score, place


@kernel
def keep_best(scores: np.ndarray, first: int, best: np.ndarray, places: np.ndarray) -> None:
    """Offer each row of `scores`, whose columns count from `first`, to a row of `best`: a heap, worst on top."""
    for row in range(len(scores)):
        for start in range(0, scores.shape[1], _RUN):
            stop, floor, any_better = min(start + _RUN, scores.shape[1]), best[row, 0], False
            for i in range(start, stop):  # Without a branch, this is vectorised. Nearly every run ends with it.
                any_better |= scores[row, _U(i)] > floor
            for i in range(start, stop if any_better else start):
                if scores[row, _U(i)] > best[row, 0]:
                    _replace_worst(best[row], places[row], scores[row, i], first + i)
