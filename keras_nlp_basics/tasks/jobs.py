"""Sending every record of a source through a model, to standard output, a file, or a folder of shards."""

import logging
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, override

from keras_nlp_basics.config.formats import format_flag
from keras_nlp_basics.config.machine import available_cores
from keras_nlp_basics.errors import DataError
from keras_nlp_basics.inference.language_model import LanguageModel
from keras_nlp_basics.inference.model import Model
from keras_nlp_basics.processes import map_in_processes, stop_if_cancelled
from keras_nlp_basics.reading.columns import Wanted
from keras_nlp_basics.reading.files import PathLike
from keras_nlp_basics.reading.reader import Part, Reader, Records, missing_column
from keras_nlp_basics.reading.sources import Data, names_in
from keras_nlp_basics.reading.table import TextTable
from keras_nlp_basics.storage.outputs import check_output, check_standard_output, staged, without_empty_remains
from keras_nlp_basics.writing.rows import ALL_COLUMNS, Rows
from keras_nlp_basics.writing.shard_log import ShardLog, digest, file_state
from keras_nlp_basics.writing.targets import Output, Target, open_writer
from keras_nlp_basics.writing.text_writers import Writer

log = logging.getLogger(__name__)


class Job(ABC):
    """What is to be done with each record.

    Args:
        model: The model that judges the records.
        reader: How to read them.
        options: All else that the output depends on.

    Attributes:
        sees_all_parts: Whether the rows of one part depend on the other parts too.
    """

    sees_all_parts = False

    def __init__(self, model: Model, reader: Reader, options: Any) -> None:
        self.reader = reader
        source = model.directory.stamp if model.directory else model.imported_file or model.origin.id
        self.recipe = repr((type(self).__name__, source, reader, options))
        # A neural model uses every core by itself, and TensorFlow cannot run in a forked process.
        is_neural = isinstance(model, LanguageModel) and model.threads == 1
        self.processes = 1 if is_neural else available_cores()

    def prepare(self, parts: Sequence[Any]) -> None:  # noqa: B027  Few jobs need it.
        """Do what must come before any row is written.

        Args:
            parts: All the parts of the input.
        """

    @abstractmethod
    def write(self, number: int, part: Any, writer: Writer) -> Any:
        """Write the rows of one part. This may run in another process.

        Args:
            number: The part's index among all the parts.
            part: The part.
            writer: What to give the rows to.

        Returns:
            A summary, if the job has any.
        """

    def batches(self, part: Any) -> Iterator[Records]:
        """Read one part.

        Args:
            part: The part.

        Yields:
            Its records, in batches.
        """
        for records in self.reader.read_part(part):
            stop_if_cancelled()
            yield records


class AnsweringJob(Job):
    """A job that has an answer for every record.

    Args:
        model: The model that answers.
        reader: How to read the records.
        options: All else that the answers depend on.
        keep: The input's columns to repeat: their names, True for all, or None.
    """

    def __init__(self, model: Model, reader: Reader, options: Any, keep: str | Sequence[str] | bool | None) -> None:
        if isinstance(keep, bool):
            keep = ALL_COLUMNS if keep else None
        self.keep = keep if keep is None or isinstance(keep, str) else ",".join(keep)
        super().__init__(model, reader, (options, self.keep))

    @abstractmethod
    def answer(self, records: Records, writer: Writer) -> Rows:
        """Answer a batch.

        Args:
            records: The batch.
            writer: What the rows are for.

        Returns:
            The rows to write.
        """

    def output(self, path: PathLike | None, overwrite: bool, json: bool, csv: bool) -> Output:
        """Read the options that say where the answers go.

        Args:
            path: The value of `--out`.
            overwrite: That of `--overwrite`.
            json: That of `--json`.
            csv: That of `--csv`.

        Returns:
            The output. Kept columns need a table, so with any the usual format is CSV.
        """
        usual_format = "text" if self.keep is None else "csv"
        return Output(path=path, overwrite=overwrite, flag=format_flag(json, csv), usual_format=usual_format)

    @override
    def write(self, number: int, part: Any, writer: Writer) -> None:
        before = writer.records
        for records in self.batches(part):
            is_first = writer.records == before and records.texts
            if is_first and self.keep and not records.table.select(self.keep):
                raise missing_column(records.table, 0, Wanted((self.keep,), "--keep"))
            writer.write(self.answer(records, writer))
            writer.records += len(records.texts)
        if not writer.records and self.keep is None:  # A table with no rows still needs its header.
            writer.write(self.answer(Records([], [], None, TextTable(name="", numbers=[], texts=[])), writer))


def run_job(job: Job, data: Data, output: Output) -> list[Any]:
    """Do a job. All that can be refused is refused before any work, and each file appears whole or not at all.

    Args:
        job: The job.
        data: Any source.
        output: Where the rows go.

    Returns:
        The job's summary of each part that it wrote.

    Raises:
        DataError: If the data cannot be read, or an output is in the way or is an input.
    """
    parts = job.reader.parts(data)
    inputs = [part.stored_path for part in parts if isinstance(part, Part)]
    if output.is_folder(parts):
        _check_outside(str(output.path), names_in(data) or [])
        with without_empty_remains(str(output.path)):
            return _write_shards(job, parts, output, inputs)
    target = output.file_target(parts)
    if target.path is None:
        check_standard_output(inputs)
    else:
        check_output(target.path, output.overwrite, inputs)
    job.prepare(parts)
    with _whole_file(target) as writer:
        return [job.write(number, part, writer) for number, part in enumerate(parts)]


def _check_outside(folder: str, sources: list[str]) -> None:
    for source in filter(os.path.isdir, sources):
        if Path(folder).resolve().is_relative_to(Path(source).resolve()):
            raise DataError(f"{folder} lies in the input {source}, so it would be read as well. Write somewhere else.")


def _write_shards(job: Job, parts: Sequence[Any], output: Output, inputs: list[PathLike]) -> list[Any]:
    targets = output.shard_targets(parts)
    shard_log = ShardLog(str(output.path))
    states = [repr((part.relative, part.records, file_state(part.stored_path))) for part in parts]
    shared = digest(job.recipe + ("".join(states) if job.sees_all_parts else ""))
    # Comparing each shard with each input would take hours for a hundred thousand files.
    by_identity = {_identity(path): path for path in inputs}
    waiting = []
    for number, (part, target, state) in enumerate(zip(parts, targets, states, strict=True)):
        path = str(target.path)
        recipe = shared + state + target.format
        if shard_log.is_finished(path, recipe):
            continue
        same_input = by_identity.get(_identity(path)) if os.path.exists(path) else None
        check_output(path, output.overwrite, [same_input] if same_input else [])
        waiting.append((number, part, target, recipe))
    if len(waiting) < len(parts):
        log.info("skipped %s of %s shards, which are finished", f"{len(parts) - len(waiting):,}", f"{len(parts):,}")
    if waiting:
        job.prepare(parts)
    # With the large shards first, no core is left with one at the end.
    waiting.sort(key=lambda shard: -os.path.getsize(shard[1].stored_path))
    return map_in_processes(partial(_write_shard, job, shard_log), waiting, job.processes)


def _identity(path: PathLike) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_dev, status.st_ino


def _write_shard(job: Job, shard_log: ShardLog, shard: tuple[int, Part, Target, str]) -> Any:
    number, part, target, recipe = shard
    with _whole_file(target, partial(shard_log.add, str(target.path), recipe)) as writer:
        return job.write(number, part, writer)


@contextmanager
def _whole_file(target: Target, when_whole: Callable[[Path], None] | None = None) -> Iterator[Writer]:
    """`when_whole` gets the finished file, just before that is moved into place."""
    if target.path is None:
        with open_writer(target, None) as writer:
            yield writer
        return
    with staged(target.path) as place:
        with open_writer(target, place) as writer:
            yield writer
        if place.is_file():
            with open(place, "ab") as file:
                os.fsync(file.fileno())  # Otherwise a loss of power could leave a short file under the final name.
        if when_whole:
            when_whole(place)
