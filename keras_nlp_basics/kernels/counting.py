"""Counting n-grams by sorting their occurrences, one word deeper at a time.

An occurrence is a row: the word to its left (or -1), then the words that follow its first (up to `END`).
"""

import numpy as np

from keras_nlp_basics.kernels.jit import helper, kernel
from keras_nlp_basics.kernels.sentences import END, START
from keras_nlp_basics.kernels.simd import prefetch

_U = np.uint64


@kernel
def collect_rows(ids: np.ndarray, stop: int, low: int, high: int, cursors: np.ndarray, rows: np.ndarray) -> None:
    """File each occurrence that starts in `ids[1:stop]`, with a word from `low` to `high`, at that word's cursor.

    `ids` holds both sentence marks, and goes on for a row's length past `stop`.
    """
    flat, width = rows.reshape(-1), rows.shape[1]
    for at in range(1, stop):
        if at + 16 < stop and low <= ids[_U(at + 16)] < high:
            prefetch(flat, cursors[_U(ids[_U(at + 16)])] * width + width - 1)
        word = ids[_U(at)]
        if low <= word < high:
            row = cursors[_U(word)] * width
            cursors[_U(word)] += 1
            for k in range(1, width):
                flat[_U(row + k)] = ids[_U(at + k)]
            flat[_U(row)] = -1 if word == START else ids[_U(at - 1)]


@helper
def _bits(size: int) -> int:
    bits = 0
    while size > 1 << bits:
        bits += 1
    return bits


@kernel
def sort_keys(rows: np.ndarray, places: np.ndarray, sizes: np.ndarray, depth: int, words: int) -> np.ndarray:
    """Keys that sort each run of `places` by its rows' next word, and keep the runs apart.

    A key packs that word and the place in the run. Each run takes only the range it needs, so 64 bits suffice.
    """
    keys, at, base = np.empty(len(places), np.int64), 0, 0
    for size in sizes:
        bits = _bits(size)
        for k in range(size):
            keys[_U(at + k)] = base + (np.int64(rows[_U(places[_U(at + k)]), _U(depth)]) << bits) + k
        at, base = at + size, base + (words << bits)
    return keys


@kernel
def split_runs(
    keys: np.ndarray, places: np.ndarray, sizes: np.ndarray, words: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """From sorted keys: the places in their new order, and each longer n-gram's last word and count.

    Also returns how many longer n-grams each shorter one has.
    """
    ordered, fanout = np.empty(len(keys), np.int32), np.empty(len(sizes), np.int32)
    last_words, starts = np.empty(len(keys) + 1, np.int32), np.empty(len(keys) + 1, np.int32)
    at = base = found = 0
    for run, size in enumerate(sizes):
        bits, previous, before = _bits(size), -1, found
        for i in range(at, at + size):
            key = keys[_U(i)] - base
            ordered[_U(i)] = places[_U(at + (key & (1 << bits) - 1))]
            last_words[_U(found)], starts[_U(found)] = key >> bits, i
            found += key >> bits != previous
            previous = key >> bits
        fanout[run] = found - before
        at, base = at + size, base + (words << bits)
    starts[found] = at
    return ordered, last_words[:found], starts[1 : found + 1] - starts[:found], fanout


@kernel
def count_left_words(rows: np.ndarray, places: np.ndarray, sizes: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Kneser-Ney's count for each run: its different words to the left. Each start of a sentence is different.

    `seen` is scratch: a number for each word, and a last one that is higher than the others.
    """
    counts, at = np.minimum(sizes, np.int32(1)), 0
    for run, size in enumerate(sizes):
        if size > 1:
            seen[-1] += 1
            count, stamp = 0, seen[-1]
            for i in range(at, at + size):
                left = rows[_U(places[_U(i)]), 0]
                count += left < 0 or seen[left] != stamp
                seen[left] = stamp
            counts[run] = count
        at += size
    return counts


@kernel
def drop_ended(places: np.ndarray, last_words: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Empty the runs of n-grams that end a sentence, since nothing follows them."""
    kept, kept_sizes, at, size = np.empty_like(places), np.empty_like(sizes), 0, 0
    for run in range(len(sizes)):
        kept_sizes[run] = 0 if last_words[run] == END else sizes[run]
        for k in range(kept_sizes[run]):
            kept[_U(size + k)] = places[_U(at + k)]
        at, size = at + sizes[run], size + kept_sizes[run]
    return kept[:size], kept_sizes
