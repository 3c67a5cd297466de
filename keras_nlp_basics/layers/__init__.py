"""Keras layers. The numeric ones use `keras.ops` and treat negative ids as padding."""

from keras_nlp_basics.layers.class_loss import ClassLoss
from keras_nlp_basics.layers.context_pooling import ContextPooling
from keras_nlp_basics.layers.embedding_bag import EmbeddingBag
from keras_nlp_basics.layers.full_softmax import FullSoftmax
from keras_nlp_basics.layers.hierarchical_softmax import HierarchicalSoftmax
from keras_nlp_basics.layers.lookup import Lookup
from keras_nlp_basics.layers.lookup_concat import LookupConcat
from keras_nlp_basics.layers.negative_sampling_loss import NegativeSamplingLoss
from keras_nlp_basics.layers.noise_contrastive_loss import NoiseContrastiveLoss
from keras_nlp_basics.layers.recurrent import Recurrent
from keras_nlp_basics.layers.sampled_softmax import SampledSoftmax
from keras_nlp_basics.layers.subword_lookup import SubwordLookup
from keras_nlp_basics.layers.text_vectors import TextVectors
from keras_nlp_basics.layers.window_tiles import WindowTiles

__all__ = [
    "ClassLoss",
    "ContextPooling",
    "EmbeddingBag",
    "FullSoftmax",
    "HierarchicalSoftmax",
    "Lookup",
    "LookupConcat",
    "NegativeSamplingLoss",
    "NoiseContrastiveLoss",
    "Recurrent",
    "SampledSoftmax",
    "SubwordLookup",
    "TextVectors",
    "WindowTiles",
]
