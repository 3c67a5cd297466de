"""What every trained model can do: open, tokenize, save, pickle and export."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, ClassVar, Self, Unpack

import numpy as np

from keras_nlp_basics.config.formats import VECTOR_FORMATS
from keras_nlp_basics.config.keywords import ReadingOptions
from keras_nlp_basics.config.reading import ReadingConfig
from keras_nlp_basics.config.signatures import takes_options
from keras_nlp_basics.errors import DataError, OptionError
from keras_nlp_basics.forks import check_tensorflow_can_run
from keras_nlp_basics.inference.families import FAMILIES, family_of
from keras_nlp_basics.inference.imported_file import ImportedFile
from keras_nlp_basics.inference.origin import Origin
from keras_nlp_basics.reading.files import PathLike
from keras_nlp_basics.reading.queries import all_texts, as_words, is_list_of_strings, refuse_bare_string
from keras_nlp_basics.reading.reader import USUAL_COLUMN, Reader
from keras_nlp_basics.reading.sources import Data
from keras_nlp_basics.reading.texts import as_written, batches
from keras_nlp_basics.storage import pickles
from keras_nlp_basics.storage.atomic import new_model_directory
from keras_nlp_basics.storage.directory import ModelDirectory
from keras_nlp_basics.storage.keras_file import check_keras_file
from keras_nlp_basics.storage.manifest import KERAS_FILE, LOGS, SERVING, write_manifest
from keras_nlp_basics.storage.outputs import check_new_folder, check_output, staged
from keras_nlp_basics.storage.text_tables import read_tokenizer, read_vocabulary, write_tokenizer, write_vocabulary
from keras_nlp_basics.storage.versions import export_folder, list_files, version_to_write
from keras_nlp_basics.text.tokenizer import Tokenizer
from keras_nlp_basics.text.vocabulary import Vocabulary
from keras_nlp_basics.text.written_words import printable
from keras_nlp_basics.threads import map_ahead, usual_threads

_PROJECTOR_WORDS = 5000
_FEW_WORDS = 1000
_CHARACTERS_A_BATCH = 1 << 17
_LARGEST_PICKLE = 50_000_000  # bytes


class Model(ABC):
    """The base of word vectors, language models and classifiers.

    Args:
        tokenizer: How it splits text.
        vocabulary: The words that it knows.
        origin: How it came about.

    Attributes:
        directory: The snapshot of the files that it was opened from, if it was.
        imported_file: The other tool's file that it was read from, if it was.
    """

    noun: ClassVar[str] = "a model"  # what an error calls the family
    exportable: ClassVar[bool] = True  # whether it has a SavedModel
    importer: ClassVar[Callable[..., Model]]  # `import_file`, which needs every family and so sets this itself
    _packs_vocabulary = False  # whether its words are stored compressed
    _largest_batch = _CHARACTERS_A_BATCH  # in characters; a batch grows to this if every thread still gets one

    def __init__(self, tokenizer: Tokenizer, vocabulary: Vocabulary, origin: Origin) -> None:
        self.tokenizer = tokenizer
        self.vocabulary = vocabulary
        self.origin = origin
        self.directory: ModelDirectory | None = None
        self.imported_file: ImportedFile | None = None

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Open a model directory, or any file that `import_file` reads, which must hold a model of this class.

        The result is a snapshot: it answers as it did, even if the folder is then replaced or removed.

        Args:
            path: The model's folder or file.

        Returns:
            The model.

        Raises:
            DataError: If it holds no model, a damaged one, or one of another family.
        """
        if not os.path.isfile(path):
            return cls.open(ModelDirectory(path))
        model = Model.importer(path)
        if not isinstance(model, cls):
            raise DataError(f"{path} holds {model.noun}, and this needs {cls.noun}.")
        return model

    @classmethod
    def open(cls, directory: ModelDirectory) -> Self:
        """Build a model from its files.

        Args:
            directory: A snapshot of them.

        Returns:
            The model, of the class that its kind calls for.

        Raises:
            DataError: If its kind is unknown, or is not of this class.
        """
        origin = Origin.read(directory)
        if origin.kind not in FAMILIES:
            raise DataError(f"{directory.path} holds an unknown kind of model, {origin.kind!r}. Try upgrading.")
        family = family_of(origin.kind)
        if not issubclass(family, cls):
            raise DataError(f"{directory.path} holds a {origin.kind} model, and this needs {cls.noun}.")
        model = family._read(directory, read_tokenizer(directory), read_vocabulary(directory), origin)
        model.directory = directory
        return model

    @classmethod
    @abstractmethod
    def _read(cls, directory: ModelDirectory, tokenizer: Tokenizer, vocabulary: Vocabulary, origin: Origin) -> Self:
        """Read this family's files."""

    @abstractmethod
    def _write(self, folder: Path) -> dict[str, Any]:
        """Write this family's files, and return what it adds to the manifest."""

    @abstractmethod
    def _graph(self) -> Any:
        """The model as an `export.graph.Graph`."""

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the model's files. A large model that is still in its folder or file travels as its path."""
        directory = self.directory
        if directory and directory.size > _LARGEST_PICKLE and directory.is_current():
            return _reopen, (str(directory.path), directory.stamp, getattr(self, "matrix", None))
        source = self.imported_file
        if source and source.size > _LARGEST_PICKLE and source.is_current:
            return _import_again, (source,)
        return _unpack, (pickles.pack(self._write_copy),)

    @property
    def metrics(self) -> dict[str, Any]:
        """What training measured."""
        return self.origin.metrics

    @cached_property
    def words(self) -> list[str]:
        """The vocabulary, in order of id."""
        return self.tokenizer.show(self.vocabulary.words)

    def named(self, rows: np.ndarray) -> list[str]:
        """Give some of `words`. For a few, this is quicker than listing them all.

        Args:
            rows: Their places in `words`.

        Returns:
            The words.
        """
        if len(rows) > _FEW_WORDS:
            words = self.words
            return [words[row] for row in rows.tolist()]
        return self.tokenizer.show([self.vocabulary.words[row] for row in rows.tolist()])

    @takes_options(ReadingConfig)
    def reader(self, **options: Unpack[ReadingOptions]) -> Reader:
        """Make a reader of data like that which the model was trained on.

        Args:
            **options: How to read it.

        Returns:
            The reader. Unless a column is named, it takes the one that training read, or else `text`.

        Raises:
            OptionError: If an option is unknown or wrong.
        """
        return self._reader(ReadingConfig.from_options(options))

    def _reader(self, config: ReadingConfig, **settings: Any) -> Reader:
        trained_column = self.origin.options.get("text_column")
        usual_columns = (trained_column, USUAL_COLUMN) if trained_column else (USUAL_COLUMN,)
        return Reader.from_config(config, usual_columns=usual_columns, split="test", **settings)

    def texts_in(self, data: Data) -> list[str]:
        """Read what a query is asked about.

        Args:
            data: Strings, token lists, a table, a `Path`, or any other source but a bare string.

        Returns:
            The text of each record. A list of strings is returned as it is.

        Raises:
            OptionError: If it is one string, which could be a text or a path.
            DataError: If it cannot be read.
        """
        if is_list_of_strings(data):
            return data  # type: ignore[return-value]
        refuse_bare_string(data)
        return all_texts(self._query_reader, data)

    @cached_property
    def _query_reader(self) -> Reader:
        return replace(self.reader(), queries=True)

    def in_batches[Answer](
        self, answer: Callable[[list[str]], Answer], data: Data, threads: int | None = None
    ) -> list[Answer]:
        """Answer a query batch by batch, on several threads.

        Args:
            answer: What to apply to each list of texts.
            data: What `texts_in` takes. No records make one empty batch.
            threads: How many threads. By default, one for each core.

        Returns:
            The answer for each batch, in order.
        """
        texts = self.texts_in(data)
        if len(texts) < 2:
            return [answer(texts)]
        size = _CHARACTERS_A_BATCH
        if self._largest_batch > size:
            size = min(max(sum(map(len, texts)) // usual_threads() + len(texts), size), self._largest_batch)
        return list(map_ahead(answer, batches(texts, size), threads))

    def find(self, word: str | int) -> int | None:
        """Look a word up, in any spelling that the tokenizer reads as that word.

        Args:
            word: The word. An integer id stands for its digits, as it does in training.

        Returns:
            Its place in `words`, or None if it has none.
        """
        return self.find_all([word])[0]

    def find_all(self, words: Iterable[str | int]) -> list[int | None]:
        """Look many words up at once, as `find` does.

        Args:
            words: The words.

        Returns:
            The place of each in `words`, or None.
        """
        ids = self.vocabulary.ids
        strings = as_words(words)
        others = [word for word in strings if word not in ids]
        spelt = dict(zip(others, self.tokenizer.normalize(others), strict=True)) if others else {}
        return [ids.get(spelt.get(word, word)) for word in strings]

    def tokenize(self, texts: Data) -> list[list[str]]:
        """Split texts as the model does.

        Args:
            texts: The texts.

        Returns:
            The tokens of each text, known or not.
        """
        return self.tokenizer.tokenize(as_written(self.tokenizer, self.texts_in(texts)))

    def word_vectors(self) -> Any:
        """Give the vectors that this model has learned.

        Returns:
            A `WordVectors`.

        Raises:
            DataError: If the model has none.
        """
        raise DataError(f"this {self.origin.kind} model has no word vectors.")

    def write_projector(self, logs: Path) -> None:
        """Add the vectors of the most frequent words, if there are any, to a TensorBoard log.

        Args:
            logs: The log's folder.
        """
        from keras_nlp_basics.storage.vector_writer import write_projector

        with suppress(DataError):
            vectors = self.word_vectors()
            labels = list(map(printable, vectors.words[:_PROJECTOR_WORDS]))
            write_projector(logs, labels, vectors.vectors[:_PROJECTOR_WORDS])

    def keras_model(self) -> Any:
        """Load the functional model that was trained.

        Returns:
            A `keras.Model` that reads the batches of `knb.pipelines`.

        Raises:
            DataError: If the model was not trained through Keras, or its file is damaged.
        """
        if not (self.directory and self.directory.has(KERAS_FILE)):
            raise DataError("this model was not trained through Keras.")
        check_tensorflow_can_run()
        with self.directory.as_file(KERAS_FILE) as path:
            check_keras_file(path)
            from keras_nlp_basics.models import load_keras_model

            return load_keras_model(path)

    def as_keras(self) -> Any:
        """Build a functional Keras model from raw strings to this model's answer.

        It holds a copy of the weights, so it can be stacked, fine-tuned, saved and loaded, and this model stays as
        it is.

        Returns:
            A model from strings `[n]` to probabilities `[n, classes]` in the order of `classes`, to mean vectors
            `[n, dim]`, or to log10 probabilities `[n]`.
        """
        check_tensorflow_can_run()
        return self._graph().model

    def save(self, path: PathLike, *, overwrite: bool = False, export: bool | None = None) -> None:
        """Write a model directory. It appears whole or not at all.

        Args:
            path: The folder.
            overwrite: Whether to replace a model that is there. Other files in its folder stay.
            export: Whether to write a SavedModel inside it. By default, only if the model that it replaces had one.

        Raises:
            DataError: If something is in the way.
        """
        with new_model_directory(path, overwrite) as folder:
            if self.directory:
                self.directory.copy(LOGS, folder)
            self._write_copy(folder, self.version_to_write(path, export))

    def version_to_write(self, path: PathLike, export: bool | None = None) -> int | None:
        """Decide whether this model gets a SavedModel when it is saved.

        Args:
            path: Where it will be saved.
            export: What the user asked for, or None.

        Returns:
            The SavedModel's number, or None for none.
        """
        return version_to_write(path, export) if self.exportable or export else None

    def _write_copy(self, folder: Path, version: int | None = None) -> None:
        if self.directory:
            self.directory.copy(KERAS_FILE, folder)
        self.write(folder, version)

    def write(self, folder: Path, version: int | None) -> None:
        """Fill a folder from `new_model_directory`.

        Args:
            folder: The folder.
            version: The number of the SavedModel to write in it, or None for none.
        """
        if version:
            self._write_saved_model(folder / SERVING / str(version))
        write_vocabulary(folder, self.vocabulary, self._packs_vocabulary)
        description = self.origin.for_manifest()
        description["tokenizer"] = write_tokenizer(folder, self.tokenizer)
        description["words"] = len(self.vocabulary)
        write_manifest(folder, description | self._write(folder))

    def export(
        self, path: PathLike, format: str = "savedmodel", *, spaces_as: str | None = None, overwrite: bool = False
    ) -> Path:
        """Write the model for another tool.

        Args:
            path: The file or folder to write. A file is compressed if its name says so. A SavedModel that is sent to
                this model's own directory, or to a folder of numbered versions, gets the next number.
            format: `savedmodel`; `arpa` for a count model; or `word2vec`, `word2vec-binary`, `glove` or `projector`
                for word vectors.
            spaces_as: What to write for white space inside a word, in a format that cannot hold it.
            overwrite: Whether to replace a file that is there. A folder is never replaced.

        Returns:
            Where it was written.

        Raises:
            OptionError: If the model has no such format.
            DataError: If something is in the way.
        """
        if format == "savedmodel":
            target = export_folder(Path(path), self.origin.id)
            with staged(target) as folder:
                self._write_saved_model(folder)
            return target
        if format == "projector":
            check_new_folder(path)
        else:
            check_output(path, overwrite, [self.imported_file.path] if self.imported_file else [])
        self._export_as(Path(path), format, spaces_as)
        return Path(path)

    def _export_as(self, path: Path, format: str, spaces_as: str | None) -> None:
        """Write another tool's file, at a path that has been checked."""
        if format not in VECTOR_FORMATS:
            raise OptionError(f"a model of kind {self.origin.kind} cannot be exported as {format}.")
        from keras_nlp_basics.storage.vector_writer import write_vectors

        vectors = self.word_vectors()
        write_vectors(path, format, vectors.words, vectors.vectors, spaces_as)

    def _write_saved_model(self, folder: Path) -> None:
        check_tensorflow_can_run()
        self._graph().save(folder)
        list_files(folder)


def _unpack(files: dict[str, bytes]) -> Model:
    return Model.open(pickles.unpack(files))


@lru_cache(8)  # A worker is sent the same model with each task, and opens it once.
def _reopen(path: str, stamp: str, matrix: str | None) -> Model:
    directory = ModelDirectory(path)
    if directory.stamp != stamp:
        raise DataError(f"{path} has been replaced since the model was pickled. Load it again.")
    model = Model.open(directory)
    return model.word_vectors().using(matrix) if matrix else model


@lru_cache(8)
def _import_again(source: ImportedFile) -> Model:
    model = Model.importer(source.path, limit=source.limit, encoding=source.encoding)
    if model.imported_file != source:
        raise DataError(f"{source.path} has changed since the model was pickled. Load it again.")
    return model
