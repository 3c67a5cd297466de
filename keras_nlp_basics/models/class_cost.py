"""The Keras loss of the classifiers."""

from typing import Any, override

import keras

from keras_nlp_basics.layers.class_loss import check_cost, record_costs
from keras_nlp_basics.layers.common import Tensor, serializable


@serializable
class ClassCost(keras.losses.Loss):
    """The weighted mean cost of `scores[n, c]`, given `labels[n, l]` that are padded with -1.

    A lone score is that of class 1 against class 0.

    Args:
        cost: `cross-entropy`; `quadratic`, on the probabilities; or `perceptron`, whose gradient is that rule.
        multi_label: Whether each class has a sigmoid of its own, where otherwise they share a softmax.
        reduction: As in every Keras loss.
        **kwargs: Those of every Keras loss.

    Examples:
        >>> round(float(ClassCost()([[2]], [[0.0, 0.0, 0.0, 0.0]])), 3)  # log 4
        1.386
    """

    def __init__(
        self,
        cost: str = "cross-entropy",
        multi_label: bool = False,
        reduction: str | None = "mean_with_sample_weight",
        **kwargs: Any,
    ) -> None:
        super().__init__(reduction=reduction, **kwargs)
        check_cost(cost)
        self.cost = cost
        self.multi_label = multi_label

    @override
    def call(self, labels: Tensor, scores: Tensor) -> Tensor:
        labels = keras.ops.convert_to_tensor(labels)  # Keras leaves nested lists as they are.
        scores = keras.ops.convert_to_tensor(scores)
        if len(labels.shape) == 1:
            labels = labels[:, None]
        return record_costs(scores, labels, self.cost, self.multi_label)

    @override
    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"cost": self.cost, "multi_label": self.multi_label}
