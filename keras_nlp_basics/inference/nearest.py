"""The highest of many scores, and exact nearest neighbours by cosine."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import numpy as np

from keras_nlp_basics.kernels.best import keep_best

_SCORES_A_BLOCK, _QUERIES_A_BLOCK = 1 << 20, 1024  # The scores are still in the cache when they are sifted.
Ranked = tuple[np.ndarray, np.ndarray]


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale each vector to length one. Zeros stay zeros."""
    lengths = np.sqrt(np.einsum("...d,...d->...", vectors, vectors))[..., None]
    return vectors / np.maximum(lengths, np.float32(1e-30))


def _best_of(blocks: Iterable[np.ndarray], rows: int, top: int, dtype: type[np.floating]) -> Ranked:
    """For each row of a matrix that arrives in blocks of columns: its best columns and their scores."""
    best, places, first = np.full((rows, top), -np.inf, dtype), np.zeros((rows, top), np.int64), 0
    for scores in blocks:
        keep_best(scores, first, best, places)
        first += scores.shape[1]
    order = np.arange(rows)[:, None], np.lexsort((places, -best))
    return places[order], best[order]


def highest(values: np.ndarray, top: int) -> np.ndarray:
    """The places of the `top` highest values, best first."""
    if top >= len(values):
        return np.argsort(-values, kind="stable")
    return _best_of([np.array(values, np.float64, ndmin=2)], 1, top, np.float64)[0][0]


def nearest(units: np.ndarray, queries: np.ndarray, excluded: Sequence[Sequence[int]], top: int) -> Ranked:
    """For each query, the best `top` rows of `units` that are not excluded for it, and their cosines.

    Where too few rows are left, the last cosines are -inf.
    """
    shape = len(queries), min(top, len(units))
    rows, cosines = np.empty(shape, np.int64), np.empty(shape, np.float32)
    for part in (slice(start, start + _QUERIES_A_BLOCK) for start in range(0, len(queries), _QUERIES_A_BLOCK)):
        blocks = _cosines(units, unit(queries[part]), excluded[part])
        rows[part], cosines[part] = _best_of(blocks, len(queries[part]), shape[1], np.float32)
    return rows, cosines


def _cosines(units: np.ndarray, queries: np.ndarray, excluded: Sequence[Sequence[int]]) -> Iterator[np.ndarray]:
    rows, columns = np.repeat(np.arange(len(queries)), list(map(len, excluded))), np.fromiter(chain(*excluded), int)
    step = min(_SCORES_A_BLOCK // len(queries), len(units))
    memory = np.empty(len(queries) * step, np.float32)
    for start in range(0, len(units), step):
        block, here = units[start : start + step], columns // step == start // step
        scores = np.matmul(queries, block.T, out=memory[: len(queries) * len(block)].reshape(len(queries), -1))
        scores[rows[here], columns[here] - start] = -np.inf
        yield scores
