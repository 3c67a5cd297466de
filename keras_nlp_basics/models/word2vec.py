"""The parts that skip-gram and CBOW share."""

import keras
import numpy as np

from keras_nlp_basics import layers
from keras_nlp_basics.config import WordVectorConfig
from keras_nlp_basics.models.initializers import initializer

TARGET, OUTPUT = "target", "output"


def window_inputs(config: WordVectorConfig) -> dict[str, keras.KerasTensor]:
    shapes = {"tokens": (), "first": (), "last": (), "negatives": (config.noise_words,)}
    return {name: keras.Input(shape, dtype="int32", name=name) for name, shape in shapes.items()}


def target_table(words: int, config: WordVectorConfig, frozen_rows: int, parts: np.ndarray | None) -> layers.Lookup:
    start = initializer(config, usual=1 / config.dim)
    if parts is None:
        return layers.Lookup(words, config.dim, start, frozen_rows, name=TARGET)
    table = layers.SubwordLookup(int(parts.max()) + 1, config.dim, *parts.shape, initializer=start, name=TARGET)
    table.build(())
    table.parts.assign(parts)
    return table


def output_layer(counts: np.ndarray, config: WordVectorConfig) -> keras.layers.Layer:
    match config.loss:
        case "negative-sampling":
            return layers.NegativeSamplingLoss(len(counts), name=OUTPUT)
        case "nce":
            return layers.NoiseContrastiveLoss(counts, config.noise_exponent, name=OUTPUT)
        case "hierarchical":
            return layers.HierarchicalSoftmax(counts, name=OUTPUT)
        case "softmax":
            return layers.FullSoftmax(len(counts), name=OUTPUT)
