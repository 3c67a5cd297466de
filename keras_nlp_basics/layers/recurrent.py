"""Elman, GRU and LSTM layers over packed sentences."""

from collections.abc import Callable
from functools import partial
from typing import Any, override

import keras
from keras import ops

from keras_nlp_basics.layers.common import Config, Shape, Tensor, serializable

_GATES = {"elman": 1, "gru": 3, "lstm": 4}
_STATE_PARTS = {"elman": 1, "gru": 1, "lstm": 2}  # The output, and an LSTM's memory.
_RECURRENT_GAIN = 0.5


@serializable
class Recurrent(keras.layers.Layer):
    """A recurrent layer whose state can be cleared in the middle of a row, so that many sentences can share one.

    Its cells and their weights are those of Keras's `SimpleRNN`, `GRU` and `LSTM`. It is unrolled, so the number of
    steps must be known when it is called.

    Args:
        units: The length of an output.
        cell: `"elman"`, `"gru"` or `"lstm"`.
        activation: The Elman cell's activation.
        weight_dropout: The share of the recurrent weights that each training batch goes without.
        state_offset: Where its own part of the given state starts, since stacked layers share one.
        seed: The seed of its weights and its dropout.
        initializer: How the input's weights start. By default, by Glorot's uniform rule.
        **kwargs: Those of `keras.layers.Layer`.

    Call arguments:
        inputs: `[n, steps, dim]`. A masked step leaves the state as it is, and the outputs keep the mask.
        keep: `[n, steps]`. The state is cleared before each step where it is 0.
        state: `[n, state_size]`, optional: the last state of an earlier call.

    Output shape:
        The outputs `[n, steps, units]`, and the last state `[n, state_size]`. An LSTM's is `2 x units` long.

    Raises:
        ValueError: If there is no such cell.

    Examples:
        >>> [tuple(x.shape) for x in Recurrent(4, "lstm")(ops.ones((2, 3, 8)), ops.ones((2, 3)))]
        [(2, 3, 4), (2, 8)]
    """

    def __init__(
        self,
        units: int,
        cell: str = "lstm",
        activation: str = "tanh",
        weight_dropout: float = 0.0,
        state_offset: int = 0,
        seed: int | None = None,
        initializer: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if cell not in _GATES:
            raise ValueError(f"`cell` must be one of {', '.join(_GATES)}. Received: {cell!r}")
        self.units = units
        self.cell = cell
        self.activation = activation
        self.weight_dropout = keras.layers.Dropout(weight_dropout, seed=seed, dtype=self.dtype_policy)
        self.state_offset = state_offset
        self.state_size = units * _STATE_PARTS[cell]
        self.seed = seed
        self.initializer = keras.initializers.get(initializer or keras.initializers.GlorotUniform(seed))

    @override
    def build(self, inputs_shape: Shape) -> None:
        width = _GATES[self.cell] * self.units
        self.kernel = self.add_weight(shape=(inputs_shape[-1], width), initializer=self.initializer, name="kernel")
        orthogonal = keras.initializers.Orthogonal(_RECURRENT_GAIN, self.seed)
        self.recurrent_kernel = self.add_weight(
            shape=(self.units, width), initializer=orthogonal, name="recurrent_kernel"
        )
        # A GRU has one bias for the input's product and another for the recurrent one.
        bias_shape = (2, width) if self.cell == "gru" else (width,)
        self.bias = self.add_weight(shape=bias_shape, initializer="zeros", name="bias")

    @override
    def call(
        self, inputs: Tensor, keep: Tensor, state: Tensor = None, training: bool = False, inputs_mask: Tensor = None
    ) -> tuple[Tensor, Tensor]:
        from_inputs, offsets = self._input_products(inputs)
        kernel = self.weight_dropout(ops.convert_to_tensor(self.recurrent_kernel), training=training)
        multiplied: list[Tensor] = []
        if training and keras.backend.backend() == "tensorflow":
            offsets = _with_kernel_gradient(offsets, kernel, multiplied)
            times_kernel = _product_without_kernel_gradient(kernel)
        else:
            times_kernel = partial(ops.matmul, x2=kernel)

        by_step = inputs.shape[1], -1, self.kernel.shape[1]
        from_inputs = ops.unstack(ops.reshape(from_inputs, by_step))
        offsets = ops.unstack(ops.reshape(offsets, by_step))
        states = self._first_states(inputs, state)
        outputs = []
        for step, step_keep in enumerate(ops.unstack(ops.transpose(ops.cast(keep, inputs.dtype))[..., None])):
            kept = [part * step_keep for part in states]
            multiplied.append(kept[0])
            following = self._step(from_inputs[step], offsets[step] + times_kernel(kept[0]), kept)
            if inputs_mask is not None:
                real = inputs_mask[:, step, None]
                following = [ops.where(real, new, old) for new, old in zip(following, states, strict=True)]
            states = following
            outputs.append(states[0])
        return ops.stack(outputs, axis=1), ops.concatenate(states, axis=1)

    def _first_states(self, inputs: Tensor, state: Tensor) -> list[Tensor]:
        if state is None:
            own = ops.zeros((ops.shape(inputs)[0], self.state_size), inputs.dtype)
        else:
            own = state[:, self.state_offset : self.state_offset + self.state_size]
        return list(ops.split(own, _STATE_PARTS[self.cell], axis=1))

    def _input_products(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """The input's share of the gates, and what is added to the recurrent products: both `[steps x n, gates]`.

        All steps share one large product. Only a GRU keeps the two apart, because its reset gate scales the second.
        """
        products = ops.matmul(ops.reshape(ops.swapaxes(inputs, 0, 1), (-1, inputs.shape[-1])), self.kernel)
        if self.cell == "gru":
            return products + self.bias[0], ops.zeros_like(products) + self.bias[1]
        products = products + self.bias
        return products, products

    def _step(self, from_input: Tensor, summed: Tensor, states: list[Tensor]) -> list[Tensor]:
        """The next states. `summed` is the recurrent product with its offset."""
        if self.cell == "elman":
            return [keras.activations.get(self.activation)(summed)]
        if self.cell == "gru":
            input_update, input_reset, input_candidate = ops.split(from_input, 3, axis=1)
            state_update, state_reset, state_candidate = ops.split(summed, 3, axis=1)
            candidate = ops.tanh(input_candidate + ops.sigmoid(input_reset + state_reset) * state_candidate)
            return [candidate + ops.sigmoid(input_update + state_update) * (states[0] - candidate)]
        input_gate, forget_gate, candidate, output_gate = ops.split(summed, 4, axis=1)
        memory = ops.sigmoid(forget_gate) * states[1] + ops.sigmoid(input_gate) * ops.tanh(candidate)
        return [ops.sigmoid(output_gate) * ops.tanh(memory), memory]

    @override
    def compute_mask(self, inputs: Tensor, previous_mask: Tensor = None) -> tuple[Tensor, None]:
        return previous_mask, None

    @override
    def compute_output_shape(self, inputs_shape: Shape) -> tuple[Shape, Shape]:
        return (*inputs_shape[:2], self.units), (inputs_shape[0], self.state_size)

    @override
    def get_config(self) -> Config:
        return super().get_config() | {
            "units": self.units,
            "cell": self.cell,
            "activation": self.activation,
            "weight_dropout": self.weight_dropout.rate,
            "state_offset": self.state_offset,
            "seed": self.seed,
            "initializer": keras.initializers.serialize(self.initializer),
        }


def _product_without_kernel_gradient(kernel: Tensor) -> Callable[[Tensor], Tensor]:
    """Multiply by a kernel that gets no gradient. It is transposed once, and not in every backward step."""
    import tensorflow as tf

    kernel = tf.stop_gradient(kernel)
    transposed = tf.transpose(kernel)

    @tf.custom_gradient
    def multiply(state: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        return state @ kernel, lambda upstream: upstream @ transposed

    return multiply


def _with_kernel_gradient(offsets: Tensor, kernel: Tensor, multiplied: list[Tensor]) -> Tensor:
    """Pass on the offsets of the recurrent products, and give the kernel its gradient from theirs.

    An offset has the gradient of the product that it is added to. So the kernel's is one product with all the states
    that it `multiplied`, in place of a small product and a sum for each step.
    """
    import tensorflow as tf

    def gradients(upstream: Tensor) -> tuple[Tensor, Tensor]:
        return upstream, tf.matmul(tf.concat(multiplied, 0), upstream, transpose_a=True)

    @tf.custom_gradient
    def pass_on(offsets: Tensor, kernel: Tensor) -> tuple[Tensor, Callable[[Tensor], tuple[Tensor, Tensor]]]:
        return tf.identity(offsets), gradients

    return pass_on(offsets, kernel)
