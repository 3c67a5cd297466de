"""Each model's options. Flags, help and the manifest all derive from these classes."""

from typing import Any

from keras_nlp_basics.config.classifiers import ClassifierConfig, LogisticConfig, MlpConfig, PerceptronConfig
from keras_nlp_basics.config.language_models import (
    FeedForwardConfig,
    NeuralLanguageModelConfig,
    NgramConfig,
    RecurrentConfig,
)
from keras_nlp_basics.config.options import Config
from keras_nlp_basics.config.shared import CorpusConfig, KerasConfig
from keras_nlp_basics.config.word_vectors import CbowConfig, SkipGramConfig, WordVectorConfig

WORD_VECTORS: dict[str, Any] = {config.kind: config for config in (SkipGramConfig, CbowConfig)}
LANGUAGE_MODELS: dict[str, Any] = {config.kind: config for config in (NgramConfig, FeedForwardConfig, RecurrentConfig)}
CLASSIFIERS: dict[str, Any] = {config.kind: config for config in (PerceptronConfig, LogisticConfig, MlpConfig)}
MODELS = WORD_VECTORS | LANGUAGE_MODELS | CLASSIFIERS

__all__ = [
    "CLASSIFIERS",
    "LANGUAGE_MODELS",
    "MODELS",
    "WORD_VECTORS",
    "CbowConfig",
    "ClassifierConfig",
    "Config",
    "CorpusConfig",
    "FeedForwardConfig",
    "KerasConfig",
    "LogisticConfig",
    "MlpConfig",
    "NeuralLanguageModelConfig",
    "NgramConfig",
    "PerceptronConfig",
    "RecurrentConfig",
    "SkipGramConfig",
    "WordVectorConfig",
]
