"""The feed-forward language model, after Bengio et al. (2003)."""

import keras
import numpy as np

from keras_nlp_basics.config import FeedForwardConfig
from keras_nlp_basics.layers import LookupConcat
from keras_nlp_basics.models.language_model import TABLE, dense, predict_word, table_initializer


def nplm(counts: np.ndarray, config: FeedForwardConfig) -> keras.Model:
    """P(w | history) = softmax(U f(H x + d) + W x + b), where x = [C(w1); ...; C(wn)], and W is 0 unless `direct`.

    It reads `pipelines.ngram_windows`.
    """
    history = keras.Input((config.order - 1,), dtype="int32", name="history")
    word = keras.Input((), dtype="int32", name="word")
    table = LookupConcat(len(counts), config.dim, table_initializer(config), name=TABLE)
    x = keras.layers.Dropout(config.dropout or 0, seed=config.seed + 1)(table(history))
    features = dense(config.hidden, config, 2, config.activation)(x)
    features = keras.layers.Dropout(config.dropout or 0, seed=config.seed + 3)(features)
    if config.direct:
        features = keras.layers.Concatenate()([features, x])
    return keras.Model(
        {"history": history, "word": word}, predict_word(features, word, table, counts, config), name="nplm"
    )
