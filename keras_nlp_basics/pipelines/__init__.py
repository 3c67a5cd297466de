"""`tf.data` pipelines over an encoded `Corpus`. Padding is the id -1."""

from keras_nlp_basics.pipelines.pairs import skipgram_pairs
from keras_nlp_basics.pipelines.windows import windows

__all__ = ["skipgram_pairs", "windows"]
