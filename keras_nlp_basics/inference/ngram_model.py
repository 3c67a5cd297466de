"""A count model."""

import struct
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self, Unpack, override

import numpy as np

from keras_nlp_basics.config.keywords import ReadingOptions
from keras_nlp_basics.config.reading import ReadingConfig
from keras_nlp_basics.config.signatures import takes_options
from keras_nlp_basics.config.sizes import parse_size
from keras_nlp_basics.errors import OptionError
from keras_nlp_basics.inference.folder_size import folder_size
from keras_nlp_basics.inference.language_model import LanguageModel, Opening, Surprisals, UnknownWord
from keras_nlp_basics.inference.origin import Origin
from keras_nlp_basics.inference.record_scores import Scores
from keras_nlp_basics.kernels.binding import bind
from keras_nlp_basics.kernels.line_score import add_up_records, line_surprisals, score_line, score_records
from keras_nlp_basics.kernels.ngram_scores import KENLM_PROBING, Tables, log10_backoffs, score_last, score_tokens
from keras_nlp_basics.ngrams.tables import next_word_probabilities, to_log10, token_scores
from keras_nlp_basics.ngrams.trie import TOP_ROW, Trie, trie_of
from keras_nlp_basics.reading.files import PathLike
from keras_nlp_basics.reading.sources import Data
from keras_nlp_basics.reading.texts import has_token_lists
from keras_nlp_basics.storage.directory import ModelDirectory
from keras_nlp_basics.storage.ngram_files import read_tables, write_tables
from keras_nlp_basics.text.lines import lines_of
from keras_nlp_basics.text.sentences import END, MARKS, START
from keras_nlp_basics.text.tokenizer import SPELT_OUT, Tokenizer
from keras_nlp_basics.text.tokens import utf8
from keras_nlp_basics.text.vocabulary import Vocabulary
from keras_nlp_basics.text.written_words import writable

IMPORTED = "imported-ngram"
_ID = struct.Struct("i")
# What the manifest gains after the n-grams have been fitted in.
_REPORT_BYTES = 300
_REPORT_BYTES_AN_ORDER = 80
_LONGEST_QUICK_TEXT = 10_000  # characters


class NgramModel(LanguageModel):
    """A language model that lists n-grams. Its memory is the ids of the last few words, packed as bytes.

    Args:
        tokenizer: How it splits text.
        vocabulary: The words that it knows.
        origin: How it came about.
        tables: Its n-grams.
    """

    threads = None
    _largest_batch = 1 << 22  # The longer each step runs, the more of its tables it finds in the processor's cache.

    def __init__(self, tokenizer: Tokenizer, vocabulary: Vocabulary, origin: Origin, tables: Tables) -> None:
        super().__init__(tokenizer, vocabulary, origin)
        self.tables = tables

    @property
    @override
    def order(self) -> int:
        return len(self.tables.layout)

    @cached_property
    def trie(self) -> Trie:
        """The n-grams, in a form that can list them. KenLM's probing layout has none, and raises `DataError`."""
        return trie_of(self.tables)

    @override
    def log10_probabilities(self, ids: np.ndarray, opening: Opening = "mark") -> np.ndarray:
        logs, _ = token_scores(self.tables, ids, from_start=opening != "nothing")
        return logs

    @override
    def log10_floors(self, ids: np.ndarray, places: np.ndarray, opening: Opening = "mark") -> np.ndarray:
        # The floor is what the rarest word gets after contexts that it has never followed.
        ids = np.ascontiguousarray(ids, np.int32)
        return self._least_log10_unigram + log10_backoffs(self.tables, ids, places, opening != "nothing")

    @cached_property
    def _least_log10_unigram(self) -> float:
        with np.errstate(divide="ignore"):
            return np.log10(np.delete(self.distribution(b""), START).min())

    @override
    def _score_ids(
        self, ids: np.ndarray, lines: np.ndarray, bos: bool, eos: bool, unknown_at_most: float
    ) -> tuple[Scores, np.ndarray]:
        if unknown_at_most != 1:
            return super()._score_ids(ids, lines, bos, eos, unknown_at_most)
        # These are the sums of the single calls, so that a record has one score to the last bit, in any batch.
        values, _ = score_tokens(self.tables, ids, bos)
        sums = Scores(*add_up_records(self.tables, ids, values, lines, eos), lines)
        return sums, to_log10(self.tables, values)

    @override
    def _measure_batch(self, texts: list[str], bos: bool, eos: bool, unknown_at_most: float) -> Scores:
        if unknown_at_most != 1 or self.tokenizer.phrases or has_token_lists(texts):
            return super()._measure_batch(texts, bos, eos, unknown_at_most)
        # One call takes Python's lock back only once, so threads do not wait for each other.
        text, line_counts = lines_of(texts)
        return Scores(*self._score_records(utf8(text), line_counts, bos, eos), line_counts)

    @override
    def score(self, texts: Data, *, marks: bool = True, bos: bool = True, eos: bool = True) -> np.ndarray:
        text: Any = texts[0] if type(texts) is list and len(texts) == 1 else None
        if not self._takes_one_call(text):
            return super().score(texts, marks=marks, bos=bos, eos=eos)
        scores = np.empty(1)
        scores[0], _ = self._score_line(utf8(text + "\n"), marks and bos, marks and eos)
        return scores

    @override
    def measure_one(self, text: str) -> tuple[float, int]:
        if not self._takes_one_call(text):
            return super().measure_one(text)
        return self._score_line(utf8(text + "\n"), True, True)

    @override
    def measure_tokens(
        self, texts: Data, *, marks: bool = True, bos: bool = True, eos: bool = True
    ) -> tuple[Scores, list[Surprisals]]:
        text: Any = texts[0] if type(texts) is list and len(texts) == 1 else None
        if not self._takes_one_call(text):
            return super().measure_tokens(texts, marks=marks, bos=bos, eos=eos)
        eos = marks and eos
        spelt, bits, unknown, total = self._line_surprisals(utf8(text + "\n"), marks and bos, eos)
        words = self.tokenizer.show(spelt.tobytes().decode().split("\n")[:-1])
        for place in unknown.tolist():
            words[place] = UnknownWord(words[place])
        if eos:
            words.append(MARKS[END])
        scores = Scores(np.array([total]), np.array([len(words)]), np.array([len(unknown)]), np.array([1]))
        return scores, [(words, bits.tolist())]

    def _takes_one_call(self, text: Any) -> bool:
        is_short_line = type(text) is str and len(text) <= _LONGEST_QUICK_TEXT and "\n" not in text and "\r" not in text
        return is_short_line and not self.tokenizer.phrases

    @cached_property
    def _score_line(self) -> Callable[[bytes, bool, bool], tuple[float, int]]:
        return bind(score_line, (self._line_reader, self.tables), like=(b"", True, True))

    @cached_property
    def _score_records(self) -> Callable[[bytes, np.ndarray, bool, bool], tuple[np.ndarray, np.ndarray, np.ndarray]]:
        return bind(score_records, (self._line_reader, self.tables), like=(b"", np.empty(0, np.int64), True, True))

    @cached_property
    def _line_surprisals(self) -> Callable[[bytes, bool, bool], tuple[np.ndarray, np.ndarray, np.ndarray, float]]:
        model = self._line_reader, self.tables, float(self._least_log10_unigram)
        return bind(line_surprisals, model, like=(b"", True, True))

    @cached_property
    def _score_last(self) -> Callable[[bytes], tuple[float, int, int]]:
        return bind(score_last, self.tables, like=(b"",))

    @cached_property
    def _packed_ids(self) -> dict[str | int, bytes]:
        return dict(zip(self.vocabulary.words, map(_ID.pack, range(len(self.vocabulary))), strict=True))

    @override
    def probability(self, memory: bytes, word: int) -> float:
        log10_probability, _, _ = self._score_last(memory + _ID.pack(word))
        return 10**log10_probability

    @override
    def step(self, memory: bytes, word: str | int) -> tuple[float, int, bytes]:
        ngram = memory + (self._packed_ids.get(word) or _ID.pack(self.id_of(word)))
        log10_probability, length, forgotten = self._score_last(ngram)
        return log10_probability, length, ngram[forgotten:]

    @override
    def advance(self, memory: bytes | None, ids: Sequence[int]) -> bytes:
        ngram = (memory or b"") + np.array(ids[-self.order :], np.int32).tobytes()
        if not ngram:
            return ngram
        _, _, forgotten = self._score_last(ngram)
        return ngram[forgotten:]

    @override
    def distribution(self, memory: bytes) -> np.ndarray:
        return next_word_probabilities(self.tables, np.frombuffer(memory, np.int32))

    @takes_options(ReadingConfig)
    def shrink(self, size: int | str, data: Data | None = None, **reading: Unpack[ReadingOptions]) -> Self:
        """Make a model whose whole folder fits into a size, by dropping the n-grams that matter least.

        Args:
            size: In bytes, or with a unit, as in `20M`.
            data: Held-out text on which to measure the cost. It does not change the result.
            **reading: How to read it.

        Returns:
            A model of the same words, perhaps of a lower order. `metrics["shrunk"]` says what was lost.

        Raises:
            OptionError: If the words alone do not fit.
            DataError: If the model is in KenLM's probing layout.

        >>> import keras_nlp_basics as knb
        >>> lm = knb.train_language_model([f"tea for {number}" for number in range(1000)], order=3)
        >>> small = lm.shrink("100K")
        >>> small.metrics["shrunk"]["ngrams_after"] < small.metrics["shrunk"]["ngrams_before"]
        True
        """
        from keras_nlp_basics.ngrams.pruning import prune

        size = parse_size(size)
        report: dict[str, float] = {"ngrams_before": sum(self.trie.counts())}
        origin = Origin(self.origin.kind, self.origin.options, {}, self.origin.sources)
        unigrams = Trie([self.trie.rows(0)[["word", "share"]].astype(TOP_ROW)], interpolated=False).to_tables()
        least = folder_size(type(self)(self.tokenizer, self.vocabulary, origin, unigrams))
        least += _REPORT_BYTES + _REPORT_BYTES_AN_ORDER * self.order
        if size < least:
            raise OptionError(
                f"--size must be at least {least:,} bytes, which the model's {len(self.vocabulary):,} words need. "
                "For less, train again with --max-vocabulary."
            )
        held_out = [] if data is None else list(self.read(data, **reading))

        room = size - least + unigrams.cells.nbytes
        tables = self.tables if self.tables.cells.nbytes <= room else prune(self.tables, room)
        small = type(self)(self.tokenizer, self.vocabulary, origin, tables)
        counts = small.trie.counts()
        report["ngrams_after"] = sum(counts)
        if held_out:
            report["perplexity_before"] = self.evaluate_ids(held_out)["perplexity"]
            report["perplexity_after"] = small.evaluate_ids(held_out)["perplexity"]
        origin.metrics = {"ngrams": counts, "shrunk": report}
        return small

    @override
    def scorer(self) -> Any:
        trie = self.trie  # If there is none, say so before TensorFlow loads.
        from keras_nlp_basics.layers import NgramScorer

        return NgramScorer.from_trie(trie)

    @override
    def version_to_write(self, path: PathLike, export: bool | None = None) -> int | None:
        if self.tables.form == KENLM_PROBING and not export:
            return None
        return super().version_to_write(path, export)

    @override
    def _export_as(self, path: Path, format: str, spaces_as: str | None) -> None:
        if format != "arpa":
            super()._export_as(path, format, spaces_as)
            return
        from keras_nlp_basics.storage.arpa_writer import write_arpa

        words = self.words
        if self.tokenizer.name == "characters":
            words = [SPELT_OUT.get(word, word) for word in words]
        write_arpa(path, writable(words, format, spaces_as), self.trie)

    @classmethod
    @override
    def _read(cls, directory: ModelDirectory, tokenizer: Tokenizer, vocabulary: Vocabulary, origin: Origin) -> Self:
        return cls(tokenizer, vocabulary, origin, read_tables(directory, len(vocabulary)))

    @override
    def _write(self, folder: Path) -> dict[str, Any]:
        return write_tables(folder, self.tables)
