"""Which class opens each kind of model. A query imports only the one that it needs."""

from importlib import import_module
from typing import Any

FAMILIES = {
    "skipgram": "word_vectors.WordVectors",
    "cbow": "word_vectors.WordVectors",
    "language-model-vectors": "word_vectors.WordVectors",
    "classifier-vectors": "word_vectors.WordVectors",
    "imported-vectors": "word_vectors.WordVectors",
    "fasttext-vectors": "fasttext_vectors.FastTextVectors",
    "ngram": "ngram_model.NgramModel",
    "imported-ngram": "ngram_model.NgramModel",
    "nplm": "neural_model.NeuralLanguageModel",
    "rnn": "neural_model.NeuralLanguageModel",
    "mixture": "mixture.Mixture",
    "perceptron": "ngram_classifier.NgramClassifier",
    "logistic": "ngram_classifier.NgramClassifier",
    "mlp": "ngram_classifier.NgramClassifier",
    "fasttext": "fasttext_classifier.FastTextClassifier",
}


def family_of(kind: str) -> Any:
    """Import the class that opens a kind of model.

    Args:
        kind: One of `FAMILIES`.

    Returns:
        A subclass of `Model`.
    """
    module, name = FAMILIES[kind].split(".")
    return getattr(import_module(f"{__package__}.{module}"), name)
