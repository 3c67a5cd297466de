"""The tokenizer and the vocabulary in a model directory."""

from pathlib import Path
from typing import Any

import numpy as np

from keras_nlp_basics.storage.directory import MANIFEST, ModelDirectory, write_json
from keras_nlp_basics.text.code_points import CodePointTable
from keras_nlp_basics.text.phrases import Phrases
from keras_nlp_basics.text.tokenizer import Tokenizer
from keras_nlp_basics.text.vocabulary import Vocabulary

_TABLE, _PHRASES, _WORDS = "tokenizer.npz", "phrases.json", "vocabulary.json"


def write_tokenizer(folder: Path, tokenizer: Tokenizer) -> dict[str, Any]:
    """Write the tokenizer's files, and return its entry in the manifest."""
    np.savez_compressed(folder / _TABLE, **tokenizer.table._asdict())
    if tokenizer.phrases:
        write_json(folder / _PHRASES, tokenizer.phrases.pairs)
    return {"name": tokenizer.name, "keep_case": tokenizer.keep_case}


def read_tokenizer(directory: ModelDirectory) -> Tokenizer:
    with directory.reading(_TABLE) as path, open(path, "rb") as file, np.load(file) as arrays:
        table = CodePointTable(**arrays)
        table.check()
    phrases = None
    if directory.has(_PHRASES):
        pairs = directory.json(_PHRASES)
        with directory.reading(_PHRASES):
            directory.require(all(isinstance(word, str) and word for pair in pairs for word in pair), "bad words")
            phrases = Phrases(pairs)
    with directory.reading(MANIFEST):
        return Tokenizer(**directory.manifest["tokenizer"], phrases=phrases, table=table)


def write_vocabulary(folder: Path, vocabulary: Vocabulary) -> None:
    write_json(folder / _WORDS, list(vocabulary.words))
    np.save(folder / "counts.npy", vocabulary.counts)


def read_vocabulary(directory: ModelDirectory) -> Vocabulary:
    words = directory.json(_WORDS)
    with directory.reading(_WORDS):
        directory.require(isinstance(words, list) and set(map(type, words)) == {str}, "it is not a list of words")
        directory.require(len(set(words) - {""}) == len(words), "a word is empty or repeated")
    return Vocabulary(words, directory.array("counts", np.int64, len(words)))
