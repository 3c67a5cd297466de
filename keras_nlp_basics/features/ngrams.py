"""The n-grams that a model knows. `layers.NgramCounts` finds the same ones with TensorFlow's ops."""

import sys
from collections.abc import Iterable
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from keras_nlp_basics.features.bags import Bags
from keras_nlp_basics.kernels.features import (
    CHARACTER_ROOT,
    PREFIX_OFFSET,
    SYMBOL_BITS,
    WORD_ROOT,
    ancestry,
    count_in_lines,
    fill_slots,
    find_ngrams,
    spell,
)
from keras_nlp_basics.kernels.word_parts import with_word_parts
from keras_nlp_basics.text.tokens import Tokens
from keras_nlp_basics.text.vocabulary import Vocabulary
from keras_nlp_basics.threads import map_ahead

_MOST_COUNTED = 1 << 23  # N-grams at a time. When there are more, the rarer half is forgotten.
_GROWTH = 3  # of the table, each time that it is full
_NO_POINTS = np.empty(0, np.int32)
_NO_ROOM = np.empty(0, np.int64)


class Lengths(NamedTuple):
    """Which n-grams are features. A length of 0 means none of that kind.

    Attributes:
        words: The most tokens in a word n-gram.
        shortest: The fewest characters in a character n-gram.
        longest: The most.
        word_parts: Whether the parts of `well-known`, `don't` or a URL count as single words too.
    """

    words: int = 0
    shortest: int = 0
    longest: int = 0
    word_parts: bool = False

    def __str__(self) -> str:
        kinds = []
        if self.words:
            kinds.append(f"words 1-{self.words}")
        if self.longest:
            kinds.append(f"characters {self.shortest}-{self.longest}")
        return " and ".join(kinds)


class _Stream(NamedTuple):
    """The arguments of `find_ngrams` that describe some lines."""

    symbols: np.ndarray
    root: int
    found: np.ndarray


def _streams(tokens: Tokens, vocabulary: Vocabulary, lengths: Lengths) -> tuple[_Stream, _Stream]:
    """Some lines as words, and as characters."""
    words = vocabulary.encode(tokens)
    if lengths.word_parts:
        words = with_word_parts(words, *tokens, vocabulary.hash_table)
    points = spell(*tokens) if lengths.longest else _NO_POINTS
    return (
        _Stream(words, WORD_ROOT, np.empty((lengths.words, len(words)), np.int32)),
        _Stream(points, CHARACTER_ROOT, np.empty((lengths.longest, len(points)), np.int32)),
    )


def _slots_for(keys: np.ndarray, room: int) -> np.ndarray:
    """A hash table of some keys, which is at most two thirds full when it holds `room`."""
    slots = np.zeros(2 << int(1.5 * room).bit_length(), np.int64)
    fill_slots(keys, slots)
    return slots


def keys_of(prefixes: np.ndarray, symbols: np.ndarray) -> np.ndarray:
    """Join the two parts of some n-grams' keys.

    Args:
        prefixes: `[n]`, the id of each n-gram without its last symbol, or a root.
        symbols: `[n]`, that symbol.

    Returns:
        `[n]`, int64.
    """
    return (prefixes.astype(np.int64) + PREFIX_OFFSET) << SYMBOL_BITS | symbols


class Features:
    """Numbered n-grams of the words of a vocabulary, and of the characters of tokens with a space round each.

    Args:
        vocabulary: The words.
        lengths: Which n-grams count. Shorter runs of characters are among the keys too, as prefixes.
        keys: `[features]`, int64, in order of id. A prefix comes before all that extend it.

    >>> tokens = Tokens.from_lists([["to", "do"]])
    >>> features, _ = Features.learn([tokens], Vocabulary(["to", "do"]), Lengths(2, 3, 3))
    >>> features.names(features.count(tokens).ids)
    ['to', 'do', 'to do', '[ to]', '[to ]', '[o d]', '[ do]', '[do ]']
    """

    def __init__(self, vocabulary: Vocabulary, lengths: Lengths, keys: np.ndarray) -> None:
        self.vocabulary = vocabulary
        self.lengths = lengths
        self.keys = keys

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def prefixes(self) -> np.ndarray:
        """`[features]`: the id of each n-gram without its last symbol, or a root."""
        return (self.keys >> SYMBOL_BITS) - PREFIX_OFFSET

    @property
    def symbols(self) -> np.ndarray:
        """`[features]`: the last symbol of each n-gram, which is a word's id or a code point."""
        return self.keys & (1 << SYMBOL_BITS) - 1

    @classmethod
    def learn(cls, blocks: Iterable[Tokens], vocabulary: Vocabulary, lengths: Lengths) -> tuple[Features, np.ndarray]:
        """Find and count the n-grams of some lines, in bounded memory.

        Whenever the table is full, its rarer half is forgotten, but for single words. So there is always room for
        an n-gram that comes late.

        Args:
            blocks: The lines.
            vocabulary: The words that word n-grams may hold.
            lengths: The n-grams to count.

        Returns:
            The n-grams in the order in which they came, and how often each occurred.
        """
        keys = np.empty(0, np.int64)
        counts = np.empty(0, np.int64)
        slots = _slots_for(keys, 0)
        size = 0
        # The table is filled by one thread, so another looks the next block's words up meanwhile.
        for streams in map_ahead(partial(_streams, vocabulary=vocabulary, lengths=lengths), blocks, threads=1):
            for stream in streams:
                size = find_ngrams(*stream, slots, keys, size)
                has_forgotten = False
                while stream.found.size and size == len(keys) and not has_forgotten:  # Some may have found no room.
                    known = cls(vocabulary, lengths, keys)
                    has_forgotten = size == _MOST_COUNTED
                    if has_forgotten:
                        known, counts = known._commoner_half(counts)
                    room = min(max(_GROWTH * size, stream.found.size // _GROWTH, 1), _MOST_COUNTED)
                    slots = _slots_for(known.keys, room)
                    keys = np.pad(known.keys, (0, room - len(known)))
                    counts = np.pad(counts, (0, room - len(known)))
                    size = find_ngrams(*stream, slots, keys, len(known))
                np.add.at(counts, stream.found[stream.found >= 0], 1)
        return cls(vocabulary, lengths, keys[:size]), counts[:size]

    def _commoner_half(self, counts: np.ndarray) -> tuple[Features, np.ndarray]:
        favoured = np.where(self.prefixes == WORD_ROOT, counts + counts.max(), counts)
        kept = self._commonest_ids(favoured, 1, _MOST_COUNTED // 2)
        return self.only(kept), counts[kept]

    def _commonest_ids(self, counts: np.ndarray, min_count: int, most: int) -> np.ndarray:
        kept = counts >= min_count
        if np.count_nonzero(kept) > most:
            least = np.partition(counts, -most)[-most]
            kept = counts > least
            # A prefix is at least as frequent as what extends it. Ties go to the shorter, so it is never lost first.
            tied = np.flatnonzero(counts == least)
            shortest_first = tied[np.argsort(self.ancestry[0][tied].astype(np.int8), kind="stable")]
            kept[shortest_first[: most - np.count_nonzero(kept)]] = True
        return np.flatnonzero(kept)

    def commonest(self, counts: np.ndarray, min_count: int, most: int) -> Features:
        """Keep the most frequent n-grams.

        Args:
            counts: `[features]`, from `learn`.
            min_count: The least count to keep.
            most: The most n-grams to keep.

        Returns:
            Those n-grams, in their old order.
        """
        return self.only(self._commonest_ids(counts, min_count, most))

    def only(self, ids: np.ndarray) -> Features:
        """Keep some n-grams, and number them anew.

        Args:
            ids: Their ids, in the new order. The prefix of each must come before it.

        Returns:
            Those n-grams.
        """
        new_ids = np.empty(len(self) + 2, np.int64)
        new_ids[ids] = np.arange(len(ids))
        new_ids[[WORD_ROOT, CHARACTER_ROOT]] = WORD_ROOT, CHARACTER_ROOT
        return Features(self.vocabulary, self.lengths, keys_of(new_ids[self.prefixes[ids]], self.symbols[ids]))

    def after_words(self, count: int) -> Features:
        """Make the vocabulary's first words the first features, whether or not they were features before.

        Args:
            count: How many words.

        Returns:
            Those words, and then the other n-grams in their old order.
        """
        is_first = (self.prefixes == WORD_ROOT) & (self.symbols < count)
        new_ids = np.where(is_first, self.symbols, count + np.cumsum(~is_first) - 1)
        prefixes = np.append(new_ids, [CHARACTER_ROOT, WORD_ROOT])[self.prefixes[~is_first]]
        words = keys_of(np.full(count, WORD_ROOT), np.arange(count))
        return Features(self.vocabulary, self.lengths, np.append(words, keys_of(prefixes, self.symbols[~is_first])))

    @cached_property
    def ancestry(self) -> tuple[np.ndarray, np.ndarray]:
        """Each n-gram's length, and whether it is of characters."""
        return ancestry(self.keys)

    @cached_property
    def slots(self) -> np.ndarray:
        """The hash table of the keys, as `find_ngrams` takes it."""
        return _slots_for(self.keys, len(self))

    def count(self, tokens: Tokens) -> Bags:
        """Count the known n-grams of each line.

        Args:
            tokens: The lines.

        Returns:
            A bag for each line, whose values are counts.
        """
        words, characters = _streams(tokens, self.vocabulary, self.lengths)
        for stream in words, characters:
            if stream.found.size:
                find_ngrams(*stream, self.slots, _NO_ROOM, 0)
        long_enough = characters.found[max(self.lengths.shortest - 1, 0) :]
        return Bags(*count_in_lines(words.symbols, words.found, characters.symbols, long_enough, len(self)))

    def within(self, lengths: Lengths) -> np.ndarray:
        """Tell which n-grams have some lengths.

        Args:
            lengths: Those lengths.

        Returns:
            `[features]`, bool.
        """
        own, of_characters = self.ancestry
        return np.where(of_characters, (lengths.shortest <= own) & (own <= lengths.longest), own <= lengths.words)

    def words(self) -> tuple[np.ndarray, np.ndarray]:
        """Find the features that are single words.

        Returns:
            Their ids as features, and their ids in the vocabulary.
        """
        ids = np.flatnonzero(self.prefixes == WORD_ROOT)
        return ids, self.symbols[ids]

    def names(self, ids: Iterable[int]) -> list[str]:
        """Spell some n-grams out.

        Args:
            ids: Their ids.

        Returns:
            For each, its words with spaces between, or its characters in brackets.
        """
        names = []
        for feature in ids:
            symbols: list[int] = []
            while feature >= 0:
                shifted_prefix, symbol = divmod(int(self.keys[feature]), 1 << SYMBOL_BITS)
                symbols.insert(0, symbol)
                feature = shifted_prefix - PREFIX_OFFSET
            if feature == WORD_ROOT:
                names.append(" ".join(self.vocabulary.words[symbol] for symbol in symbols))
            else:
                names.append("[" + "".join(map(chr, symbols)) + "]")
        return names

    def is_valid(self) -> bool:
        """Check keys that came from a file.

        Returns:
            Whether they are distinct, and safe to follow.
        """
        prefixes = self.prefixes
        if not ((prefixes >= CHARACTER_ROOT) & (prefixes < np.arange(len(self)))).all():
            return False
        if not np.diff(np.sort(self.keys)).all():
            return False
        _, of_characters = self.ancestry
        return bool((self.symbols < np.where(of_characters, sys.maxunicode + 1, len(self.vocabulary))).all())
