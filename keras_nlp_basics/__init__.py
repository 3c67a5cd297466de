"""Word vectors and language models from raw text. Names load when first used, so importing this is instant."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from keras_nlp_basics.errors import DataError, Error, OptionError, TrainingError, UnknownWordError

if TYPE_CHECKING:
    from keras_nlp_basics import config, layers, models, pipelines
    from keras_nlp_basics.evaluation.word_vectors import evaluate_analogies, evaluate_similarities
    from keras_nlp_basics.inference.language_model import LanguageModel
    from keras_nlp_basics.inference.loading import import_file, load
    from keras_nlp_basics.inference.mixture import mix
    from keras_nlp_basics.inference.word_vectors import WordVectors
    from keras_nlp_basics.tasks.filtering import select
    from keras_nlp_basics.tasks.generation import generate
    from keras_nlp_basics.tasks.reranking import rerank
    from keras_nlp_basics.tasks.spelling import correct
    from keras_nlp_basics.text.corpus import Corpus
    from keras_nlp_basics.text.tokenizer import Tokenizer
    from keras_nlp_basics.training.language_models import train_language_model
    from keras_nlp_basics.training.word_vectors import train_word_vectors

__version__ = "0.1.0"
__all__ = [
    "Corpus",
    "DataError",
    "Error",
    "LanguageModel",
    "OptionError",
    "Tokenizer",
    "TrainingError",
    "UnknownWordError",
    "WordVectors",
    "config",
    "correct",
    "evaluate_analogies",
    "evaluate_similarities",
    "generate",
    "import_file",
    "layers",
    "load",
    "mix",
    "models",
    "pipelines",
    "rerank",
    "select",
    "train_language_model",
    "train_word_vectors",
]
_HOMES = {
    "Corpus": "text.corpus",
    "Tokenizer": "text.tokenizer",
    "WordVectors": "inference.word_vectors",
    "evaluate_analogies": "evaluation.word_vectors",
    "evaluate_similarities": "evaluation.word_vectors",
    "load": "inference.loading",
    "import_file": "inference.loading",
    "LanguageModel": "inference.language_model",
    "mix": "inference.mixture",
    "select": "tasks.filtering",
    "generate": "tasks.generation",
    "rerank": "tasks.reranking",
    "correct": "tasks.spelling",
    "train_language_model": "training.language_models",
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
