"""Choosing among a recogniser's or a translator's candidates."""

import csv
import json
import math
import os
from collections.abc import Iterator, Mapping
from numbers import Real
from typing import Any, NamedTuple, Unpack

import numpy as np

from keras_nlp_basics.config.keywords import RerankOptions
from keras_nlp_basics.config.signatures import takes_options
from keras_nlp_basics.config.tasks import RerankConfig
from keras_nlp_basics.errors import DataError, OptionError
from keras_nlp_basics.inference.language_model import LanguageModel
from keras_nlp_basics.reading.columns import Wanted
from keras_nlp_basics.reading.files import PathLike, display_name, read_lines
from keras_nlp_basics.reading.memory import is_table
from keras_nlp_basics.reading.reader import required_columns
from keras_nlp_basics.reading.sources import Data
from keras_nlp_basics.reading.table import ABSENT

_IMPOSSIBLE = -1e30  # A finite score for a text of probability 0, so that a weight of 0 still ignores the model.


class Candidate(NamedTuple):
    """One entry of an n-best list.

    Args:
        id: Names the list, such as by the number of its utterance.
        text: The proposed text.
        score: Higher is better.
    """

    id: Any
    text: str
    score: float = 0.0


@takes_options(RerankConfig)
def rerank(model: LanguageModel, candidates: Data, **options: Unpack[RerankOptions]) -> list[Candidate]:
    """Pick the best of each n-best list, by its own score + `weight` x log10 P(text) + `length_bonus` x its tokens.

    Args:
        model: Any language model.
        candidates: Tuples of an id, a text and perhaps a score; or dicts or a table with those names. Those with
            the same id make one list.
        **options: The flags of `knb rerank`.

    Returns:
        The winner of each list, with its new score, in the order that the ids first appear.

    Raises:
        OptionError: If a candidate is a bare string, or an option is unknown or out of range.

    >>> import keras_nlp_basics as knb
    >>> model = knb.train_language_model(["the kettle is on"], verbose=False)
    >>> [best.text for best in rerank(model, [(1, "the cattle is on"), (1, "the kettle is on")])]
    ['the kettle is on']
    """
    config = RerankConfig.from_options(options)
    entries = _as_candidates(model, candidates)
    scores = model.measure([entry.text for entry in entries], unknown_at_most=config.unknown_at_most)
    logs = np.nan_to_num(scores.log10_probability, neginf=_IMPOSSIBLE)
    lengths = scores.tokens - scores.lines  # The end of a sentence earns no bonus.
    gains = config.weight * logs + config.length_bonus * lengths

    best: dict[Any, Candidate] = {}
    for entry, gain in zip(entries, gains.tolist(), strict=True):
        score = entry.score + gain
        if entry.id not in best or score > best[entry.id].score:
            best[entry.id] = entry._replace(score=score)
    return list(best.values())


def _as_candidates(model: LanguageModel, data: Data) -> list[Candidate]:
    if isinstance(data, os.PathLike):
        return list(read_candidates(data))
    if not is_table(data):
        data = list(data)
        if any(isinstance(candidate, str) for candidate in data):
            raise OptionError("a candidate is (id, text) or (id, text, score).")
        if not (data and isinstance(data[0], Mapping)):
            return [Candidate(*candidate) for candidate in data]
    candidates: list[Candidate] = []
    for records in model.reader().read(data):
        (ids,) = required_columns(records.table, Wanted(("id",), "a tuple (id, text) for each candidate"))
        column = records.table.column("score")
        scores = [0.0 if cell is ABSENT else cell for cell in column.cells] if column else [0.0] * len(records.texts)
        for index, score in enumerate(scores):
            if not isinstance(score, Real) or math.isnan(score):
                raise DataError(f"{records.table.place(index)} has the score {score!r:.40}, which is not a number.")
        candidates += map(Candidate, ids.cells, records.texts, scores, strict=True)
    return candidates


def read_candidates(path: PathLike, encoding: str = "utf-8") -> Iterator[Candidate]:
    """Read n-best lists.

    Args:
        path: A file, or `-`. Each line has an id, a text and perhaps a score: as JSON, with tabs, or as Moses writes.
        encoding: The file's encoding.

    Yields:
        A candidate for each line that is not blank.

    Raises:
        DataError: If a line has none of those forms.
    """
    for number, line in enumerate(read_lines(path, encoding), 1):
        if not line.strip():
            continue
        try:
            yield _candidate(line)
        except ValueError, KeyError, TypeError, csv.Error:
            place = f"{display_name(path)}, line {number}"
            raise DataError(f"{place}, is not an id, a text and a score: {line[:60]!r}.") from None


def _candidate(line: str) -> Candidate:
    given = Candidate(*_fields(line))
    score = float(given.score)
    if not (isinstance(given.id, str | int) and isinstance(given.text, str) and math.isfinite(score)):
        raise ValueError
    return given._replace(score=score)


def _fields(line: str) -> list[Any]:
    if line.lstrip().startswith("{"):
        record = json.loads(line)
        return [record["id"], record["text"], record.get("score", 0)]
    if "|||" in line:
        match [field.strip() for field in line.split("|||")]:
            case [list_id, text, _features, score, *_]:
                return [list_id, text, score]
            case fields:
                return fields
    # Quotes belong to the text, unless a spreadsheet put them round the id as well.
    is_quoted = line.startswith('"')
    fields = next(csv.reader([line], delimiter="\t")) if is_quoted else line.rstrip(" ").split("\t")
    while len(fields) > len(Candidate._fields) and not fields[-1]:  # A spreadsheet may add empty cells.
        fields.pop()
    return fields
