"""What every language model answers, built on two things: each token's probability, and the next word's."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import Any, Literal, NamedTuple, Unpack

import numpy as np

from keras_nlp_basics.config.keywords import ReadingOptions
from keras_nlp_basics.config.reading import ReadingConfig
from keras_nlp_basics.config.signatures import takes_options
from keras_nlp_basics.errors import DataError
from keras_nlp_basics.inference.origin import Origin
from keras_nlp_basics.inference.record_scores import Scores, join_scores, perplexity_of
from keras_nlp_basics.inference.word_by_word import NextWordModel
from keras_nlp_basics.reading.sources import Data
from keras_nlp_basics.reading.texts import split_sentences
from keras_nlp_basics.reading.token_stream import TokenStream
from keras_nlp_basics.text.sentences import END, MARKS, START, UNK, encode_sentences
from keras_nlp_basics.text.tokenizer import Tokenizer
from keras_nlp_basics.text.tokens import Tokens
from keras_nlp_basics.text.vocabulary import Vocabulary
from keras_nlp_basics.threads import map_ahead

# What a line's first word follows: the sentence mark; nothing; or the mark and the lines before.
Opening = Literal["mark", "nothing", "running"]
Surprisals = tuple[list[str], list[float]]


class UnknownWord(str):
    """A token that is not in the model's vocabulary. It is equal to the plain string.

    >>> UnknownWord("xqzzy")
    UnknownWord('xqzzy')
    """

    def __repr__(self) -> str:
        return f"UnknownWord({super().__repr__()})"


class _Scored(NamedTuple):
    sums: Scores
    tokens: Tokens
    ids: np.ndarray
    logs: np.ndarray


class LanguageModel(NextWordModel):
    """A probability for any text. Each line is a sentence, and a record of several lines is their sum.

    Args:
        tokenizer: How it splits text.
        vocabulary: The words that it knows, of which the first are `<unk>`, `<s>` and `</s>`.
        origin: How it came about.

    Raises:
        DataError: If the vocabulary starts otherwise.

    >>> import keras_nlp_basics as knb
    >>> lm = knb.train_language_model(["hot tea", "iced tea"], order=2, smoothing="none")
    >>> lm.order, "Tea" in lm, "coffee" in lm
    (2, True, False)
    >>> 10 ** lm.score(["hot tea"]).round(7)
    array([0.5])
    """

    noun = "a language model"
    running_text = False
    threads: int | None = 1  # TensorFlow has its own.

    def __init__(self, tokenizer: Tokenizer, vocabulary: Vocabulary, origin: Origin) -> None:
        if tuple(vocabulary.words[: len(MARKS)]) != MARKS:
            raise DataError(f"the model is damaged: its vocabulary does not start with {' '.join(MARKS)}.")
        super().__init__(tokenizer, vocabulary, origin)

    def __repr__(self) -> str:
        return f"<LanguageModel: {self.origin.kind}, {len(self.vocabulary):,} words>"

    @property
    def order(self) -> int | None:
        """The most words that a probability depends on, the predicted one included. None means no limit."""
        return None

    @abstractmethod
    def log10_probabilities(self, ids: np.ndarray, opening: Opening = "mark") -> np.ndarray:
        """Score each token of some sentences.

        Args:
            ids: `[n]`, in which each sentence ends in `END`.
            opening: What a sentence's first word follows.

        Returns:
            `[n]` log10 probabilities.
        """

    @abstractmethod
    def log10_floors(self, ids: np.ndarray, places: np.ndarray, opening: Opening = "mark") -> np.ndarray:
        """Find how unlikely a word of the vocabulary can be, at some places in a text.

        Args:
            ids: `[k]`: whole sentences, each of which ends in `END`.
            places: `[n]`: positions in `ids`, in rising order.
            opening: What each sentence's first word follows.

        Returns:
            `[n]`: a lower bound on the log10 probability of every word there.
        """

    @abstractmethod
    def scorer(self) -> Any:
        """Build the part of the Keras form that reads ids.

        Returns:
            A `layers.Scorer`, with a copy of the weights.
        """

    @takes_options(ReadingConfig)
    def evaluate(self, data: Data, **reading: Unpack[ReadingOptions]) -> dict[str, Any]:
        """Measure how well the model predicts some text.

        Args:
            data: Any source, such as a path, a frame, strings or token lists.
            **reading: How to read it.

        Returns:
            `perplexity` and `perplexity_without_unknown`, and the numbers of `tokens` and of `unknown` ones.
        """
        return self.evaluate_ids(self.read(data, **reading))

    @takes_options(ReadingConfig)
    def perplexity(self, data: Data, **reading: Unpack[ReadingOptions]) -> float:
        """Give the `perplexity` of `evaluate` alone.

        Args:
            data: Any source.
            **reading: How to read it.

        Returns:
            The perplexity, with unknown words counted.
        """
        return float(self.evaluate(data, **reading)["perplexity"])

    @takes_options(ReadingConfig)
    def read(self, data: Data, **reading: Unpack[ReadingOptions]) -> Iterator[np.ndarray]:
        """Encode some text with the model's vocabulary.

        Args:
            data: Any source.
            **reading: The options of `read_texts`.

        Yields:
            Ids, in blocks of whole sentences; for running text, in one block.

        Raises:
            DataError: If there is no text.
        """
        source = TokenStream(data, self.reader(**reading), sentences=True)
        blocks = (
            encode_sentences(self.vocabulary, tokens) for tokens in source.tokens(self.tokenizer, whole_lines=True)
        )
        if (first := next(blocks, None)) is None:
            raise DataError(f"{source.name} is empty.")
        yield np.concatenate([first, *blocks]) if self.running_text else first
        yield from blocks

    def evaluate_ids(self, blocks: Iterable[np.ndarray]) -> dict[str, Any]:
        """Evaluate text that is already ids.

        Args:
            blocks: What `read` yields.

        Returns:
            What `evaluate` does.
        """

        def sums(ids: np.ndarray) -> np.ndarray:
            logs = self.log10_probabilities(ids, "running" if self.running_text else "mark")
            known = ids != UNK
            return np.array([[logs.sum(), logs.sum(where=known)], [len(ids), np.count_nonzero(known)]])

        logs, tokens = np.sum(list(map_ahead(sums, blocks, self.threads)), axis=0)
        with_unknown, without = perplexity_of(logs, tokens).tolist()
        return {
            "perplexity": with_unknown,
            "perplexity_without_unknown": without,
            "tokens": int(tokens[0]),
            "unknown": int(tokens[0] - tokens[1]),
        }

    def _scored(self, texts: list[str], bos: bool, eos: bool, unknown_at_most: float = 1.0) -> _Scored:
        tokens, lines = split_sentences(self.tokenizer, texts)
        ids = encode_sentences(self.vocabulary, tokens)
        sums, logs = self._score_ids(ids, lines, bos, eos, unknown_at_most)
        return _Scored(sums, tokens, ids, logs)

    def _score_ids(
        self, ids: np.ndarray, lines: np.ndarray, bos: bool, eos: bool, unknown_at_most: float
    ) -> tuple[Scores, np.ndarray]:
        """The sums of records that have these numbers of lines, and each token's log10 probability."""
        logs = self.log10_probabilities(ids, "mark" if bos else "nothing")
        unknown = ids == UNK
        logs[unknown] = np.minimum(logs[unknown], np.log10(unknown_at_most))

        ends = ids == END
        line_starts = np.append(0, np.flatnonzero(ends) + 1)
        starts = line_starts[np.cumsum(lines) - lines]
        counted = np.diff(starts, append=len(ids))
        if not eos:
            logs[ends] = 0
            counted -= lines
        return Scores(np.add.reduceat(logs, starts), counted, np.add.reduceat(unknown, starts), lines), logs

    def _measure_batch(self, texts: list[str], bos: bool, eos: bool, unknown_at_most: float) -> Scores:
        return self._scored(texts, bos, eos, unknown_at_most).sums

    def measure(
        self,
        texts: Data,
        *,
        marks: bool = True,
        bos: bool = True,
        eos: bool = True,
        unknown_at_most: float = 1.0,
    ) -> Scores:
        """Score each record, and count what is in it.

        Args:
            texts: The records.
            marks: False turns off both `bos` and `eos`, for fragments.
            bos: Whether each line begins a sentence.
            eos: Whether each line ends one.
            unknown_at_most: Caps the probability of an unknown word. A model that saw many gives `<unk>` a high one.

        Returns:
            Arrays with an entry for each record.
        """

        def measured(batch: list[str]) -> Scores:
            return self._measure_batch(batch, marks and bos, marks and eos, unknown_at_most)

        return join_scores(self.in_batches(measured, texts, self.threads))

    def measure_one(self, text: str) -> tuple[float, int]:
        """Score one record, without the arrays of `measure`, which can take longer than the model.

        Args:
            text: The record.

        Returns:
            Its log10 probability, and its number of tokens.
        """
        scores = self.measure([text])
        return scores.log10_probability.item(), scores.tokens.item()

    def score(self, texts: Data, *, marks: bool = True, bos: bool = True, eos: bool = True) -> np.ndarray:
        """Score each record.

        Args:
            texts: The records.
            marks: False turns off both `bos` and `eos`, for fragments.
            bos: Whether each line begins a sentence.
            eos: Whether each line ends one.

        Returns:
            `[records]` log10 probabilities.
        """
        return self.measure(texts, marks=marks, bos=bos, eos=eos).log10_probability

    def surprisal(
        self, texts: Data, *, marks: bool = True, bos: bool = True, eos: bool = True
    ) -> list[list[tuple[str, float]]]:
        """Find how unexpected each token is.

        `<unk>` stands for all rare words together, so it is often likely. One unknown word is not: it gets the
        surprisal of the least likely word in its place. `score` still counts it as `<unk>`, as other tools do.

        Args:
            texts: The records.
            marks: False turns off both `bos` and `eos`, for fragments.
            bos: Whether each line begins a sentence.
            eos: Whether each line ends one.

        Returns:
            For each record, pairs of a token and its bits. A token that the model lacks is an `UnknownWord`.
        """
        _, records = self.measure_tokens(texts, marks=marks, bos=bos, eos=eos)
        return [list(zip(*record, strict=True)) for record in records]

    def measure_tokens(
        self, texts: Data, *, marks: bool = True, bos: bool = True, eos: bool = True
    ) -> tuple[Scores, list[Surprisals]]:
        """Do the work of `measure` and of `surprisal` at once.

        Args:
            texts: The records.
            marks: False turns off both `bos` and `eos`, for fragments.
            bos: Whether each line begins a sentence.
            eos: Whether each line ends one.

        Returns:
            The records' scores; and for each record, a list of its tokens and a list of their surprisals in bits.
        """
        bos = marks and bos
        eos = marks and eos

        def measured(batch: list[str]) -> tuple[Scores, list[Surprisals]]:
            sums, tokens, ids, logs = self._scored(batch, bos, eos)
            is_typed_mark = np.isin(self.vocabulary.encode(tokens), (START, END))
            strings = self.tokenizer.strings(tokens, MARKS[END])[~is_typed_mark]
            unknown = np.flatnonzero(ids == UNK)
            if len(unknown):
                strings[unknown] = np.frompyfunc(UnknownWord, 1, 1)(strings[unknown])
                logs[unknown] = self.log10_floors(ids, unknown, "mark" if bos else "nothing")
            counted = eos | (ids != END)
            words = strings[counted].tolist()
            bits = (logs[counted] / -np.log10(2)).tolist()
            bounds = pairwise([0, *np.cumsum(sums.tokens).tolist()])
            return sums, [(words[start:stop], bits[start:stop]) for start, stop in bounds]

        sums, records = zip(*self.in_batches(measured, texts, self.threads), strict=True)
        return join_scores(sums), list(chain.from_iterable(records))

    def _graph(self) -> Any:
        from keras_nlp_basics.export.language_models import LanguageGraph

        return LanguageGraph(self.tokenizer, self.vocabulary.words, self.scorer())
