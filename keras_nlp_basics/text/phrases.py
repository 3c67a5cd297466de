"""Runs of tokens that become one token: phrases such as `new_york`, and the words of scripts without spaces."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from keras_nlp_basics.errors import DataError
from keras_nlp_basics.kernels.phrases import NO_PHRASE, find_phrases
from keras_nlp_basics.text.tokens import Tokens
from keras_nlp_basics.text.vocabulary import Vocabulary

JOINER = "_"
LONGEST_PHRASE = 24  # in tokens


class PhraseTrie(NamedTuple):
    """Phrases as `kernels.phrases.find_phrases` reads them. Node w stands for word w alone.

    Args:
        edge_starts: Where each node's edges start, `[nodes + 1]`.
        edge_words: Each edge's word, `[edges]`.
        edge_targets: The node that each edge leads to, `[edges]`.
        phrase_at: The number of the phrase that ends at each node, or `NO_PHRASE`, `[nodes]`.
    """

    edge_starts: np.ndarray
    edge_words: np.ndarray
    edge_targets: np.ndarray
    phrase_at: np.ndarray


class Phrases:
    """Joins listed runs of tokens, reading from the left and taking the longest each time.

    Args:
        spaced: Runs to join with underscores.
        unspaced: Runs to join with nothing between, in scripts that are written without spaces.

    Raises:
        DataError: If a run is not from 2 to `LONGEST_PHRASE` tokens.

    >>> phrases = Phrases([("a", "b"), ("a", "b", "c"), ("c", "d")], [("東", "京")])
    >>> phrases.join(Tokens.from_words("a b c d 東 京".split())).words()
    ['a_b_c', 'd', '東京']
    """

    def __init__(self, spaced: Iterable[Sequence[str]] = (), unspaced: Iterable[Sequence[str]] = ()) -> None:
        self.spaced = sorted(set(map(tuple, spaced)))
        self.unspaced = sorted(set(map(tuple, unspaced)) - set(self.spaced))
        self.runs = self.spaced + self.unspaced  # A phrase's number is its place here.
        self.lengths = np.array(list(map(len, self.runs)), np.int64)
        parts = {part for run in self.runs for part in run}
        has_bad_length = ((self.lengths < 2) | (self.lengths > LONGEST_PHRASE)).any()
        if has_bad_length or not all(isinstance(part, str) and part for part in parts):
            raise DataError(f"a phrase must be a list of 2 to {LONGEST_PHRASE} tokens.")
        self.parts = Vocabulary(sorted(parts))

    def __len__(self) -> int:
        return len(self.runs)

    def __or__(self, other: Phrases | None) -> Phrases:
        if other is None:
            return self
        return Phrases(self.spaced + other.spaced, self.unspaced + other.unspaced)

    def only(self, kept: np.ndarray) -> Phrases:
        """Leave out some phrases.

        Args:
            kept: A boolean for each phrase.

        Returns:
            The phrases for which it is true.
        """
        return Phrases(compress(self.spaced, kept), compress(self.unspaced, kept[len(self.spaced) :]))

    @property
    def words(self) -> list[str]:
        """Each phrase as the one token that it becomes."""
        return [*map(JOINER.join, self.spaced), *map("".join, self.unspaced)]

    @cached_property
    def trie(self) -> PhraseTrie:
        """The phrases as a trie over the ids of `parts`."""
        ids = self.parts.ids
        targets: dict[tuple[int, int], int] = {}
        last_nodes = []
        for first, *rest in self.runs:
            node = ids[first]
            for part in rest:
                node = targets.setdefault((node, ids[part]), len(ids) + len(targets))
            last_nodes.append(node)
        phrase_at = np.full(len(ids) + len(targets), NO_PHRASE, np.int32)
        phrase_at[last_nodes] = np.arange(len(self))
        sources, words = np.array(list(targets), np.int32).reshape(-1, 2).T
        order = np.lexsort((words, sources))
        edge_starts = np.searchsorted(sources[order], np.arange(len(phrase_at) + 1))
        return PhraseTrie(edge_starts, words[order], (len(ids) + order).astype(np.int32), phrase_at)

    def find(self, part_ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Find the phrases among some tokens.

        Args:
            part_ids: Each token's id in `parts`, or a negative number.

        Returns:
            The position where each phrase starts, and its number.
        """
        return find_phrases(part_ids, *self.trie)

    def later_tokens(self, positions: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        """List the tokens that are joined to the one before them.

        Args:
            positions: Where each phrase starts, as `find` gives it.
            numbers: Each phrase's number.

        Returns:
            The positions of each phrase's tokens but its first.
        """
        counts = self.lengths[numbers] - 1
        earlier = np.cumsum(counts) - counts
        return np.repeat(positions + 1 - earlier, counts) + np.arange(counts.sum())

    def join(self, tokens: Tokens) -> Tokens:
        """Make one token of each phrase.

        Args:
            tokens: Any tokens.

        Returns:
            New tokens.
        """
        positions, numbers = self.find(self.parts.encode(tokens))
        later = self.later_tokens(positions, numbers)
        gaps = tokens.bounds[later]
        text = tokens.text.copy()
        text[gaps] = ord(JOINER)
        bounds = np.delete(tokens.bounds, later)
        if not self.unspaced:
            return Tokens(text, bounds)
        closed = gaps[np.repeat(numbers >= len(self.spaced), self.lengths[numbers] - 1)]
        return Tokens(np.delete(text, closed), bounds - np.searchsorted(closed, bounds))

    def to_json(self) -> dict[str, list[list[str]]]:
        """Write the phrases as JSON values.

        Returns:
            The constructor's arguments.
        """
        return {"spaced": list(map(list, self.spaced)), "unspaced": list(map(list, self.unspaced))}

    @classmethod
    def from_json(cls, saved: Any) -> Phrases:
        """Read what `to_json` wrote.

        Args:
            saved: The JSON values. In format 1, they are just a list of spaced pairs.

        Returns:
            The phrases.
        """
        return cls(**saved) if isinstance(saved, Mapping) else cls(saved)
