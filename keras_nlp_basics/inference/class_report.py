"""How well a classifier does, tallied in a stream."""

from typing import Any

import numpy as np

from keras_nlp_basics.errors import DataError

_THRESHOLDS = np.array([0, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99])
_RANKS = 1, 2, 3, 5, 10
_MOST_NEW_LABELS = 2000


def _share(part: Any, whole: Any) -> Any:
    return part / np.maximum(whole, 1)


class ClassReport:
    """A label that the model never saw joins the list of classes, and counts as missed."""

    def __init__(self, classes: list[str], multi_label: bool, threshold: float) -> None:
        self._ids, self._known = {label: k for k, label in enumerate(classes)}, len(classes)
        self._multi_label, self._threshold = multi_label, threshold
        self._records = self._unlabelled = self._right = 0
        self._by_class = np.zeros((3, 0), np.int64)  # hits, predicted, true
        self._confusion = np.zeros((0, 0), np.int64)
        self._ranks = [k for k in _RANKS if k <= len(classes)]
        self._hits_at, self._covered = np.zeros(len(self._ranks), np.int64), np.zeros((2, len(_THRESHOLDS)), np.int64)

    def add(self, probabilities: np.ndarray, labels: list[list[str]]) -> None:
        labelled = np.array(list(map(bool, labels)), bool) | self._multi_label
        self._unlabelled += int(np.count_nonzero(~labelled))
        ids = [self._ids.setdefault(label, len(self._ids)) for row in labels for label in row]
        if len(self._ids) > self._known + _MOST_NEW_LABELS:
            raise DataError(f"over {_MOST_NEW_LABELS} of the labels are new to the model. Check --label-column.")
        true = np.zeros((len(labels), len(self._ids)), bool)
        true[np.repeat(np.arange(len(labels)), list(map(len, labels))), ids] = True
        true, probabilities = true[labelled], probabilities[labelled]
        order, rows = np.argsort(-probabilities, kind="stable"), np.arange(len(true))
        predicted, hits = np.zeros_like(true), np.take_along_axis(true, order, 1)
        if self._multi_label:
            predicted[:, : self._known] = probabilities >= self._threshold
        else:
            predicted[rows, order[:, 0]] = True
            self._confusion = np.pad(self._confusion, (0, len(self._ids) - len(self._confusion)))
            np.add.at(self._confusion, (np.where(hits[:, 0], order[:, 0], true.argmax(axis=1)), order[:, 0]), 1)
        self._records += len(true)
        self._right += int(((predicted == true).all(axis=1) if self._multi_label else hits[:, 0]).sum())
        self._by_class = np.pad(self._by_class, ((0, 0), (0, len(self._ids) - self._by_class.shape[1])))
        self._by_class += np.sum([predicted & true, predicted, true], axis=1)
        self._hits_at += [hits[:, :k].sum() for k in self._ranks]
        sure = probabilities.max(axis=1, keepdims=True) >= _THRESHOLDS
        self._covered += [sure.sum(axis=0), (sure & hits[:, :1]).sum(axis=0)]

    def summary(self) -> dict[str, Any]:
        if not self._records:
            raise DataError("there is no labelled record to evaluate on.")
        hits, predicted, true = self._by_class
        f1, (covered, right) = _share(2 * hits, predicted + true), self._covered
        columns = {"precision": _share(hits, predicted), "recall": _share(hits, true), "f1": f1, "support": true}
        return {
            "accuracy": self._right / self._records,
            "macro_f1": float(f1[predicted + true > 0].mean()) if f1.any() else 0.0,
            "micro_f1": float(_share(2 * hits.sum(), predicted.sum() + true.sum())),
            "records": self._records,
            "unlabelled": self._unlabelled,
            "classes": [
                {"label": label} | {name: column[k].item() for name, column in columns.items()}
                for label, k in self._ids.items()
            ],
            "confusion": None if self._multi_label else self._confusion.tolist(),
            "at_k": [
                {"k": k, "precision": found / (k * self._records), "recall": float(_share(found, true.sum()))}
                for k, found in zip(self._ranks, self._hits_at.tolist(), strict=True)
            ],
            "thresholds": [
                {"threshold": least, "coverage": count / self._records, "accuracy": good / count if count else None}
                for least, count, good in zip(_THRESHOLDS.tolist(), covered.tolist(), right.tolist(), strict=True)
            ],
        }
