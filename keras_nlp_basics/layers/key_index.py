"""Finding keys among many millions in a graph, with three reads from memory where bisection takes twenty."""

import numpy as np
import tensorflow as tf

from keras_nlp_basics.errors import DataError
from keras_nlp_basics.kernels.perfect_hash import HALF_BITS, KEY_FACTOR, PILOT_FACTOR, SLOT_FACTOR, fill_index
from keras_nlp_basics.layers.common import Tensor
from keras_nlp_basics.layers.graph_ops import take
from keras_nlp_basics.layers.text_layer import TextLayer

ABSENT = -1
_KEYS_A_BUCKET = 2
_SLOTS_A_KEY = 1.25


class KeyIndex(TextLayer):
    """Some keys in ascending order, with a perfect hash of them from `kernels.perfect_hash`. It is part of a layer.

    Unlike TensorFlow's tables, it is all weights, so it is saved as they are and takes no time to build on loading.

    Args:
        size: The number of keys. They are the weight `keys`.
    """

    def __init__(self, size: int) -> None:
        super().__init__()
        size = max(size, 1)  # Nothing can be gathered from an empty column.
        self.keys = self._new_column("keys", size, "int64")
        self.pilots = self._new_column("pilots", size // _KEYS_A_BUCKET + 1, "uint16")
        self.places = self._new_column("places", int(size * _SLOTS_A_KEY) + 1, "uint32")

    def _new_column(self, name: str, size: int, dtype: str) -> Tensor:
        return self.add_weight(shape=(size,), initializer="zeros", dtype=dtype, trainable=False, name=name)

    def assign(self, keys: np.ndarray) -> None:
        """Hold some keys.

        Args:
            keys: `int64[size]`, in ascending order.

        Raises:
            DataError: If one is repeated.
        """
        if not len(keys):
            keys = np.array([np.iinfo(np.int64).max])  # It comes after any that is searched for.
        pilots = np.zeros(self.pilots.shape, np.uint16)
        places = np.zeros(self.places.shape, np.uint32)
        if not fill_index(keys, pilots, places):
            raise DataError("the model is damaged: it lists an n-gram twice.")
        self.keys.assign(keys)
        self.pilots.assign(pilots)
        self.places.assign(places)

    def find(self, keys: tf.Tensor) -> tf.Tensor:
        """Look keys up.

        Args:
            keys: `int64[k]`.

        Returns:
            `int64[k]`: the place of each, or `ABSENT`.
        """
        hashes = tf.bitcast(keys, tf.uint64) * KEY_FACTOR
        pilots = read_column(self.pilots, _scaled(hashes, self.pilots.shape[0]), tf.uint64)
        mixed = tf.bitwise.bitwise_xor(hashes, pilots * PILOT_FACTOR) * SLOT_FACTOR
        places = read_column(self.places, _scaled(mixed, self.places.shape[0]), tf.int64)
        return tf.where(read_column(self.keys, places, tf.int64) == keys, places, ABSENT)

    def first_from(self, keys: tf.Tensor) -> tf.Tensor:
        """Search by bisection.

        Args:
            keys: `int64[k]`.

        Returns:
            `int64[k]`: for each, the place of the first key that is not below it.
        """
        return tf.searchsorted(self.keys.value, keys, out_type=tf.int64)


def _scaled(hashes: tf.Tensor, size: int) -> tf.Tensor:
    upper_halves = tf.bitwise.right_shift(hashes, HALF_BITS)
    return tf.bitcast(tf.bitwise.right_shift(upper_halves * np.uint64(size), HALF_BITS), tf.int64)


def read_column(column: Tensor, places: tf.Tensor, dtype: tf.DType) -> tf.Tensor:
    """Read some cells of a weight that is not trained.

    Args:
        column: `[size]`.
        places: `[k]`.
        dtype: The type to give.

    Returns:
        `[k]`.
    """
    # Gathering from the variable itself would make TensorFlow copy it for every search.
    return tf.cast(take(tf.convert_to_tensor(column.value), places), dtype)
