"""The weights of a linear classifier while the fused step trains them."""

import math
from typing import Any, NamedTuple

import numpy as np

from keras_nlp_basics.classification.network import Network
from keras_nlp_basics.config import ClassifierConfig, LogisticConfig, PerceptronConfig
from keras_nlp_basics.features.examples import Examples
from keras_nlp_basics.features.sparse_table import MOST_FULL_ROW_CLASSES, SparseTable
from keras_nlp_basics.kernels.jit import read_only
from keras_nlp_basics.kernels.linear import UpdateRule, train_dense, train_sparse

FEW_CLASSES = 20  # With more, each has few records, which suits neither naive Bayes nor a gentle pace.


class TableShape(NamedTuple):
    """Which weights a linear model has.

    Attributes:
        features: The number of rows.
        scores: The number of columns.
        cells: A table with a cell wherever there is a weight, or None if there is one everywhere.
    """

    features: int
    scores: int
    cells: SparseTable | None = None

    def fixed_bias(self, perceptron: bool) -> float | None:
        """Tell whether there are too many classes for each step to change the bias of each.

        Args:
            perceptron: Whether the model is one.

        Returns:
            The bias that all classes then keep, or None if it is trained.
        """
        if self.cells is None or self.scores <= MOST_FULL_ROW_CLASSES:
            return None
        return 0.0 if perceptron else -math.log(self.scores)


class Pace(NamedTuple):
    """How long and how fast a linear model is trained.

    Attributes:
        epochs: The passes over the data.
        rate: The learning rate at the start.
        decay: The weight decay.
    """

    epochs: int
    rate: float
    decay: float


def usual_paces(config: ClassifierConfig, classes: int) -> list[Pace]:
    """List the paces that are worth a trial.

    Args:
        config: The model's options.
        classes: The number of classes.

    Returns:
        The paces, with the likeliest to be best first.
    """
    if isinstance(config, PerceptronConfig):
        paces = [Pace(epochs=15, rate=1, decay=0), Pace(epochs=30, rate=1, decay=0)]
        if classes <= FEW_CLASSES:
            return [*paces, Pace(epochs=1, rate=1, decay=0)]
        return paces[::-1] if classes <= MOST_FULL_ROW_CLASSES else paces
    moderate = Pace(epochs=10, rate=5, decay=3e-4)
    gentle = Pace(epochs=10, rate=2, decay=2e-3)
    slow = Pace(epochs=10, rate=3, decay=0)
    brief = Pace(epochs=3, rate=2, decay=0)  # It stops before rare features have been learned by heart.
    brisk = Pace(epochs=10, rate=6, decay=0)
    long = Pace(epochs=20, rate=8, decay=0)
    steady = Pace(epochs=20, rate=8, decay=1e-4)
    if classes <= FEW_CLASSES:
        return [moderate, gentle, brief, brisk, long]
    return [brisk, slow, steady, long] if classes <= MOST_FULL_ROW_CLASSES else [brisk, moderate]


class LinearWeights:
    """The weights of each feature, and then the bias. They start at zero.

    Args:
        shape: Which weights there are.
        rule: How a record changes them.
        averaged: Whether to predict with their mean over all steps, as the averaged perceptron does.
        seed: The seed of dropout.

    Attributes:
        table: `[features + 1, scores]`; or for a sparse shape `[cells]`, followed by the bias if that is trained.
        lagged: If `averaged`, what the mean follows from. Otherwise it is empty.
        seen: The number of steps so far, as an array so that a checkpoint can fill it.
    """

    def __init__(self, shape: TableShape, rule: UpdateRule, averaged: bool = False, seed: int = 0) -> None:
        self.shape = shape
        self._rule = rule
        self._seed = seed
        self._fixed_bias = shape.fixed_bias(rule.perceptron)
        if shape.cells is None:
            self.table: np.ndarray = np.zeros((shape.features + 1, shape.scores), np.float32)
        else:
            bias_columns = np.arange(shape.scores if self._fixed_bias is None else 0, dtype=np.int32)
            self._columns = np.append(shape.cells.rows.ids, bias_columns)
            self._row_starts = np.append(shape.cells.rows.starts, len(self._columns))
            self.table = np.zeros(len(self._columns), np.float32)
        self.lagged = np.zeros_like(self.table if averaged else self.table[:0])
        self.seen = np.zeros((), np.int64)

    @classmethod
    def for_config(cls, shape: TableShape, config: ClassifierConfig, decay: float) -> LinearWeights:
        """Make the weights of a perceptron, or else of a logistic regression.

        Args:
            shape: Which weights there are.
            config: The model's options. Those of an `mlp` give a plain logistic regression, for its trials.
            decay: The weight decay.

        Returns:
            The weights.
        """
        if isinstance(config, PerceptronConfig):
            rule = UpdateRule(True, config.multi_label, config.bias_input, float(config.dropout))
            return cls(shape, rule, not config.no_averaging, config.seed)
        dropout = config.dropout if isinstance(config, LogisticConfig) else 0
        rule = UpdateRule(False, config.multi_label, LogisticConfig.bias_input, float(dropout), float(decay))
        return cls(shape, rule, seed=config.seed)

    def train(self, examples: Examples, order: np.ndarray, rates: np.ndarray) -> float:
        """Take one step for each of some records.

        Args:
            examples: The records.
            order: `[steps]`, which of them each step takes.
            rates: `[steps]`, float32, the learning rate of each step.

        Returns:
            The sum of the weighted losses.
        """
        state = self.table, self.lagged, int(self.seen), self._rule
        records = map(read_only, (*examples.bags, examples.labels, examples.weights))  # as TensorFlow gives them
        arguments: list[Any] = [*state, *records, order, rates, self._seed]
        self.seen += len(order)
        if self.shape.cells is None:
            return train_dense(*arguments)
        return train_sparse(self._row_starts, self._columns, self.shape.scores, self._fixed_bias or 0.0, *arguments)

    def current(self) -> np.ndarray:
        """Get the weights to predict with.

        Returns:
            `table`, or if it is averaged its mean after each step so far.
        """
        if len(self.lagged):
            return self.table - self.lagged / max(int(self.seen), 1)
        return self.table

    def assign(self, network: Network) -> None:
        """Undo `network`. If that changes nothing, the running mean goes on.

        Args:
            network: A linear network with these weights' shape.
        """
        if not isinstance(network.table, SparseTable):
            table = np.vstack((network.table, network.biases[0]))
        elif self._fixed_bias is None:
            table = np.append(network.table.rows.values, network.biases[0])
        else:
            table = network.table.rows.values
        if not np.array_equal(table, self.current()):
            self.table[:] = table
            self.lagged[:] = 0

    def network(self) -> Network:
        """Get the weights to predict with, as a model.

        Returns:
            A linear network, which may share their memory.
        """
        weights = self.current()
        bias_input = self._rule.bias_input
        if self.shape.cells is None:
            return Network(weights[:-1], [weights[-1]], bias_input=bias_input)
        cells, bias = np.split(weights, [len(self.shape.cells.rows.ids)])
        if self._fixed_bias is not None:
            bias = np.full(self.shape.scores, self._fixed_bias / bias_input, np.float32)
        return Network(self.shape.cells.with_cells(cells), [bias], bias_input=bias_input)


def fit_linear(examples: Examples, shape: TableShape, config: ClassifierConfig, pace: Pace) -> Network:
    """Train a linear model on records in memory, at a rate that falls straight to 0, or for a perceptron stays.

    This is the fused step without Keras, for trials and refits.

    Args:
        examples: The records, with weighted features.
        shape: Which weights the model has.
        config: Its options.
        pace: How long and how fast to train.

    Returns:
        The model.
    """
    weights = LinearWeights.for_config(shape, config, pace.decay)
    last_rate = pace.rate if isinstance(config, PerceptronConfig) else 0
    rates = np.linspace(pace.rate, last_rate, pace.epochs * examples.size, dtype=np.float32)
    random = np.random.default_rng(config.seed)
    for rates_of_epoch in rates.reshape(pace.epochs, examples.size):
        weights.train(examples, random.permutation(examples.size), rates_of_epoch)
    return weights.network()
