"""A scikit-learn estimator. Only this module needs scikit-learn."""

from collections.abc import Iterable
from typing import Any, Self, override

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import assert_all_finite
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from keras_nlp_basics.errors import DataError
from keras_nlp_basics.reading.labels import as_label, spell_as_classes
from keras_nlp_basics.training.api import train_classifier


class TextEstimator(ClassifierMixin, BaseEstimator):
    """A classifier of raw strings, for scikit-learn's pipelines and searches.

    Args:
        model: `logistic`, `perceptron` or `mlp`.
        **options: Those of `train_classifier`. Each is a parameter, so a grid can search any.

    Attributes:
        classifier_: The trained model.
        classes_: The labels; or with several labels, the numbers of the columns of `y`.

    Examples:
        >>> TextEstimator(ngrams=1).fit(["hot tea", "cold soup"] * 5, [1, 2] * 5).predict(["tea"]).tolist()
        [1]
    """

    def __init__(self, model: str = "logistic", **options: Any) -> None:
        self.model = model
        self._options = options

    @override
    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {"model": self.model, **self._options}

    @override
    def set_params(self, **params: Any) -> Self:
        self.model = params.pop("model", self.model)
        self._options = self._options | params
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        tags.classifier_tags.multi_label = True
        return tags

    def fit(self, X: Iterable[str], y: Any, sample_weight: Any = None) -> Self:
        """Train the classifier.

        Args:
            X: One column of strings.
            y: A label for each; or a matrix of 0 and 1, dense or sparse, with a column for each label.
            sample_weight: How much each record counts. By default, all count alike.

        Returns:
            This estimator.

        Raises:
            ValueError: If a label is missing or infinite, or the labels are not classes.
        """
        y = _targets(y)
        self._multi_label = y.ndim == 2
        options: dict[str, Any] = {"verbose": False} | self._options
        if self._multi_label:
            self.classes_ = np.arange(y.shape[1])
            labels = [np.flatnonzero(row).tolist() for row in y]
            options["multi_label"] = True
        else:
            self.classes_ = np.unique(y)
            labels = y.tolist()
        self.classifier_ = train_classifier(
            _texts(X), self.model, labels=labels, sample_weight=sample_weight, **options
        )
        return self

    def predict_proba(self, X: Iterable[str]) -> np.ndarray:
        """Compute the probability of every class.

        Args:
            X: One column of strings.

        Returns:
            `[texts, classes]`, float64, in the order of `classes_`. A label that never came with a text has 0.
        """
        check_is_fitted(self)
        probabilities = self.classifier_.probabilities(_texts(X)).astype(np.float64)
        if not self.classifier_.multi_label:  # Metrics hold a row to a sum of 1 within the precision of its type.
            probabilities /= probabilities.sum(axis=1, keepdims=True)
        return self._in_own_order(probabilities)

    def predict(self, X: Iterable[str]) -> np.ndarray:
        """Label each text.

        Args:
            X: One column of strings.

        Returns:
            The likeliest of `classes_`; or with several labels, a matrix with 1 where a label reaches its threshold.
        """
        check_is_fitted(self)
        if not self._multi_label:
            return self.classes_[self.predict_proba(X).argmax(axis=1)]
        is_chosen = self.classifier_.probabilities(_texts(X)) >= self.classifier_.thresholds()
        return self._in_own_order(is_chosen.astype(np.int64))

    def _in_own_order(self, matrix: np.ndarray) -> np.ndarray:
        """Reorder the classifier's columns as `classes_`, with zeros for those that it lacks."""
        known = {label: column for column, label in enumerate(self.classifier_.classes)}
        labels = spell_as_classes(map(as_label, self.classes_.tolist()), known)
        return np.pad(matrix, ((0, 0), (0, 1)))[:, [known.get(label, -1) for label in labels]]


def _targets(y: Any) -> np.ndarray:
    """`[records]`, or `[records, labels]` with at least two labels."""
    # As objects, since NumPy would turn a NaN among strings into the string "nan".
    if hasattr(y, "toarray"):  # It is sparse.
        y = y.toarray()
    if pd.isna(np.asarray(y, object)).any():
        raise DataError("Input y contains NaN or None. Leave out the records that have no label.")
    given = np.asarray(y)
    if given.dtype == object:  # Scikit-learn does not take numbers in this form for classes.
        given = np.array(given.tolist())
    assert_all_finite(given, input_name="y")
    given = given.ravel() if given.shape[1:] == (1,) else given
    if given.ndim > 1 and not np.isin(given, (0, 1)).all():
        raise DataError("a y with several columns must hold only 0 and 1.")
    check_classification_targets(given)
    return given


def _texts(X: Any) -> list[str]:
    texts = np.asarray(X, object)
    if texts.ndim != 1 and texts.shape[1:] != (1,):
        raise DataError(f"X must be one column of strings, and has the shape {texts.shape}.")
    return texts.ravel().tolist()
