"""Reading text inside a kernel, so that a query takes a single call from its bytes to its answer."""

from typing import Any, NamedTuple

import numpy as np

from keras_nlp_basics.kernels.binding import Bundle
from keras_nlp_basics.kernels.jit import kernel
from keras_nlp_basics.kernels.lookup import SPARE_BYTES, UNKNOWN_ID, look_up
from keras_nlp_basics.kernels.tokenize import order_marks, split


class LineReader(NamedTuple):
    """A tokenizer without phrases, and a vocabulary.

    Attributes:
        rules: `Tokenizer.rules`.
        most_bytes_out: `Tokenizer.most_bytes_out`.
        hash_table: `Vocabulary.hash_table`.
    """

    rules: tuple[Any, ...]
    most_bytes_out: int
    hash_table: tuple[np.ndarray, np.ndarray, np.ndarray]


@kernel
def read_lines(reader: LineReader, lines: bytes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Tokenize some lines and look their tokens up.

    Args:
        reader: How.
        lines: Valid UTF-8, in which every line ends with a newline.

    Returns:
        The text and the bounds of their `Tokens`; and `int32[tokens]`, their ids, as `Vocabulary.encode` gives them.
    """
    text = np.frombuffer(lines, np.uint8)
    spelt = np.empty(len(text) * reader.most_bytes_out + SPARE_BYTES, np.uint8)
    bounds = np.empty(len(text) + 1, np.int64)
    bounds[0] = -1
    no_spans = np.empty((0, 2), np.int64)
    size, count, unordered = split(text, spelt, bounds[1:], no_spans, *reader.rules)
    if unordered:
        order_marks(spelt[:size], reader.rules[0])
    ids = np.empty(count, np.int32)
    slots, words, word_bounds = reader.hash_table
    look_up(spelt, bounds, ids, 0, slots, words, word_bounds, 0, False)
    return spelt, bounds[: count + 1], ids


@kernel
def id_of_word(reader: Bundle, word: bytes) -> int:
    """Look a word up as the tokenizer spells it.

    Args:
        reader: A `LineReader`.
        word: Valid UTF-8: one line, with its newline.

    Returns:
        Its id, or `UNKNOWN_ID` if it is not one known token.
    """
    _, _, ids = read_lines(reader.contents, word)
    return ids[0] if len(ids) == 2 else UNKNOWN_ID  # The last id is that of the line's end.
