"""Windows as small dense blocks, so that scoring them is a matrix product and not a gather for each pair."""

from typing import Any, override

import keras
import numpy as np
from keras import ops

from keras_nlp_basics.layers.common import PADDING, Config, Tensor, serializable


@serializable
class WindowTiles(keras.layers.Layer):
    """Cuts a batch of `pipelines.windows` into tiles of consecutive centres, each with all the words that they can see.

    Args:
        window: How far a centre can see to each side. It must be at least the pipeline's.
        tile: The number of centres in a tile, which then has `tile + 2 x window` neighbours.
        **kwargs: Those of `keras.layers.Layer`.

    Input shape:
        `tokens[n]`, `first[n]`, `last[n]` and `negatives[n, k]`.

    Output shape:
        A dictionary of `centres[tiles, tile]`, `negatives[tiles, tile, k]`, `neighbours[tiles, neighbours]` and
        `pairs[tiles, tile, neighbours]`, which is 1 where the neighbour is in the centre's window.

    Examples:
        >>> tokens, first, last = ops.array([[7, 8], [0, 0], [1, 1]])
        >>> tiles = WindowTiles(1, tile=2)(tokens, first, last, ops.zeros((2, 5), "int32"))
        >>> tiles["neighbours"].numpy().tolist(), tiles["pairs"].numpy().tolist()
        ([[-1, 7, 8, -1]], [[[0.0, 0.0, 1.0, 0.0], [0.0, 1.0, 0.0, 0.0]]])
    """

    def __init__(self, window: int, tile: int = 8, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.window = window
        self.tile = tile

    @override
    def call(self, tokens: Tensor, first: Tensor, last: Tensor, negatives: Tensor) -> dict[str, Tensor]:
        spare = -ops.shape(tokens)[0] % self.tile
        tile_count = (ops.shape(tokens)[0] + spare) // self.tile

        def tiled(values: Tensor, fill: int = PADDING) -> Tensor:
            inner_shape = values.shape[1:]
            padded = ops.pad(values, [[0, spare], *([0, 0] for _ in inner_shape)], constant_values=fill)
            return ops.reshape(padded, (tile_count, self.tile, *inner_shape))

        offsets = np.arange(-self.window, self.tile + self.window, dtype="int32")  # from the start of a tile
        positions = ops.arange(tile_count, dtype="int32")[:, None] * self.tile + offsets
        after_first = positions[:, None] >= tiled(first, 0)[..., None]
        before_last = positions[:, None] <= tiled(last)[..., None]
        not_centre = offsets != np.arange(self.tile)[:, None]
        padded_tokens = ops.pad(tokens, [[self.window, spare + self.window]], constant_values=PADDING)
        return {
            "centres": tiled(tokens),
            "negatives": tiled(negatives),
            "neighbours": ops.take(padded_tokens, positions + self.window),
            "pairs": ops.cast(after_first & before_last & not_centre, self.compute_dtype),
        }

    @override
    def get_config(self) -> Config:
        return super().get_config() | {"window": self.window, "tile": self.tile}
