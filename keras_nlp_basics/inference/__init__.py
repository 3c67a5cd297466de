"""Trained models, ready to answer. None of these imports TensorFlow until it must."""

from keras_nlp_basics.inference import loading  # It sets `Model.importer`.

__all__ = ["loading"]
