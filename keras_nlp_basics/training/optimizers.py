"""An optimizer that updates only the rows of a table that a batch has used."""

from collections.abc import Sequence
from typing import Any, NamedTuple, override

import keras
import tensorflow as tf

from keras_nlp_basics.config import KerasConfig
from keras_nlp_basics.layers.common import Tensor, serializable
from keras_nlp_basics.training.gradients import row_totals, sum_repeated_rows
from keras_nlp_basics.training.update_rules import UPDATE_RULES


class _Treatment(NamedTuple):
    """How one variable is trained."""

    rule: str
    rate_factor: float
    shrinkage: float


@serializable
class SparseOptimizer(keras.optimizers.Optimizer):
    """The classic optimizers, at a cost that does not grow with the vocabulary.

    A row of a table that is not in the batch does not move, and neither does the optimizer's memory of it. A row that
    occurs several times is updated once, by its whole gradient. Keras's `weight_decay`, `use_ema` and
    `gradient_accumulation_steps` work too, but visit every row.

    Args:
        rule: `sgd`, `momentum`, `nesterov`, `adagrad`, `adadelta`, `rmsprop` or `adam`, with Keras's constants; or
            `row-adagrad`, which keeps one sum for each row.
        learning_rate: A number, or a Keras schedule.
        shrinkage: Each step shrinks the weights that have a gradient by this times the rate. Biases are spared.
        static: Gives every tensor a shape that is known beforehand, as XLA needs.
        **kwargs: The arguments of every Keras optimizer, such as `global_clipnorm`.

    Raises:
        ValueError: If there is no such rule.

    Examples:
        >>> table = keras.Variable([[1.0], [1.0], [1.0]])
        >>> gradient = tf.IndexedSlices(tf.constant([[1.0], [1.0]]), indices=tf.constant([2, 2]))
        >>> SparseOptimizer("sgd", 0.25).apply([gradient], [table])
        >>> table.numpy().tolist()
        [[1.0], [1.0], [0.5]]
    """

    def __init__(
        self,
        rule: str = "adam",
        learning_rate: Any = 0.001,
        shrinkage: float = 0.0,
        static: bool = False,
        **kwargs: Any,
    ) -> None:
        if rule not in UPDATE_RULES:
            raise ValueError(f"`rule` must be one of {', '.join(UPDATE_RULES)}. Received: {rule!r}")
        super().__init__(float(learning_rate) if isinstance(learning_rate, int) else learning_rate, **kwargs)
        self.rule = rule
        self.shrinkage = shrinkage
        self.static = static
        self._exceptions: dict[int, _Treatment] = {}

    def use_rule_for(self, variables: Sequence[keras.Variable], rule: str, rate_factor: float = 1.0) -> None:
        """Train some variables by another rule, and without shrinkage. Call this before the optimizer is built.

        Args:
            variables: Those variables.
            rule: The name of their rule.
            rate_factor: Their learning rate, as a multiple of the optimizer's.
        """
        for variable in variables:
            self._exceptions[id(variable)] = _Treatment(rule, rate_factor, shrinkage=0.0)

    @override
    def build(self, variables: Sequence[keras.Variable]) -> None:
        if self.built:
            return
        super().build(variables)
        self._treatments = [self._treatment_of(variable) for variable in variables]
        self._slots = [self._add_slots(*pair) for pair in zip(variables, self._treatments, strict=True)]
        # Keras hands `update_step` a TensorFlow variable, and under a strategy, one device's copy of it.
        strategy = tf.distribute.get_strategy()
        self._index_by_id = {
            id(copy): index
            for index, variable in enumerate(variables)
            for copy in strategy.experimental_local_results(_tensorflow_variable(variable))
        }

    def _treatment_of(self, variable: keras.Variable) -> _Treatment:
        usual = _Treatment(self.rule, 1.0, 0.0 if variable.name == "bias" else self.shrinkage)
        return self._exceptions.get(id(variable), usual)

    def _add_slots(self, variable: keras.Variable, treatment: _Treatment) -> list[keras.Variable]:
        rule = UPDATE_RULES[treatment.rule]
        shape = (*variable.shape[:-1], 1) if rule.slots_per_row else variable.shape
        return [self.add_variable(shape, keras.initializers.Constant(value)) for value in rule.initial_slots]

    @override
    def apply(self, grads: Sequence[Tensor], trainable_variables: Sequence[keras.Variable] | None = None) -> None:
        if self.clipnorm or self.global_clipnorm or self.clipvalue:  # Keras would clip each use of a row on its own.
            grads = [sum_repeated_rows(gradient, self.static) for gradient in grads]
        super().apply(grads, trainable_variables)

    @override
    def update_step(self, gradient: Tensor, variable: Any, learning_rate: Tensor) -> None:
        weights = _tensorflow_variable(variable)
        index = self._index_by_id[id(weights)]
        rule, rate_factor, shrinkage = self._treatments[index]
        slots = [slot.value for slot in self._slots[index]]

        rows = None  # All of them.
        if isinstance(gradient, tf.IndexedSlices) and (slots or shrinkage):
            rows, gradient = row_totals(gradient, self.static)
        elif isinstance(gradient, tf.IndexedSlices):  # The steps of plain SGD simply add up.
            rows, gradient = gradient.indices, gradient.values

        rate = tf.cast(learning_rate, tf.float32) * rate_factor
        step = tf.cast(self.iterations, tf.float32) + 1
        change, *new_slots = UPDATE_RULES[rule].update(gradient, rate, step, *(_read(slot, rows) for slot in slots))
        for slot, values in zip(slots, new_slots, strict=True):
            _write(slot, rows, values)

        if shrinkage:
            # Frozen rows, and the row that padding reads, have no gradient, and must not shrink.
            row_axis = -1 if gradient.shape.rank else None
            has_gradient = tf.cast(tf.reduce_any(gradient != 0, axis=row_axis, keepdims=True), tf.float32)
            _write(weights, rows, _read(weights, rows) * (1 - rate * shrinkage * has_gradient) + change)
        elif slots:
            _write(weights, rows, _read(weights, rows) + change)
        elif rows is None:
            weights.assign_add(change)
        else:
            weights.scatter_add(tf.IndexedSlices(change, rows))

    @override
    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"rule": self.rule, "shrinkage": self.shrinkage, "static": self.static}


def _tensorflow_variable(variable: Any) -> tf.Variable:
    return variable.value if isinstance(variable, keras.Variable) else variable


def _read(variable: tf.Variable, rows: Tensor | None) -> Tensor:
    return tf.convert_to_tensor(variable) if rows is None else tf.gather(variable, rows)


def _write(variable: tf.Variable, rows: Tensor | None, values: Tensor) -> None:
    if rows is None:
        variable.assign(values)
    else:
        variable.scatter_update(tf.IndexedSlices(values, rows))


def has_own_schedule(optimizer: keras.optimizers.Optimizer) -> bool:
    """Tell whether an optimizer computes its own learning rate.

    Args:
        optimizer: Any Keras optimizer.

    Returns:
        False if its rate is a variable, which schedules and callbacks can set.
    """
    return not isinstance(optimizer.learning_rate, keras.Variable)


def choose_optimizer(config: KerasConfig, given: Any = None, static: bool = False) -> keras.optimizers.Optimizer:
    """Make the optimizer of a run. Call this inside the distribution scope.

    Args:
        config: The options.
        given: The caller's optimizer object, or None.
        static: Whether XLA compiles the step.

    Returns:
        The optimizer that the options name, or the given one. If that has served another model, or must be mirrored,
        this is a new one with its settings.
    """
    if given is None:
        return SparseOptimizer(config.rule, config.rate, config.weight_decay or 0.0, static)
    if given.built or config.distribute:
        given = type(given).from_config(given.get_config())
    if isinstance(given, SparseOptimizer):
        given.static = static
    return given
