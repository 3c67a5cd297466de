"""Opening a model directory or another tool's file, whatever it holds."""

import re

from keras_nlp_basics.config.options import check_encoding
from keras_nlp_basics.errors import OptionError
from keras_nlp_basics.inference.imported_file import ImportedFile
from keras_nlp_basics.inference.model import Model
from keras_nlp_basics.inference.origin import Origin
from keras_nlp_basics.reading.files import PathLike, open_binary
from keras_nlp_basics.text.tokenizer import Tokenizer

_TELLING_BYTES = 1 << 16
_ARPA_HEADER = re.compile(rb"\\data\\\s+ngram")


def load(path: PathLike) -> Model:
    """Open a model directory, or any file that `import_file` reads, whatever it holds.

    The result is a snapshot: it answers as it did, even if the folder is then replaced or removed.
    `WordVectors.load`, `LanguageModel.load` and `TextClassifier.load` do the same, with a known type.

    Args:
        path: The model's folder or file.

    Returns:
        A `WordVectors`, a `LanguageModel` or a `TextClassifier`.

    Raises:
        DataError: If it holds no model, or a damaged one.
    """
    return Model.load(path)


def import_file(path: PathLike, *, limit: int | None = None, encoding: str = "utf-8") -> Model:
    """Read another tool's file. What it holds decides how, whatever its name.

    Args:
        path: A fastText `.bin` or `.ftz` model, an ARPA language model, one of KenLM's binaries, or word2vec, GloVe
            or `.vec` vectors. It may be compressed.
        limit: For word vectors, how many of the first words to read. By default, all.
        encoding: The encoding of its words.

    Returns:
        A `WordVectors`, a `LanguageModel` or a `TextClassifier`.

    Raises:
        DataError: If the file is none of these, or is damaged.
        OptionError: If an option does not apply to it.
    """
    check_encoding(encoding)
    if limit is not None and limit < 1:
        raise OptionError(f"--limit must be at least 1, not {limit}.")
    source = ImportedFile.describe(path, limit, encoding)
    model = _read(path, limit, encoding)
    model.imported_file = source
    return model


def _read(path: PathLike, limit: int | None, encoding: str) -> Model:
    # Opening a model directory should not wait for these.
    from keras_nlp_basics.inference.fasttext_import import import_fasttext
    from keras_nlp_basics.inference.ngram_model import IMPORTED, NgramModel
    from keras_nlp_basics.inference.word_vectors import WordVectors
    from keras_nlp_basics.storage.fasttext_layout import MAGIC as FASTTEXT_MAGIC
    from keras_nlp_basics.storage.kenlm.file import MAGIC as KENLM_MAGIC

    with open_binary(path) as file:
        start = file.read(_TELLING_BYTES)
    if start.startswith(FASTTEXT_MAGIC):
        return import_fasttext(path, limit=limit, encoding=encoding)
    is_kenlm = start.startswith(KENLM_MAGIC)
    is_arpa = _ARPA_HEADER.search(start.replace(b"\0", b""))  # UTF-16 has a NUL beside each of these letters.
    if not is_kenlm and not is_arpa:
        return WordVectors.from_file(path, limit=limit, encoding=encoding)
    if limit is not None:
        raise OptionError("--limit is for vector files.")
    if is_kenlm:
        from keras_nlp_basics.storage.kenlm.reader import read_kenlm as read
    else:
        from keras_nlp_basics.storage.arpa_reader import read_arpa as read
    vocabulary, tables = read(path, encoding)
    return NgramModel(Tokenizer("whitespace"), vocabulary, Origin(IMPORTED), tables)


Model.importer = staticmethod(import_file)
