"""Finding n-grams of words and characters, and gathering them in bags.

An n-gram's key is the id of the n-gram without its last symbol, and that symbol. So keys are exact at any length,
with no hashing to collide or to reproduce in a graph. A slot of the hash table holds a key, then its id.
"""

from typing import Any

import numpy as np

from keras_nlp_basics.kernels.jit import helper, kernel
from keras_nlp_basics.kernels.lookup import LINE_END_ID, mix
from keras_nlp_basics.kernels.simd import prefetch
from keras_nlp_basics.kernels.tokenize import decode

WORD_ROOT, CHARACTER_ROOT = -1, -2  # These stand for the empty prefix.
PREFIX_OFFSET = 3  # With it, no key is 0, which marks an empty slot.
_U: Any = np.uint64
_AHEAD = 16


@helper
def _key(prefix: int, symbol: int) -> Any:
    return np.int64(prefix + PREFIX_OFFSET) << 32 | symbol


@helper
def _home(key: Any, slots: np.ndarray) -> Any:
    return mix(mix(_U(key))) << _U(1) & _U(len(slots) - 1)


@helper
def _slot(key: Any, slots: np.ndarray) -> Any:
    slot = _home(key, slots)
    while slots[slot] != key and slots[slot]:
        slot = slot + _U(2) & _U(len(slots) - 1)
    return slot


@kernel
def fill_slots(keys: np.ndarray, slots: np.ndarray) -> None:
    for i in range(len(keys)):
        prefetch(slots, _home(keys[min(i + _AHEAD, len(keys) - 1)], slots))
        slot = _slot(keys[i], slots)
        slots[slot], slots[slot + _U(1)] = keys[i], i


@kernel
def find_ngrams(
    symbols: np.ndarray, root: int, found: np.ndarray, slots: np.ndarray, keys: np.ndarray, size: int
) -> int:
    """Set `found[k, i]` to the id of the k + 1 symbols from i on, or to -1. No n-gram holds a negative symbol.

    New n-grams follow the first `size` in `keys`, while there is room. Returns the new size.
    """
    wanted = np.zeros(len(symbols) + _AHEAD, np.int64)
    for k in range(len(found)):
        for i in range(len(symbols)):
            prefix, symbol = found[k - 1, i] if k else root, symbols[i + k] if i + k < len(symbols) else -1
            wanted[i] = _key(prefix, symbol) if symbol >= 0 and (prefix >= 0 or k == 0) else 0
        for i in range(len(symbols)):
            prefetch(slots, _home(wanted[i + _AHEAD], slots))
            slot = _slot(wanted[i], slots) if wanted[i] else _U(0)
            if size < len(keys) and wanted[i] and not slots[slot]:
                slots[slot], slots[slot + _U(1)], keys[size] = wanted[i], size, wanted[i]
                size += 1
            found[k, i] = slots[slot + _U(1)] if wanted[i] and slots[slot] else -1
    return size


@kernel
def spell(text: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """The code points of tokens, with a space round each, and `LINE_END_ID` after each line."""
    points, size = np.empty(bounds[-1] + len(bounds) + 1, np.int32), 0
    for token in range(len(bounds) - 1):
        at, stop = bounds[token] + 1, bounds[token + 1]
        if at < stop and (size == 0 or points[size - 1] == LINE_END_ID):
            points[size], size = 0x20, size + 1
        after = 0x20 if at < stop else LINE_END_ID
        while at < stop:
            points[size], length = decode(text, at)
            at, size = at + length, size + 1
        points[size], size = after, size + 1
    return points[:size]


@helper
def _line_end(symbols: np.ndarray, at: int) -> int:
    while at < len(symbols) and symbols[at] != LINE_END_ID:
        at += 1
    return at


@helper
def _place(feature: int, seen: np.ndarray, ids: np.ndarray) -> Any:
    slot = mix(_U(feature)) & _U(len(seen) - 1)
    while seen[slot] >= 0 and ids[_U(seen[slot])] != feature:
        slot = slot + _U(1) & _U(len(seen) - 1)
    return slot


@helper
def _tally(found: np.ndarray, start: int, stop: int, seen: np.ndarray, ids: Any, counts: Any, size: int) -> int:
    """Add some columns to the last bag. `seen` is a hash table of places in `ids`."""
    for k in range(len(found)):
        for i in range(start, stop):
            feature = found[k, _U(i)]
            if feature >= 0:
                slot = _place(feature, seen, ids)
                if seen[slot] < 0:
                    seen[slot], ids[_U(size)], counts[_U(size)] = size, feature, 1
                    size += 1
                else:
                    counts[_U(seen[slot])] += 1
    return size


@kernel
def count_in_lines(
    words: np.ndarray, word_ngrams: np.ndarray, points: np.ndarray, character_ngrams: np.ndarray, features: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each line, where its bag starts; and the bags' distinct ids and their counts."""
    lines = 0
    for symbol in words:  # With `np.count_nonzero`, loading this kernel would import SciPy.
        lines += symbol == LINE_END_ID
    starts = np.zeros(lines + 1, np.int64)
    most = min(word_ngrams.size + character_ngrams.size, features * len(starts))
    ids, counts = np.empty(most, np.int32), np.empty(most, np.float32)
    table = np.empty(8 * min(most, features) + 8, np.int32)
    word = point = size = 0
    for line in range(1, len(starts)):
        word_end, point_end, room = _line_end(words, word), _line_end(points, point), 8
        found = (word_end - word) * len(word_ngrams) + (point_end - point) * len(character_ngrams)
        while room < 4 * min(found, features):
            room *= 2
        seen = table[:room]
        seen[:] = -1
        size = _tally(word_ngrams, word, word_end, seen, ids, counts, size)
        starts[line] = size = _tally(character_ngrams, point, point_end, seen, ids, counts, size)
        word, point = word_end + 1, point_end + 1
    return starts, ids[:size], counts[:size]


@kernel
def ancestry(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each n-gram's length, and whether it is of characters. A prefix comes before all that extend it."""
    lengths, of_characters = np.empty(len(keys), np.int32), np.empty(len(keys), np.bool_)
    for i in range(len(keys)):
        prefix = (keys[i] >> 32) - PREFIX_OFFSET
        lengths[i] = 1 + (lengths[prefix] if prefix >= 0 else 0)
        of_characters[i] = of_characters[prefix] if prefix >= 0 else prefix == CHARACTER_ROOT
    return lengths, of_characters
