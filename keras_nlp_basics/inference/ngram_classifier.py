"""The classifiers that this package trains: weighted n-gram counts, then one or more layers."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from operator import itemgetter
from pathlib import Path
from typing import Any, Self, Unpack, override

import numpy as np

from keras_nlp_basics.classification.parts import ClassifierParts
from keras_nlp_basics.classification.scores import probabilities_of, sigmoid
from keras_nlp_basics.config.classifiers import recorded_config
from keras_nlp_basics.config.keywords import LabelledReadingOptions
from keras_nlp_basics.config.options import check_top
from keras_nlp_basics.config.reading import LabelledReadingConfig
from keras_nlp_basics.config.signatures import takes_options
from keras_nlp_basics.config.sizes import parse_size
from keras_nlp_basics.features.bags import Bags
from keras_nlp_basics.features.sparse_table import MOST_FULL_ROW_CLASSES, SparseTable, dense_rows
from keras_nlp_basics.forks import check_tensorflow_can_run
from keras_nlp_basics.inference.classifier import Ranking, TextClassifier
from keras_nlp_basics.inference.classifier_arrays import classifier_arrays
from keras_nlp_basics.inference.folder_size import folder_size
from keras_nlp_basics.inference.nearest import highest
from keras_nlp_basics.inference.origin import Origin
from keras_nlp_basics.inference.word_vectors import WordVectors
from keras_nlp_basics.kernels.binding import bind
from keras_nlp_basics.kernels.line_class import likeliest_class, line_probabilities
from keras_nlp_basics.reading.sources import Annotated, Data, name_of
from keras_nlp_basics.reading.texts import as_written
from keras_nlp_basics.storage.classifier_files import read_classifier, write_classifier
from keras_nlp_basics.storage.directory import ModelDirectory
from keras_nlp_basics.storage.manifest import KERAS_FILE
from keras_nlp_basics.text.lines import as_lines
from keras_nlp_basics.text.tokenizer import Tokenizer
from keras_nlp_basics.text.tokens import utf8
from keras_nlp_basics.text.vocabulary import Vocabulary

_WEIGHTS_A_BLOCK = 1 << 24
_MOST_CLASSES_TO_SORT = 200  # For one text, a list of so many is sorted before the batch kernels have started.


class NgramClassifier(TextClassifier):
    """A perceptron, logistic regression or multi-layer perceptron over word and character n-grams.

    Args:
        tokenizer: The tokenizer that it was trained with.
        origin: How it came about.
        parts: Its features, weights and classes.
    """

    def __init__(self, tokenizer: Tokenizer, origin: Origin, parts: ClassifierParts) -> None:
        super().__init__(tokenizer, parts.features.vocabulary, origin)
        self.parts = parts
        self.classes = parts.classes
        self.multi_label = parts.multi_label
        self._own_threshold = parts.threshold
        self._label_thresholds = parts.label_thresholds
        self._packs_vocabulary = parts.packed
        self._has_one_call = not tokenizer.phrases
        # One call takes Python's lock back only once, so threads do not wait for each other. But for a batch, NumPy
        # is quicker at dense layers, and at a softmax of very many classes.
        self._batch_has_one_call = parts.network.is_linear and len(parts.classes) <= MOST_FULL_ROW_CLASSES

    def __repr__(self) -> str:
        sizes = f"{len(self.classes):,} classes, {len(self.parts.features):,} features"
        return f"<TextClassifier: {self.origin.kind}, {sizes}>"

    def bags(self, texts: Data) -> Bags:
        """Find the weighted features of each text.

        Args:
            texts: The texts to encode.

        Returns:
            One bag of features for each text.
        """
        lines = as_lines(as_written(self.tokenizer, self.texts_in(texts)))
        return self.parts.bags(self.tokenizer.split(lines))

    @cached_property
    def _line_probabilities(self) -> Callable[[bytes], np.ndarray]:
        return bind(line_probabilities, classifier_arrays(self.tokenizer, self.parts), like=(b"",))

    @cached_property
    def _likeliest_class(self) -> Callable[[bytes], tuple[int, float]]:
        return bind(likeliest_class, classifier_arrays(self.tokenizer, self.parts), like=(b"",))

    @override
    def _best(self, text: str) -> tuple[int, float]:
        if self._has_one_call and "\n" not in text:
            return self._likeliest_class(utf8(text + "\n"))
        return super()._best(text)

    @override
    def _probabilities(self, texts: list[str]) -> np.ndarray:
        if self._has_one_call and (len(texts) == 1 or self._batch_has_one_call):
            return self._line_probabilities(as_lines(as_written(self.tokenizer, texts)))
        return probabilities_of(self.parts.network.scores(self.bags(texts)), self.multi_label)

    @override
    def _ranking(self, text: str, top: int) -> Ranking:
        if len(self.classes) > _MOST_CLASSES_TO_SORT:
            return super()._ranking(text, top)
        pairs = zip(self.classes, self._probabilities([text]).tolist()[0], strict=True)
        return sorted(pairs, key=itemgetter(1), reverse=True)[:top]

    @override
    def _likeliest(self, texts: Data, top: int, least: float) -> tuple[np.ndarray, np.ndarray]:
        if len(self.classes) <= MOST_FULL_ROW_CLASSES:
            return super()._likeliest(texts, top, least)
        batches = self.in_batches(partial(self._likeliest_of_many, top=min(top, len(self.classes))), texts)
        best, probabilities = zip(*batches, strict=True)
        return np.concatenate(best), np.concatenate(probabilities)

    def _likeliest_of_many(self, texts: list[str], top: int) -> tuple[np.ndarray, np.ndarray]:
        best = self.parts.network.best(self.bags(texts), top)
        if self.multi_label:
            return best.columns, sigmoid(best.scores)
        return best.columns, np.exp(np.minimum(best.scores - best.log_totals[:, None], 0))

    def _weights(self, ids: np.ndarray) -> np.ndarray:
        """`[features, classes]`: how far some features speak for each class, against the others."""
        weights = dense_rows(self.parts.network.table, ids) * np.float32(self.parts.network.factor)
        if weights.shape[1] < len(self.classes):
            return np.hstack((-weights, weights))
        return weights if self.multi_label else weights - weights.mean(axis=1, keepdims=True)

    def _weights_by_class(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each class, the features that have a weight for it, and those weights as `_weights` gives them."""
        table = self.parts.network.table
        if not isinstance(table, SparseTable):
            ids = np.arange(len(table))
            return ((ids, column) for column in self._weights(ids).T)
        rows = table.row_of_each_cell
        weights = table.rows.values * np.float32(self.parts.network.factor)
        if not self.multi_label:
            weights = weights - np.bincount(rows, weights)[rows] / table.width
        ends = np.cumsum(np.bincount(table.rows.ids, minlength=table.width))
        by_class = np.split(np.argsort(table.rows.ids, kind="stable"), ends[:-1])
        return ((rows[cells], weights[cells]) for cells in by_class)

    def _named(self, ids: np.ndarray, strengths: np.ndarray) -> Ranking:
        return list(zip(self.tokenizer.show(self.parts.features.names(ids)), strengths.tolist(), strict=True))

    @override
    def strongest(self, top: int = 10) -> dict[str, Ranking]:
        if not self.parts.network.is_linear:
            return super().strongest(top)
        check_top(top)
        rankings = {}
        for label, (ids, weights) in zip(self.classes, self._weights_by_class(), strict=True):
            strengths = weights * self.parts.scales[ids]
            best = highest(strengths, top)
            rankings[label] = self._named(ids[best], strengths[best])
        return rankings

    @override
    def explain(self, text: str, top: int = 10) -> Ranking:
        if not self.parts.network.is_linear:
            return super().explain(text, top)
        check_top(top)
        bag = self.bags([text])
        likeliest = self.probabilities([text]).argmax()
        blocks = np.array_split(bag.ids, 1 + len(bag.ids) * len(self.classes) // _WEIGHTS_A_BLOCK)
        shares = np.concatenate([self._weights(ids)[:, likeliest].copy() for ids in blocks]) * bag.values
        best = highest(abs(shares), top)
        return self._named(bag.ids[best], shares[best])

    @override
    def word_vectors(self) -> WordVectors:
        rows, ids = self.parts.features.words()
        if self.parts.network.is_linear or not len(rows):
            return super().word_vectors()
        order = np.argsort(-self.vocabulary.counts[ids], kind="stable")
        words = Vocabulary([self.vocabulary.words[k] for k in ids[order]], self.vocabulary.counts[ids[order]])
        origin = Origin("classifier-vectors", self.origin.options)
        return WordVectors(self.tokenizer, words, origin, dense_rows(self.parts.network.table, rows[order]))

    @takes_options(LabelledReadingConfig)
    def shrink(
        self,
        size: int | str,
        data: Data | None = None,
        *,
        labels: Any = None,
        **reading: Unpack[LabelledReadingOptions],
    ) -> Self:
        """Make a classifier whose whole folder fits into a size, by dropping weights and rounding the others.

        Args:
            size: In bytes, or with a unit, as in `300K`.
            data: The training records. With them, the weights that stay are trained again, which is more accurate,
                and both models are cross-validated. Other records are only measured on.
            labels: The label or labels of each record, if the data holds texts alone.
            **reading: How to read the data, as in `evaluate`.

        Returns:
            The small classifier. Its `metrics["shrunk"]` tells what it lost.

        Raises:
            OptionError: If not even one weight fits.

        Examples:
            >>> import keras_nlp_basics as knb
            >>> rows = [("hot tea", "drink"), ("cold soup", "food")] * 5
            >>> knb.train_classifier(rows, verbose=False).shrink("100K", data=rows).predict(["tea"])
            ['drink']
        """
        from keras_nlp_basics.features.labelled import LabelledCorpus
        from keras_nlp_basics.inference.classifier_shrinking import shrink_classifier

        size = parse_size(size)
        corpus = None
        if data is not None:
            reader = self.reader(labelled=True, **reading)
            reader = replace(reader, split="train", weight_column=self.origin.options.get("weight_column"))
            records = reader.read(Annotated(data, labels))
            corpus = LabelledCorpus(records, name_of(data), self.tokenizer, keep_unlabelled=self.multi_label)
        return type(self)(self.tokenizer, *shrink_classifier(self.origin, self.parts, size, corpus, self._size_of))

    def _size_of(self, origin: Origin, parts: ClassifierParts) -> int:
        """The bytes in the folder of a classifier with this tokenizer."""
        return folder_size(type(self)(self.tokenizer, origin, parts))

    @override
    def keras_model(self) -> Any:
        if self.directory and self.directory.has(KERAS_FILE):  # Format 1 holds the weights a second time, in it.
            return super().keras_model()
        check_tensorflow_can_run()
        from keras_nlp_basics.models.classifiers import rebuild_classifier

        config = recorded_config(self.origin.kind, self.origin.options, self.multi_label)
        return rebuild_classifier(self.parts.network, len(self.classes), config)

    @classmethod
    @override
    def _read(cls, directory: ModelDirectory, tokenizer: Tokenizer, vocabulary: Vocabulary, origin: Origin) -> Self:
        return cls(tokenizer, origin, read_classifier(directory, vocabulary))

    @override
    def _write(self, folder: Path) -> dict[str, Any]:
        return write_classifier(folder, self.parts)

    @override
    def _graph(self) -> Any:
        from keras_nlp_basics.export.classifiers import ClassifierGraph

        return ClassifierGraph(self.tokenizer, self.parts)
