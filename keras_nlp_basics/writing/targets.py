"""Where rows go, and in which format: standard output, one file, or a file for each shard."""

import io
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any, NamedTuple, TextIO, override

from keras_nlp_basics.errors import DataError, OptionError
from keras_nlp_basics.reading.compression import is_compressed, opener_for, uncompressed_name
from keras_nlp_basics.reading.files import PathLike, display_name
from keras_nlp_basics.reading.formats import Format, format_by_name, has_tabs, suffix_of
from keras_nlp_basics.reading.reader import Part
from keras_nlp_basics.writing.rows import Rows
from keras_nlp_basics.writing.text_writers import (
    DelimitedWriter,
    JsonArrayWriter,
    JsonLinesWriter,
    PlainWriter,
    SameFormatWriter,
    Writer,
)

AS_IT_CAME = "as it came"
_FORMATS_BY_FLAG = {"json": ("jsonl", "json"), "csv": ("csv", "tsv")}  # The first is used where the name says none.


class Target(NamedTuple):
    """One file to write."""

    path: PathLike | None  # None for standard output
    format: str  # `text`, `jsonl`, `json`, `csv`, `tsv`, `parquet` or `AS_IT_CAME`


@dataclass(frozen=True, kw_only=True)
class Output:
    """What the user asked for.

    Attributes:
        path: A file, a folder, or None for standard output.
        overwrite: Whether files may be replaced.
        flag: `json` or `csv`, if one of those formats was asked for.
        usual_format: The format where neither the flag nor a file's name gives one.
    """

    path: PathLike | None = None
    overwrite: bool = False
    flag: str | None = None
    usual_format: str = "text"

    def is_folder(self, parts: Sequence[Any]) -> bool:
        """Tell whether each input file gets an output file of its own.

        Args:
            parts: The parts of the input.

        Returns:
            Whether the path is a folder, or the input has shards and the path is not named like a file.
        """
        if self.path is None:
            return False
        if os.path.isdir(self.path) or os.fspath(self.path).endswith(("/", os.sep)):
            return True
        has_shards = any(isinstance(part, Part) and part.relative for part in parts)
        is_named_like_file = _named_format(self.path) or is_compressed(self.path) or suffix_of(self.path) == ".zip"
        return has_shards and not is_named_like_file and not os.path.exists(self.path)

    def file_target(self, parts: Sequence[Any]) -> Target:
        """Choose the format of the one file that all the rows go to.

        Args:
            parts: The parts of the input.

        Returns:
            That file.

        Raises:
            OptionError: If its name contradicts the flag, or is that of a format which cannot be written.
        """
        if self.path is None:
            return Target(None, self._unnamed_format)
        if format_by_name(self.path) is Format.WORKBOOK or suffix_of(self.path) == ".zip":
            raise OptionError(f"cannot write {self.path}. Give --out a .jsonl, .csv, .tsv, .parquet or .txt file.")
        suffixes = {suffix_of(part.path) if isinstance(part, Part) else None for part in parts}
        format = self._format(self.path, like_input=suffixes == {suffix_of(self.path)})
        if format is None:
            raise OptionError(f"--{self.flag} does not fit the name {self.path}. Leave it out, or change the name.")
        return Target(self.path, format)

    def shard_targets(self, parts: Sequence[Any]) -> list[Target]:
        """Give each input file its place in the folder.

        Args:
            parts: The parts of the input.

        Returns:
            A file of the same name for each. Its suffix changes only if it contradicts the format.

        Raises:
            OptionError: If some of the input is not in files.
            DataError: If two files would get the same name.
        """
        sources: dict[Target, Part] = {}
        for part in parts:
            if not (isinstance(part, Part) and part.is_stored):
                raise OptionError(f"{self.path} is a folder, which is for input that is in files. Give --out a file.")
            target = self._shard_target(Path(str(self.path), part.relative or PurePath(part.path).name))
            if target in sources:
                first, second = display_name(sources[target].path), display_name(part.path)
                raise DataError(f"{first} and {second} would both be written to {target.path}. Rename one.")
            sources[target] = part
        return list(sources)

    def _shard_target(self, path: Path) -> Target:
        format = None if format_by_name(path) is Format.WORKBOOK else self._format(path, like_input=True)
        if format:
            return Target(path, format)
        compression = path.suffix if is_compressed(path) else ""
        format = _FORMATS_BY_FLAG[self.flag][0] if self.flag else "csv"
        return Target(Path(uncompressed_name(path).with_suffix(f".{format}{compression}")), format)

    @property
    def _unnamed_format(self) -> str:
        return _FORMATS_BY_FLAG[self.flag][0] if self.flag else self.usual_format

    def _format(self, path: PathLike, like_input: bool) -> str | None:
        """None if the name contradicts the flag."""
        named = _named_format(path)
        passes_records = self.usual_format == AS_IT_CAME
        if named is None or (named == "text" and (like_input or not passes_records)):
            return self._unnamed_format
        if self.flag and named not in _FORMATS_BY_FLAG[self.flag]:
            return None
        if like_input and named != "parquet" and passes_records:
            return AS_IT_CAME  # It may well be a .csv with semicolons, or a .json with an object on each line.
        return "jsonl" if like_input and named == "json" else named


def _named_format(path: PathLike) -> str | None:
    suffix = suffix_of(path)
    if suffix in (".txt", ".json"):
        return "text" if suffix == ".txt" else "json"
    names: dict[Format | None, str] = {
        Format.JSON: "jsonl",
        Format.DELIMITED: "tsv" if has_tabs(path) else "csv",
        Format.PARQUET: "parquet",
        Format.WORKBOOK: "workbook",
    }
    return names.get(format_by_name(path))


@contextmanager
def open_writer(target: Target, place: Path | None) -> Iterator[Writer]:
    """Open a file for rows, and end it properly if the block succeeds.

    Args:
        target: The file, whose name says how it is compressed.
        place: Where to write it for now, or None for standard output.

    Yields:
        A writer of the target's format.
    """
    with ExitStack() as stack:
        writer: Writer
        if target.path is None or place is None:
            writer = _Flushing(_text_writer(sys.stdout, target))
        elif target.format == "parquet":
            from keras_nlp_basics.writing.parquet_writer import ParquetWriter

            writer = ParquetWriter(stack.enter_context(opener_for(target.path)(place, "wb")))
            stack.callback(writer.abandon)
        else:
            file = stack.enter_context(opener_for(target.path)(place, "wb"))
            # Half of a surrogate pair is written as the escape that it was in JSON.
            text = stack.enter_context(io.TextIOWrapper(file, "utf-8", "backslashreplace", newline=""))
            writer = _text_writer(text, target)
        yield writer
        writer.finish()


def _text_writer(file: TextIO, target: Target) -> Writer:
    if target.format == AS_IT_CAME:
        return SameFormatWriter(file, may_be_array=target.path is not None and suffix_of(target.path) == ".json")
    if target.format in ("csv", "tsv"):
        return DelimitedWriter(file, "," if target.format == "csv" else "\t")
    if target.format == "text":
        return PlainWriter(file)
    return JsonLinesWriter(file) if target.format == "jsonl" else JsonArrayWriter(file)


class _Flushing(Writer):
    """Whoever reads standard output may be waiting for an answer before asking the next question."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self.is_tabular = writer.is_tabular

    @override
    def write(self, rows: Rows) -> None:
        self._writer.write(rows)
        sys.stdout.flush()
