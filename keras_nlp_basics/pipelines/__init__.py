"""`tf.data` pipelines over an encoded `Corpus`. Padding is the id -1."""

from keras_nlp_basics.pipelines.feature_bags import feature_bags
from keras_nlp_basics.pipelines.ngram_windows import ngram_windows
from keras_nlp_basics.pipelines.pairs import skipgram_pairs
from keras_nlp_basics.pipelines.sequences import sequences
from keras_nlp_basics.pipelines.windows import windows

__all__ = ["feature_bags", "ngram_windows", "sequences", "skipgram_pairs", "windows"]
