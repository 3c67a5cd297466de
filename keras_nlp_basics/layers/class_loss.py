"""The cost of a classifier's scores."""

from typing import Any, override

import keras
from keras import ops

from keras_nlp_basics.layers.common import Shape, Tensor, serializable

_COSTS = "cross-entropy", "quadratic", "perceptron"


def check_cost(cost: str) -> None:
    """Check the name of a cost.

    Args:
        cost: The name.

    Raises:
        ValueError: If there is no such cost.
    """
    if cost not in _COSTS:
        raise ValueError(f"`cost` must be one of {', '.join(_COSTS)}. Received: {cost!r}")


def record_costs(scores: Tensor, labels: Tensor, cost: str, multi_label: bool) -> Tensor:
    """Compute what each record's scores cost.

    Args:
        scores: `[n, c]`. A lone score is that of class 1 against class 0.
        labels: `[n, l]` classes, padded with -1.
        cost: `cross-entropy`; `quadratic`, on the probabilities; or `perceptron`, whose gradient is that rule.
        multi_label: Whether each class has a sigmoid of its own, where otherwise they share a softmax.

    Returns:
        The `[n]` costs, in float32.
    """
    scores = ops.cast(scores, "float32")  # Half precision is too coarse for a loss.
    width = scores.shape[1]
    is_binary = width == 1 and not multi_label
    classes = ops.array([1], "int32") if is_binary else ops.arange(width, dtype="int32")
    targets = ops.cast(ops.any(ops.cast(labels, "int32")[..., None] == classes, axis=1), "float32")
    is_softmax = not (is_binary or multi_label)

    if cost == "perceptron":
        chosen = ops.one_hot(ops.argmax(scores, axis=1), width) if is_softmax else ops.cast(scores > 0, "float32")
        costs = (chosen - targets) * scores
    elif cost == "quadratic":
        probabilities = ops.softmax(scores) if is_softmax else ops.sigmoid(scores)
        costs = ops.square(probabilities - targets) / 2
    elif is_softmax:
        costs = -targets * ops.log_softmax(scores)
    else:
        costs = ops.softplus(scores) - targets * scores
    return ops.sum(costs, axis=1)


@serializable
class ClassLoss(keras.layers.Layer):
    """A classifier's cost as a layer, for a model that takes its labels as inputs. Otherwise use `models.ClassCost`.

    `layer(scores[n, c], labels[n, l], weights[n])` is each record's weighted cost, and their mean joins the model's
    loss. Labels are padded with -1. A lone score is that of class 1 against class 0.

    Args:
        cost: `cross-entropy`; `quadratic`, on the probabilities; or `perceptron`, whose gradient is that rule.
        multi_label: Whether each class has a sigmoid of its own, where otherwise they share a softmax.
        **kwargs: Those of every layer.

    Examples:
        >>> round(float(ClassLoss()(ops.zeros((1, 4)), ops.array([[2]]), ops.ones(1))[0]), 3)  # log 4
        1.386
    """

    def __init__(self, cost: str = "cross-entropy", multi_label: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        check_cost(cost)
        self.cost = cost
        self.multi_label = multi_label
        self.supports_masking = True

    @override
    def call(self, scores: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
        weights = ops.cast(weights, "float32")
        losses = weights * record_costs(scores, labels, self.cost, self.multi_label)
        self.add_loss(ops.divide_no_nan(ops.sum(losses), ops.sum(weights)))
        return losses

    @override
    def compute_output_shape(self, scores_shape: Shape) -> Shape:
        return scores_shape[:1]

    @override
    def compute_output_spec(self, scores: Tensor, labels: Tensor, weights: Tensor) -> keras.KerasTensor:
        return keras.KerasTensor(self.compute_output_shape(scores.shape), "float32")

    @override
    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"cost": self.cost, "multi_label": self.multi_label}
