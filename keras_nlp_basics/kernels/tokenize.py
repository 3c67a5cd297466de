"""Split UTF-8 text into tokens, as a code-point table directs."""

import numpy as np

from keras_nlp_basics.kernels.jit import helper, kernel

# What a code point does. A MARK stays with whatever precedes it; a SINGLE is a token of its own.
SPACE, LETTER, SINGLE, MARK, LINE_END = range(5)
# An entry of the table holds the kind, the combining class, and 1 + the row of the code point's replacement.
KIND_MASK, CLASS_SHIFT, REPLACEMENT_SHIFT = 7, 3, 11
UNKNOWN = "<unk>"
_UNKNOWN_BYTES = np.frombuffer(UNKNOWN.encode(), np.uint8)
_U = np.uint64  # Unsigned indices spare numba its check for negative ones.


@helper
def decode(text: np.ndarray, at: int) -> tuple[int, int]:
    lead = np.int64(text[at])
    if lead < 0x80:
        return int(lead), 1
    size = 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
    point = lead & (0x7F >> size)
    for k in range(1, size):
        point = point << 6 | text[at + k] & 0x3F
    return int(point), size


@helper
def _encode(out: np.ndarray, at: int, point: int) -> int:
    if point < 0x80:
        out[at] = point
        return at + 1
    size = 2 if point < 0x800 else 3 if point < 0x10000 else 4
    out[at] = (0xFF00 >> size) & 0xFF | point >> 6 * (size - 1)
    for k in range(1, size):
        out[at + k] = 0x80 | point >> 6 * (size - 1 - k) & 0x3F
    return at + size


@helper
def _spells_unknown(text: np.ndarray, at: int) -> bool:
    k = 0
    while k < len(_UNKNOWN_BYTES) and at + k < len(text) and text[at + k] == _UNKNOWN_BYTES[k]:
        k += 1
    return k == len(_UNKNOWN_BYTES)


@helper
def _close(out: np.ndarray, size: int, ends: np.ndarray, count: int, final_sigma: bool) -> tuple[int, int]:
    """End the token that is being written."""
    if final_sigma and out[_U(size - 1)] == 0x83 and out[size - 2] == 0xCF and size > 2 and out[size - 3] > 0x20:
        out[size - 1] = 0x82
    ends[_U(count)], out[_U(size)] = size, 0x20
    return size + 1, count + 1


@kernel
def split(
    text: np.ndarray,
    table: np.ndarray,
    replacements: np.ndarray,
    plain: np.ndarray,
    final_sigma: bool,
    out: np.ndarray,
    ends: np.ndarray,
) -> tuple[int, int, bool]:
    """Write the tokens of valid UTF-8 that ends in a newline to `out`, each followed by one byte, at `ends`.

    An empty token, followed by a newline, ends each line. `plain` maps a byte that is an ASCII letter to its
    replacement, and any other to 0. Returns the bytes and tokens written, and whether marks are out of order.
    """
    at = size = count = last_class = unknown_until = 0
    state, unordered = SPACE, False
    while at < len(text):
        if state != SINGLE and plain[text[_U(at)]]:
            while plain[text[_U(at)]]:
                out[_U(size)] = plain[text[_U(at)]]
                at, size = at + 1, size + 1
            state, last_class = LETTER, 0
            if text[_U(at)] == 0x20 and table[0x20] == SPACE:
                size, count = _close(out, size, ends, count, False)
                at, state = at + 1, SPACE
                continue
        point, length = decode(text, at)
        in_unknown = at < unknown_until
        if point == 0x3C and table[point] == SINGLE and _spells_unknown(text, at):
            unknown_until = at + len(_UNKNOWN_BYTES)
        at += length
        row = (table[point] >> REPLACEMENT_SHIFT) - 1
        for k in range(replacements.shape[1] if row >= 0 else 1):
            if row >= 0:
                point = replacements[row, k]
                if point < 0:
                    break
            kind = MARK if in_unknown else table[point] & KIND_MASK
            combining_class = table[point] >> CLASS_SHIFT & 0xFF
            unordered |= 0 < combining_class < last_class
            last_class = combining_class
            if kind == MARK:
                state = SINGLE if state == SPACE else state
            else:
                if state != SPACE and not (kind == LETTER and state == LETTER):
                    size, count = _close(out, size, ends, count, final_sigma)
                state = SPACE if kind == LINE_END else kind
            if kind == LINE_END:
                ends[count] = size
                count += 1
            if kind != SPACE:
                size = _encode(out, size, point)
    return size, count, unordered


@kernel
def order_marks(text: np.ndarray, table: np.ndarray) -> None:
    """Sort each run of combining marks by class, in place."""
    at = start = last_class = 0
    unordered = False
    while at < len(text):
        point, length = decode(text, at)
        combining_class = table[point] >> CLASS_SHIFT & 0xFF
        if not combining_class:
            if unordered:
                _sort_marks(text, start, at, table)
            start, unordered = at + length, False
        unordered |= 0 < combining_class < last_class
        at, last_class = at + length, combining_class


@kernel
def _sort_marks(text: np.ndarray, start: int, stop: int, table: np.ndarray) -> None:
    keys, at = [], start
    while at < stop:
        point, length = decode(text, at)
        keys.append((table[point] >> CLASS_SHIFT & 0xFF) << 54 | at - start << 21 | point)
        at += length
    for key in sorted(keys):
        start = _encode(text, start, key & (1 << 21) - 1)
