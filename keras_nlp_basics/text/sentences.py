"""The ids that language models use. Each line is a sentence, and a stream of ids ends each with `END`."""

from collections.abc import Sequence

import numpy as np

from keras_nlp_basics.kernels.sentences import END, START, UNK, mark_sentences
from keras_nlp_basics.kernels.tokenize import UNKNOWN
from keras_nlp_basics.text.tokens import Tokens
from keras_nlp_basics.text.vocabulary import Vocabulary

__all__ = ["END", "MARKS", "START", "UNK", "encode_sentences", "mark_sentences", "with_marks"]

MARKS = UNKNOWN, "<s>", "</s>"


def with_marks(words: Sequence[str]) -> list[str]:
    return [*MARKS, *(word for word in words if word not in MARKS)]


def encode_sentences(vocabulary: Vocabulary, tokens: Tokens) -> np.ndarray:
    return mark_sentences(vocabulary.encode(tokens))
