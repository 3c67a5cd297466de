"""The one tokenizer, used in training and in queries. `layers.graph_tokenizer` is its graph form."""

import math
import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from keras_nlp_basics.errors import DataError, OptionError
from keras_nlp_basics.kernels.lookup import SPARE_BYTES
from keras_nlp_basics.kernels.tokenize import NOT_UTF8, UNKNOWN, order_marks, split
from keras_nlp_basics.text.code_points import CodePointTable, code_point_table
from keras_nlp_basics.text.lines import as_lines
from keras_nlp_basics.text.phrases import Phrases
from keras_nlp_basics.text.saved_tables import table_from_json, table_to_json
from keras_nlp_basics.text.spacing import join_words
from keras_nlp_basics.text.tokens import Tokens
from keras_nlp_basics.text.vocabulary import TokenIndex
from keras_nlp_basics.text.word_rules import KATAKANA, UNSPACED

NAMES = ("words", "whitespace", "characters")
SPELT_OUT = {" ": "<space>", "\t": "<tab>", "\r": "<cr>", "\v": "<vt>", "\f": "<ff>"}
_LONGEST_CHARACTER = 4  # in bytes of UTF-8
_NO_SPANS = np.empty((0, 2), np.int64)


class Tokenizer:
    """Splits text into tokens.

    Args:
        name: `words`, `whitespace` or `characters`.
        keep_case: Whether `words` leaves capitals as they are. The others always do.
        phrases: Runs of tokens to join into one.
        table: The rules that a model saved. By default, today's rules for `name`.

    Raises:
        OptionError: If there is no tokenizer of that name.

    >>> Tokenizer().tokenize(["Naïve, isn't it? Ask @ada by 9:30."])
    [['naïve', ',', "isn't", 'it', '?', 'ask', '@ada', 'by', '9:30', '.']]
    """

    def __init__(
        self,
        name: str = "words",
        keep_case: bool = False,
        phrases: Phrases | None = None,
        table: CodePointTable | None = None,
    ) -> None:
        if name not in NAMES:
            raise OptionError(f"--tokenizer must be one of {', '.join(NAMES)}, not {name!r}.")
        self.name = name
        self.keep_case = keep_case or name != "words"
        self.phrases = phrases or None
        self.table = table or code_point_table(name, not self.keep_case)
        # Room for every code point to be a token, with a byte after it.
        self.most_bytes_out = math.ceil((_LONGEST_CHARACTER + 1) * self.table.growth)

    def with_phrases(self, phrases: Phrases | None) -> Tokenizer:
        """Make a tokenizer with the same rules and other phrases.

        Args:
            phrases: The new phrases, or None for none.

        Returns:
            The new tokenizer.
        """
        return Tokenizer(self.name, self.keep_case, phrases, self.table)

    def get_config(self) -> dict[str, Any]:
        """Write the whole definition as JSON values, for a Keras layer to keep.

        Returns:
            What `from_config` takes.
        """
        return {
            "name": self.name,
            "keep_case": self.keep_case,
            "phrases": self.phrases.to_json() if self.phrases else [],
            "table": table_to_json(self.table),
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Tokenizer:
        """Rebuild a tokenizer.

        Args:
            config: What `get_config` returned.

        Returns:
            A tokenizer that gives the same tokens.

        Raises:
            DataError: If its table or its phrases are not valid.
        """
        table = table_from_json(config["name"], config["table"])
        return cls(config["name"], config["keep_case"], Phrases.from_json(config["phrases"]), table)

    @cached_property
    def _entries(self) -> np.ndarray:
        return self.table.entries()

    @cached_property
    def rules(self) -> tuple[Any, ...]:
        """The arguments that `kernels.tokenize.split` takes after its text and its outputs."""
        table = self.table
        spellings = (table.replacements, table.ascii_spellings, table.plain_spellings)
        final_sigma = not self.keep_case
        return self._entries, *spellings, *table.automaton, final_sigma, table.drops_dot_after_i

    def split(self, lines: bytes) -> Tokens:
        """Tokenize many lines, without making a Python string of any token.

        Args:
            lines: UTF-8, in which every line ends with a newline.

        Returns:
            The tokens as they are stored, with an empty one after each line.

        Raises:
            DataError: If the bytes are not UTF-8, or the last line has no newline.
        """
        tokens = self._split_before_phrases(lines, _NO_SPANS)
        return self.phrases.join(tokens) if self.phrases else tokens

    def _split_before_phrases(self, lines: bytes, spans: np.ndarray) -> Tokens:
        if lines and not lines.endswith(b"\n"):
            raise DataError("the last line to tokenize has no newline.")
        text = np.empty(len(lines) * self.most_bytes_out + SPARE_BYTES, np.uint8)  # Pages never written cost nothing.
        bounds = np.empty(len(lines) + 1, np.int64)
        bounds[0] = -1
        size, count, unordered = split(np.frombuffer(lines, np.uint8), text, bounds[1:], spans, *self.rules)
        if size == NOT_UTF8:
            line = Tokens(text, bounds[: count + 1]).line_ends().size + 1
            raise DataError(f"line {line} of the text to tokenize is not UTF-8. Decode it, and encode it as UTF-8.")
        if unordered:
            order_marks(text[:size], self._entries)
        return Tokens(text[: size + SPARE_BYTES], bounds[: count + 1])

    def tokenize(self, records: Sequence[str]) -> list[list[str]]:
        """Split texts into tokens.

        Args:
            records: The texts. A line break inside one counts as a space.

        Returns:
            The tokens of each text, as they are shown.
        """
        tokens = self.split(as_lines(records))
        if len(records) == 1:  # Its tokens seldom repeat, so finding the distinct ones would not pay.
            return [self.show(tokens.words()[:-1])]
        words = self.strings(tokens).tolist()
        return [words[before + 1 : end] for before, end in pairwise([-1, *tokens.line_ends().tolist()])]

    def offsets(self, records: Sequence[str]) -> list[np.ndarray]:
        """Find where each token stands in its text.

        Args:
            records: The texts.

        Returns:
            For each text, an array `[tokens, 2]` with a row for each token that `tokenize` gives. The token was typed
            as `text[start:stop]`.

        >>> Tokenizer().offsets(["Café  ﬁne!"])[0].tolist()
        [[0, 4], [6, 9], [9, 10]]
        """
        lines = as_lines(records)
        spans = np.empty((len(lines), 2), np.int64)
        tokens = self._split_before_phrases(lines, spans)
        starts, stops = spans[: tokens.size].T
        is_line_end = np.diff(tokens.bounds) == 1
        if self.phrases:
            later = self.phrases.later_tokens(*self.phrases.find(self.phrases.parts.encode(tokens)))
            starts = np.delete(starts, later)
            stops = np.delete(stops, later - 1)
            is_line_end = np.delete(is_line_end, later)
        offsets = _in_characters(np.stack((starts, stops), axis=1), lines)

        found = []
        line_start = 0
        for record, (before, end) in zip(records, pairwise([-1, *np.flatnonzero(is_line_end).tolist()]), strict=True):
            found.append(_before_joining_lines(offsets[before + 1 : end] - line_start, record))
            line_start = offsets[end, 1]
        return found

    def spaced(self, records: Sequence[str]) -> list[str]:
        """Write texts as other tools read them.

        Args:
            records: The texts.

        Returns:
            Each text's tokens with spaces between. A token that is white space is spelt out.
        """
        if self.name == "characters":
            return [" ".join(map(SPELT_OUT.get, tokens, tokens, strict=True)) for tokens in self.tokenize(records)]
        return list(map(" ".join, self.tokenize(records)))

    def join(self, pieces: Sequence[str]) -> str:
        """Write tokens as one text, for people to read.

        Args:
            pieces: Tokens as they are shown, or longer texts.

        Returns:
            The text, with a space between two pieces where the tokenizer and their script call for one.
        """
        if self.name == "words":
            return join_words(pieces)
        return ("" if self.name == "characters" else " ").join(pieces)

    def strings(self, tokens: Tokens, line_end: str = "") -> np.ndarray:
        """Turn tokens into Python strings, each distinct one only once.

        Args:
            tokens: What `split` returned.
            line_end: The string for the end of a line.

        Returns:
            An array of objects: each token as it is shown.
        """
        index = TokenIndex()
        ids = index.add(tokens)
        names = [*self.show(index.known().words()), line_end, UNKNOWN]  # The last two have the ids -2 and -1.
        return np.array(names, object)[ids]

    def show(self, words: Sequence[str]) -> list[str]:
        """Compose tokens for people. They are stored decomposed, because a graph cannot compose them.

        Args:
            words: Tokens as they are stored.

        Returns:
            The tokens as they are shown.
        """
        if self.name != "words" or "".join(words).isascii():
            return list(words)
        return [unicodedata.normalize("NFC", word) for word in words]

    def stored(self, words: Sequence[str]) -> list[str]:
        """Undo `show`.

        Args:
            words: Tokens as they are shown.

        Returns:
            The tokens as they are stored.
        """
        if self.name != "words":
            return list(words)
        return [unicodedata.normalize("NFD", word) for word in words]

    def normalize(self, words: Sequence[str]) -> list[str]:
        """Spell words as the tokenizer would.

        Args:
            words: Words as someone typed them.

        Returns:
            Each word as it is stored, if the tokenizer makes one token of it; otherwise the word unchanged.
        """
        tokens = self.split(as_lines(words))
        spelt = tokens.words()
        ends = tokens.line_ends()
        counts = np.diff(ends, prepend=-1) - 1
        lines = zip(words, ends.tolist(), counts.tolist(), strict=True)
        return [spelt[end - 1] if count == 1 else word for word, end, count in lines]

    def is_unspaced(self, words: Sequence[str]) -> np.ndarray:
        """Tell which tokens are characters, or words, of a script that is written without spaces.

        Args:
            words: Tokens, none of them empty.

        Returns:
            A boolean for each. All are false for a tokenizer that does not tell such scripts apart.
        """
        symbols = self.table.symbols_of("".join(word[0] for word in words))
        return np.isin(symbols, [ord(UNSPACED), ord(KATAKANA)])

    def splits_like(self, other: Tokenizer, words: Sequence[str]) -> bool:
        """Tell whether two models can be given the same tokens.

        Args:
            other: The other model's tokenizer.
            words: The models' words. Tables that differ only in characters outside them, as those of two versions of
                Unicode do, count as the same.

        Returns:
            Whether the two have the same rules and phrases, and split those words alike.
        """
        if self._outline() != other._outline():
            return False
        if table_to_json(self.table) == table_to_json(other.table):
            return True
        return self.tokenize(words) == other.tokenize(words)

    def _outline(self) -> tuple[Any, ...]:
        phrases = self.phrases.to_json() if self.phrases else None
        return self.name, self.keep_case, self.table.pattern, self.table.skipped, self.table.ignored, phrases


def _in_characters(byte_offsets: np.ndarray, text: bytes) -> np.ndarray:
    continuation_bytes = np.flatnonzero(np.frombuffer(text, np.uint8) >> 6 == 0b10)
    return byte_offsets - np.searchsorted(continuation_bytes, byte_offsets)


def _before_joining_lines(offsets: np.ndarray, record: str) -> np.ndarray:
    """Offsets in a record, from those in the line that `as_lines` made of it, where each CR LF is one space."""
    if "\r\n" not in record:
        return offsets
    spaces = [match.start() - earlier for earlier, match in enumerate(re.finditer("\r\n", record))]
    return offsets + np.searchsorted(spaces, offsets)
