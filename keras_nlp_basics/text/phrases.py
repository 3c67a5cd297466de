"""Collocations: pairs of words that become one token."""

from collections.abc import Iterable, Sequence

import numpy as np

from keras_nlp_basics.kernels.phrases import find_pairs
from keras_nlp_basics.text.tokens import Tokens
from keras_nlp_basics.text.vocabulary import Vocabulary

JOINER = "_"
_MOST_PAIRS = 8_000_000  # Counted at a time; past that, the rarest are forgotten.


class Phrases:
    """Joins each listed pair, reading from the left: with (a, b) and (b, c) listed, `a b c` is `a_b c`."""

    def __init__(self, pairs: Iterable[Sequence[str]]) -> None:
        self.pairs = sorted({(first, second) for first, second in pairs})
        self.parts = Vocabulary(sorted({word for pair in self.pairs for word in pair}))
        ids = np.array([[self.parts.ids[word] for word in pair] for pair in self.pairs], np.int32).reshape(-1, 2)
        self._starts, self._seconds = np.searchsorted(ids[:, 0], np.arange(len(self.parts) + 1)), ids[:, 1].copy()

    def find(self, part_ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Given ids in `parts`, return the positions where a phrase starts, and its place in `pairs`."""
        return find_pairs(part_ids, self._starts, self._seconds)

    def join(self, tokens: Tokens) -> Tokens:
        gaps = self.find(self.parts.encode(tokens))[0] + 1
        text = tokens.text.copy()
        text[tokens.bounds[gaps]] = ord(JOINER)
        return Tokens(text, np.delete(tokens.bounds, gaps))


def learn_phrases(blocks: Iterable[np.ndarray], vocabulary: Vocabulary, min_count: int, threshold: float) -> Phrases:
    """Choose the pairs whose normalised pointwise mutual information reaches the threshold."""
    words, counts = vocabulary.words, vocabulary.counts
    # Punctuation makes no phrase. The two extra entries are those of the negative ids.
    eligible = np.append((counts >= min_count) & [any(map(str.isalnum, word)) for word in words], [False, False])
    keys, together = np.empty(0, np.int64), np.empty(0, np.int64)
    for ids in blocks:
        wanted = eligible[ids[:-1]] & eligible[ids[1:]]
        new, times = np.unique(ids[:-1][wanted].astype(np.int64) << 32 | ids[1:][wanted], return_counts=True)
        keys, together = np.concatenate((keys, new)), np.concatenate((together, times))
        order = np.argsort(keys, kind="stable")  # Merges the two sorted runs in linear time.
        starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        keys, together = keys[order[starts]], np.add.reduceat(together[order], starts)
        if len(keys) > _MOST_PAIRS:
            frequent = together > np.median(together)
            keys, together = keys[frequent], together[frequent]
    first, second, total = keys >> 32, keys & 0xFFFFFFFF, counts.sum()
    information = np.log(together / counts[first] * total / counts[second]) / -np.log(together / total)
    chosen = (together >= min_count) & (information >= threshold)
    return Phrases((words[a], words[b]) for a, b in zip(first[chosen], second[chosen], strict=True))
