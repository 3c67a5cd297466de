"""The one tokenizer, used in training and in queries. `layers.graph_tokenizer` is its graph form."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from keras_nlp_basics.errors import DataError, OptionError
from keras_nlp_basics.kernels.tokenize import KIND_MASK, LETTER, REPLACEMENT_SHIFT, UNKNOWN, order_marks, split
from keras_nlp_basics.text.code_points import ASCII_WHITESPACE, LONGEST_REPLACEMENT, CodePointTable, code_point_table
from keras_nlp_basics.text.phrases import Phrases
from keras_nlp_basics.text.tokens import SPARE_BYTES, Tokens, utf8
from keras_nlp_basics.text.vocabulary import TokenIndex

NAMES = "words", "whitespace", "characters"
_LINE_END = re.compile("\r\n?")
SPELT_OUT = {" ": "<space>", "\t": "<tab>", "\r": "<cr>", "\v": "<vt>", "\f": "<ff>"}


def as_lines(records: Sequence[str]) -> bytes:
    """Encode records as a line each. A line break inside a record counts as a space."""
    text = "\n".join(records)
    if text.count("\n") != len(records) - 1:
        text = "\n".join(record.replace("\r\n", " ").replace("\n", " ") for record in records)
    return utf8(text + "\n") if len(records) else b""


def lines_of(records: Sequence[str]) -> tuple[str, np.ndarray]:
    """Join records that may hold several lines each; also return how many."""
    text = "\n".join([*records, ""])
    if text.count("\n") == len(records) and "\r" not in text:
        return text, np.ones(len(records), np.int64)
    plain = [_LINE_END.sub("\n", record).removesuffix("\n") + "\n" for record in records]
    return "".join(plain), np.array([record.count("\n") for record in plain])


def printable(word: str) -> str:
    return word if word.isprintable() and word.strip() else repr(word)


def writable(words: list[str], format: str, spaces_as: str | None) -> list[str]:
    """The words for a file format that sets them apart by white space."""
    separator = re.compile("[\t\n\r]|^ +$" if format == "projector" else f"[{ASCII_WHITESPACE}]")
    if spaces_as is not None:
        words = [separator.sub(lambda _: spaces_as, word) for word in words]
        if len(set(words) - {""}) < len(words):
            raise DataError(f"--spaces-as {spaces_as!r} would make two words the same. Choose another.")
    for word in filter(separator.search, words):
        raise DataError(f"the {format} format cannot hold the white space in {word!r}. Replace it with --spaces-as _.")
    return words


class Tokenizer:
    """Splits text into tokens.

    >>> Tokenizer().tokenize(["Naïve, isn't it?"])
    [['naïve', ',', 'isn', "'", 't', 'it', '?']]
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
        self.phrases = phrases
        self.table = table or code_point_table(name, not self.keep_case)
        self._growth = self.table.growth()

    def with_phrases(self, phrases: Phrases | None) -> "Tokenizer":
        return Tokenizer(self.name, self.keep_case, phrases, self.table)

    def get_config(self) -> dict[str, Any]:
        """The whole definition as JSON values, for a Keras layer to keep."""
        pairs = self.phrases.pairs if self.phrases else []
        table = [" ".join(map(str, column.ravel().tolist())) for column in self.table]
        return {"name": self.name, "keep_case": self.keep_case, "phrases": list(map(list, pairs)), "table": table}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Tokenizer":
        table = CodePointTable(*(np.array(column.split(), np.int32) for column in config["table"]))
        table = table._replace(replacements=table.replacements.reshape(-1, LONGEST_REPLACEMENT))
        table.check()
        return cls(
            config["name"], config["keep_case"], Phrases(config["phrases"]) if config["phrases"] else None, table
        )

    @cached_property
    def _rules(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, bool]:
        entries, replacements = self.table.entries(), self.table.replacements
        plain = np.zeros(256, np.uint8)
        for byte in range(128):
            row = (entries[byte] >> REPLACEMENT_SHIFT) - 1
            point, following = replacements[row, :2] if row >= 0 else (byte, -1)
            if 0 < point < 128 and following < 0 and entries[point] & KIND_MASK == LETTER:
                plain[byte] = point
        return entries, replacements, plain, not self.keep_case

    def split(self, lines: bytes) -> Tokens:
        """Tokenize valid UTF-8, in which every line ends with a newline."""
        if lines and not lines.endswith(b"\n"):
            raise ValueError("the last line has no newline")
        # Room for every code point to be a token of four bytes. Pages never written cost nothing.
        most = int(len(lines) * self._growth) + 1
        text, bounds = np.empty(5 * most + SPARE_BYTES, np.uint8), np.empty(most + 1, np.int64)
        bounds[0] = -1
        size, count, unordered = split(np.frombuffer(lines, np.uint8), *self._rules, text, bounds[1:])
        if unordered:
            order_marks(text[:size], self._rules[0])
        tokens = Tokens(text[: size + SPARE_BYTES], bounds[: count + 1])
        return self.phrases.join(tokens) if self.phrases else tokens

    def tokenize(self, records: Sequence[str]) -> list[list[str]]:
        """Return the tokens of each record, as they are shown."""
        tokens = self.split(as_lines(records))
        words = self.strings(tokens).tolist()
        return [words[before + 1 : end] for before, end in pairwise([-1, *tokens.line_ends().tolist()])]

    def spaced(self, records: Sequence[str]) -> list[str]:
        """Each record's tokens with spaces between, for other tools. A token that is white space is spelt out."""
        if self.name == "characters":
            return [" ".join(map(SPELT_OUT.get, tokens, tokens)) for tokens in self.tokenize(records)]
        return list(map(" ".join, self.tokenize(records)))

    def strings(self, tokens: Tokens, line_end: str = "") -> np.ndarray:
        """The tokens as they are shown. Each distinct one becomes a string only once."""
        index = TokenIndex()
        ids = index.add(tokens)
        names = [*self.show(index.known().words()), line_end, UNKNOWN]  # The last two have the ids -2 and -1.
        return np.array(names, object)[ids]

    def show(self, words: Sequence[str]) -> list[str]:
        """Tokens are kept decomposed, because a graph cannot compose them, and composed for people."""
        if self.name != "words" or "".join(words).isascii():
            return list(words)
        return [unicodedata.normalize("NFC", word) for word in words]

    def stored(self, words: Sequence[str]) -> list[str]:
        """The reverse of `show`."""
        return [unicodedata.normalize("NFD", word) for word in words] if self.name == "words" else list(words)

    def normalize(self, words: Sequence[str]) -> list[str]:
        """Spell each word as the tokenizer would, if that makes one token of it; otherwise leave it alone."""
        tokens = self.split(as_lines(words))
        spelt, ends = tokens.words(), tokens.line_ends()
        single = np.diff(ends, prepend=-1) == 2
        return [spelt[end - 1] if one else word for word, end, one in zip(words, ends.tolist(), single, strict=True)]
