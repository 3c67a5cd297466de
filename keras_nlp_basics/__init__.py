"""Word vectors from raw text, on Keras. Names are imported when first used, so importing the package is instant."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from keras_nlp_basics.errors import DataError, Error, OptionError, TrainingError, UnknownWordError

if TYPE_CHECKING:
    from keras_nlp_basics import config, layers, models, pipelines
    from keras_nlp_basics.evaluation.word_vectors import evaluate_analogies, evaluate_similarities
    from keras_nlp_basics.inference.loading import load
    from keras_nlp_basics.inference.word_vectors import WordVectors
    from keras_nlp_basics.text.corpus import Corpus
    from keras_nlp_basics.text.tokenizer import Tokenizer
    from keras_nlp_basics.training.word_vectors import train_word_vectors

__version__ = "0.1.0"
__all__ = [
    "Corpus",
    "DataError",
    "Error",
    "OptionError",
    "Tokenizer",
    "TrainingError",
    "UnknownWordError",
    "WordVectors",
    "config",
    "evaluate_analogies",
    "evaluate_similarities",
    "layers",
    "load",
    "models",
    "pipelines",
    "train_word_vectors",
]
_HOMES = {
    "Corpus": "text.corpus",
    "Tokenizer": "text.tokenizer",
    "WordVectors": "inference.word_vectors",
    "evaluate_analogies": "evaluation.word_vectors",
    "evaluate_similarities": "evaluation.word_vectors",
    "load": "inference.loading",
    "train_word_vectors": "training.word_vectors",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
