"""`Bags.weighted` as a layer."""

from typing import Any, override

import keras
import numpy as np
from keras import ops

from keras_nlp_basics.layers.common import Config, Shape, Tensor, add_array, gather_rows, records_of, serializable


@serializable
class FeatureWeighting(keras.layers.Layer):
    """Turns counts of features into their values, and scales each record's values to the length 1.

    A feature's value is its entry in the weight `scales`, which starts at 1 and is not trained.

    Args:
        feature_count: How many features there are.
        frequency: Whether a value is also multiplied by 1 + ln(count), as in tf-idf.
        **kwargs: Those of `keras.layers.Layer`.

    Input shape:
        `ids[k]`, `counts[k]` and `lengths[n]`, from `NgramCounts`. Ids of -1 at the end are padding.

    Output shape:
        `values[k]`, for `EmbeddingBag`.

    Examples:
        >>> layer = FeatureWeighting(2)
        >>> _ = layer.scales.assign([3.0, 4.0])
        >>> layer(ops.array([0, 1, 1]), ops.array([1, 1, 5]), ops.array([2, 1])).numpy()
        array([0.6, 0.8, 1. ], dtype=float32)
    """

    def __init__(self, feature_count: int, frequency: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.feature_count = feature_count
        self.frequency = frequency
        self.scales = add_array(self, "scales", np.ones(feature_count, np.float32))

    @override
    def call(self, ids: Tensor, counts: Tensor, lengths: Tensor) -> Tensor:
        values = gather_rows(self.scales, ids)
        if self.frequency:
            values *= 1 + ops.log(ops.cast(counts, values.dtype))
        values = ops.where(ids >= 0, values, 0)
        records = records_of(lengths, ops.shape(ids)[0])
        norms = ops.sqrt(ops.segment_sum(ops.square(values), records, ops.shape(lengths)[0]))
        return ops.cast(ops.divide_no_nan(values, ops.take(norms, records, axis=0)), self.compute_dtype)

    @override
    def compute_output_shape(self, ids_shape: Shape, counts_shape: Shape, lengths_shape: Shape) -> Shape:
        return ids_shape

    @override
    def get_config(self) -> Config:
        return super().get_config() | {"feature_count": self.feature_count, "frequency": self.frequency}
