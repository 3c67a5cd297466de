"""The fused training step of the perceptron and of logistic regression: one record at a time."""

from typing import Any, NamedTuple

import numpy as np

from keras_nlp_basics.kernels.bags import add_rows
from keras_nlp_basics.kernels.jit import helper, kernel
from keras_nlp_basics.kernels.lookup import mix

_U: Any = np.uint64
_F = np.float32
_LONGEST_MOVE = 8  # Of a score. A very heavy record would otherwise undo all that was learned.
_NEGLIGIBLE = 12  # A class this far below the best gets no gradient, which spares most exponentials.


class Rule(NamedTuple):
    perceptron: bool
    multi_label: bool
    bias_input: float
    dropout: float = 0.0
    decay: float = 0.0


@helper
def _has(labels: np.ndarray, wanted: int) -> bool:
    found = False
    for label in labels:
        found |= label == wanted
    return found


@helper
def _independent_errors(scores: np.ndarray, labels: np.ndarray, rule: Rule) -> float:
    """Turn each score into its target less its prediction; return the loss."""
    loss = 0.0
    for c in range(len(scores)):
        score, target = scores[c], _has(labels, c + (not rule.multi_label))
        if rule.perceptron:
            scores[c] = _F(target) - _F(score > 0)
            loss -= scores[c] * score
        else:
            scores[c] = target - 1 / (1 + np.exp(-score))
            loss += max(score, 0) - target * score + np.log1p(np.exp(-abs(score)))
    return loss


@helper
def _exclusive_errors(scores: np.ndarray, label: int, rule: Rule) -> float:
    best = 0
    for c in range(len(scores)):
        best = c if scores[c] > scores[best] else best
    top, shortfall, total = scores[best], scores[best] - scores[label], _F(0)
    for c in range(len(scores)):
        if rule.perceptron:
            scores[c] = c == best
        else:
            scores[c] = np.exp(scores[c] - top) if scores[c] > top - _NEGLIGIBLE else 0
        total += scores[c]
    for c in range(len(scores)):
        scores[c] /= -total
    scores[label] += 1
    return shortfall + np.log(total)


@helper
def _move_rows(table: np.ndarray, ids: np.ndarray, values: np.ndarray, keep: Any, by: Any, errors: np.ndarray) -> None:
    if len(errors) == 1:
        for i in range(len(ids)):
            table[_U(ids[i]), 0] = table[_U(ids[i]), 0] * keep + values[i] * (by * errors[0])
        return
    for i in range(len(ids)):
        row, factor = table[_U(ids[i])], values[i] * by
        for c in range(len(errors)):
            row[c] = row[c] * keep + factor * errors[c]


@kernel
def train_bags(
    table: np.ndarray,
    lagged: np.ndarray,
    seen: int,
    rule: Rule,
    starts: np.ndarray,
    ids: np.ndarray,
    values: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    order: np.ndarray,
    rates: np.ndarray,
    seed: int,
) -> float:
    """Train on the bags in `order`, each at its rate; return their summed, weighted loss.

    The table's last row is the bias. If `lagged` has rows, it sums each change times the records `seen` before it,
    from which the average of all weights so far follows.
    """
    room = np.diff(starts).max() + 1
    own_ids, own_values, errors = np.empty(room, np.int32), np.empty(room, _F), np.empty(table.shape[1], _F)
    loss, dropped, gain = 0.0, _U(rule.dropout * 2**32), _F(1 / (1 - rule.dropout))
    for turn, bag in enumerate(order):
        size, state = 0, mix(mix(_U(seed) << _U(32) ^ _U(seen + turn)))
        for i in range(starts[bag], starts[bag + 1]):
            state = state * _U(6364136223846793005) + _U(1442695040888963407)
            own_ids[_U(size)], own_values[_U(size)] = ids[_U(i)], values[_U(i)] * gain
            size += state >> _U(32) >= dropped
        own_ids[size], own_values[size] = len(table) - 1, rule.bias_input
        errors[:] = 0
        add_rows(table, own_ids, own_values, 0, size + 1, errors)
        if rule.multi_label or len(errors) == 1:
            loss += weights[bag] * _independent_errors(errors, labels[bag], rule)
        else:
            loss += weights[bag] * _exclusive_errors(errors, labels[bag, 0], rule)
        if weights[bag] and errors.any():
            step, keep = _F(rates[turn] * weights[bag]), _F(1 - rates[turn] * rule.decay)
            if weights[bag] > 1 and not rule.perceptron:
                step = min(step, _F(max(rates[turn], _LONGEST_MOVE / np.abs(errors).max())))
            _move_rows(table, own_ids[:size], own_values, keep, step, errors)
            _move_rows(table, own_ids[size : size + 1], own_values[size:], _F(1), step, errors)
            if len(lagged):
                _move_rows(lagged, own_ids[: size + 1], own_values, _F(1), step * _F(seen + turn), errors)
    return loss
