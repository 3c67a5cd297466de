"""A corpus as token ids on disk, so that text is read once and memory does not follow its size."""

import zlib
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Protocol, Unpack, runtime_checkable

import numpy as np

from keras_nlp_basics.config import CorpusConfig
from keras_nlp_basics.config.keywords import ReadingOptions
from keras_nlp_basics.config.reading import ReadingConfig
from keras_nlp_basics.config.signatures import takes_options
from keras_nlp_basics.config.word_vectors import WordVectorConfig
from keras_nlp_basics.corpus.collocations import learn_phrases
from keras_nlp_basics.corpus.id_file import IdFile, renumber
from keras_nlp_basics.corpus.joining import joined_blocks
from keras_nlp_basics.corpus.unspaced_words import learn_unspaced_words
from keras_nlp_basics.errors import DataError, OptionError
from keras_nlp_basics.kernels.lookup import LINE_END_ID
from keras_nlp_basics.kernels.tokenize import UNKNOWN
from keras_nlp_basics.reading.reader import Reader
from keras_nlp_basics.reading.sources import Data
from keras_nlp_basics.reading.token_stream import TokenStream
from keras_nlp_basics.text.phrases import Phrases
from keras_nlp_basics.text.sentences import END, MARKS, START, UNK, with_marks
from keras_nlp_basics.text.tokenizer import Tokenizer
from keras_nlp_basics.text.tokens import Tokens
from keras_nlp_basics.text.vocabulary import TokenIndex, Vocabulary


@runtime_checkable
class HasVocabulary(Protocol):
    """Whatever turns text into ids: a `Corpus`, or a trained model."""

    tokenizer: Tokenizer
    vocabulary: Vocabulary


class Corpus:
    """Token ids, with `LINE_END_ID` after each record and `UNKNOWN_ID` for words outside the vocabulary.

    Make one with `Corpus.encode`.

    Args:
        name: What messages call the text.
        tokenizer: What split it.
        vocabulary: The words that have ids, with their counts.
        ids: The ids.
        words: The number of tokens in the text, known or not.

    >>> corpus = Corpus.encode(["a b a", "c a b"], min_count=2)
    >>> corpus.vocabulary.words, corpus.ids.read(0, 4).tolist()
    (['a', 'b'], [0, 1, 0, -2])
    """

    def __init__(self, name: str, tokenizer: Tokenizer, vocabulary: Vocabulary, ids: IdFile, words: int) -> None:
        self.name = name
        self.tokenizer = tokenizer
        self.vocabulary = vocabulary
        self.ids = ids
        self.words = words

    @classmethod
    @takes_options(ReadingConfig)
    def encode(
        cls,
        data: Data,
        *,
        like: HasVocabulary | None = None,
        tokenizer: Tokenizer | str | None = None,
        min_count: int | None = None,
        max_vocabulary: int | None = None,
        **reading: Unpack[ReadingOptions],
    ) -> "Corpus":  # `takes_options` reads this before the class exists.
        """Read a corpus, and choose its vocabulary or take another's.

        Args:
            data: Any source.
            like: An earlier corpus or a trained model, whose tokenizer and ids to use, as validation text must. The
                counts are still those of `data`.
            tokenizer: What splits the text, or its name. By default, `words`.
            min_count: How often a word must occur to get an id. By default, as in `CorpusConfig`.
            max_vocabulary: The most words to keep.
            **reading: The options of `read_texts`.

        Returns:
            The corpus.

        Raises:
            DataError: If it holds no words, or none that is frequent enough.
            OptionError: If `like` has no vocabulary, or comes with an option that it decides.

        Examples:
            >>> training = Corpus.encode(["a b a"], min_count=1)
            >>> Corpus.encode(["b z a"], like=training).ids.read(0, 3).tolist()
            [1, -1, 0]
        """
        reader = Reader.from_config(ReadingConfig.from_options(reading))
        if like is not None:
            if (tokenizer, min_count, max_vocabulary) != (None, None, None):
                raise OptionError("`like` decides the tokenizer, min_count and max_vocabulary. Leave those out.")
            return cls._encode_like(data, reader, like)
        if not isinstance(tokenizer, Tokenizer):
            tokenizer = Tokenizer(tokenizer or CorpusConfig.tokenizer)
        corpus = cls.read(TokenStream(data, reader), tokenizer)
        min_count = CorpusConfig.min_count if min_count is None else min_count
        return corpus.restricted_to(corpus.frequent_words(min_count, max_vocabulary))

    @classmethod
    def _encode_like(cls, data: Data, reader: Reader, like: HasVocabulary) -> Corpus:
        if not isinstance(like, HasVocabulary):
            raise OptionError(f"`like` must be a Corpus or a trained model, not {like!r:.60}. A path needs knb.load.")
        words = like.vocabulary.words
        has_marks = tuple(words[: len(MARKS)]) == MARKS
        # A language model was trained on each line of a record as a sentence. A `Corpus` joins them.
        source = TokenStream(data, reader, sentences=has_marks and not isinstance(like, Corpus))
        corpus = cls.from_tokens(source.name, like.tokenizer, source.tokens(like.tokenizer), None).restricted_to(words)
        return corpus.counted_as_sentences() if has_marks else corpus

    @classmethod
    def read(cls, source: TokenStream, tokenizer: Tokenizer, folder: Path | None = None) -> Corpus:
        """Read a corpus, keeping every word.

        Args:
            source: The text.
            tokenizer: What splits it. Token lists were split elsewhere, so they get `whitespace` in place of `words`.
            folder: Where the file of ids goes, or None for the system's choice.

        Returns:
            The corpus, with its words in the order in which they first occur.

        Raises:
            DataError: If it holds no words.
        """
        if source.tokenized and tokenizer.name == "words":
            tokenizer = Tokenizer("whitespace", phrases=tokenizer.phrases)
        return cls.from_tokens(source.name, tokenizer, source.tokens(tokenizer), folder)

    @classmethod
    def from_tokens(cls, name: str, tokenizer: Tokenizer, blocks: Iterable[Tokens], folder: Path | None) -> Corpus:
        """Number some tokens, keeping every word.

        Args:
            name: What messages call the text.
            tokenizer: What split it.
            blocks: Its tokens.
            folder: Where the file of ids goes, or None for the system's choice.

        Returns:
            The corpus, with its words in the order in which they first occur.

        Raises:
            DataError: If it holds no words.
        """
        index = TokenIndex()
        ids = IdFile(map(index.add, blocks), folder)
        if not index.size:
            raise DataError(f"{name} holds no words.")
        return cls(name, tokenizer, Vocabulary(index.known().words(), ids.counts), ids, int(ids.counts.sum()))

    def frequent_words(
        self, min_count: int, most: int | None = None, leave_out: Sequence[str] = (UNKNOWN,)
    ) -> list[str]:
        """Choose the words to keep.

        Args:
            min_count: How often a word must occur.
            most: The most words to keep, or None for no limit.
            leave_out: Words that are never kept.

        Returns:
            The words, most frequent first. Of equals, the one that came first in the text is first.

        Raises:
            DataError: If no word occurs so often.
        """
        counts = self.vocabulary.counts
        frequent = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= min_count)]
        words = map(self.vocabulary.words.__getitem__, frequent.tolist())
        chosen = [word for word in words if word not in leave_out][:most]
        if not chosen:
            raise DataError(
                f"no word of {self.name} occurs {min_count} times (the most frequent occurs {counts.max()} times). "
                "Lower --min-count."
            )
        return chosen

    def restricted_to(self, words: Sequence[str]) -> Corpus:
        """Renumber the corpus.

        Args:
            words: The new vocabulary: distinct tokens as they are stored.

        Returns:
            A corpus in which every other word is unknown.
        """
        new_ids = Vocabulary(words).encode(Tokens.from_words(self.vocabulary.words))
        return self.rewritten(words, (renumber(ids, new_ids) for ids in self.ids.blocks()))

    def with_phrases(
        self,
        min_count: int = CorpusConfig.min_count,
        threshold: float = WordVectorConfig.phrase_threshold,
        longest: int = WordVectorConfig.phrase_words,
    ) -> Corpus:
        """Find phrases such as `secretary_of_state`, and make one token of each.

        Args:
            min_count: How often a phrase must occur.
            threshold: The least normalised mutual information between the parts of a phrase.
            longest: The most words in a phrase.

        Returns:
            A corpus whose tokenizer joins the phrases in any other text too.

        Raises:
            OptionError: If the corpus has phrases already.

        Examples:
            >>> corpus = Corpus.encode(["Hong Kong, at last."] * 5 + ["At home, last year."] * 4).with_phrases(5, 0.9)
            >>> corpus.tokenizer.tokenize(["to Hong Kong"])
            [['to', 'hong_kong']]
        """
        if self.tokenizer.phrases and self.tokenizer.phrases.spaced:
            raise OptionError(
                f"the tokenizer of {self.name} has phrases already, and they are used. Leave out --phrases."
            )
        return self._joined(learn_phrases(self.ids, self.vocabulary, self.tokenizer, min_count, threshold, longest))

    def with_unspaced_words(self, min_count: int = CorpusConfig.min_count) -> Corpus:
        """Find the words of scripts without spaces, such as Japanese, Chinese and Thai, and make one token of each.

        Args:
            min_count: How often a word must occur.

        Returns:
            A corpus whose tokenizer joins the words in any other text too. It is this corpus if there is no such
            script, or if its tokenizer has such words already.

        Examples:
            >>> corpus = Corpus.encode(["東京。", "大阪。"] * 5).with_unspaced_words()
            >>> corpus.tokenizer.tokenize(["東京と大阪"])
            [['東京', 'と', '大阪']]
        """
        if self.tokenizer.phrases and self.tokenizer.phrases.unspaced:
            return self
        return self._joined(learn_unspaced_words(self.ids, self.vocabulary, self.tokenizer, min_count))

    def _joined(self, phrases: Phrases) -> Corpus:
        """The corpus with more phrases, which share no token with those that it has."""
        if not phrases:
            return self
        # The text may hold `new_york` as it is, and that is the same word as the phrase.
        index = TokenIndex()
        new_ids = index.add(Tokens.from_words([*self.vocabulary.words, *phrases.words]))
        blocks = (renumber(ids, new_ids) for ids in joined_blocks(self.ids, self.vocabulary, phrases))
        joined = self.rewritten(index.known().words(), blocks)
        tokenizer = self.tokenizer.with_phrases(phrases | self.tokenizer.phrases)
        tokens_saved = len(self.ids) - len(joined.ids)
        return Corpus(self.name, tokenizer, joined.vocabulary, joined.ids, self.words - tokens_saved)

    def as_sentences(self, words: Sequence[str] | None = None) -> Corpus:
        """Renumber the corpus as language models need it.

        Args:
            words: The words to keep. By default, those of the vocabulary.

        Returns:
            A corpus whose vocabulary is `<unk>`, `<s>` and `</s>`, and then those words.
        """
        return self.restricted_to(with_marks(self.vocabulary.words if words is None else words)).counted_as_sentences()

    def counted_as_sentences(self) -> Corpus:
        """Give `<unk>`, `<s>` and `</s>`, which start the vocabulary, the counts with which they are predicted.

        Returns:
            This corpus, whose counts have been changed.
        """
        typed_unknown = self.ids.counts[UNK : UNK + 1].sum()  # There are no counts at all if no word is known.
        counts = self.vocabulary.counts
        counts[UNK] = typed_unknown + self.ids.unknown
        counts[START] = 0
        counts[END] = self.ids.lines
        return self

    def shard(self, index: int, count: int) -> Corpus:
        """Take one of several stretches of about the same length.

        Args:
            index: Which to take, from 0.
            count: How many there are.

        Returns:
            A corpus with the same ids for the same words.
        """
        if count == 1:
            return self
        start = len(self.ids) * index // count
        stop = len(self.ids) * (index + 1) // count
        line_end = np.array([LINE_END_ID], np.int32)
        return self.rewritten(self.vocabulary.words, chain(self.ids.blocks(start, stop), [line_end]))

    def checksum(self) -> int:
        """Sum up the corpus, so that a resumed run can tell whether it has the same one.

        Returns:
            The CRC-32 of the words and the ids.
        """
        total = zlib.crc32("\n".join(self.vocabulary.words).encode())
        for ids in self.ids.blocks():
            total = zlib.crc32(ids.data, total)
        return total

    def rewritten(self, words: Sequence[str], blocks: Iterable[np.ndarray]) -> Corpus:
        """Make a corpus of other ids, with this one's name and tokenizer.

        Args:
            words: The new vocabulary.
            blocks: The new ids.

        Returns:
            The corpus, with its words counted anew.
        """
        ids = IdFile(blocks, self.ids.folder)
        counts = np.pad(ids.counts, (0, len(words) - len(ids.counts)))
        return Corpus(self.name, self.tokenizer, Vocabulary(words, counts), ids, self.words)
