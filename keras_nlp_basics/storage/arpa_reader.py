"""Reading an ARPA file, as KenLM, SRILM and others write it."""

import logging
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from keras_nlp_basics.errors import DataError
from keras_nlp_basics.kernels.arpa import parse_entries
from keras_nlp_basics.kernels.lookup import SPARE_BYTES
from keras_nlp_basics.kernels.ngram_scores import Tables
from keras_nlp_basics.ngrams.listed import LEAST_LOG10, add_order, from_log10
from keras_nlp_basics.ngrams.tables import HIGHEST_ORDER
from keras_nlp_basics.ngrams.trie import Trie
from keras_nlp_basics.reading.files import PathLike, read_blocks
from keras_nlp_basics.storage.listed_words import UPPER_CASE_UNKNOWN, index_words
from keras_nlp_basics.storage.undecoded_words import escaped
from keras_nlp_basics.text.sentences import START, UNK
from keras_nlp_basics.text.tokens import Tokens
from keras_nlp_basics.text.vocabulary import Vocabulary
from keras_nlp_basics.threads import map_ahead

log = logging.getLogger(__name__)

_PREAMBLE = ""
_HEADING = re.compile(r"[ \t]*\\(data|end|\d{1,9}-grams:)\\?[ \t]*\n")
_COUNT = re.compile(r"^\s*ngram\s+(\d{1,9})\s*=\s*(\d{1,18})\s*$", re.MULTILINE)
# IRSTLM's intermediate and quantised files look like ARPA, but their numbers mean other things.
_IRSTLM_FORMAT = re.compile(rb"\s*([iq]ARPA)\b")
_SHORTEST_ENTRY = len("0 a\n")
_SHOWN_BYTES = 80
_KEEP_BYTES = "surrogateescape"  # See `undecoded_words`.


class _Lines(NamedTuple):
    section: str
    first_line: int
    text: bytes


class _Listed(NamedTuple):
    ngrams: np.ndarray  # [order, n]: ids, but strings for order 1
    probabilities: np.ndarray
    backoffs: np.ndarray


def read_arpa(path: PathLike, encoding: str = "utf-8") -> tuple[Vocabulary, Tables]:
    """Read an ARPA file.

    Args:
        path: The file, which may be compressed.
        encoding: That of its words.

    Returns:
        Its words and its n-grams.

    Raises:
        DataError: If the file is damaged, or is in one of IRSTLM's own formats.
    """
    promised: dict[str, int] = {}
    vocabulary = Vocabulary([])
    trie = Trie([], interpolated=False)
    for section, parts in groupby(_sections(path, encoding), lambda lines: lines.section):
        order = trie.order + 1
        if section == _PREAMBLE:
            _refuse_irstlm(path, next(parts).text)
        elif section == "data" and not promised:
            header = b"".join(part.text for part in parts).decode(errors="ignore")
            promised = {f"{length}-grams:": int(count) for length, count in _COUNT.findall(header)}
        elif section == "end" and trie.order == len(promised) > 0:
            return vocabulary, trie.to_tables()
        elif section == f"{order}-grams:" and section in promised and order <= min(len(promised), HIGHEST_ORDER):
            listed = _read_section(path, order, vocabulary, parts, promised[section])
            if order == 1:
                vocabulary, listed = _index_unigrams(path, listed, encoding)
            try:
                add_order(trie, listed.ngrams, listed.probabilities, listed.backoffs if order < len(promised) else None)
            except DataError as error:
                raise DataError(f"in {path}, {error}") from None
            del listed
        else:
            raise DataError(f"{path}, line {next(parts).first_line - 1}: \\{section} does not fit the header's counts.")
    raise DataError(f"{path} has no \\end\\ line: it is cut short, or is not an ARPA file.")


def _refuse_irstlm(path: PathLike, start: bytes) -> None:
    if found := _IRSTLM_FORMAT.match(start):
        raise DataError(
            f"{path} is in IRSTLM's {found[1].decode()} format, whose numbers are not those of ARPA. "
            "Convert it with `compile-lm --text=yes`."
        )


def _sections(path: PathLike, encoding: str) -> Iterator[_Lines]:
    """The file in blocks of lines, each within one section. Anything at all may come before the `data` heading."""
    section = _PREAMBLE
    line = 1
    for block in read_blocks(path, encoding, _KEEP_BYTES):
        start = 0
        for heading in _headings(block):
            if section == _PREAMBLE and heading[1] != "data":
                continue
            yield _Lines(section, line, block[start : heading.start()].encode(errors=_KEEP_BYTES))
            section = heading[1]
            line += block.count("\n", start, heading.end())
            start = heading.end()
        text = block[start:].encode(errors=_KEEP_BYTES)
        yield _Lines(section, line, text)
        line += int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))


def _headings(block: str) -> Iterator[re.Match[str]]:
    at = block.find("\\")  # Far quicker than a search by the pattern.
    while at >= 0:
        if heading := _HEADING.match(block, block.rfind("\n", 0, at) + 1):
            yield heading
        at = block.find("\\", block.find("\n", at))


def _read_section(
    path: PathLike, order: int, vocabulary: Vocabulary, parts: Iterable[_Lines], promised: int
) -> _Listed:
    blocks = list(map_ahead(partial(_parse, path, order, vocabulary), parts))
    listed = _Listed(*(np.concatenate(arrays, axis=-1) for arrays in zip(*blocks, strict=True)))
    if len(listed.probabilities) != promised:
        raise DataError(
            f"{path} has {len(listed.probabilities):,} {order}-grams, but its header promises {promised:,}."
        )
    return listed


def _parse(path: PathLike, order: int, vocabulary: Vocabulary, lines: _Lines) -> _Listed:
    text = np.frombuffer(lines.text, np.uint8)
    logs = np.empty((2, len(text) // _SHORTEST_ENTRY + 1), np.float32)
    words = np.empty(len(text) + SPARE_BYTES, np.uint8)
    bounds = np.empty(len(text) // 2 + 2, np.int64)
    count, bad_offset = parse_entries(text, order, logs, words, bounds)
    if bad_offset >= 0:
        line = lines.first_line + lines.text.count(b"\n", 0, bad_offset)
        shown = lines.text[bad_offset : bad_offset + _SHOWN_BYTES].partition(b"\n")[0].decode(errors="ignore")
        raise DataError(
            f"{path}, line {line}, is not a log probability, {order} words and perhaps a back-off: {shown!r}."
        )
    tokens = Tokens(words, bounds[: count * order + 1])
    probabilities, backoffs = from_log10(logs[:, :count])
    if order == 1:
        return _Listed(np.array([_strings(tokens, np.arange(count))], object), probabilities, backoffs)
    ids = vocabulary.encode(tokens)
    missed = np.flatnonzero(ids < 0)
    for place, word in zip(missed, map(escaped, _strings(tokens, missed)), strict=True):
        if word != UPPER_CASE_UNKNOWN and word not in vocabulary.ids:
            raise DataError(f"{path} has {word!r} in its {order}-grams, but not in its 1-grams.")
        ids[place] = vocabulary.ids.get(word, UNK)
    return _Listed(ids.reshape(count, order).T, probabilities, backoffs)


def _strings(tokens: Tokens, places: np.ndarray) -> list[str]:
    text = tokens.text.data
    spans = zip((tokens.bounds[places] + 1).tolist(), tokens.bounds[places + 1].tolist(), strict=True)
    return [str(text[start:stop], "utf-8", _KEEP_BYTES) for start, stop in spans]


def _index_unigrams(path: PathLike, listed: _Listed, encoding: str) -> tuple[Vocabulary, _Listed]:
    vocabulary, places = index_words(path, listed.ngrams[0].tolist(), encoding)
    if places[UNK] < 0:
        log.warning("%s has no <unk>, so unknown words get a probability of 1e%d", path, LEAST_LOG10)
    # A mark that is not listed has the place -1, and so reads the value that is appended.
    probabilities = np.append(listed.probabilities, np.float32(10.0**LEAST_LOG10))[places]
    backoffs = np.append(listed.backoffs, np.float32(1))[places]
    probabilities[START] = 0
    return vocabulary, _Listed(np.arange(len(vocabulary), dtype=np.int32)[None], probabilities, backoffs)
