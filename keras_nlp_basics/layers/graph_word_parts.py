"""`kernels.word_parts` in standard TensorFlow ops."""

import tensorflow as tf

from keras_nlp_basics.kernels.word_parts import PUNCTUATION
from keras_nlp_basics.layers.graph_ops import places_of, ragged


def word_parts(tokens: tf.RaggedTensor) -> tf.RaggedTensor:
    """List the parts of words such as `well-known`.

    Args:
        tokens: Ragged strings `[n, tokens]`.

    Returns:
        Ragged strings `[n, parts]`.
    """
    runs = tf.raw_ops.StringSplit(input=tokens.values, delimiter=PUNCTUATION, skip_empty=True)
    owners = tf.gather(runs.indices, 0, axis=1)
    parts = places_of(tf.strings.length(runs.values) < tf.gather(tf.strings.length(tokens.values), owners))
    return ragged(tf.gather(runs.values, parts), tf.searchsorted(tf.gather(owners, parts), tokens.row_splits))
