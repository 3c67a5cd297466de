"""Trained models, ready to answer. None of these imports TensorFlow until it must."""
