"""Scoring with a count model in a single call, from the bytes of some sentences to their probabilities."""

import numpy as np

from keras_nlp_basics.kernels.binding import Bundle
from keras_nlp_basics.kernels.jit import helper, kernel
from keras_nlp_basics.kernels.line_ids import read_lines
from keras_nlp_basics.kernels.ngram_scores import KENLM_PROBING, Tables, log10_backoffs, score_tokens
from keras_nlp_basics.kernels.sentences import END, START, UNK, mark_sentences
from keras_nlp_basics.kernels.tokenize import NEWLINE

_SMALLEST_PRODUCT = 1e-100  # It leaves room for the next factor to be tiny too.
_LOG10_OF_2 = np.log10(2)


@helper
def _log10_total(tables: Tables, values: np.ndarray) -> float:
    """The log10 probability of some tokens, given their values from `score_tokens`."""
    total = 0.0
    if tables.form == KENLM_PROBING:
        for log10_probability in values:  # With `sum`, loading this kernel would import SciPy.
            total += log10_probability
        return total
    product = 1.0  # One logarithm serves many factors, since it takes as long as a look-up.
    for probability in values:
        product *= probability
        if product < _SMALLEST_PRODUCT:
            total += np.log10(product)
            product = 1.0
    return total + np.log10(product)


@kernel
def score_line(model: Bundle, line: bytes, bos: bool, eos: bool) -> tuple[float, int]:
    """Tokenize a line, look its words up and score them.

    Args:
        model: Holds a `LineReader` and `Tables`.
        line: Valid UTF-8: one line, with its newline.
        bos: Whether the line begins a sentence.
        eos: Whether it ends one.

    Returns:
        Its log10 probability, and the number of tokens that were scored.
    """
    reader, tables = model.contents
    _, _, ids = read_lines(reader, line)
    values, _ = score_tokens(tables, mark_sentences(ids), bos)
    counted = values if eos else values[:-1]
    return _log10_total(tables, counted), len(counted)


@kernel
def add_up_records(
    tables: Tables, ids: np.ndarray, values: np.ndarray, line_counts: np.ndarray, eos: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Add up the scores of each record's tokens.

    Args:
        tables: The model.
        ids: `int32[n]`, in which each line ends in `END`.
        values: `float64[n]`, from `score_tokens`.
        line_counts: `int64[records]`, how many of the lines each record has.
        eos: Whether each `END` counts.

    Returns:
        Each record's log10 probability, its number of scored tokens, and its number of unknown ones.
    """
    totals = np.zeros(len(line_counts), np.float64)
    tokens = np.zeros(len(line_counts), np.int64)
    unknown = np.zeros(len(line_counts), np.int64)
    start = 0
    for record in range(len(line_counts)):
        for _ in range(line_counts[record]):
            end = start
            while end < len(ids) and ids[end] != END:
                unknown[record] += ids[end] == UNK
                end += 1
            counted = values[start : end + 1 if eos else end]
            totals[record] += _log10_total(tables, counted)
            tokens[record] += len(counted)
            start = end + 1
    return totals, tokens, unknown


@kernel
def score_records(
    model: Bundle, lines: bytes, line_counts: np.ndarray, bos: bool, eos: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Do as `score_line` does with many lines, and add up those of each record.

    Args:
        model: Holds a `LineReader` and `Tables`.
        lines: Valid UTF-8, in which every line ends with a newline.
        line_counts: `int64[records]`, how many of the lines each record has.
        bos: Whether each line begins a sentence.
        eos: Whether each ends one.

    Returns:
        What `add_up_records` does.
    """
    reader, tables = model.contents
    _, _, typed = read_lines(reader, lines)
    ids = mark_sentences(typed)
    values, _ = score_tokens(tables, ids, bos)
    return add_up_records(tables, ids, values, line_counts, eos)


@helper
def _list_words(text: np.ndarray, bounds: np.ndarray, ids: np.ndarray) -> int:
    """Rewrite a line's tokens in place, each with a newline and without typed marks. Return their number of bytes."""
    size = 0
    for token in range(len(ids) - 1):
        if ids[token] != START and ids[token] != END:
            for at in range(bounds[token] + 1, bounds[token + 1]):
                text[size] = text[at]
                size += 1
            text[size] = NEWLINE
            size += 1
    return size


@kernel
def line_surprisals(
    model: Bundle, line: bytes, bos: bool, eos: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Tokenize a line, and find how unexpected each token is.

    Args:
        model: Holds a `LineReader`, `Tables`, and the log10 probability of the rarest word.
        line: Valid UTF-8: one line, with its newline.
        bos: Whether the line begins a sentence.
        eos: Whether it ends one.

    Returns:
        The bytes of its words, with a newline after each; `float64[tokens]`, the bits of those words and then of any
        end mark; `int64[unknown]`, the places of the unknown words; and the line's log10 probability.
    """
    reader, tables, least_log10_unigram = model.contents
    text, bounds, typed = read_lines(reader, line)
    ids = mark_sentences(typed)
    logs, _ = score_tokens(tables, ids, bos)
    counted = len(ids) if eos else len(ids) - 1
    unknown = np.empty(counted, np.int64)
    unknown_count = 0
    total = _log10_total(tables, logs[:counted])
    for place in range(counted):
        if tables.form != KENLM_PROBING:
            logs[place] = np.log10(logs[place])
        unknown[unknown_count] = place
        unknown_count += ids[place] == UNK
    unknown = unknown[:unknown_count]
    for number, backoff in enumerate(log10_backoffs(tables, ids, unknown, bos)):
        logs[unknown[number]] = least_log10_unigram + backoff
    for place in range(counted):
        logs[place] /= -_LOG10_OF_2
    return text[: _list_words(text, bounds, typed)], logs[:counted], unknown, total
