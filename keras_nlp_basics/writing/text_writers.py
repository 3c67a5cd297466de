"""Writing rows as plain text, as JSON, or as CSV and TSV."""

import csv
import logging
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, TextIO, override

from keras_nlp_basics.errors import DataError
from keras_nlp_basics.reading.columns import match_name
from keras_nlp_basics.reading.table import ABSENT, Table, TextTable
from keras_nlp_basics.writing.cells import as_cell, to_json
from keras_nlp_basics.writing.rows import Rows

log = logging.getLogger(__name__)


class Writer(ABC):
    """Writes batches of rows to one file, in one format.

    Attributes:
        is_tabular: Whether the format is made of rows and columns, where lists are out of place.
        records: How many input records have been answered in the file.
    """

    is_tabular = False
    records = 0

    @abstractmethod
    def write(self, rows: Rows) -> None:
        """Add a batch.

        Args:
            rows: The batch.

        Raises:
            DataError: If the format cannot hold it beside the earlier ones.
        """

    def finish(self) -> None:  # noqa: B027  Most formats have no ending.
        """Write whatever follows the last batch."""


class PlainWriter(Writer):
    """Writes a line for each row.

    Args:
        file: Where to write.
    """

    def __init__(self, file: TextIO) -> None:
        self._file = file

    @override
    def write(self, rows: Rows) -> None:
        self._file.write(rows.as_written("text") or "".join([line + "\n" for line in rows.lines]))


class JsonLinesWriter(Writer):
    """Writes an object on each line. Records that came as JSON Lines pass byte for byte.

    Args:
        file: Where to write.
    """

    def __init__(self, file: TextIO) -> None:
        self._file = file

    @override
    def write(self, rows: Rows) -> None:
        written = rows.as_written("jsonl")
        self._file.write("".join([each + "\n" for each in _json_objects(rows)]) if written is None else written)


class JsonArrayWriter(Writer):
    """Writes one array of objects.

    Args:
        file: Where to write.
    """

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._file.write("[")
        self._separator = "\n"

    @override
    def write(self, rows: Rows) -> None:
        for each in _json_objects(rows):
            self._file.write(self._separator + each)
            self._separator = ",\n"

    @override
    def finish(self) -> None:
        self._file.write("\n]\n")


def _json_objects(rows: Rows) -> list[str]:
    if not rows.answers:
        records = rows.table.rows()
        return [to_json(records[position]) for position in rows.positions]
    columns = rows.columns()
    fields = (zip(columns, cells, strict=True) for cells in zip(*columns.values(), strict=True))
    return [to_json({name: cell for name, cell in row if cell is not ABSENT}) for row in fields]


class DelimitedWriter(Writer):
    """Writes a table. The first batch settles its columns, and later cells go under their own names.

    Args:
        file: Where to write.
        delimiter: What stands between cells. Records that came with the same one pass as they were written.
    """

    is_tabular = True

    def __init__(self, file: TextIO, delimiter: str) -> None:
        self._file = file
        self._delimiter = delimiter
        self._csv = csv.writer(file, delimiter=delimiter)
        self._names: tuple[str, ...] = ()

    @override
    def write(self, rows: Rows) -> None:
        table = rows.table
        passes_through = not rows.answers and table.delimiter == self._delimiter
        if passes_through and not self._names:
            self._start_like(table)
        if passes_through and tuple(table.column_names()) == self._names:
            self._file.write(rows.as_written("delimited") or "")
            return
        columns = rows.columns()
        if not self._names and columns:
            self._names = tuple(columns)
            self._csv.writerow(map(as_cell, self._names))
        ordered = self._in_order(columns, table.name)
        self._csv.writerows(zip(*(ordered if passes_through else map(_as_cells, ordered)), strict=True))

    def _start_like(self, table: Table) -> None:
        self._names = tuple(table.column_names())
        self._file.write(table.header)
        line_end = "\r\n" if table.header.endswith("\r\n") else "\n"
        self._csv = csv.writer(self._file, delimiter=self._delimiter, lineterminator=line_end)

    def _in_order(self, columns: dict[str, Sequence[Any]], source: str) -> list[Sequence[Any]]:
        placed = {}
        for name, cells in columns.items():
            place = match_name(self._names, name)
            if place is None or place in placed:
                raise DataError(
                    f'{source} has a field "{name}" that earlier records lack, and a table has one header. '
                    "Write JSON Lines, or a folder of shards, with --out."
                )
            placed[place] = cells
        empty = [""] * len(next(iter(columns.values()), ()))
        return [placed.get(name, empty) for name in self._names]


def _as_cells(cells: Sequence[Any]) -> Sequence[Any]:
    if set(map(type, cells)) <= {int, float, bool}:
        return cells
    return ["" if cell is ABSENT else as_cell(cell) for cell in cells]


class SameFormatWriter(Writer):
    """Writes in the format that the first batch came in, or as JSON Lines if that is not a kind of text.

    Args:
        file: Where to write.
        may_be_array: Whether a JSON array stays one. Otherwise it becomes JSON Lines.
    """

    def __init__(self, file: TextIO, may_be_array: bool) -> None:
        self._file = file
        self._may_be_array = may_be_array
        self._writer: Writer | None = None

    @override
    def write(self, rows: Rows) -> None:
        self._writer = self._writer or self._writer_like(rows.table)
        if isinstance(self._writer, PlainWriter) and not isinstance(rows.table, TextTable):
            raise DataError(
                f"{rows.table.name} is a table, and plain text came before it. "
                "Name one format for all, or a folder of shards, with --out."
            )
        self._writer.write(rows)

    def _writer_like(self, table: Table) -> Writer:
        if isinstance(table, TextTable):
            return PlainWriter(self._file)
        if table.delimiter:
            return DelimitedWriter(self._file, table.delimiter)
        if table.format == "json" and self._may_be_array:
            return JsonArrayWriter(self._file)
        if table.arrow is not None:
            log.warning("writing JSON Lines. To keep the schema of %s, write a .parquet file with --out.", table.name)
        return JsonLinesWriter(self._file)

    @override
    def finish(self) -> None:
        if self._writer:
            self._writer.finish()
