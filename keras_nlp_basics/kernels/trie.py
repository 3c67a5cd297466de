"""Searching a trie whose levels are sorted arrays. The arrays come from a file, so every offset in them is clamped."""

from typing import Any

import numpy as np

from keras_nlp_basics.kernels.jit import kernel
from keras_nlp_basics.kernels.simd import prefetch

_U: Any = np.uint64
_GROUP = 256


@kernel
def find_children(children: np.ndarray, words: np.ndarray, parents: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """For each parent, its child with the wanted word; -1 if there is none, or the parent is -1.

    A group of binary searches advances together, so that each waits for memory while the others work.
    """
    found = np.full(len(parents), -1, np.int64)
    query, low, size = np.empty(_GROUP, np.int64), np.empty(_GROUP, np.int64), np.empty(_GROUP, np.int64)
    for start in range(0, len(parents), _GROUP):
        live = 0
        for i in range(start, min(start + _GROUP, len(parents))):
            query[_U(live)] = i
            prefetch(children, max(parents[_U(i)], 0))
            live += parents[_U(i)] >= 0
        searches, live = live, 0
        for k in range(searches):
            parent = _U(parents[_U(query[k])])
            first, stop = np.int64(children[parent]), np.minimum(np.int64(children[parent + _U(1)]), len(words))
            # Children are distinct and sorted, so word w is among the first w + 1; and frequent words have low ids.
            stop = np.minimum(stop, first + wanted[_U(query[k])] + 1)
            query[_U(live)], low[_U(live)], size[_U(live)] = query[k], first, stop - first
            prefetch(words, first + (stop - first >> 1))
            live += stop > first
        while live:
            searches, live = live, 0
            for k in range(searches):
                i, half = _U(query[_U(k)]), size[_U(k)] >> 1
                probe = low[_U(k)] + half
                word = words[_U(probe)]
                above = -np.int64(word < wanted[i])
                first, rest = low[_U(k)] + (half + 1 & above), half + (size[_U(k)] - 2 * half - 1 & above)
                found[i] = probe | -np.int64(word != wanted[i])
                query[_U(live)], low[_U(live)], size[_U(live)] = i, first, rest
                prefetch(words, first + (rest >> 1))
                live += (rest > 0) & (word != wanted[i])
    return found


@kernel
def extend(
    probabilities: np.ndarray,
    shares: np.ndarray,
    left: np.ndarray,
    contexts: np.ndarray,
    nodes: np.ndarray,
    interpolated: bool,
) -> None:
    """Take probabilities from one order to the next, given the nodes of each context and n-gram (or -1)."""
    for i in range(len(probabilities)):
        if i + 16 < len(probabilities):
            prefetch(left, max(contexts[i + 16], 0))
            prefetch(shares, max(nodes[i + 16], 0))
        if contexts[i] >= 0:
            share = shares[_U(nodes[i])] if nodes[i] >= 0 else np.nan
            lower = probabilities[i] * left[_U(contexts[i])]
            probabilities[i] = lower if np.isnan(share) else share + lower * interpolated
