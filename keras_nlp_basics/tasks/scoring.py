"""Writing a language model's scores: a row for each record, or for each token."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, Unpack, override

import numpy as np

from keras_nlp_basics.config.keywords import ReadingOptions
from keras_nlp_basics.config.reading import ReadingConfig
from keras_nlp_basics.config.signatures import takes_options
from keras_nlp_basics.inference.language_model import LanguageModel, Scores, Surprisals, UnknownWord
from keras_nlp_basics.reading.files import PathLike
from keras_nlp_basics.reading.reader import Reader, Records
from keras_nlp_basics.reading.sources import Data
from keras_nlp_basics.reading.texts import TokenList, sentences_of
from keras_nlp_basics.tasks.jobs import AnsweringJob, run_job
from keras_nlp_basics.text.sentences import END, MARKS, START
from keras_nlp_basics.text.tokenizer import Tokenizer
from keras_nlp_basics.writing.rows import Rows
from keras_nlp_basics.writing.text_writers import Writer

_SCORE_TYPES = {"log10_probability": float, "perplexity": float, "tokens": int, "unknown": int}
_LIST_TYPES = {"words": list[str], "surprisal": list[float], "is_unknown": list[bool]}
_TOKEN_TYPES = {"record": int, "token": str, "start": int, "end": int, "bits": float, "unknown": bool}
_BITS_DECIMALS = 6
_SENTENCE_MARKS = MARKS[START], MARKS[END]

Span = tuple[int, int]  # where a token starts in its record, and where it stops


@takes_options(ReadingConfig)
def write_scores(
    model: LanguageModel,
    data: Data,
    out: PathLike | None = None,
    *,
    overwrite: bool = False,
    per_token: bool = False,
    marks: bool = True,
    bos: bool = True,
    eos: bool = True,
    keep: str | Sequence[str] | bool | None = None,
    json: bool = False,
    csv: bool = False,
    **options: Unpack[ReadingOptions],
) -> None:
    """Write the log10 probability, perplexity, tokens and unknown words of each record. This is `knb score`.

    Args:
        model: The language model.
        data: Any source. It is read in a stream.
        out: A file, in the format that its name says; a folder, to mirror a folder of shards; or None to print.
        overwrite: Whether files may be replaced.
        per_token: Whether to give each token's surprisal. CSV, TSV and Parquet then have a row for each token.
        marks: False turns off both `bos` and `eos`, for fragments.
        bos: Whether each line begins a sentence.
        eos: Whether each line ends one.
        keep: The input's columns to repeat: their names, or True for all.
        json: Whether to write JSON where no name gives a format.
        csv: Whether to write CSV there.
        **options: The options of `read_texts`.

    Raises:
        DataError: If the data cannot be read, or an output is in the way or is an input.
    """
    job = _ScoringJob(model, model.reader(**options), per_token, {"bos": marks and bos, "eos": marks and eos}, keep)
    run_job(job, data, job.output(out, overwrite, json, csv))


class _ScoringJob(AnsweringJob):
    def __init__(self, model: LanguageModel, reader: Reader, per_token: bool, marks: dict[str, Any], keep: Any) -> None:
        super().__init__(model, reader, (per_token, marks), keep)
        self._model = model
        self._per_token = per_token
        self._marks = marks

    @override
    def answer(self, records: Records, writer: Writer) -> Rows:
        if not self._per_token:
            return self._record_rows(records, self._model.measure(records.texts, **self._marks), None)
        scores, tokens = self._model.measure_tokens(records.texts, **self._marks)
        if writer.is_tabular:
            return self._token_rows(records, writer.records + 1, scores, tokens)
        return self._record_rows(records, scores, tokens)

    def _record_rows(self, records: Records, scores: Scores, tokens: list[Surprisals] | None) -> Rows:
        answers = {name: getattr(scores, name).tolist() for name in _SCORE_TYPES}
        lines: Iterator[str] = map("{:.6f}\t{:.2f}\t{}\t{}".format, *answers.values(), strict=True)
        if tokens is not None:
            answers["words"] = [words for words, _ in tokens]
            answers["surprisal"] = [bits for _, bits in tokens]
            answers["is_unknown"] = [_are_unknown(words) for words, _ in tokens]
            lines = (
                line + "".join(map(_token_as_text, *each, strict=True))
                for line, each in zip(lines, tokens, strict=True)
            )
        return Rows(records.table, range(len(records.texts)), self.keep, answers, _SCORE_TYPES | _LIST_TYPES, lines)

    def _token_rows(self, records: Records, first: int, scores: Scores, tokens: list[Surprisals]) -> Rows:
        positions = np.repeat(np.arange(len(tokens)), scores.tokens)
        words = list(chain.from_iterable(words for words, _ in tokens))
        spans = list(token_spans(self._model.tokenizer, records.texts, self._marks["eos"]))
        answers = {
            "record": (positions + first).tolist(),
            "token": words,
            "start": [start for start, _ in spans],
            "end": [end for _, end in spans],
            "bits": np.round(list(chain.from_iterable(bits for _, bits in tokens)), _BITS_DECIMALS).tolist(),
            "unknown": _are_unknown(words),
        }
        return Rows(records.table, positions.tolist(), self.keep, answers, _TOKEN_TYPES)


def _are_unknown(words: list[str]) -> list[bool]:
    return [isinstance(word, UnknownWord) for word in words]


def _token_as_text(word: str, bits: float) -> str:
    return f"\t{word} {bits:.3f}" + (" unknown" if isinstance(word, UnknownWord) else "")


def token_spans(tokenizer: Tokenizer, texts: list[str], eos: bool) -> Iterator[Span]:
    """Find where each token that a language model scores was typed.

    Args:
        tokenizer: The model's tokenizer.
        texts: The records.
        eos: Whether the end of a sentence is scored. It is an empty span at the end of its line.

    Yields:
        Each token's start and end in its record.
    """
    sentences = [sentence for text in texts for sentence in _sentences(text)]
    lines = [line for line, _ in sentences]
    for (line, line_start), offsets in zip(sentences, tokenizer.offsets(lines), strict=True):
        spans = _spans_in_list(line) if isinstance(line, TokenList) else offsets.tolist()
        for start, stop in spans:
            if start < stop and line[start:stop] not in _SENTENCE_MARKS:
                yield line_start + start, line_start + stop
        if eos:
            yield line_start + len(line), line_start + len(line)


def _sentences(text: str) -> Iterator[tuple[str, int]]:
    """Each sentence of a record, and where it starts."""
    position = 0
    for line in sentences_of(text):
        position = text.index(line, position)
        yield line, position
        position += len(line)


def _spans_in_list(text: TokenList) -> Iterator[Span]:
    start = 0
    for token in text.tokens:
        yield start, start + len(token)
        start += len(token) + 1
