"""The classic update rules, applied only to the rows of a table that a batch has used."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from keras_nlp_basics.layers.common import Tensor, serializable

_EPSILON, _MOMENTUM = 1e-7, 0.9


class Rule(NamedTuple):
    """`update(gradient, rate, step, *memory)` returns the change of the weights, and then the new memory."""

    update: Callable[..., Sequence[Tensor]]
    start: tuple[float, ...] = ()  # of each part of the memory


def _momentum(gradient: Tensor, rate: Tensor, step: Tensor, velocity: Tensor) -> Sequence[Tensor]:
    velocity = _MOMENTUM * velocity - rate * gradient
    return velocity, velocity


def _nesterov(gradient: Tensor, rate: Tensor, step: Tensor, velocity: Tensor) -> Sequence[Tensor]:
    velocity = _MOMENTUM * velocity - rate * gradient
    return _MOMENTUM * velocity - rate * gradient, velocity


def _adagrad(gradient: Tensor, rate: Tensor, step: Tensor, squares: Tensor) -> Sequence[Tensor]:
    squares += tf.square(gradient)
    return -rate * gradient * tf.math.rsqrt(squares + _EPSILON), squares


def _row_adagrad(gradient: Tensor, rate: Tensor, step: Tensor, squares: Tensor) -> Sequence[Tensor]:
    squares += tf.reduce_mean(tf.square(gradient), axis=-1, keepdims=True)
    return gradient * (-rate * tf.math.rsqrt(squares)), squares


def _adadelta(gradient: Tensor, rate: Tensor, step: Tensor, squares: Tensor, moves: Tensor) -> Sequence[Tensor]:
    squares += 0.05 * (tf.square(gradient) - squares)
    move = gradient * tf.sqrt(moves + _EPSILON) * tf.math.rsqrt(squares + _EPSILON)
    return -rate * move, squares, moves + 0.05 * (tf.square(move) - moves)


def _rmsprop(gradient: Tensor, rate: Tensor, step: Tensor, squares: Tensor) -> Sequence[Tensor]:
    squares += 0.1 * (tf.square(gradient) - squares)
    return -rate * gradient * tf.math.rsqrt(squares + _EPSILON), squares


def _adam(gradient: Tensor, rate: Tensor, step: Tensor, mean: Tensor, squares: Tensor) -> Sequence[Tensor]:
    mean += 0.1 * (gradient - mean)
    squares += 0.001 * (tf.square(gradient) - squares)
    corrected = rate * tf.sqrt(1 - 0.999**step) / (1 - 0.9**step)
    return -corrected * mean / (tf.sqrt(squares) + _EPSILON), mean, squares


ROW_ADAGRAD = "row-adagrad"
RULES = {
    "sgd": Rule(lambda gradient, rate, step: [-rate * gradient]),
    "momentum": Rule(_momentum, (0,)),
    "nesterov": Rule(_nesterov, (0,)),
    "adagrad": Rule(_adagrad, (0.1,)),
    "adadelta": Rule(_adadelta, (0, 0)),
    "rmsprop": Rule(_rmsprop, (0,)),
    "adam": Rule(_adam, (0, 0)),
    ROW_ADAGRAD: Rule(_row_adagrad, (3,)),  # A large start keeps a rare word's first steps short.
}


@serializable
class SparseOptimizer(keras.optimizers.Optimizer):
    """Any of `RULES`, with Keras's constants. A row outside the batch does not move, and neither does its memory.

    Each step also shrinks the weights that have a gradient by the rate times `shrinkage`; biases are spared.
    `static` gives every tensor a shape that is known beforehand, as XLA needs.
    """

    def __init__(
        self,
        rule: str = "adam",
        learning_rate: float = 0.001,
        shrinkage: float = 0.0,
        static: bool = False,
        **kwargs: Any,
    ) -> None:
        if rule not in RULES:
            raise ValueError(f"`rule` must be one of {', '.join(RULES)}. Received: {rule!r}")
        super().__init__(learning_rate, **kwargs)
        self.rule, self.shrinkage, self.static = rule, shrinkage, static

    def build(self, variables: Sequence[keras.Variable]) -> None:
        if self.built:
            return
        super().build(variables)
        self._is_bias = [variable.name == "bias" for variable in variables]
        shapes = [(*each.shape[:-1], 1) if self.rule == ROW_ADAGRAD else each.shape for each in variables]
        self._memory = [
            [self.add_variable(shape, keras.initializers.Constant(start)) for start in RULES[self.rule].start]
            for shape in shapes
        ]

    def update_step(self, gradient: Tensor, variable: Any, learning_rate: Tensor) -> None:
        index, step = self._get_variable_index(variable), tf.cast(self.iterations.value + 1, tf.float32)
        weights = variable.value if isinstance(variable, keras.Variable) else variable
        memory, rows = [part.value for part in self._memory[index]], None
        shrinkage = 0 if self._is_bias[index] else self.shrinkage
        if isinstance(gradient, tf.IndexedSlices):
            rows, gradient = gradient.indices, gradient.values
            if memory or shrinkage:
                rows, gradient = self._summed(rows, gradient)

        def read(whole: tf.Variable) -> Tensor:
            return tf.convert_to_tensor(whole) if rows is None else tf.gather(whole, rows)

        def write(whole: tf.Variable, part: Tensor) -> None:
            whole.assign(part) if rows is None else whole.scatter_update(tf.IndexedSlices(part, rows))

        rate = tf.cast(learning_rate, tf.float32)
        change, *remembered = RULES[self.rule].update(gradient, rate, step, *map(read, memory))
        for whole, part in zip(memory, remembered, strict=True):
            write(whole, part)
        if shrinkage:  # Frozen rows, and the row that padding reads, have no gradient.
            moving = tf.cast(tf.reduce_any(gradient != 0, axis=-1, keepdims=True), tf.float32)
            write(weights, read(weights) * (1 - rate * shrinkage * moving) + change)
        elif memory:
            write(weights, read(weights) + change)
        else:
            weights.assign_add(change) if rows is None else weights.scatter_add(tf.IndexedSlices(change, rows))

    def _summed(self, rows: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        """Each row's whole gradient: once, or if shapes must be static, wherever the row occurs."""
        if not self.static:
            distinct, places = tf.unique(rows)
            return distinct, tf.math.unsorted_segment_sum(values, places, tf.size(distinct))
        places = tf.searchsorted(tf.sort(rows), rows)
        return rows, tf.gather(tf.math.unsorted_segment_sum(values, places, tf.size(rows)), places)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"rule": self.rule, "shrinkage": self.shrinkage, "static": self.static}
