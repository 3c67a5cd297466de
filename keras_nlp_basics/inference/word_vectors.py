"""Word vectors, and the questions that they answer."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self, override

import numpy as np

from keras_nlp_basics.config.options import check_encoding, check_top
from keras_nlp_basics.config.signatures import points_to_our_names
from keras_nlp_basics.config.word_vectors import MOVED_MIN_COUNT
from keras_nlp_basics.errors import DataError, OptionError, UnknownWordError
from keras_nlp_basics.features.hashed_ngrams import HashedNgrams
from keras_nlp_basics.features.subwords import Subwords
from keras_nlp_basics.inference.alignment import Alignment, align
from keras_nlp_basics.inference.mean_vectors import mean_vectors
from keras_nlp_basics.inference.model import Model
from keras_nlp_basics.inference.nearest import highest, nearest, unit
from keras_nlp_basics.inference.origin import Origin
from keras_nlp_basics.reading.files import PathLike
from keras_nlp_basics.reading.queries import as_words
from keras_nlp_basics.reading.sources import Data
from keras_nlp_basics.reading.texts import is_word, split_records
from keras_nlp_basics.storage.classifier_files import read_features, write_features
from keras_nlp_basics.storage.directory import ModelDirectory
from keras_nlp_basics.storage.manifest import MANIFEST
from keras_nlp_basics.text.spellings import near_spellings, places_by_token, with_dictionary
from keras_nlp_basics.text.tokenizer import Tokenizer
from keras_nlp_basics.text.vocabulary import Vocabulary

log = logging.getLogger(__name__)

IMPORTED = "imported-vectors"
FASTTEXT = "fasttext-vectors"
Query = str | int | np.ndarray
Neighbours = list[tuple[str, float]]
_LONGEST_QUOTED = 100  # characters of an unknown word


class WordVectors(Model):
    """A vector for each word. Get them from `train_word_vectors`, `load`, `from_file` or `from_arrays`.

    A query may spell a word in any way that the tokenizer reads as that word. `vectors[word]` gives its vector, and
    `word in vectors` tells whether it has one.

    Args:
        tokenizer: How texts and words are split and spelt.
        vocabulary: The words.
        origin: How the vectors came about.
        target: Each word's own vector, `[words, dim]`.
        context: Each word's vector as a neighbour, `[words, dim]`, if training had one.
        matrix: Which vectors answer queries: `target`, `context` or their `sum`.
        subwords: The character n-grams that give a target vector to a word outside the vocabulary.

    Raises:
        OptionError: If there is no such matrix.

    Examples:
        >>> vectors = WordVectors.from_arrays(["tea", "coffee", "ship"], [[1, 0], [1, 1], [-1, 0]])
        >>> [(word, round(cosine, 2)) for word, cosine in vectors.most_similar("tea")]
        [('coffee', 0.71), ('ship', -1.0)]
    """

    noun = "word vectors"

    def __init__(
        self,
        tokenizer: Tokenizer,
        vocabulary: Vocabulary,
        origin: Origin,
        target: np.ndarray,
        context: np.ndarray | None = None,
        matrix: str = "target",
        subwords: Subwords | HashedNgrams | None = None,
    ) -> None:
        super().__init__(tokenizer, vocabulary, origin)
        available = ("target",) if context is None else ("target", "context", "sum")
        if matrix not in available:
            raise OptionError(f"these vectors have no {matrix} matrix. --matrix can be {', '.join(available)}.")
        self.target = target
        self.context = context
        self.matrix = matrix
        self._subwords = subwords

    @classmethod
    def from_arrays(cls, words: Iterable[str], vectors: np.ndarray, tokenizer: Tokenizer | str = "whitespace") -> Self:
        """Wrap vectors from elsewhere.

        Args:
            words: Distinct words. Each is filed under the token that the tokenizer makes of it, unless another word
                is spelt so or came first.
            vectors: `[words, dim]`.
            tokenizer: What splits texts, or its name. For vectors of a `Corpus`, give its `tokenizer`.

        Returns:
            The vectors.

        Raises:
            DataError: If the words and the rows do not pair up.

        Examples:
            >>> WordVectors.from_arrays(["tea", "milk"], np.eye(2), tokenizer="words").embed(["Tea!"]).tolist()
            [[1.0, 0.0]]
        """
        words = as_words(words)
        vectors = np.ascontiguousarray(vectors, np.float32)
        if vectors.ndim != 2 or not vectors.size or not len(vectors) == len(words) == len(set(words) - {""}):
            raise DataError(f"vectors of shape {vectors.shape} need one distinct, non-empty word for each row.")
        if isinstance(tokenizer, str):
            tokenizer = Tokenizer(tokenizer)
            if tokenizer.name == "words":
                tokenizer = with_dictionary(tokenizer, words)
        if tokenizer.name == "words":
            tokens = {place: token for token, place in places_by_token(tokenizer, words).items()}
            words = [tokens.get(place, word) for place, word in enumerate(words)]
        return cls(tokenizer, Vocabulary(words), Origin(IMPORTED), vectors)

    @classmethod
    def from_file(cls, path: PathLike, *, limit: int | None = None, encoding: str = "utf-8") -> Self:
        """Read a word2vec (text or binary), GloVe or fastText `.vec` file.

        Args:
            path: The file, which may be compressed.
            limit: Read only this many words from its start.
            encoding: The encoding of its words.

        Returns:
            The vectors, with the `whitespace` tokenizer.

        Raises:
            DataError: If the file is in none of those formats.
        """
        from keras_nlp_basics.storage.vector_reader import read_vectors

        check_encoding(encoding)
        if limit is not None and limit < 1:
            raise OptionError(f"--limit must be at least 1, not {limit}.")
        return cls.from_arrays(*read_vectors(path, limit, encoding))

    @property
    def dim(self) -> int:
        """The length of a vector."""
        return int(self.target.shape[1])

    @cached_property
    def vectors(self) -> np.ndarray:
        """A read-only row for each of `words`, from the matrix that answers queries, `[words, dim]`."""
        if self.context is None or self.matrix == "target":
            vectors = self.target.view()
        elif self.matrix == "context":
            vectors = self.context.view()
        else:
            vectors = self.target + self.context
        vectors.flags.writeable = False
        return vectors

    @cached_property
    def units(self) -> np.ndarray:
        """`vectors`, each scaled to length one."""
        return unit(self.vectors)

    @property
    def subwords(self) -> Subwords | HashedNgrams | None:
        """The character n-grams, if there are any and the `target` matrix answers."""
        return self._subwords if self.matrix == "target" else None

    @property
    def imported(self) -> bool:
        """Whether another tool made these vectors, so that how their text was tokenized is not known."""
        return self.origin.kind in (IMPORTED, FASTTEXT)

    @override
    def word_vectors(self) -> Self:
        return self

    def using(self, matrix: str) -> Self:
        """Choose which vectors answer queries.

        Args:
            matrix: `target`, `context` or `sum`.

        Returns:
            The same model, answering from that matrix.

        Raises:
            OptionError: If it has no such matrix.
        """
        other = type(self)(
            self.tokenizer, self.vocabulary, self.origin, self.target, self.context, matrix, self._subwords
        )
        other.directory = self.directory
        return other

    def __repr__(self) -> str:
        return f"<WordVectors: {len(self):,} words, {self.dim} dimensions, {self.origin.kind}>"

    def __len__(self) -> int:
        return len(self.vocabulary)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: str | int) -> bool:
        return self.find(word) is not None or self._from_subwords(str(word)) is not None

    def __getitem__(self, words: Any) -> np.ndarray:
        vectors, _ = self._look_up([str(words)] if is_word(words) else as_words(words))
        return vectors[0] if is_word(words) else vectors

    def _look_up(self, words: list[str]) -> tuple[np.ndarray, list[int | None]]:
        """The words' vectors, and their rows. A word that was built from subwords has no row."""
        rows = self.find_all(words)
        vectors = self.vectors[[row or 0 for row in rows]]
        for place, row in enumerate(rows):
            if row is None:
                built = self._from_subwords(words[place])
                if built is None:
                    raise self.unknown(words[place])
                vectors[place] = built
        return vectors, rows

    def _from_subwords(self, word: str) -> np.ndarray | None:
        if not (self.subwords and word):
            return None
        vectors, has_parts = self.subwords.vectors(self.tokenizer.normalize([word]))
        return vectors[0] if has_parts[0] else None

    def index(self, word: str | int) -> int:
        """Find a word's row.

        Args:
            word: The word.

        Returns:
            Its place in `words` and in `vectors`.

        Raises:
            UnknownWordError: If it is not in the vocabulary.
        """
        row = self.find(word)
        if row is None:
            raise self.unknown(str(word))
        return row

    def unknown(self, word: str) -> UnknownWordError:
        """Explain why a word has no vector.

        Args:
            word: The word.

        Returns:
            The error to raise. It shows how the tokenizer splits the word, and suggests near spellings.
        """
        message = f"{word!r:.{_LONGEST_QUOTED}} is not in the vocabulary."
        start = word[:_LONGEST_QUOTED]
        (tokens,) = self.tokenize([start])
        if len(tokens) > 1:
            message += f" The tokenizer splits it: {' | '.join(tokens)}."
        if near := near_spellings(start, self.words):
            message += f" Did you mean {', '.join(near)}?"
        return UnknownWordError(message)

    @points_to_our_names
    def most_similar(
        self, positive: Query | Iterable[Query] = (), negative: Query | Iterable[Query] = (), top: int = 10
    ) -> Neighbours:
        """Find the words nearest to a word, or to a sum of words, by cosine.

        Args:
            positive: Words or vectors to add. A word's vector is first scaled to length one.
            negative: Words or vectors to subtract.
            top: How many to return.

        Returns:
            Pairs of a word and its cosine, nearest first, without the words that were given.

        Raises:
            UnknownWordError: If a word has no vector.
            OptionError: If nothing is given, or a vector is not `dim` finite numbers.
        """
        added = self._as_terms(positive)
        subtracted = self._as_terms(negative)
        if not added and not subtracted:
            raise OptionError("most_similar needs at least one word or vector.")
        query = np.zeros(self.dim, np.float32)
        for term in added:
            query += self._as_vector(term)
        for term in subtracted:
            query -= self._as_vector(term)
        given = self.find_all([term for term in added + subtracted if isinstance(term, str)])
        return self._nearest(query[None], [given], top)[0]

    def _as_terms(self, side: Any) -> list[Any]:
        """Words and vectors. Integers are ids, unless there are `dim` of them and not all are in the vocabulary."""
        terms = [side] if is_word(side) else list(side)
        is_vector = bool(terms) and isinstance(terms[0], float | int | np.number)
        if is_vector and all(map(is_word, terms)):
            is_vector = not is_word(side) and len(terms) == self.dim and None in self.find_all(terms)
        return [terms] if is_vector else [str(term) if is_word(term) else term for term in terms]

    def _as_vector(self, term: Any) -> np.ndarray:
        if isinstance(term, str):
            return unit(self[term])
        if np.shape(term) != (self.dim,) or not np.isfinite(term).all():
            raise OptionError(f"a query is a word or {self.dim} finite numbers, not {term!r:.60}.")
        return np.asarray(term, np.float32)

    def neighbours(self, words: Iterable[str], top: int = 10) -> list[Neighbours]:
        """Find the nearest words to each of many words, much faster than one at a time.

        Args:
            words: The words.
            top: How many to find for each.

        Returns:
            What `most_similar` gives for each word.

        Raises:
            UnknownWordError: If a word has no vector.
        """
        vectors, rows = self._look_up(as_words(words))
        return self._nearest(vectors, [[row] for row in rows], top)

    def _nearest(self, queries: np.ndarray, given: Sequence[Sequence[int | None]], top: int) -> list[Neighbours]:
        """Each query's neighbours, without the rows of the words that it was given."""
        check_top(top)
        excluded = [[row for row in rows if row is not None] for rows in given]
        rows, cosines = nearest(self.units, queries, excluded, top)
        pairs = list(zip(self.named(rows.ravel()), cosines.ravel().tolist(), strict=True))
        width = rows.shape[1]
        counts = np.count_nonzero(cosines > -np.inf, axis=1).tolist()
        return [pairs[query * width : query * width + count] for query, count in enumerate(counts)]

    def analogy(self, a: str, b: str, c: str, top: int = 10) -> Neighbours:
        """Answer "A is to B as C is to what?" with the words nearest to B - A + C.

        Args:
            a: A word, such as `he`.
            b: Its counterpart, such as `him`.
            c: The word whose counterpart is wanted, such as `she`.
            top: How many to return.

        Returns:
            Pairs of a word and its cosine, nearest first, without the three that were given.

        Raises:
            UnknownWordError: If a word has no vector.
        """
        return self.most_similar([b, c], [a], top)

    def similarity(self, first: str, second: str) -> float:
        """Measure how alike two words are.

        Args:
            first: One word.
            second: The other.

        Returns:
            The cosine of their vectors, from -1 to 1.

        Raises:
            UnknownWordError: If a word has no vector.
        """
        return float(unit(self[first]) @ unit(self[second]))

    def odd_one_out(self, words: Iterable[str]) -> str:
        """Find the word that does not belong with the others.

        Args:
            words: Three or more words.

        Returns:
            The one that lies furthest from the mean direction of them all.

        Raises:
            UnknownWordError: If a word has no vector.
            OptionError: If there are fewer than three.
        """
        words = as_words(words)
        if len(words) < 3:
            raise OptionError("an odd one out needs at least three words.")
        units = unit(self[words])
        return words[int(np.argmin(units @ units.mean(axis=0)))]

    def embed(self, texts: Data) -> np.ndarray:
        """Give each text a vector.

        Args:
            texts: A list of strings, or any other source.

        Returns:
            `[texts, dim]`: the mean vector of each text's known words, or zeros if it has none.
        """
        means, _ = self.embed_and_count(texts)
        return means

    def embed_and_count(self, texts: Data) -> tuple[np.ndarray, np.ndarray]:
        """Give each text a vector, and tell how much of the text it stands for.

        Args:
            texts: A list of strings, or any other source.

        Returns:
            What `embed` gives, and the number of known words in each text, `[texts]`.
        """
        means, known = zip(*self.in_batches(self._embed, texts), strict=True)
        return np.concatenate(means), np.concatenate(known)

    def _embed(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        tokens = split_records(self.tokenizer, texts)
        return mean_vectors(tokens, len(texts), self.vocabulary, self.vectors, self.subwords)

    def aligned_to(self, other: WordVectors) -> Self:
        """Rotate these vectors into another model's space, by the words that the two share.

        A vector of the result can be compared with one of `other`. Within the model, no cosine changes.

        Args:
            other: Vectors of the same dimension.

        Returns:
            A new model with the same words and tokenizer, whose matrices and subwords are all rotated. Its
            `metrics["alignment"]` holds the number of `shared_words` and their `mean_distance`, as in `most_moved`.

        Raises:
            DataError: If the dimensions differ, or no word is shared.

        Examples:
            >>> old = WordVectors.from_arrays(["tea", "ship", "sloop"], [[1, 0], [0, 1], [0, 2]])
            >>> new = WordVectors.from_arrays(["tea", "ship"], [[0, 1], [1, 0]])
            >>> new.most_similar(old.aligned_to(new)["sloop"], top=1)
            [('ship', 1.0)]
        """
        alignment = self._alignment(other)
        shared = len(alignment.rows)
        if shared < self.dim:
            log.warning(
                "the models share only %d words, too few to settle a rotation in %d dimensions", shared, self.dim
            )
        measures = {"shared_words": shared, "mean_distance": float(alignment.distances.mean())}
        origin = Origin(
            self.origin.kind, self.origin.options, self.metrics | {"alignment": measures}, self.origin.sources
        )
        target = self.target @ alignment.rotation
        context = None if self.context is None else self.context @ alignment.rotation
        subwords = None if self._subwords is None else self._subwords.rotated(alignment.rotation)
        return type(self)(self.tokenizer, self.vocabulary, origin, target, context, self.matrix, subwords)

    def most_moved(self, other: WordVectors, top: int = 10, min_count: int = MOVED_MIN_COUNT) -> Neighbours:
        """Find the shared words whose vectors differ most between two models, once they are aligned.

        Args:
            other: Vectors of the same dimension. They need not be aligned already.
            top: How many to return.
            min_count: Leave out words that either model saw fewer times, because those move by chance. Imported
                vectors that have no counts leave out none.

        Returns:
            Pairs of a word and its distance, which is 1 - the cosine of its two vectors, furthest first.

        Raises:
            DataError: If the dimensions differ, or no word is shared.
        """
        check_top(top)
        alignment = self._alignment(other)
        is_common = self._seen(alignment.rows, min_count) & other._seen(alignment.other_rows, min_count)
        rows = alignment.rows[is_common]
        distances = alignment.distances[is_common]
        furthest = highest(distances, top)
        return list(zip(self.named(rows[furthest]), distances[furthest].tolist(), strict=True))

    def _alignment(self, other: WordVectors) -> Alignment:
        if not isinstance(other, WordVectors):
            raise OptionError(f"expected WordVectors, not {other!r:.60}. For a path, use WordVectors.load.")
        return align(self.units, other.units, other.find_all(self.words))

    def _seen(self, rows: np.ndarray, times: int) -> np.ndarray:
        counts = self.vocabulary.counts
        return (counts[rows] >= times) | (not counts.any())

    def as_layer(self, *, trainable: bool = False, keep_unknown: bool = False, length: int | None = None) -> Any:
        """Make a Keras layer from raw strings to sequences of vectors, padded and masked.

        Args:
            trainable: Whether training changes the layer's copy of the vectors.
            keep_unknown: Whether a token that has no vector gets a step of zeros, so that the steps are those of
                `tokenize`, as a tagger needs. Otherwise it is left out.
            length: The number of steps to cut or pad each text to. By default it is that of the batch's longest.

        Returns:
            A `layers.TextVectors`, from strings `[n]` to `[n, length, dim]`.

        Examples:
            >>> vectors = WordVectors.from_arrays(["tea"], np.ones((1, 1)))
            >>> vectors.as_layer(keep_unknown=True, length=3)(["hot tea"]).numpy().tolist()
            [[[0.0], [1.0], [0.0]]]
        """
        from keras_nlp_basics.layers import TextVectors

        return TextVectors.from_arrays(
            self.vocabulary.words,
            self.vectors,
            self.subwords if isinstance(self.subwords, Subwords) else None,  # fastText's hashes have no layer.
            tokenizer=self.tokenizer,
            trainable=trainable,
            keep_unknown=keep_unknown,
            length=length,
        )

    @classmethod
    @override
    def _read(cls, directory: ModelDirectory, tokenizer: Tokenizer, vocabulary: Vocabulary, origin: Origin) -> Self:
        target = directory.array("target", np.float32, len(vocabulary), None)
        context = directory.array("context", np.float32, *target.shape) if directory.has("context.npy") else None
        subwords = None
        if directory.has("subwords.npy"):
            features = read_features(directory, vocabulary)
            subwords = Subwords(features, directory.array("subwords", np.float32, len(features), target.shape[1]))
        with directory.reading(MANIFEST):
            return cls(tokenizer, vocabulary, origin, target, context, directory.manifest["matrix"], subwords)

    @override
    def _write(self, folder: Path) -> dict[str, Any]:
        np.save(folder / "target.npy", self.target)
        if self.context is not None:
            np.save(folder / "context.npy", self.context)
        described = {"dim": self.dim, "matrix": self.matrix}
        if isinstance(self._subwords, Subwords):
            np.save(folder / "subwords.npy", self._subwords.table)
            described |= write_features(folder, self._subwords.features)
        return described

    @override
    def _graph(self) -> Any:
        from keras_nlp_basics.export.word_vectors import WordVectorsGraph

        assert not isinstance(self.subwords, HashedNgrams)
        return WordVectorsGraph(self.tokenizer, self.vocabulary.words, self.vectors, self.subwords)
