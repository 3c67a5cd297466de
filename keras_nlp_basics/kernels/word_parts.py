"""The parts of words such as `well-known`, `don't` and URLs, which a classifier counts beside the whole words.

A token has parts if it holds both ASCII punctuation and other characters. They are its runs of those others.
"""

import string

import numpy as np

from keras_nlp_basics.kernels.jit import helper, kernel
from keras_nlp_basics.kernels.lookup import LINE_END_ID, SPARE_BYTES, UNKNOWN_ID, look_up

PUNCTUATION = string.punctuation
_SPACE = ord(" ")
_SEPARATOR, _LETTER, _SIGN = range(3)
_KINDS = np.full(256, _LETTER, np.uint8)  # of each byte
_KINDS[: _SPACE + 1] = _SEPARATOR
_KINDS[list(PUNCTUATION.encode())] = _SIGN
_U = np.uint64  # Unsigned indices spare numba its check for negative ones.


@helper
def _next_joint(text: np.ndarray, at: int, stop: int) -> int:
    """The next place where a sign and a letter meet, or `stop`. This is quicker than looking into each token."""
    while at < stop and _KINDS[text[_U(at)]] + _KINDS[text[_U(at + 1)]] != _LETTER + _SIGN:
        at += 1
    return at


@kernel
def find_word_parts(text: np.ndarray, bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """List the parts of the tokens of some lines.

    Args:
        text: The tokens' UTF-8, with white space after each and none inside.
        bounds: `[tokens + 1]`. Token i lies between `bounds[i] + 1` and `bounds[i + 1]`; an empty one ends a line.

    Returns:
        The text and the bounds of the parts, in the same form and with as many lines.
    """
    parts = np.empty(bounds[-1] + 1 + SPARE_BYTES, np.uint8)
    ends = np.empty(bounds[-1] + 2, np.int64)
    ends[0] = -1
    size = count = 0
    joint = _next_joint(text, 0, bounds[-1])
    for token in range(len(bounds) - 1):
        start = bounds[_U(token)] + 1
        stop = bounds[_U(token + 1)]
        ends_line = start == stop
        if joint >= stop and not ends_line:
            continue
        for at in range(start, stop + 1):
            if _KINDS[text[at]] == _LETTER:
                parts[size] = text[at]
                size += 1
            elif ends_line or size > ends[count] + 1:
                parts[size] = _SPACE
                count += 1
                ends[count] = size
                size += 1
        if not ends_line:
            joint = _next_joint(text, stop, bounds[-1])
    return parts[: size + SPARE_BYTES], ends[: count + 1]


@kernel
def with_word_parts(
    words: np.ndarray, text: np.ndarray, bounds: np.ndarray, hash_table: tuple[np.ndarray, np.ndarray, np.ndarray]
) -> np.ndarray:
    """Put each line's parts after its words. An unknown word before each part keeps it out of longer n-grams.

    Args:
        words: `[tokens]`, the ids of some tokens, with `LINE_END_ID` after each line.
        text: Their text, as `find_word_parts` takes it.
        bounds: Their bounds.
        hash_table: `Vocabulary.hash_table`.

    Returns:
        The ids of the words and the parts, with `LINE_END_ID` after each line.
    """
    part_text, part_bounds = find_word_parts(text, bounds)
    parts = np.empty(len(part_bounds) - 1, np.int32)
    slots, known, known_bounds = hash_table
    look_up(part_text, part_bounds, parts, 0, slots, known, known_bounds, 0, False)

    both = np.empty(len(words) + 2 * len(parts), np.int32)
    size = part = 0
    for word in words:
        if word == LINE_END_ID:
            while parts[part] != LINE_END_ID:
                both[size] = UNKNOWN_ID
                both[size + 1] = parts[part]
                size += 2
                part += 1
            part += 1
        both[_U(size)] = word
        size += 1
    return both[:size]
