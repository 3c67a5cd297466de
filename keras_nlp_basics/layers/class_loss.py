"""The cost of a classifier's scores."""

from typing import Any

import keras
from keras import ops

from keras_nlp_basics.layers.common import Shape, Tensor, serializable

_COSTS = "cross-entropy", "quadratic", "perceptron"


@serializable
class ClassLoss(keras.layers.Layer):
    """`layer(scores[n, c], labels[n, l], weights[n])` is each record's weighted cost. Their mean joins the loss.

    Labels are padded with -1. The classes share a softmax, unless they are `multi_label` and have a sigmoid each. A
    lone score is that of class 1 against class 0. The gradient of the `perceptron` cost is the perceptron's rule.

    >>> round(float(ClassLoss()(ops.zeros((1, 4)), ops.array([[2]]), ops.ones(1))[0]), 3)  # log 4
    1.386
    """

    def __init__(self, cost: str = "cross-entropy", multi_label: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if cost not in _COSTS:
            raise ValueError(f"`cost` must be one of {', '.join(_COSTS)}. Received: {cost!r}")
        self.cost, self.multi_label = cost, multi_label

    def call(self, scores: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
        binary = scores.shape[1] == 1 and not self.multi_label
        classes = ops.arange(scores.shape[1], dtype="int32") + binary
        targets = ops.cast(ops.any(ops.cast(labels, "int32")[..., None] == classes, axis=1), scores.dtype)
        losses = weights * ops.sum(self._costs(scores, targets, exclusive=not (binary or self.multi_label)), axis=1)
        self.add_loss(ops.divide_no_nan(ops.sum(losses), ops.sum(weights)))
        return losses

    def _costs(self, scores: Tensor, targets: Tensor, exclusive: bool) -> Tensor:
        if self.cost == "perceptron":
            chosen = (
                ops.one_hot(ops.argmax(scores, 1), scores.shape[1]) if exclusive else ops.cast(scores > 0, "float32")
            )
            return (chosen - targets) * scores
        if self.cost == "quadratic":
            return ops.square((ops.softmax(scores) if exclusive else ops.sigmoid(scores)) - targets) / 2
        return -targets * ops.log_softmax(scores) if exclusive else ops.softplus(scores) - targets * scores

    def compute_output_shape(self, scores_shape: Shape) -> Shape:
        return scores_shape[:1]

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"cost": self.cost, "multi_label": self.multi_label}
