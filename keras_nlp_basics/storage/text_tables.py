"""The tokenizer and the vocabulary in a model directory."""

import io
import json
from pathlib import Path
from typing import Any

import numpy as np

from keras_nlp_basics.storage.directory import ModelDirectory
from keras_nlp_basics.storage.manifest import MANIFEST, write_json
from keras_nlp_basics.storage.packed_arrays import read_packed, write_packed
from keras_nlp_basics.text.phrases import Phrases
from keras_nlp_basics.text.saved_tables import table_from_arrays
from keras_nlp_basics.text.tokenizer import Tokenizer
from keras_nlp_basics.text.vocabulary import Vocabulary

_TABLE = "tokenizer.npz"
_PHRASES = "phrases.json"
_WORDS = "vocabulary.json"
_PACKED_WORDS = "vocabulary.npz"


def write_tokenizer(folder: Path, tokenizer: Tokenizer) -> dict[str, Any]:
    """Write a tokenizer's files.

    Args:
        folder: The model's folder.
        tokenizer: The model's tokenizer.

    Returns:
        The tokenizer's entry in the manifest.
    """
    np.savez_compressed(folder / _TABLE, **vars(tokenizer.table))
    if tokenizer.phrases:
        write_json(folder / _PHRASES, tokenizer.phrases.to_json())
    return {"name": tokenizer.name, "keep_case": tokenizer.keep_case}


def read_tokenizer(directory: ModelDirectory) -> Tokenizer:
    """Read a model's tokenizer.

    Args:
        directory: The model's directory.

    Returns:
        The tokenizer, with the rules and the phrases that it was saved with.

    Raises:
        DataError: If a file is missing or damaged.
    """
    entry = directory.manifest["tokenizer"]
    with directory.reading(_TABLE), np.load(io.BytesIO(directory.content(_TABLE).tobytes())) as arrays:
        table = table_from_arrays(entry.get("name"), arrays)
    phrases = None
    if directory.has(_PHRASES):
        saved = directory.json(_PHRASES)
        with directory.reading(_PHRASES):
            phrases = Phrases.from_json(saved)
    with directory.reading(MANIFEST):
        return Tokenizer(**entry, phrases=phrases, table=table)


def write_vocabulary(folder: Path, vocabulary: Vocabulary, packed: bool = False) -> None:
    """Write a vocabulary's words and counts.

    Args:
        folder: The model's folder.
        vocabulary: The model's vocabulary.
        packed: Whether to compress them, for a model that must be small.
    """
    if packed:
        words = json.dumps(list(vocabulary.words), ensure_ascii=False, separators=(",", ":")).encode()
        write_packed(folder / _PACKED_WORDS, {"words": np.frombuffer(words, np.uint8), "counts": vocabulary.counts})
        return
    write_json(folder / _WORDS, list(vocabulary.words))
    np.save(folder / "counts.npy", vocabulary.counts)


def read_vocabulary(directory: ModelDirectory) -> Vocabulary:
    """Read a model's vocabulary.

    Args:
        directory: The model's directory.

    Returns:
        The words and their counts.

    Raises:
        DataError: If a file is missing or damaged.
    """
    packed = directory.has(_PACKED_WORDS)
    with directory.reading(_PACKED_WORDS if packed else _WORDS):
        text = read_packed(directory, _PACKED_WORDS, "words", np.uint8, None) if packed else directory.content(_WORDS)
        words = json.loads(text.tobytes())
        directory.require(isinstance(words, list) and set(map(type, words)) == {str}, "it is not a list of words")
        directory.require(all(words) and len(set(words)) == len(words), "a word is empty or repeated")
    if packed:
        return Vocabulary(words, read_packed(directory, _PACKED_WORDS, "counts", np.int64, len(words)))
    return Vocabulary(words, directory.array("counts", np.int64, len(words)))
