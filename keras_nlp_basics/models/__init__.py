"""Functional Keras models. Each carries its own loss, so `compile()` needs only an optimizer."""

from pathlib import Path

import keras

from keras_nlp_basics.models.cbow import cbow
from keras_nlp_basics.models.classifiers import logistic, mlp, perceptron
from keras_nlp_basics.models.nplm import nplm
from keras_nlp_basics.models.rnn import rnn
from keras_nlp_basics.models.skipgram import skipgram

__all__ = ["cbow", "load_keras_model", "logistic", "mlp", "nplm", "perceptron", "rnn", "skipgram"]


def load_keras_model(path: str | Path) -> keras.Model:
    """Open a `.keras` file of this package's layers, which importing it has registered."""
    return keras.saving.load_model(path, compile=False, safe_mode=True)
