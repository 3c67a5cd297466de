"""Word vectors that fastText trained, with the hashed n-grams that give any word a vector."""

from pathlib import Path
from typing import Any, Self, override

from keras_nlp_basics.errors import DataError
from keras_nlp_basics.features.hashed_ngrams import HashedNgrams
from keras_nlp_basics.inference.fasttext_classifier import NO_GRAPH
from keras_nlp_basics.inference.origin import Origin
from keras_nlp_basics.inference.word_vectors import WordVectors
from keras_nlp_basics.storage.directory import ModelDirectory
from keras_nlp_basics.storage.fasttext_files import read_fasttext_parts, write_fasttext_parts
from keras_nlp_basics.storage.fasttext_reader import FastTextParts
from keras_nlp_basics.text.tokenizer import Tokenizer
from keras_nlp_basics.text.vocabulary import Vocabulary


class FastTextVectors(WordVectors):
    """Vectors whose `subwords` are fastText's hashed n-grams. Get them from `import_file`."""

    exportable = False

    @classmethod
    @override
    def _read(cls, directory: ModelDirectory, tokenizer: Tokenizer, vocabulary: Vocabulary, origin: Origin) -> Self:
        parts = read_fasttext_parts(directory, vocabulary, labelled=False)
        return cls(tokenizer, vocabulary, origin, parts.word_rows, subwords=parts.ngrams)

    @override
    def _write(self, folder: Path) -> dict[str, Any]:
        assert isinstance(self.subwords, HashedNgrams)
        return write_fasttext_parts(folder, FastTextParts(self.vocabulary, self.target, self.subwords, None))

    @override
    def _graph(self) -> Any:
        raise DataError(NO_GRAPH)
