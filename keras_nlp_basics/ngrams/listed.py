"""Building a back-off trie from n-grams that are listed in any order."""

import numpy as np

from keras_nlp_basics.errors import DataError
from keras_nlp_basics.ngrams.trie import Trie
from keras_nlp_basics.threads import map_ahead

_BLOCK = 1 << 18


def add_level(trie: Trie, ngrams: np.ndarray, shares: np.ndarray, left: np.ndarray | None) -> None:
    """Add the next order: `ngrams[order, n]`, with their probabilities and, below the top order, back-off weights."""
    size, level = len(trie.words[0]) if trie.order else ngrams.shape[1], trie.order
    parents = ngrams[0].astype(np.int64) if level else np.zeros(size, np.int64)
    for below in range(1, level):
        parents = _find_or_add(trie, below, parents, ngrams[below])
    keys = parents * size + ngrams[-1]
    order = np.argsort(keys)
    keys = keys[order]
    if (keys[1:] == keys[:-1]).any():
        raise DataError(f"lists a {level + 1}-gram twice.")
    trie.words.append(ngrams[-1][order])
    trie.shares.append(shares[order])
    if left is not None:
        trie.left.append(left[order])
    if level:
        trie.children.append(_offsets(keys // size, len(trie.words[level - 1])))


def _offsets(parents: np.ndarray, nodes: int) -> np.ndarray:
    return np.cumsum(np.bincount(parents + 1, minlength=nodes + 1), dtype=np.uint32)


def _find_or_add(trie: Trie, level: int, parents: np.ndarray, words: np.ndarray) -> np.ndarray:
    """Pruning can remove an n-gram's prefix. It comes back as a node with no probability of its own."""

    def find(start: int) -> np.ndarray:
        return trie.find(level, parents[start : start + _BLOCK], words[start : start + _BLOCK].copy())

    nodes = np.concatenate(list(map_ahead(find, range(0, len(words) + 1, _BLOCK))))
    if (missing := nodes < 0).any():
        size, old = len(trie.words[0]), trie.words[level]
        new = np.unique(parents[missing] * size + words[missing])
        places = np.searchsorted(trie.parents(level, 0, len(old)) * size + old, new)
        trie.words[level] = np.insert(old, places, new % size)
        trie.shares[level] = np.insert(trie.shares[level], places, np.nan)
        trie.left[level] = np.insert(trie.left[level], places, 1)
        trie.children[level - 1] += _offsets(new // size, len(trie.words[level - 1]))
        if level < len(trie.children):
            trie.children[level] = np.insert(trie.children[level], places, trie.children[level][places])
        return _find_or_add(trie, level, parents, words)
    return nodes
