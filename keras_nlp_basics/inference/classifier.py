"""The questions that every text classifier answers. None needs TensorFlow."""

from abc import abstractmethod
from itertools import pairwise
from typing import Any, Unpack, override

import numpy as np

from keras_nlp_basics.config.classifiers import ClassifierConfig
from keras_nlp_basics.config.keywords import LabelledReadingOptions
from keras_nlp_basics.config.options import check_top
from keras_nlp_basics.config.reading import LabelledReadingConfig, ReadingConfig
from keras_nlp_basics.config.signatures import takes_options
from keras_nlp_basics.errors import DataError, OptionError
from keras_nlp_basics.inference.class_report import RANKS, ClassReport
from keras_nlp_basics.inference.model import Model
from keras_nlp_basics.reading.reader import Reader
from keras_nlp_basics.reading.sources import Annotated, Data

Ranking = list[tuple[str, float]]
_FIRST_GUESS = 32  # of how many labels reach a threshold
_GUESS_GROWTH = 8
_NO_WEIGHTS = "only a linear model, logistic or perceptron, has a weight for each feature and class."


def _lone_text(data: Data) -> str | None:
    """The text, if the data is a list of one plain string. A service asks so, and arrays would be most of its wait."""
    return data[0] if type(data) is list and len(data) == 1 and type(data[0]) is str else None


class TextClassifier(Model):
    """A model that gives labels to texts. Get one from `train_classifier`, `load` or `import_file`.

    Attributes:
        classes: The labels, in the order of the columns of `probabilities`.
        multi_label: Whether a text can have several labels.
    """

    noun = "a classifier"
    classes: list[str]
    multi_label: bool
    _own_threshold: float
    _label_thresholds: np.ndarray | None = None

    @abstractmethod
    def _probabilities(self, texts: list[str]) -> np.ndarray:
        """`[texts, classes]`, for one batch."""

    def _best(self, text: str) -> tuple[int, float]:
        """The number of one text's likeliest class, and its probability. A subclass finds them in one kernel call."""
        best, probabilities = self._likeliest([text], 1, 0)
        return best.item(), probabilities.item()

    def _ranking(self, text: str, top: int) -> Ranking:
        """One text's likeliest labels. For so few, lists are quicker than arrays."""
        best, probabilities = self._likeliest([text], top, 0)
        return [(self.classes[k], p) for k, p in zip(best[0].tolist(), probabilities[0].tolist(), strict=True)]

    def _likeliest(self, texts: Data, top: int, least: float) -> tuple[np.ndarray, np.ndarray]:
        """The numbers of each text's likeliest classes, likeliest first, and their probabilities: `[texts, top]`.

        The caller ignores what is less likely than `least`, so a subclass may leave that out, or leave it wrong.
        """
        probabilities = self.probabilities(texts)
        if top == 1:
            return probabilities.argmax(axis=1, keepdims=True), probabilities.max(axis=1, keepdims=True)
        best = (-probabilities).argsort(kind="stable")[:, :top]
        return best, probabilities.take(best) if len(best) == 1 else np.take_along_axis(probabilities, best, axis=1)

    def _all_reaching(self, texts: Data, least: float, top: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """As `_likeliest`, with the first `top` classes of each text, and all others that reach `least`."""
        texts = self.texts_in(texts)
        count = max(top, _FIRST_GUESS)
        while True:
            best, probabilities = self._likeliest(texts, count, 0 if top else least)
            if count >= len(self.classes) or (probabilities[:, -1] < least).all():
                return best, probabilities
            count *= _GUESS_GROWTH

    def _rankings(self, best: np.ndarray, probabilities: np.ndarray, least: float | np.ndarray) -> list[Ranking]:
        """Name those of `_likeliest` that reach a threshold, which is one number or has the same shape."""
        is_listed = probabilities >= least
        labels = [self.classes[number] for number in best[is_listed].tolist()]
        pairs = list(zip(labels, probabilities[is_listed].tolist(), strict=True))
        return [pairs[start:stop] for start, stop in pairwise([0, *is_listed.sum(axis=1).cumsum().tolist()])]

    def probabilities(self, texts: Data) -> np.ndarray:
        """Compute the probability of every class for each text.

        Args:
            texts: The texts to classify.

        Returns:
            `[texts, classes]`, in the order of `classes`. A row sums to 1, unless a text can have several labels.
        """
        if text := _lone_text(texts):
            return self._probabilities([text])
        return np.concatenate(self.in_batches(self._probabilities, texts))

    def threshold(self, given: float | None = None) -> float:
        """Find the least probability that a label must have.

        Args:
            given: A threshold to use in place of the model's own.

        Returns:
            The threshold that was given, or else the model's own. `thresholds` has those of the single labels.

        Raises:
            OptionError: If it does not lie between 0 and 1.
        """
        if given is None:
            return self._own_threshold
        if not 0 <= given <= 1:
            raise OptionError(f"--threshold must lie between 0 and 1, not {given}.")
        return given

    def thresholds(self, given: float | None = None) -> np.ndarray:
        """Find the least probability that each label must have. A multi-label model has fitted one for each.

        Args:
            given: A threshold for all, to use in place of the model's own.

        Returns:
            `[classes]`, in the order of `classes`.

        Raises:
            OptionError: If it does not lie between 0 and 1.
        """
        if given is None and self._label_thresholds is not None:
            return self._label_thresholds
        return np.full(len(self.classes), self.threshold(given), np.float32)

    def predict(self, texts: Data, threshold: float | None = None) -> list[Any]:
        """Label each text.

        Args:
            texts: The texts to classify.
            threshold: The least probability of a label. By default, the model's own.

        Returns:
            Each text's likeliest label, or None if that does not reach the threshold. If a text can have several
            labels, a list of those that reach it.
        """
        if self.multi_label:
            rankings = self.top(texts, len(self.classes), threshold)
            return [[label for label, _ in ranking] for ranking in rankings]
        least = self.threshold(threshold)
        if text := _lone_text(texts):
            number, probability = self._best(text)
            return [self.classes[number] if probability >= least else None]
        best, probabilities = self._likeliest(texts, 1, least)
        labels = [self.classes[number] for number in best.ravel().tolist()]
        if not least:
            return labels
        sure = probabilities[:, 0] >= least
        return [label if is_sure else None for label, is_sure in zip(labels, sure, strict=True)]

    def top(self, texts: Data, top: int = 10, threshold: float | None = 0.0) -> list[Ranking]:
        """List the likeliest labels of each text.

        Args:
            texts: The texts to classify.
            top: The most labels to list for a text.
            threshold: The least probability of a listed label. None stands for the model's own.

        Returns:
            For each text, pairs of a label and its probability, likeliest first.
        """
        check_top(top)
        least = self.threshold(threshold)
        if threshold is None and self._label_thresholds is not None:
            best, probabilities = self._all_reaching(texts, self._label_thresholds.min())
            return [ranking[:top] for ranking in self._rankings(best, probabilities, self._label_thresholds[best])]
        if top == 1 and (text := _lone_text(texts)):
            number, probability = self._best(text)
            return [[(self.classes[number], probability)] if probability >= least else []]
        if not least and (text := _lone_text(texts)):
            return [self._ranking(text, top)]
        if least and top >= len(self.classes):
            return self._rankings(*self._all_reaching(texts, least), least)
        return self._rankings(*self._likeliest(texts, top, least), least)

    def top_and_predicted(self, texts: Data, top: int, threshold: float | None = None) -> list[tuple[Ranking, Ranking]]:
        """Give the answers of `top` and of `predict` together, which takes the time of one.

        Args:
            texts: The texts to classify.
            top: How many of the likeliest labels to list.
            threshold: The least probability of a predicted label. By default, the model's own.

        Returns:
            For each text, its likeliest labels and its predicted ones, each with its probability, likeliest first.
        """
        if not self.multi_label:
            least = self.threshold(threshold)
            return [(ranking, ranking[:1] if ranking[0][1] >= least else []) for ranking in self.top(texts, top)]
        check_top(top)
        thresholds = self.thresholds(threshold)
        best, probabilities = self._all_reaching(texts, thresholds.min(), top)
        likeliest = self._rankings(best[:, :top], probabilities[:, :top], 0)
        return list(zip(likeliest, self._rankings(best, probabilities, thresholds[best]), strict=True))

    @override
    @takes_options(LabelledReadingConfig)
    def reader(self, *, labelled: bool = False, **options: Unpack[LabelledReadingOptions]) -> Reader:
        """Make a reader of data like that which the model was trained on.

        Args:
            labelled: Whether to read labels too. They are then spelt as the model's classes are.
            **options: How to read it.

        Returns:
            The reader.
        """
        if not labelled:
            return self._reader(ReadingConfig.from_options(options), classifying=True)
        config = LabelledReadingConfig.from_options(options)
        trained = self.origin.options
        return self._reader(
            config,
            classifying=True,
            classes=self.classes,
            label_column=config.label_column or trained.get("label_column", ClassifierConfig.label_column),
            label_separator=config.label_separator or trained.get("label_separator"),
        )

    @takes_options(LabelledReadingConfig)
    def evaluate(
        self,
        data: Data,
        threshold: float | None = None,
        *,
        labels: Any = None,
        **reading: Unpack[LabelledReadingOptions],
    ) -> dict[str, Any]:
        """Score the model on labelled data.

        Args:
            data: Labelled records, in any form that `train_classifier` takes.
            threshold: The least probability of a label. By default, the model's own.
            labels: The label or labels of each record, if the data holds texts alone.
            **reading: How to read them, such as `encoding`, `text_column` or `label_column`.

        Returns:
            The accuracy and other scores, overall and for each class.

        Raises:
            DataError: If no label of the data is one of the model's.
        """
        thresholds = self.thresholds(threshold)
        least = thresholds.min() if self.multi_label else np.inf
        report = ClassReport(self.classes, thresholds if self.multi_label else None)
        for records in self.reader(labelled=True, **reading).read(Annotated(data, labels)):
            report.add(*self._all_reaching(records.texts, least, max(RANKS)), records.labels)
        return report.summary()

    def strongest(self, top: int = 10) -> dict[str, Ranking]:
        """Find the features whose presence speaks most for each class.

        Args:
            top: How many features to list for a class.

        Returns:
            For each label, pairs of a feature and its weight, strongest first.

        Raises:
            DataError: Unless the model is a logistic regression or a perceptron.
        """
        raise DataError(_NO_WEIGHTS)

    def explain(self, text: str, top: int = 10) -> Ranking:
        """Find the features that moved a text furthest towards its likeliest label, or away from it.

        Args:
            text: The text to explain.
            top: How many features to list.

        Returns:
            Pairs of a feature and its share of the score, which is negative if it spoke against the label.

        Raises:
            DataError: Unless the model is a logistic regression or a perceptron.
        """
        raise DataError(_NO_WEIGHTS)
