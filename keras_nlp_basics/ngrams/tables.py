"""The scores of a count model's tables, in whichever form they are."""

import numpy as np

from keras_nlp_basics.errors import DataError
from keras_nlp_basics.kernels.ngram_scores import (
    BACKOFF_TRIE,
    INTERPOLATED_TRIE,
    KENLM_PROBING,
    Tables,
    score_next_words,
    score_tokens,
)
from keras_nlp_basics.kernels.trie import TOP_WIDTH, WIDTH
from keras_nlp_basics.text.sentences import MARKS, START

HIGHEST_ORDER = 64  # Of a model that another tool made.
FORM_NAMES = {INTERPOLATED_TRIE: "interpolated-trie", BACKOFF_TRIE: "backoff-trie", KENLM_PROBING: "kenlm-probing"}


def make_tables(cells: np.ndarray, layout: np.ndarray, file_ids: np.ndarray, form: int) -> Tables:
    """Put a model's arrays together, once it is sure that no search can leave them.

    Args:
        cells: See `Tables`.
        layout: See `Tables`.
        file_ids: See `Tables`.
        form: See `Tables`.

    Returns:
        The tables. Their arrays are read-only, as mapped ones are, so that one compiled kernel serves all.

    Raises:
        DataError: If the layout does not fit the arrays.
    """
    has_shape = layout.ndim == 2 and layout.shape[1] == 3 and 1 <= len(layout) <= HIGHEST_ORDER
    if not has_shape or not _fits(len(cells), layout.tolist(), file_ids, form):
        raise DataError("the layout of the n-grams does not fit their size.")
    arrays = [array.view() for array in (cells, layout, file_ids)]
    for array in arrays:
        array.flags.writeable = False
    return Tables(arrays[0], arrays[1], arrays[2], form)


def _fits(cells: int, layout: list[list[int]], file_ids: np.ndarray, form: int) -> bool:
    words = layout[0][1]
    if len(file_ids) < len(MARKS) or file_ids.min() < 0 or file_ids.max() >= words:
        return False
    if form != KENLM_PROBING:
        sizes = [rows for _, rows, _ in layout]
        expected, needed = trie_layout(sizes)
        return min(sizes) >= 0 and len(file_ids) == words and layout == expected and needed == cells
    # A unigram is a probability and a back-off. A longer n-gram also has a key, and the longest has no back-off.
    least_widths = [2] + [4] * (len(layout) - 2) + [3]
    return len(layout) > 1 and all(
        first >= 0 and rows > 0 and width >= least and first + rows * width <= cells
        for (first, rows, width), least in zip(layout, least_widths, strict=True)
    )


def trie_layout(sizes: list[int]) -> tuple[list[list[int]], int]:
    """Place the levels of a trie one after another.

    Args:
        sizes: The rows of each level, but for the one that closes every level below the top.

    Returns:
        Each level's first cell, rows and width; and the number of cells in all.
    """
    layout = []
    cells = 0
    for rows in sizes[:-1]:
        layout.append([cells, rows, WIDTH])
        cells += (rows + 1) * WIDTH
    layout.append([cells, sizes[-1], TOP_WIDTH])
    return layout, cells + sizes[-1] * TOP_WIDTH


def trie_bytes(sizes: list[int]) -> int:
    """Measure a trie.

    Args:
        sizes: As for `trie_layout`.

    Returns:
        The bytes in its cells.
    """
    _, cells = trie_layout(sizes)
    return cells * np.dtype(np.uint32).itemsize


def token_scores(tables: Tables, ids: np.ndarray, from_start: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """Score each token of some sentences.

    Args:
        tables: The model.
        ids: `[n]`, in which each sentence ends in `END`.
        from_start: Whether a sentence's first word follows `START`, rather than nothing.

    Returns:
        `[n]`, the log10 probabilities; and `[n]`, the lengths of the longest listed n-grams.
    """
    values, lengths = score_tokens(tables, np.ascontiguousarray(ids, np.int32), from_start)
    return to_log10(tables, values), lengths


def to_log10(tables: Tables, values: np.ndarray) -> np.ndarray:
    """Turn values from `score_tokens` into log10 probabilities, in place.

    Args:
        tables: The model that gave them.
        values: `float64[n]`.

    Returns:
        The same array.
    """
    if tables.form != KENLM_PROBING:
        with np.errstate(divide="ignore", invalid="ignore"):
            np.log10(values, out=values)
    return values


def next_word_probabilities(tables: Tables, history: np.ndarray) -> np.ndarray:
    """Find the probability of every word after a history.

    Args:
        tables: The model.
        history: `int32[n]`, which holds `START` if it opens a sentence, and no `END`.

    Returns:
        `[words]` probabilities.
    """
    values = score_next_words(tables, history)
    if tables.form == KENLM_PROBING:
        with np.errstate(over="ignore"):
            values = np.exp(values * np.log(10))
        values[START] = 0  # It is never predicted, and lmplz lists it with the placeholder log 1.
    return values
