"""Windows as small dense blocks, so that scoring them is a matrix product and not a gather for each pair."""

from typing import Any

import keras
import numpy as np
from keras import ops

from keras_nlp_basics.layers.common import Tensor, serializable


@serializable
class WindowTiles(keras.layers.Layer):
    """Cuts a batch of `pipelines.windows` into g tiles of t centres, which see c = t + 2 x `window` neighbours.

    Returns `centres[g, t]`, `negatives[g, t, k]`, `neighbours[g, c]` and `pairs[g, t, c]`, which is 1 where the
    neighbour is in the centre's window. `window` must be at least that of the pipeline.
    """

    def __init__(self, window: int, tile: int = 8, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.window, self.tile = window, tile

    def call(self, tokens: Tensor, first: Tensor, last: Tensor, negatives: Tensor) -> dict[str, Tensor]:
        spare = -ops.shape(tokens)[0] % self.tile
        count = (ops.shape(tokens)[0] + spare) // self.tile

        def tiled(values: Tensor, fill: int = -1) -> Tensor:
            padded = ops.pad(values, [[0, spare]] + [[0, 0]] * (len(values.shape) - 1), constant_values=fill)
            return ops.reshape(padded, (count, self.tile, *values.shape[1:]))

        offsets = np.arange(-self.window, self.tile + self.window, dtype="int32")
        positions = ops.arange(count, dtype="int32")[:, None] * self.tile + offsets
        inside = (positions[:, None] >= tiled(first, 0)[..., None]) & (positions[:, None] <= tiled(last)[..., None])
        padded = ops.pad(tokens, [[self.window, spare + self.window]], constant_values=-1)
        return {
            "centres": tiled(tokens),
            "negatives": tiled(negatives),
            "neighbours": ops.take(padded, positions + self.window),
            "pairs": ops.cast(inside & (offsets != np.arange(self.tile)[:, None]), self.compute_dtype),
        }

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"window": self.window, "tile": self.tile}
