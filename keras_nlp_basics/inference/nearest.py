"""Exact nearest neighbours by cosine."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

_SCORES_A_BLOCK = 1 << 23
_SAMPLE = 4096


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale each vector to length one. Zeros stay zeros."""
    lengths = np.sqrt(np.einsum("...d,...d->...", vectors, vectors))[..., None]
    return vectors / np.maximum(lengths, np.float32(1e-30))


def highest(values: np.ndarray, top: int) -> np.ndarray:
    """The places of the `top` highest values, best first. Of equals, the earlier is better."""
    # The best of all are at least as good as the best of the first few, which rules out nearly all.
    few = values[: max(_SAMPLE, 4 * top)]
    candidates = np.flatnonzero(values >= np.partition(few, -top)[-top]) if top < len(few) else np.arange(len(few))
    return candidates[np.argsort(-values[candidates], kind="stable")[:top]]


def nearest(
    units: np.ndarray, queries: np.ndarray, excluded: Sequence[Sequence[int]], top: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each query, the best `top` rows of `units` that are not excluded for it, and their cosines."""
    found = []
    step = max(_SCORES_A_BLOCK // len(units), 32)
    buffer = np.empty((min(step, len(queries)), len(units)), np.float32)
    for start in range(0, len(queries), step):
        block, banned = unit(queries[start : start + step]), excluded[start : start + step]
        scores = np.matmul(block, units.T, out=buffer[: len(block)])
        scores[np.repeat(np.arange(len(block)), list(map(len, banned))), list(chain(*banned))] = -np.inf
        for row in scores:
            best = highest(row, top)
            best = best[row[best] > -np.inf]
            found.append((best, row[best]))
    return found
