"""Each model's options. Flags, help and the manifest all derive from these classes."""

from keras_nlp_basics.config.options import Config, CorpusConfig, KerasConfig
from keras_nlp_basics.config.word_vectors import CbowConfig, SkipGramConfig, WordVectorConfig

MODELS: dict[str, type[Config]] = {config.kind: config for config in (SkipGramConfig, CbowConfig)}

__all__ = ["MODELS", "CbowConfig", "Config", "CorpusConfig", "KerasConfig", "SkipGramConfig", "WordVectorConfig"]
