"""A count model as sorted arrays, which can be mapped from disk and searched with nothing but gathers."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from keras_nlp_basics.errors import DataError
from keras_nlp_basics.kernels.trie import extend, find_children
from keras_nlp_basics.text.sentences import END, START

COLUMNS = {"words": np.int32, "shares": np.float32, "left": np.float32, "children": np.uint32}


@dataclass
class Trie:
    """Level k holds the (k + 1)-grams, sorted by their prefix's node and then by their last word.

    `words[k]` are those last words; at level 0 a node is its word. The children of node i are `children[k][i]` to
    `children[k][i + 1]`. If the model is `interpolated`, P(w | h) = share(h w) + left(h) P(w | h without its first
    word). Otherwise it backs off: the second term applies only where `h w` is absent, or its share is NaN.
    The last level has no `left` or `children`.
    """

    words: list[np.ndarray]
    shares: list[np.ndarray]
    left: list[np.ndarray]
    children: list[np.ndarray]
    interpolated: bool

    @property
    def order(self) -> int:
        return len(self.words)

    def find(self, level: int, parents: np.ndarray, words: np.ndarray) -> np.ndarray:
        """The nodes, on this level, of these children of nodes on the level below; -1 where there is none."""
        return find_children(self.children[level - 1], self.words[level], parents, words)

    def walk(self, ids: np.ndarray, from_start: bool) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """For each level above 0, the node of each token's context, and that of the n-gram which the token ends."""
        if ids.max() >= len(self.words[0]):
            raise IndexError(f"there is no word {ids.max()}")
        opens = np.flatnonzero(np.concatenate(([True], ids[:-1] == END)))
        nodes = ids.astype(np.int64)
        for level in range(1, self.order):
            contexts = np.concatenate((nodes[-1:], nodes[:-1]))
            contexts[opens] = START if from_start and level == 1 else -1
            nodes = self.find(level, contexts, ids)
            yield level, contexts, nodes

    def probabilities(self, ids: np.ndarray, from_start: bool = True) -> np.ndarray:
        """The probability of each token of some sentences."""
        probabilities = self.shares[0].take(ids).astype(np.float64)
        for level, contexts, nodes in self.walk(ids, from_start) if len(ids) else ():
            extend(probabilities, self.shares[level], self.left[level - 1], contexts, nodes, self.interpolated)
        return probabilities

    def distribution(self, history: np.ndarray) -> np.ndarray:
        """The probability of every word after a history, which holds `START` if it opens a sentence."""
        probabilities = self.shares[0].astype(np.float64)
        for level, contexts, _ in self.walk(np.append(history, END).astype(np.int32), from_start=False):
            if (context := contexts[-1]) >= 0:
                span = slice(*self.children[level - 1][context : context + 2])
                listed = ~np.isnan(self.shares[level][span])
                words, shares = self.words[level][span][listed], self.shares[level][span][listed]
                probabilities *= self.left[level - 1][context]
                probabilities[words] = shares + probabilities[words] * self.interpolated
        return probabilities

    def parents(self, level: int, start: int, stop: int) -> np.ndarray:
        """The parent of each node from `start` to `stop`."""
        children = self.children[level - 1]
        first = np.searchsorted(children, np.uint32(start), "right") - 1
        ends = children[first : np.searchsorted(children, np.uint32(stop)) + 1].clip(start, stop)
        return first + np.repeat(np.arange(len(ends[1:])), np.diff(ends))

    def ngrams(self, level: int, block: slice) -> np.ndarray:
        """The words `[level + 1, nodes]` of some consecutive nodes."""
        nodes = np.arange(*block.indices(len(self.words[level])))
        columns = [self.words[level][nodes]]
        for below in reversed(range(level)):
            nodes = self.parents(below + 1, nodes[0], nodes[-1] + 1)[nodes - nodes[0]]
            columns.append(self.words[below][nodes])
        return np.array(columns[::-1])

    def check(self) -> None:
        """Searches need no check, but listing every n-gram trusts the arrays."""
        for level, children in enumerate(self.children, 1):
            words = self.words[level]
            ordered = children[0] == 0 and children[-1] == len(words) and (children[1:] >= children[:-1]).all()
            if not ordered or words.min(initial=0) < 0 or words.max(initial=0) >= len(self.words[0]):
                raise DataError(f"the model's {level + 1}-grams are damaged.")

    def suffixes(self) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """For each level above 0, every node's parent, and the node of its n-gram without the first word.

        A model that was estimated here has all of those; an imported one may not.
        """
        suffixes = np.empty(0, np.int64)
        for level in range(1, self.order):
            words = self.words[level]
            parents = self.parents(level, 0, len(words))
            suffixes = self.find(level - 1, suffixes[parents], words) if level > 1 else words.astype(np.int64)
            yield level, parents, suffixes

    def backoff_probabilities(self) -> Iterator[np.ndarray]:
        """For each level, the whole probability of its n-grams, as a back-off model lists it."""
        if not self.interpolated:
            yield from self.shares
            return
        yield (whole := self.shares[0])
        for level, parents, suffixes in self.suffixes():
            yield (whole := self.shares[level] + self.left[level - 1][parents] * whole[suffixes])
