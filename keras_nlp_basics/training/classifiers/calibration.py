"""Scaling a classifier's scores so that its probabilities come true."""

from typing import NamedTuple

import numpy as np

from keras_nlp_basics.inference.scores import probabilities_of


class Calibration(NamedTuple):
    factor: float  # for the scores
    loss: float  # the cross-entropy after that
    accuracy: float


def calibrate(scores: np.ndarray, labels: np.ndarray, weights: np.ndarray, multi_label: bool) -> Calibration:
    """Fit one factor on held-out records. As in Platt's method, a little doubt keeps it finite if all are right."""
    scores = scores.astype(np.float64)
    if scores.shape[1] == 1 and not multi_label:
        scores = np.pad(scores, ((0, 0), (1, 0)))
    true = (labels[..., None] == np.arange(scores.shape[1])).any(axis=1)
    doubt = 1 / (len(scores) + 2) / (scores.shape[1] if multi_label else 1)
    targets = true * (1 - doubt) + doubt / (2 if multi_label else scores.shape[1])
    low, high = -6.0, 3.0
    for _ in range(10):
        factor = np.exp(middle := (low + high) / 2)
        slope = weights @ ((probabilities_of(scores * factor, multi_label) - targets) * scores).sum(axis=1)
        low, high = (low, middle) if slope > 0 else (middle, high)
    chances = probabilities_of(scores * factor, multi_label)
    of_truth = np.where(true, chances, 1 - chances if multi_label else 1)
    loss = np.average(-np.log(np.maximum(of_truth, 1e-12)).sum(axis=1), weights=weights)
    right = ((scores > 0) == true).all(axis=1) if multi_label else true[np.arange(len(true)), scores.argmax(axis=1)]
    return Calibration(float(factor), float(loss), float(right.mean()))
