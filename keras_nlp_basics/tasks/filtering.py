"""Choosing records by their perplexity."""

import logging
import pickle
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import fields
from itertools import accumulate, batched, pairwise, starmap
from typing import IO, Any, NamedTuple, Unpack, override

import numpy as np

from keras_nlp_basics.config.keywords import FilterAndReadingOptions, FilterOptions
from keras_nlp_basics.config.reading import ReadingConfig
from keras_nlp_basics.config.signatures import takes_options
from keras_nlp_basics.config.tasks import FilterConfig
from keras_nlp_basics.errors import DataError
from keras_nlp_basics.inference.language_model import LanguageModel
from keras_nlp_basics.processes import map_in_processes
from keras_nlp_basics.reading.files import PathLike
from keras_nlp_basics.reading.reader import Part, Reader, Records
from keras_nlp_basics.reading.sources import Data
from keras_nlp_basics.tasks.jobs import Job, run_job
from keras_nlp_basics.writing.cells import one_line
from keras_nlp_basics.writing.rows import ALL_COLUMNS, Rows
from keras_nlp_basics.writing.targets import AS_IT_CAME, Output
from keras_nlp_basics.writing.text_writers import Writer

log = logging.getLogger(__name__)
_BATCHES_JUDGED_TOGETHER = 4  # Reading and writing push the model out of the processor's cache.
_VERDICT_TYPES = {"kept": bool, "perplexity": float}


class _Judged(NamedTuple):
    perplexity: np.ndarray  # of each record; NaN if it is empty or mostly unknown
    is_empty: np.ndarray

    def between(self, start: int, stop: int) -> _Judged:
        return _Judged(self.perplexity[start:stop], self.is_empty[start:stop])


class _Tally(NamedTuple):
    records: int
    kept: int
    unjudged: int
    highest: float  # the greatest perplexity among those kept


@takes_options(FilterConfig)
def select(model: LanguageModel, texts: Data, **options: Unpack[FilterOptions]) -> np.ndarray:
    """Find the records whose perplexity is in a range, or among the best.

    Args:
        model: The language model.
        texts: Strings, a frame, or any other source of a query.
        **options: The flags of `knb filter`.

    Returns:
        Whether each record passes, `[records]`. One that is empty or mostly unknown never does.

    >>> import keras_nlp_basics as knb
    >>> model = knb.train_language_model(["the tea is hot", "the tea is cold"], order=2)
    >>> select(model, ["hot is tea the", "", "the tea is hot"], best=0.5).tolist()
    [False, False, True]
    """
    config = FilterConfig.from_options(options)
    return _passing(_judge(model, model.texts_in(texts), config), config)


@takes_options(FilterConfig, ReadingConfig)
def write_selected(
    model: LanguageModel,
    data: Data,
    out: PathLike | None = None,
    *,
    overwrite: bool = False,
    json: bool = False,
    **options: Unpack[FilterAndReadingOptions],
) -> None:
    """Write the records that `select` would choose, as they came. This is `knb filter`.

    Args:
        model: The language model.
        data: Any source. It is read in a stream.
        out: A file, in the format that its name says; a folder, to mirror a folder of shards; or None to print.
        overwrite: Whether files may be replaced.
        json: Whether to write each record's verdict and perplexity instead.
        **options: The other flags of `knb filter`.

    Raises:
        DataError: If the data cannot be read, or an output is in the way or is an input.
    """
    given: dict[str, Any] = dict(options)
    reading = {field.name: given.pop(field.name) for field in fields(ReadingConfig) if field.name in given}
    config = FilterConfig.from_options(({"min_perplexity": 0} if json else {}) | given)
    usual_format = "jsonl" if json else AS_IT_CAME
    output = Output(path=out, overwrite=overwrite, flag="json" if json else None, usual_format=usual_format)
    with ExitStack() as temporary_files:
        job = _FilterJob(model, model.reader(**reading), config, json, temporary_files)
        tallies = [tally for part in run_job(job, data, output) for tally in part]
    if tallies:
        _report(tallies)


def _judge(model: LanguageModel, texts: list[str], config: FilterConfig) -> _Judged:
    scores = model.measure(texts, unknown_at_most=config.unknown_at_most)
    words = scores.tokens - scores.lines
    can_be_judged = (words > 0) & (scores.unknown <= config.max_unknown * words)
    return _Judged(np.where(can_be_judged, scores.perplexity, np.nan), words == 0)


def _joined(parts: Sequence[_Judged]) -> _Judged:
    perplexity = np.concatenate([np.empty(0), *(part.perplexity for part in parts)])
    is_empty = np.concatenate([np.empty(0, bool), *(part.is_empty for part in parts)])
    return _Judged(perplexity, is_empty)


def _passing(judged: _Judged, config: FilterConfig) -> np.ndarray:
    passes = judged.perplexity >= (config.min_perplexity or 0)
    if config.max_perplexity is not None:
        passes &= judged.perplexity <= config.max_perplexity
    if config.best is not None:
        ranked = np.argsort(np.where(passes, judged.perplexity, np.nan), kind="stable")
        # Blank lines are only spacing, so the share is of the other records.
        passes[ranked[round(config.best * np.count_nonzero(~judged.is_empty)) :]] = False
    return passes


def _is_file(part: Any) -> bool:
    return isinstance(part, Part) and part.is_stored


def _report(tallies: list[_Tally]) -> None:
    records, kept, unjudged, highest = zip(*tallies, strict=True)
    message = f"kept {sum(kept):,} of {sum(records):,} records"
    if any(kept):
        message += f", up to a perplexity of {max(highest):.1f}"
    if any(unjudged):
        message += f"; {sum(unjudged):,} were empty or mostly unknown"
    log.info(message)


class _FilterJob(Job):
    """The best share is known only when all is scored, so `--best` reads the input twice and scores it once."""

    def __init__(
        self, model: LanguageModel, reader: Reader, config: FilterConfig, verdicts: bool, temporary_files: ExitStack
    ) -> None:
        super().__init__(model, reader, (config, verdicts))
        self.sees_all_parts = config.best is not None
        self._model = model
        self._config = config
        self._verdicts = verdicts
        self._temporary_files = temporary_files
        self._copies: dict[int, IO[bytes]] = {}  # of the parts that cannot be read twice, such as pipes
        self._decided: list[tuple[np.ndarray, np.ndarray]] = []  # the perplexities and verdicts of each part

    @override
    def prepare(self, parts: Sequence[Any]) -> None:
        if not self.sees_all_parts:
            return
        for number, part in enumerate(parts):
            if not _is_file(part):
                self._copies[number] = self._copy(part)
        judged = map_in_processes(self._judge_part, list(enumerate(parts)), 1 if self._copies else self.processes)
        ends = np.cumsum([len(each.perplexity) for each in judged])
        verdicts = np.split(_passing(_joined(judged), self._config), ends[:-1])
        self._decided = [(each.perplexity, passes) for each, passes in zip(judged, verdicts, strict=True)]

    def _copy(self, part: Any) -> IO[bytes]:
        copy = self._temporary_files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        for records in self.batches(part):
            pickle.dump(records, copy)
        pickle.dump(None, copy)
        return copy

    def _read(self, number: int, part: Any) -> Iterator[Records]:
        if number not in self._copies:
            return self.batches(part)
        copy = self._copies[number]
        copy.seek(0)
        return iter(lambda: pickle.load(copy), None)

    def _judge_part(self, numbered_part: tuple[int, Any]) -> _Judged:
        return _joined([judged for _, judged in self._judged_batches(*numbered_part)])

    def _judged_batches(self, number: int, part: Any) -> Iterator[tuple[Records, _Judged]]:
        batches = self._read(number, part)
        group_size = _BATCHES_JUDGED_TOGETHER if _is_file(part) else 1  # Whoever feeds a pipe may be waiting.
        for group in batched(batches, group_size, strict=False):
            judged = _judge(self._model, [text for records in group for text in records.texts], self._config)
            bounds = pairwise(accumulate((len(records.texts) for records in group), initial=0))
            yield from zip(group, starmap(judged.between, bounds), strict=True)

    @override
    def write(self, number: int, part: Any, writer: Writer) -> list[_Tally]:
        tallies = [_Tally(0, 0, 0, 0.0)]
        for records, perplexity, passes in self._decisions(number, part):
            writer.write(self._rows(records, perplexity, passes))
            highest = float(perplexity[passes].max(initial=0))
            tallies.append(_Tally(len(passes), int(passes.sum()), int(np.isnan(perplexity).sum()), highest))
        return tallies

    def _decisions(self, number: int, part: Any) -> Iterator[tuple[Records, np.ndarray, np.ndarray]]:
        if not self.sees_all_parts:
            for records, judged in self._judged_batches(number, part):
                yield records, judged.perplexity, _passing(judged, self._config)
            return
        perplexity, passes = self._decided[number]
        stop = 0
        for records in self._read(number, part):
            start = stop
            stop += len(records.texts)
            yield records, perplexity[start:stop], passes[start:stop]
        if stop != len(passes):
            raise DataError(f"{part.path} changed while it was read. Run again.")

    def _rows(self, records: Records, perplexity: np.ndarray, passes: np.ndarray) -> Rows:
        if self._verdicts:
            answers = {"kept": passes.tolist(), "perplexity": perplexity.tolist()}
            return Rows(table=records.table, positions=range(len(passes)), answers=answers, types=_VERDICT_TYPES)
        positions = np.flatnonzero(passes).tolist()
        lines = (one_line(records.texts[position]) for position in positions)
        return Rows(table=records.table, positions=positions, keep=ALL_COLUMNS, lines=lines)
