"""Elman, GRU and LSTM layers over packed sentences."""

from functools import partial
from typing import Any

import keras
from keras import ops

from keras_nlp_basics.layers.common import Shape, Tensor, serializable

_GATES = {"elman": 1, "gru": 3, "lstm": 4}


@serializable
class Recurrent(keras.layers.Layer):
    """`layer(inputs[n, t, d], keep[n, t], state[n, s])` returns the outputs `[n, t, units]` and the last state.

    Unlike Keras's own layers, it clears the state wherever `keep` is 0, so many sentences can share a row. Its cells
    and their weights are those of `SimpleRNN`, `GRU` and `LSTM`. It is unrolled, so t must be known when it is called.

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
        self.units, self.cell, self.activation, self.seed = units, cell, activation, seed
        self.state_size = units * (1 + (cell == "lstm"))
        self.state_offset = state_offset  # Stacked layers share a state.
        self.initializer = keras.initializers.get(initializer or keras.initializers.GlorotUniform(seed))
        self.weight_dropout = keras.layers.Dropout(weight_dropout, seed=seed)

    def build(self, inputs_shape: Shape) -> None:
        width = _GATES[self.cell] * self.units
        self.kernel = self.add_weight(shape=(inputs_shape[-1], width), initializer=self.initializer, name="kernel")
        start = keras.initializers.Orthogonal(0.5, self.seed)
        self.recurrent_kernel = self.add_weight(shape=(self.units, width), initializer=start, name="recurrent_kernel")
        self.bias = self.add_weight(
            shape=(2, width) if self.cell == "gru" else (width,), initializer="zeros", name="bias"
        )

    def call(self, inputs: Tensor, keep: Tensor, state: Tensor = None, training: bool = False) -> tuple[Tensor, Tensor]:
        steps, width = inputs.shape[1], self.kernel.shape[1]
        if state is None:
            state = ops.zeros((ops.shape(inputs)[0], self.state_offset + self.state_size), inputs.dtype)
        states = ops.split(state[:, self.state_offset :][:, : self.state_size], self.state_size // self.units, axis=1)
        # The input's share of every step is one large product.
        flat = ops.reshape(ops.swapaxes(inputs, 0, 1), (-1, inputs.shape[-1]))
        given = ops.matmul(flat, self.kernel) + (self.bias[0] if self.cell == "gru" else self.bias)
        added = ops.zeros_like(given) + self.bias[1] if self.cell == "gru" else given
        recurrent = self.weight_dropout(ops.convert_to_tensor(self.recurrent_kernel), training=training)
        seen: list[Tensor] = []
        product: Any = partial(ops.matmul, x2=recurrent)
        if training and keras.backend.backend() == "tensorflow":
            added, product = _one_gradient_product(added, recurrent, seen), _product_with(recurrent)
        by_step = (ops.unstack(ops.reshape(x, (steps, -1, width))) for x in (given, added))
        outputs = []
        for x, base, kept in zip(*by_step, ops.unstack(ops.transpose(keep)[..., None]), strict=True):
            states = [part * kept for part in states]
            seen.append(states[0])
            states = self._step(x, base + product(states[0]), states)
            outputs.append(states[0])
        return ops.stack(outputs, axis=1), ops.concatenate(states, axis=1)

    def _step(self, given: Tensor, summed: Tensor, states: list[Tensor]) -> list[Tensor]:
        """`summed` holds the recurrent product: with the input's share, except in a GRU, which keeps them apart."""
        if self.cell == "elman":
            return [keras.activations.get(self.activation)(summed)]
        if self.cell == "gru":
            (xz, xr, xh), (hz, hr, hh) = ops.split(given, 3, axis=1), ops.split(summed, 3, axis=1)
            candidate = ops.tanh(xh + ops.sigmoid(xr + hr) * hh)
            return [candidate + ops.sigmoid(xz + hz) * (states[0] - candidate)]
        write, forget, candidate, read = ops.split(summed, 4, axis=1)
        memory = ops.sigmoid(forget) * states[1] + ops.sigmoid(write) * ops.tanh(candidate)
        return [ops.sigmoid(read) * ops.tanh(memory), memory]

    def compute_output_shape(self, inputs_shape: Shape) -> tuple[Shape, Shape]:
        return (*inputs_shape[:2], self.units), (inputs_shape[0], self.state_size)

    def get_config(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("units", "cell", "activation", "state_offset", "seed")}
        own |= {
            "weight_dropout": self.weight_dropout.rate,
            "initializer": keras.initializers.serialize(self.initializer),
        }
        return super().get_config() | own


def _product_with(recurrent: Tensor) -> Any:
    """Multiplies by weights that get no gradient. It transposes them once, and not in every backward step."""
    import tensorflow as tf

    recurrent = tf.stop_gradient(recurrent)
    transposed = tf.transpose(recurrent)
    return tf.custom_gradient(lambda state: (state @ recurrent, lambda upstream: upstream @ transposed))


def _one_gradient_product(added: Tensor, recurrent: Tensor, seen: list[Tensor]) -> Tensor:
    """Pass on what is added to the recurrent products, and give `recurrent` its gradient from theirs.

    That is one product with all the states that were `seen`, in place of a small one and a sum for each step.
    """
    import tensorflow as tf

    @tf.custom_gradient
    def tap(added: Tensor, recurrent: Tensor) -> Any:
        return tf.identity(added), lambda upstream: (
            upstream,
            tf.matmul(tf.concat(seen, 0), upstream, transpose_a=True),
        )

    return tap(added, recurrent)
