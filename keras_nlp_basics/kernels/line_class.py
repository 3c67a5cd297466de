"""Classifying in a single call, from the bytes of some lines to their probabilities."""

from typing import NamedTuple

import numpy as np

from keras_nlp_basics.kernels.bags import add_rows, weigh
from keras_nlp_basics.kernels.binding import Bundle
from keras_nlp_basics.kernels.dense import DenseLayers, through_layers
from keras_nlp_basics.kernels.features import CHARACTER_ROOT, WORD_ROOT, count_in_lines, find_ngrams, spell
from keras_nlp_basics.kernels.jit import helper, kernel
from keras_nlp_basics.kernels.line_ids import LineReader, read_lines
from keras_nlp_basics.kernels.sparse import add_sparse_rows
from keras_nlp_basics.kernels.word_parts import with_word_parts


class ClassifierArrays(NamedTuple):
    """A classifier whose scores are `factor * layers(bag @ table) + intercepts`.

    Attributes:
        reader: Its tokenizer and vocabulary.
        lengths: The fields of its `Lengths`.
        slots: The hash table of its n-grams, as `find_ngrams` takes it.
        scales: `[features]`, the weight of each n-gram.
        frequency: Whether that is multiplied by 1 + ln(count).
        table: `[features, width]`, or no rows if the table is sparse.
        sparse_rows: The starts, columns and cells of a sparse table.
        layers: What follows the table.
        factor: What their output is multiplied by.
        intercepts: `[scores]`.
        classes: Their number. Two exclusive classes share one score, which is that of the second.
        multi_label: Whether each score has a sigmoid of its own.
    """

    reader: LineReader
    lengths: tuple[int, int, int, bool]
    slots: np.ndarray
    scales: np.ndarray
    frequency: bool
    table: np.ndarray
    sparse_rows: tuple[np.ndarray, ...]
    layers: DenseLayers
    factor: np.float32
    intercepts: np.ndarray
    classes: int
    multi_label: bool


@helper
def _to_probabilities(scores: np.ndarray, multi_label: bool) -> None:
    """A sigmoid of each score, or a softmax, in place."""
    if multi_label:
        for k in range(len(scores)):
            scores[k] = 1 / (1 + np.exp(-scores[k]))
        return
    highest = scores[0]
    for score in scores:
        highest = max(highest, score)
    total = np.float32(0)
    for k in range(len(scores)):
        scores[k] = np.exp(scores[k] - highest)
        total += scores[k]
    for k in range(len(scores)):
        scores[k] /= total


@kernel
def line_probabilities(bundle: Bundle, lines: bytes) -> np.ndarray:
    """Take some lines through the steps of `ClassifierParts.bags` and `Network.scores`.

    Args:
        bundle: A `ClassifierArrays`.
        lines: Valid UTF-8, in which every line ends with a newline.

    Returns:
        `[lines, classes]`, the probabilities.
    """
    model = bundle.contents
    most_words, shortest, longest, word_parts = model.lengths
    text, bounds, words = read_lines(model.reader, lines)
    if word_parts:
        words = with_word_parts(words, text, bounds, model.reader.hash_table)
    no_room = bounds[:0]
    word_ngrams = np.empty((most_words, len(words)), np.int32)
    find_ngrams(words, WORD_ROOT, word_ngrams, model.slots, no_room, 0)
    points = words[:0]
    character_ngrams = word_ngrams[:0]
    if longest:
        points = spell(text, bounds)
        character_ngrams = np.empty((longest, len(points)), np.int32)
        find_ngrams(points, CHARACTER_ROOT, character_ngrams, model.slots, no_room, 0)
    long_enough = character_ngrams[max(shortest - 1, 0) :]
    starts, ids, counts = count_in_lines(words, word_ngrams, points, long_enough, len(model.scales))
    starts, ids, values = weigh(starts, ids, counts, model.scales, model.frequency)

    probabilities = np.zeros((len(starts) - 1, model.classes), np.float32)
    row_starts, columns, cells = model.sparse_rows
    for line in range(len(probabilities)):
        start = starts[line]
        stop = starts[line + 1]
        sums = np.zeros(model.table.shape[1], np.float32)
        if len(model.table):
            add_rows(model.table, ids, values, start, stop, sums)
        else:
            add_sparse_rows(row_starts, columns, cells, ids[start:stop], values[start:stop], sums)
        outputs = through_layers(model.layers, sums)
        scores = probabilities[line, model.classes - len(outputs) :]  # A class without a score keeps 0.
        for k in range(len(scores)):
            scores[k] = model.factor * outputs[k] + model.intercepts[k]
        _to_probabilities(probabilities[line], model.multi_label)
    return probabilities


@kernel
def likeliest_class(bundle: Bundle, line: bytes) -> tuple[int, float]:
    """Classify one text, with no array to make or to read in Python.

    Args:
        bundle: A `ClassifierArrays`.
        line: Valid UTF-8: one line, with its newline.

    Returns:
        The number of its likeliest class, and that class's probability. The first wins a tie.
    """
    probabilities = line_probabilities(bundle, line)[0]
    best = 0
    for k in range(len(probabilities)):
        if probabilities[k] > probabilities[best]:
            best = k
    return best, probabilities[best]
