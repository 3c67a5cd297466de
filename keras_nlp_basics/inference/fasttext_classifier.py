"""A classifier that fastText trained, which gives fastText's answers."""

from collections import deque
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self, override

import numpy as np

from keras_nlp_basics.errors import DataError
from keras_nlp_basics.features.token_cache import TokenCaches, new_dictionary
from keras_nlp_basics.inference.classifier import TextClassifier
from keras_nlp_basics.inference.origin import Origin
from keras_nlp_basics.kernels.binding import bind
from keras_nlp_basics.kernels.fasttext_labels import (
    ROWS_A_STEP,
    SIGMOIDS,
    SOFTMAX,
    TREE,
    OutputLayer,
    classify,
    likeliest_label,
)
from keras_nlp_basics.kernels.fasttext_means import AFTER_A_LINE, LABEL_PREFIX
from keras_nlp_basics.kernels.jit import read_only
from keras_nlp_basics.kernels.lookup import SPARE_BYTES
from keras_nlp_basics.kernels.simd import LANES
from keras_nlp_basics.reading.sources import Data
from keras_nlp_basics.storage.directory import ModelDirectory
from keras_nlp_basics.storage.fasttext_files import read_fasttext_parts, write_fasttext_parts
from keras_nlp_basics.storage.fasttext_reader import SIGMOID_LOSSES, FastTextLabels, FastTextParts
from keras_nlp_basics.text.tokenizer import Tokenizer
from keras_nlp_basics.text.tokens import utf8
from keras_nlp_basics.text.vocabulary import Vocabulary

NO_GRAPH = (
    "a fastText model with hashed n-grams has no Keras or SavedModel form, because TensorFlow has no op for "
    "fastText's hash. Query it from Python, or serve it with `knb serve`."
)
_SPARE = bytes(SPARE_BYTES)
_AFTER_THE_LAST_LINE = AFTER_A_LINE + _SPARE
_ALL_LABELS = 0
_SHORT_LIST = 64  # The kernel ranks labels by insertion, which would be slow for more.


class FastTextClassifier(TextClassifier):
    """A supervised fastText model. Get one from `import_file`.

    Args:
        tokenizer: One that splits at white space, as fastText does.
        origin: How it came about.
        parts: Its words, n-grams and labels.
    """

    exportable = False

    def __init__(self, tokenizer: Tokenizer, origin: Origin, parts: FastTextParts) -> None:
        super().__init__(tokenizer, parts.vocabulary, origin)
        assert parts.labels
        self.parts = parts
        self.classes = _without_prefix(parts.labels.names)
        self.multi_label = parts.labels.loss == "ova"
        self._own_threshold = 0.5 if self.multi_label else 0.0
        dictionary = new_dictionary(parts.vocabulary.words, parts.labels.names, parts.word_rows)
        self._arrays = parts.ngrams.table(), dictionary, _output_layer(parts.labels)
        self._caches = TokenCaches(parts.ngrams.width)

    def __repr__(self) -> str:
        return f"<TextClassifier: fasttext, {len(self.classes)} classes, {len(self.vocabulary):,} words>"

    def _bound(self, kernel: Any, *like: Any) -> Callable[..., Any]:
        cache = self._caches.borrow(0)
        bound = bind(kernel, self._arrays, (cache, b"", *like))
        self._caches.give_back(cache, 0)
        return bound

    @cached_property
    def _lines_kernel(self) -> Callable[..., None]:
        return self._bound(classify, np.empty((0, 0), np.int32), np.empty((0, 0), np.float32))

    @cached_property
    def _one_line_kernel(self) -> Callable[..., tuple[int, float]]:
        return self._bound(likeliest_label)

    def _classify(self, top: int, least: float, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        try:
            lines = AFTER_A_LINE.join([*map(str.encode, texts), _SPARE])
        except UnicodeEncodeError as error:
            utf8(error.object)  # It raises an error that explains, but is too slow to call for every text.
            raise
        labels = np.zeros((len(texts), top), np.int32)
        probabilities = np.zeros((len(texts), top or len(self.classes)), np.float32)
        if least:
            probabilities.fill(least / 2)  # The kernel then passes over most labels at once.
        run = self._lines_kernel
        cache = self._caches.borrow(len(lines))
        run(cache, lines, labels, probabilities)
        self._caches.give_back(cache, len(lines))
        return labels, probabilities

    @override
    def _best(self, text: str) -> tuple[int, float]:
        line = utf8(text) + _AFTER_THE_LAST_LINE
        run = self._one_line_kernel
        cache = self._caches.borrow(len(line))
        best = run(cache, line)
        self._caches.give_back(cache, len(line))
        return best

    @override
    def _probabilities(self, texts: list[str]) -> np.ndarray:
        return self._classify(_ALL_LABELS, 0, texts)[1]

    @override
    def _likeliest(self, texts: Data, top: int, least: float) -> tuple[np.ndarray, np.ndarray]:
        records = self.texts_in(texts)
        top = min(top, len(self.classes))
        if top <= _SHORT_LIST:
            return self._short_lists(records, top, least)
        if least:
            best, probabilities = self._short_lists(records, _SHORT_LIST, least)
            if (probabilities[:, -1] < least).all():
                return best, probabilities
        probabilities = self.probabilities(records)
        best = np.argsort(probabilities, kind="stable")[:, ::-1][:, :top]  # The later label wins a tie.
        return best, np.take_along_axis(probabilities, best, axis=1)

    def _short_lists(self, texts: list[str], top: int, least: float) -> tuple[np.ndarray, np.ndarray]:
        if len(texts) == 1:  # Cutting batches and joining their answers would take longer than the answer.
            return self._classify(top, least, texts)
        best, probabilities = zip(*self.in_batches(partial(self._classify, top, least), texts), strict=True)
        return np.concatenate(best), np.concatenate(probabilities)

    @classmethod
    @override
    def _read(cls, directory: ModelDirectory, tokenizer: Tokenizer, vocabulary: Vocabulary, origin: Origin) -> Self:
        return cls(tokenizer, origin, read_fasttext_parts(directory, vocabulary, labelled=True))

    @override
    def _write(self, folder: Path) -> dict[str, Any]:
        return write_fasttext_parts(folder, self.parts) | {"classes": self.classes, "multi_label": self.multi_label}

    @override
    def _graph(self) -> Any:
        raise DataError(NO_GRAPH)


def _without_prefix(labels: list[str]) -> list[str]:
    """The labels without `__label__`, unless that would leave one empty or two alike."""
    bare = [label.removeprefix(LABEL_PREFIX) for label in labels]
    return bare if len(set(bare) - {""}) == len(labels) else labels


def _output_layer(labels: FastTextLabels) -> OutputLayer:
    if labels.loss == "hs":
        kind = TREE
        weights = _padded(labels.weights, 1, LANES)
        children = _huffman_children(labels.counts.tolist())
    else:
        kind = SIGMOIDS if labels.loss in SIGMOID_LOSSES else SOFTMAX
        weights = _padded(labels.weights.T, ROWS_A_STEP, LANES)
        children = []
    return OutputLayer(kind, read_only(weights), read_only(labels.factors), np.array(children, np.int32).reshape(-1, 2))


def _padded(matrix: np.ndarray, *multiples: int) -> np.ndarray:
    """The matrix, with zeros added until each of its sides is a multiple of a number."""
    return np.pad(matrix, [(0, -size % multiple) for size, multiple in zip(matrix.shape, multiples, strict=True)])


def _huffman_children(counts: list[int]) -> list[list[int]]:
    """The children of each inner node of Huffman's tree.

    A file holds only the counts, so the tree must be grown with fastText's own rule for ties: it takes the labels
    from the last to the first, and prefers an inner node to a label of the same count.
    """
    counts = counts.copy()
    leaves = list(range(len(counts)))
    inner: deque[int] = deque()

    def take_lightest() -> int:
        if leaves and (not inner or counts[leaves[-1]] < counts[inner[0]]):
            return leaves.pop()
        return inner.popleft()

    children = []
    for _ in range(len(leaves) - 1):
        first = take_lightest()
        second = take_lightest()
        children.append([first, second])
        inner.append(len(counts))
        counts.append(counts[first] + counts[second])
    return children
