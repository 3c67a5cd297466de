"""From cells to texts, and from texts to tokens. A text is a string, and a list of tokens is a kind of string."""

import numbers
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from keras_nlp_basics.errors import DataError
from keras_nlp_basics.kernels.lookup import SPARE_BYTES
from keras_nlp_basics.reading.arrays import as_list, is_column, is_missing
from keras_nlp_basics.reading.table import Column, Table
from keras_nlp_basics.text.lines import as_lines, lines_of
from keras_nlp_basics.text.tokenizer import Tokenizer
from keras_nlp_basics.text.tokens import Tokens, utf8

_SURROGATE = re.compile("[\ud800-\udfff]")


class TokenList(str):
    """A text that came already split. As a string it is its tokens with spaces between, so any query can take it."""

    __slots__ = ("tokens",)
    tokens: Sequence[str]


def as_token_list(items: Any) -> TokenList | None:
    """Read one record as tokens.

    Args:
        items: A list or an array of strings, or of integer ids, which become their digits.

    Returns:
        The record, or None if it is anything else.
    """
    if type(items) is not list:
        if not is_column(items):
            return None
        items = as_list(items)
    try:
        text = TokenList(" ".join(items))
    except TypeError:
        if not all(map(is_word, items)):
            return None
        items = list(map(str, items))
        text = TokenList(" ".join(items))
    text.tokens = items
    return text


def is_word(value: Any) -> bool:
    """Tell what can stand for a word.

    Args:
        value: Anything.

    Returns:
        Whether it is a string or an integer id.
    """
    return isinstance(value, str | int | np.integer) and not isinstance(value, bool)


def has_token_lists(texts: Iterable[str]) -> bool:
    """Check how some texts came.

    Args:
        texts: Texts from the reader.

    Returns:
        Whether any was a list of tokens.
    """
    return TokenList in map(type, texts)


def well_formed(text: str) -> str:
    """Mend half of a surrogate pair, which JSON holds where a text was cut inside an emoji.

    Args:
        text: Any string.

    Returns:
        The string, with U+FFFD for whatever UTF-8 cannot encode.
    """
    try:
        text.encode()
    except UnicodeEncodeError:
        return _SURROGATE.sub("\ufffd", text)
    return text


def texts_in(table: Table, columns: Sequence[Column]) -> list[str]:
    """Read cells as texts.

    Args:
        table: The records.
        columns: Their text columns. The cells of several are joined by line breaks.

    Returns:
        A text for each record. An empty cell is an empty text, and a number is its digits.
    """
    parts = [_column_texts(table, column) for column in columns]
    if len(parts) == 1:
        return parts[0]
    return ["\n".join(filter(None, cells)) for cells in zip(*parts, strict=True)]


def _column_texts(table: Table, column: Column) -> list[str]:
    if table.format == "delimited" or (table.has_only_unicode and set(map(type, column.cells)) == {str}):
        return column.cells
    texts = []
    for index, cell in enumerate(column.cells):
        text = cell if type(cell) is str and cell.isascii() else _as_text(cell)
        if text is None:
            raise DataError(
                f'{table.place(index)} has a "{column.name}" that is neither a string of Unicode text nor a list of '
                f"tokens: {cell!r:.60}. Choose another with --text-column, which takes a nested field as doc.body."
            )
        texts.append(text)
    if has_token_lists(texts):
        _check_are_tokens(texts, table, column)
    return texts


def _as_text(cell: Any) -> str | None:
    if isinstance(cell, str):
        return well_formed(cell)
    if is_missing(cell):
        return ""
    if isinstance(cell, numbers.Real):
        # pandas makes a column of integers float when it has a gap.
        return str(int(cell) if type(cell) is float and cell.is_integer() else cell)
    return as_token_list(cell)


def _check_are_tokens(texts: list[str], table: Table, column: Column) -> None:
    """A column may just as well list a document's sentences, and each of those would become one unknown word."""
    items = [item for text in texts if isinstance(text, TokenList) for item in text.tokens]
    if sum(item.count(" ") for item in items) > len(items):
        raise DataError(
            f'the "{column.name}" of {table.name} holds lists of passages, not of tokens. '
            f"Join each list into one string, or choose one item with --text-column {column.name}.0."
        )


def batches(texts: Iterable[str], size: int) -> Iterator[list[str]]:
    """Group texts by their length.

    Args:
        texts: Any number of texts.
        size: About how many characters a batch should hold.

    Yields:
        Lists of texts, in order.
    """
    batch: list[str] = []
    characters = 0
    for text in texts:
        batch.append(text)
        characters += len(text) + 1
        if characters >= size:
            yield batch
            batch = []
            characters = 0
    if batch:
        yield batch


def as_written(tokenizer: Tokenizer, texts: list[str]) -> list[str]:
    """Turn token lists back into text, for a model that splits every text itself.

    Args:
        tokenizer: The model's tokenizer.
        texts: Texts from the reader.

    Returns:
        The texts. Where the tokens are characters, no spaces are added between them.
    """
    if tokenizer.name != "characters" or not has_token_lists(texts):
        return texts
    return ["".join(text.tokens) if isinstance(text, TokenList) else text for text in texts]


def split_records(tokenizer: Tokenizer, texts: Sequence[str]) -> Tokens:
    """Tokenize texts as one line each. A line break inside a text counts as a space.

    Args:
        tokenizer: The model's tokenizer. It does not split token lists again, but it does spell their tokens.
        texts: Texts from the reader.

    Returns:
        Their tokens.
    """
    if not has_token_lists(texts):
        return tokenizer.split(as_lines(texts))
    tokens = None if tokenizer.name == "words" else _split_at_spaces(texts)
    if tokens is None:
        tokens = Tokens.from_lists(_spelt_lists(tokenizer, texts))
    return tokenizer.phrases.join(tokens) if tokenizer.phrases else tokens


def _split_at_spaces(texts: Sequence[Any]) -> Tokens | None:
    """The quick way to pack token lists. It gives None if a token is empty or holds a space or a newline."""
    if set(map(type, texts)) != {TokenList}:
        return None
    spaced = "".join([text + "  " if text.tokens else " " for text in texts])
    data = np.frombuffer(bytearray(utf8(spaced).replace(b" ", b"\n") + bytes(SPARE_BYTES)), np.uint8)
    tokens = Tokens(data, np.append(-1, np.flatnonzero(data == ord("\n"))))
    has_each_token = tokens.size == sum(len(text.tokens) + 1 for text in texts)
    return tokens if has_each_token and len(tokens.line_ends()) == len(texts) else None


def _spelt_lists(tokenizer: Tokenizer, texts: Sequence[str]) -> list[Sequence[str]]:
    lists = [text.tokens if isinstance(text, TokenList) else tokenizer.tokenize([text])[0] for text in texts]
    if tokenizer.name == "words":
        distinct = list({token for tokens in lists for token in tokens})
        spelling = dict(zip(distinct, tokenizer.stored(tokenizer.normalize(distinct)), strict=True))
        lists = [[spelling[token] for token in tokens] for tokens in lists]
    return lists


def sentences_of(text: str) -> list[str]:
    """Cut one record as a language model does.

    Args:
        text: A text from the reader.

    Returns:
        Its lines that are not blank, and at least one. A list of tokens is one sentence.
    """
    return [text] if isinstance(text, TokenList) else lines_of([text])[0].split("\n")[:-1]


def split_sentences(tokenizer: Tokenizer, texts: Sequence[str]) -> tuple[Tokens, np.ndarray]:
    """Tokenize texts as a language model reads them, with each line a sentence.

    Args:
        tokenizer: The model's tokenizer.
        texts: Texts from the reader.

    Returns:
        Their tokens, and how many sentences each text has.
    """
    if has_token_lists(texts):
        sentences = list(map(sentences_of, texts))
        return split_records(tokenizer, list(chain.from_iterable(sentences))), np.array(list(map(len, sentences)))
    text, sentence_counts = lines_of(texts)
    return tokenizer.split(utf8(text)), sentence_counts
