"""Turn a stretch of encoded corpus into windows."""

import numpy as np

from keras_nlp_basics.kernels.jit import helper, kernel
from keras_nlp_basics.kernels.lookup import LINE_END_ID

_U = np.uint64


@helper
def _advance(state: np.uint64) -> np.uint64:
    """Knuth's 64-bit linear congruential generator. Only the high half is random enough to use."""
    return state * _U(6364136223846793005) + _U(1442695040888963407)


@kernel
def subsample(ids: np.ndarray, keep: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Keep each word with probability `keep[word] / 2**32`; return those kept and the bounds of their records."""
    kept, bounds = np.empty(len(ids), np.int32), np.zeros(len(ids) + 1, np.int32)
    state, size, records = _U(seed), 0, 0
    for word in ids:
        if word >= 0:
            state = _advance(state)
            kept[_U(size)] = word
            size += state >> _U(32) < keep[_U(word)]
        elif word == LINE_END_ID and size - bounds[records] > 1:
            records += 1
            bounds[records] = size
        elif word == LINE_END_ID:
            size = bounds[records]  # A lone word has no context.
    return kept[: bounds[records]], bounds[: records + 1]


@kernel
def cut_windows(
    words: np.ndarray,
    bounds: np.ndarray,
    order: np.ndarray,
    left: int,
    right: int,
    shrink: bool,
    seed: int,
    batches: int,
    size: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Lay the records out, in the given order, over batches of `size` positions; return tokens, first and last.

    A window stays inside its record and its batch. Spare positions hold -1 and a window of only themselves.
    """
    tokens = np.full((batches, size), -1, np.int32)
    first, last = np.empty_like(tokens), np.empty_like(tokens)
    for batch in range(batches):
        for position in range(size):
            first[batch, position] = last[batch, position] = position
    state, furthest, batch, at = _U(seed), max(left, right), 0, 0
    for record in order:
        source, stop = bounds[record], bounds[record + 1]
        while source < stop:
            end = min(at + stop - source, size)
            for position in range(at, end):
                state = _advance(state)
                reach = 1 + np.int64((state >> _U(32)) * _U(furthest) >> _U(32)) if shrink else furthest
                tokens[batch, _U(position)] = words[_U(source + position - at)]
                first[batch, _U(position)] = max(position - min(reach, left), at)
                last[batch, _U(position)] = min(position + min(reach, right), end - 1)
            source += end - at
            batch, at = (batch + 1, 0) if end == size else (batch, end)
    return tokens, first, last
