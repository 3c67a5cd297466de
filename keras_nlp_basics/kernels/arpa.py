"""Reading and writing the lines of an ARPA section: log10 probability, words, and perhaps log10 back-off."""

from typing import Any

import numpy as np

from keras_nlp_basics.kernels.jit import helper, kernel

_U: Any = np.uint64
_POWERS = 10.0 ** np.arange(-300, 301)
LONGEST_NUMBER = 12


@helper
def _is_blank(byte: int) -> bool:
    return byte == 32 or 9 <= byte <= 13


@helper
def _digits(text: np.ndarray, at: int, value: float) -> tuple[int, float]:
    while 48 <= text[_U(at)] <= 57:
        at, value = at + 1, value * 10 + (text[_U(at)] - 48)
    return at, value


@helper
def _number(text: np.ndarray, at: int) -> tuple[int, float]:
    """Read a decimal number or -inf; return where it ends, and NaN if it is neither."""
    sign = -1 if text[at] == 45 else 1
    start = at + (text[at] == 45 or text[at] == 43)
    if sign < 0 and text[start] | 32 == 105 and text[start + 1] | 32 == 110 and text[start + 2] | 32 == 102:
        return start + 3, -np.inf if _is_blank(text[start + 3]) else np.nan
    at, value = _digits(text, start, 0.0)
    count, exponent = at - start, 0.0
    if text[at] == 46:
        point = at + 1
        at, value = _digits(text, point, value)
        count, exponent = count + at - point, point - at
    if text[at] | 32 == 101:
        direction = -1 if text[at + 1] == 45 else 1
        at, power = _digits(text, at + 1 + (text[at + 1] == 45 or text[at + 1] == 43), 0.0)
        exponent += direction * power
    valid = count > 0 and _is_blank(text[at])
    return at, sign * value * _POWERS[int(min(max(exponent, -300), 300)) + 300] if valid else np.nan


@helper
def _skip_blanks(text: np.ndarray, at: int) -> int:
    while text[_U(at)] != 10 and _is_blank(text[_U(at)]):
        at += 1
    return at


@kernel
def parse_entries(
    text: np.ndarray, order: int, numbers: np.ndarray, words: np.ndarray, bounds: np.ndarray
) -> tuple[int, int]:
    """Read lines, which end in a newline, into a row of `numbers` each and the tokens `words` and `bounds`.

    Returns the entries read, and the offset of the first bad line or -1.
    """
    at = entries = size = tokens = 0
    bounds[0] = -1
    while at < len(text):
        line = at = _skip_blanks(text, at)
        if text[at] != 10:
            at, probability = _number(text, at)
            for _ in range(order):
                at = _skip_blanks(text, at)
                if text[_U(at)] == 10:
                    return entries, line
                while not _is_blank(text[_U(at)]):
                    words[_U(size)] = text[_U(at)]
                    at, size = at + 1, size + 1
                tokens += 1
                bounds[_U(tokens)], size = size, size + 1
            at, backoff = _skip_blanks(text, at), 0.0
            if text[at] != 10:
                at, backoff = _number(text, at)
                at = _skip_blanks(text, at)
            if text[at] != 10 or not (probability < 1e-3 and backoff < 30):
                return entries, line
            numbers[0, entries], numbers[1, entries] = probability, backoff
            entries += 1
        at += 1
    return entries, -1


@helper
def _write_number(out: np.ndarray, at: int, value: float) -> int:
    """Seven decimals, without trailing zeros, of a number between -100 and 100."""
    scaled: Any = np.uint32(abs(value) * 1e7 + 0.5)
    out[_U(at)] = 45
    at += value < 0 and scaled > 0
    out[_U(at)] = 48 + scaled // np.uint32(100_000_000)
    at += scaled >= 100_000_000
    for k in range(8, 1, -1):
        out[_U(at + k)], scaled = 48 + scaled % np.uint32(10), np.uint32(scaled // np.uint32(10))
    out[_U(at)], out[_U(at + 1)] = 48 + scaled % np.uint32(10), 46
    end = at + 9
    while out[_U(end - 1)] == 48:
        end -= 1
    return end - (end == at + 2)


@kernel
def format_entries(
    ngrams: np.ndarray, probabilities: np.ndarray, backoffs: np.ndarray, words: np.ndarray, bounds: np.ndarray
) -> np.ndarray:
    """The lines for n-grams `[order, n]`. `backoffs` is empty at the top order, and a NaN probability has no line."""
    size = (2 * LONGEST_NUMBER + 2) * len(probabilities)
    for word in ngrams.reshape(-1):
        size += bounds[_U(word + 1)] - bounds[_U(word)]
    out, at = np.empty(size, np.uint8), 0
    for i in range(len(probabilities)):
        if np.isnan(probabilities[i]):
            continue
        at = _write_number(out, at, probabilities[i])
        for k in range(len(ngrams)):
            start, stop = bounds[_U(ngrams[k, i])], bounds[_U(ngrams[k, i] + 1)]
            out[_U(at)] = 32 if k else 9
            for j in range(1, stop - start):
                out[_U(at + j)] = words[_U(start + j)]
            at += stop - start
        if len(backoffs):
            out[_U(at)] = 9
            at = _write_number(out, at + 1, backoffs[i])
        out[_U(at)] = 10
        at += 1
    return out[:at]
