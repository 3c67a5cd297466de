"""Finding n-grams of words and characters, and gathering them in bags.

An n-gram's key is the id of the n-gram without its last symbol, and that symbol. So keys are exact at any length,
with no hashing to collide or to reproduce in a graph. A slot of the hash table is two numbers: a key, then its id.
"""

from typing import Any

import numpy as np

from keras_nlp_basics.kernels.jit import helper, kernel
from keras_nlp_basics.kernels.lookup import LINE_END_ID, mix
from keras_nlp_basics.kernels.simd import prefetch, prefetch_to_read
from keras_nlp_basics.kernels.tokenize import decode

WORD_ROOT = -1  # The id of the empty prefix of words,
CHARACTER_ROOT = -2  # and of characters.
PREFIX_OFFSET = 3  # With it, no key is 0, which marks an empty slot.
SYMBOL_BITS = 32
_SPACE = ord(" ")
_U: Any = np.uint64  # An unsigned index spares numba's test for a negative one.
_PREFETCH_DISTANCE = 32
_NOT_FOUND = -1
_NO_KEY = 0
_SLOT_SIZE = 2
_SLOTS_A_FEATURE = 4  # In the table that counts a line, so that few features collide.


@helper
def _key(prefix: int, symbol: int) -> Any:
    return np.int64(prefix + PREFIX_OFFSET) << SYMBOL_BITS | symbol


@helper
def _home(key: Any, slots: np.ndarray) -> Any:
    return mix(mix(_U(key))) * _U(_SLOT_SIZE) & _U(len(slots) - 1)


@helper
def _slot(key: Any, home: Any, slots: np.ndarray) -> Any:
    """The slot that holds the key, or the empty one where it belongs. The search for `_NO_KEY` ends at once."""
    slot = home
    while min(_U(slots[slot] ^ key), _U(slots[slot]), _U(key)):  # Three tests in one branch.
        slot = slot + _U(_SLOT_SIZE) & _U(len(slots) - 1)
    return slot


@kernel
def fill_slots(keys: np.ndarray, slots: np.ndarray) -> None:
    """Enter keys in an empty hash table, each with its place as its id.

    Args:
        keys: `[n]`, distinct.
        slots: Zeros. Their number is a power of two, and above 2n.
    """
    for i in range(len(keys)):
        prefetch(slots, _home(keys[min(i + _PREFETCH_DISTANCE, len(keys) - 1)], slots))
        slot = _slot(keys[i], _home(keys[i], slots), slots)
        slots[slot] = keys[i]
        slots[slot + _U(1)] = i


@kernel
def find_ngrams(
    symbols: np.ndarray, root: int, found: np.ndarray, slots: np.ndarray, keys: np.ndarray, size: int
) -> int:
    """Look up every n-gram of some symbols, and add the new ones while there is room.

    Args:
        symbols: `[n]`, word ids or code points. No n-gram holds a negative one.
        root: `WORD_ROOT` or `CHARACTER_ROOT`.
        found: `[longest, n]`. `found[k, i]` gets the id of the k + 1 symbols from i on, or -1.
        slots: The hash table of the known n-grams.
        keys: Their keys, and then room for more. If it is empty, none is added.
        size: The number of known n-grams.

    Returns:
        That number afterwards.
    """
    wanted = np.empty(len(symbols), np.int64)
    homes = np.empty(len(symbols), np.uint64)
    for k in range(len(found)):
        count = max(len(symbols) - k, 0)
        for i in range(count):  # Without a branch, this loop takes several keys at a time.
            prefix = found[_U(k - 1), _U(i)] if k else root
            symbol = symbols[_U(i + k)]
            can_be_known = (symbol >= 0) & (prefix != _NOT_FOUND or k == 0)
            wanted[_U(i)] = _key(prefix, symbol) if can_be_known else _NO_KEY
            homes[_U(i)] = _home(wanted[_U(i)], slots)
        for i in range(count, len(symbols)):
            found[_U(k), _U(i)] = _NOT_FOUND

        for i in range(min(count, _PREFETCH_DISTANCE)):
            prefetch_to_read(slots, homes[_U(i)])
        for i in range(count):
            prefetch_to_read(slots, homes[_U(min(i + _PREFETCH_DISTANCE, count - 1))])
            key = wanted[_U(i)]
            slot = _slot(key, homes[_U(i)], slots)
            if size < len(keys) and not slots[slot] and key != _NO_KEY:
                slots[slot] = key
                slots[slot + _U(1)] = size
                keys[size] = key
                size += 1
            is_missing = min(slots[slot], key) == _NO_KEY
            found[_U(k), _U(i)] = slots[slot + _U(1)] | -np.int64(is_missing)  # A branch could not be predicted.
    return size


@kernel
def spell(text: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Turn tokens into characters.

    Args:
        text: The tokens' UTF-8.
        bounds: `[tokens + 1]`. Token i lies between `bounds[i] + 1` and `bounds[i + 1]`; an empty one ends a line.

    Returns:
        The code points, with a space round each token and `LINE_END_ID` after each line.
    """
    points = np.empty(bounds[-1] + len(bounds) + 1, np.int32)
    size = 0
    for token in range(len(bounds) - 1):
        at = bounds[token] + 1
        stop = bounds[token + 1]
        ends_line = at == stop
        starts_line = size == 0 or points[size - 1] == LINE_END_ID
        if starts_line and not ends_line:
            points[size] = _SPACE
            size += 1
        while at < stop:
            points[size], length = decode(text, at)
            at += length
            size += 1
        points[size] = LINE_END_ID if ends_line else _SPACE
        size += 1
    return points[:size]


@helper
def _line_end(symbols: np.ndarray, at: int) -> int:
    while at < len(symbols) and symbols[at] != LINE_END_ID:
        at += 1
    return at


@helper
def _tally(found: np.ndarray, start: int, stop: int, seen: np.ndarray, used_slots: np.ndarray, size: int) -> int:
    """Count some columns of `found` in `seen`, a hash table whose slots hold 1 + an id and its count.

    Each slot that is newly used is added to the first `size` of `used_slots`, and the new size is returned. Whether
    a feature is new, or `_NOT_FOUND`, could not be predicted, so there is no branch on either.
    """
    for k in range(len(found)):
        for i in range(start, stop):
            key = found[k, _U(i)] + 1
            slot = mix(_U(key)) * _U(_SLOT_SIZE) & _U(len(seen) - 1)
            while min(_U(seen[slot] ^ key), _U(seen[slot])):
                slot = slot + _U(_SLOT_SIZE) & _U(len(seen) - 1)
            used_slots[_U(size)] = slot
            size += seen[slot] != key
            seen[slot] = key
            seen[slot + _U(1)] += key != _NO_KEY
    return size


@helper
def _tally_length(features: int) -> int:
    """The length of a `seen` for so many features, which is a power of two."""
    length = _SLOT_SIZE
    while length < _SLOT_SIZE * _SLOTS_A_FEATURE * features:
        length *= 2
    return length


@kernel
def count_in_lines(
    words: np.ndarray, word_ngrams: np.ndarray, points: np.ndarray, character_ngrams: np.ndarray, features: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Gather each line's n-grams in a bag.

    Args:
        words: `[tokens]`, with `LINE_END_ID` after each line.
        word_ngrams: `[lengths, tokens]`, from `find_ngrams`.
        points: `[characters]`, from `spell`, or empty.
        character_ngrams: `[lengths, characters]`, from `find_ngrams`.
        features: The number of known n-grams.

    Returns:
        Where each line's bag starts, the distinct ids of all bags, and their counts.
    """
    lines = 0
    for symbol in words:  # With `np.count_nonzero`, loading this kernel would import SciPy.
        lines += symbol == LINE_END_ID
    starts = np.zeros(lines + 1, np.int64)
    most = min(word_ngrams.size + character_ngrams.size, features * len(starts))
    ids = np.empty(most + 1, np.int32)  # `_tally` writes one place ahead.
    counts = np.empty(most, np.float32)
    memory = np.empty(_tally_length(min(most, features)), np.int32)
    word = point = size = 0
    for line in range(lines):
        word_end = _line_end(words, word)
        point_end = _line_end(points, point)
        occurrences = (word_end - word) * len(word_ngrams) + (point_end - point) * len(character_ngrams)
        seen = memory[: _tally_length(min(occurrences, features))]
        seen[:] = _NO_KEY
        size = _tally(word_ngrams, word, word_end, seen, ids, size)
        size = _tally(character_ngrams, point, point_end, seen, ids, size)
        for i in range(starts[line], size):
            slot = _U(ids[_U(i)])
            ids[_U(i)] = seen[slot] - 1
            counts[_U(i)] = seen[slot + _U(1)]
        starts[line + 1] = size
        word = word_end + 1
        point = point_end + 1
    return starts, ids[:size], counts[:size]


@kernel
def ancestry(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Follow each n-gram back to its root.

    Args:
        keys: `[n]`, in which a prefix comes before all that extend it.

    Returns:
        Each n-gram's length, and whether it is of characters.
    """
    lengths = np.empty(len(keys), np.int32)
    of_characters = np.empty(len(keys), np.bool_)
    for i in range(len(keys)):
        prefix = (keys[i] >> SYMBOL_BITS) - PREFIX_OFFSET
        lengths[i] = 1 + (lengths[prefix] if prefix >= 0 else 0)
        of_characters[i] = of_characters[prefix] if prefix >= 0 else prefix == CHARACTER_ROOT
    return lengths, of_characters
