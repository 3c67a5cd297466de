"""The dense layers of an MLP, for one text. A batch is quicker in `classification.network`, with NumPy's products."""

from typing import NamedTuple

import numpy as np

from keras_nlp_basics.kernels.jit import helper, kernel

ACTIVATION_NAMES = "tanh", "relu", "sigmoid"
_TANH, _RELU, _SIGMOID = range(len(ACTIVATION_NAMES))


class DenseLayers(NamedTuple):
    """Each layer computes `activation(x + bias) @ matrix`, but the first has no activation.

    Attributes:
        widths: `int64[layers]`, the length of each layer's output. A linear model has no layers.
        biases: `float32`, those of all layers, one after another.
        matrices: `float32`, likewise, row by row.
        activation: Its place in `ACTIVATION_NAMES`.
    """

    widths: np.ndarray
    biases: np.ndarray
    matrices: np.ndarray
    activation: int


@helper
def _activate(x: np.float32, activation: int) -> np.float32:
    if activation == _TANH:
        return np.tanh(x)
    if activation == _RELU:
        return max(x, np.float32(0))
    return np.float32(1 / (1 + np.exp(-x)))


@kernel
def through_layers(layers: DenseLayers, x: np.ndarray) -> np.ndarray:
    """Apply the layers.

    Args:
        layers: Any number of them.
        x: `float32[inputs]`.

    Returns:
        The output of the last, or `x` if there are none.
    """
    bias_at = row_at = 0
    for depth, width in enumerate(layers.widths):
        output = np.zeros(width, np.float32)
        for i in range(len(x)):
            value = x[i] + layers.biases[bias_at + i]
            if depth:
                value = _activate(value, layers.activation)
            row = layers.matrices[row_at : row_at + width]
            for k in range(width):
                output[k] += value * row[k]
            row_at += width
        bias_at += len(x)
        x = output
    return x
