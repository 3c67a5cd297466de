"""From a fastText file to the arrays that answer queries."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from keras_nlp_basics.config.machine import available_memory
from keras_nlp_basics.errors import DataError, OptionError
from keras_nlp_basics.features.hashed_ngrams import HashedNgrams, new_weights
from keras_nlp_basics.reading.files import PathLike
from keras_nlp_basics.storage.fasttext_layout import Layout, QuantisedMatrix, read_layout
from keras_nlp_basics.text.vocabulary import Vocabulary

_log = logging.getLogger(__name__)

# fastText reads their sigmoid from a table of steps, so their scores must be rounded exactly as it rounds them.
SIGMOID_LOSSES = "ova", "ns"
_FLOATS_A_BLOCK = 1 << 20


@dataclass
class FastTextLabels:
    """A classifier's output layer.

    Attributes:
        names: The labels, with any prefix.
        counts: How often each was seen in training, which shapes the tree of the loss `hs`.
        loss: `softmax`, `hs`, `ova` or `ns`.
        weights: `[labels, width]`.
        factors: `[labels]`, by which each row of `weights` is to be multiplied.
    """

    names: list[str]
    counts: np.ndarray
    loss: str
    weights: np.ndarray
    factors: np.ndarray


@dataclass
class FastTextParts:
    """A fastText model.

    Attributes:
        vocabulary: Its words.
        word_rows: `[words, width]`. In a classifier, each word's own row; otherwise its finished vector.
        ngrams: The rows of its n-grams.
        labels: Its output layer, if it is a classifier.
    """

    vocabulary: Vocabulary
    word_rows: np.ndarray
    ngrams: HashedNgrams
    labels: FastTextLabels | None


def read_fasttext(path: PathLike, limit: int | None = None) -> tuple[FastTextParts, dict[str, Any]]:
    """Read a `.bin` or `.ftz` file.

    Args:
        path: The file, which may be compressed.
        limit: For word vectors, how many of the most frequent words to keep. By default, all.

    Returns:
        The model, and the options that it was trained with, by fastText's names.

    Raises:
        DataError: If the file is damaged or does not fit in memory.
        OptionError: If a classifier is given a limit.
    """
    try:
        layout = read_layout(path)
        if layout.options["model"] != "supervised":
            return _word_vectors(path, layout, limit), layout.options
        if limit is not None:
            raise OptionError(f"--limit is for word vectors, and {path} is a classifier.")
        return _classifier(path, layout), layout.options
    except DataError, OptionError:
        raise
    except ValueError as error:
        cause = str(error) if str(error).endswith("?") else f"{error}."
        raise DataError(f"{path} is a damaged fastText model: {cause}") from None


def _word_vectors(path: PathLike, layout: Layout, limit: int | None) -> FastTextParts:
    """A word's vector is the mean of its own row and those of its character n-grams."""
    parts = _input_layer(path, layout, layout.words[:limit], None)
    step = max(_FLOATS_A_BLOCK // parts.ngrams.width, 1)
    for start in range(0, len(parts.vocabulary), step):
        sums, counts = parts.ngrams.sums(parts.vocabulary.words[start : start + step])
        rows = parts.word_rows[start : start + step]
        rows += sums
        rows /= (1 + counts[:, None]).astype(np.float32)
    return parts


def _classifier(path: PathLike, layout: Layout) -> FastTextParts:
    names = [label.encode(errors="surrogateescape").decode(errors="backslashreplace") for label in layout.labels]
    if "" in names or len(set(names)) < len(names):
        raise ValueError("a label is empty or repeated")
    loss = layout.options["loss"]
    output = layout.output
    factors = np.ones(len(names), np.float32)
    if loss in SIGMOID_LOSSES and isinstance(output, QuantisedMatrix):  # fastText multiplies by the norms last.
        output, factors = output._replace(norms=factors), output.norms
    projection, weights = _folded(np.vstack(list(output.rows(0, len(names)))), loss)
    parts = _input_layer(path, layout, layout.words, projection)
    parts.labels = FastTextLabels(names, layout.counts[len(layout.words) :].copy(), loss, weights, factors)
    return parts


def _folded(output: np.ndarray, loss: str) -> tuple[np.ndarray | None, np.ndarray]:
    """Shorten the rows of a model that has fewer scores than dimensions.

    Nothing lies between the two matrices but a mean, so the output matrix can be multiplied into the input matrix.
    Returns what to multiply the input rows by, if anything, and the output matrix that then remains.
    """
    labels, dim = output.shape
    if labels > dim or labels == 1 or loss in SIGMOID_LOSSES:
        return None, output
    identity = np.eye(labels, dtype=np.float32)
    if loss == "softmax":  # Only the differences between scores matter.
        return (output[1:] - output[0]).T, identity[:, 1:].copy()
    return output[:-1].T, identity[:, :-1].copy()  # A tree has one inner node fewer than it has labels.


def _input_layer(path: PathLike, layout: Layout, words: list[str], projection: np.ndarray | None) -> FastTextParts:
    width = layout.options["dim"] if projection is None else projection.shape[1]
    rows = layout.hashing.buckets if layout.kept_buckets is None else len(layout.kept_buckets)
    if (size := 4 * width * (len(words) + rows)) > available_memory():
        raise DataError(f"{path} needs {size / 1e9:.1f} GB of memory, and there are {available_memory() / 1e9:.1f}.")

    word_rows = np.empty((len(words), width), np.float32)
    _fill(word_rows, layout.input.rows(0, len(words)), projection)
    weights = new_weights(rows, width)
    first = len(layout.words)
    _fill(weights[: rows * width].reshape(rows, width), layout.input.rows(first, first + rows), projection)
    ngrams = HashedNgrams(layout.hashing, weights, width, layout.kept_buckets)

    # No text can hold a word that is not UTF-8, so leaving it out changes no answer.
    usable = np.fromiter(map(_is_text, words), bool, len(words))
    if not usable.any():
        raise ValueError("none of its words is UTF-8")
    if not usable.all():
        _log.warning("%s: left out %d words that are not UTF-8", path, np.count_nonzero(~usable))
        word_rows = word_rows[usable]
    vocabulary = Vocabulary(list(compress(words, usable)), layout.counts[: len(words)][usable])
    return FastTextParts(vocabulary, word_rows, ngrams, None)


def _is_text(word: str) -> bool:
    try:
        return bool(word.encode())
    except UnicodeEncodeError:
        return False


def _fill(matrix: np.ndarray, blocks: Iterable[np.ndarray], projection: np.ndarray | None) -> None:
    start = 0
    for block in blocks:
        matrix[start : start + len(block)] = block if projection is None else block @ projection
        start += len(block)
