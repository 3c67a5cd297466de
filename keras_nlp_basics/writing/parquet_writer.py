"""Writing rows as Parquet. Records that came from Arrow keep their types."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO, get_args, override

import pyarrow
from pyarrow import parquet

from keras_nlp_basics.errors import DataError
from keras_nlp_basics.reading.table import ABSENT
from keras_nlp_basics.writing.rows import ALL_COLUMNS, Rows
from keras_nlp_basics.writing.text_writers import Writer

ROW_GROUP_BYTES = 1 << 26
_ARROW_TYPES = {str: pyarrow.string(), int: pyarrow.int64(), float: pyarrow.float64(), bool: pyarrow.bool_()}


class ParquetWriter(Writer):
    """Gathers batches into row groups. The first group settles the schema.

    Args:
        file: Where to write.
    """

    is_tabular = True

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._writer: Any = None
        self._waiting: list[Any] = []
        self._waiting_bytes = 0
        self._source = "the input"

    @override
    def write(self, rows: Rows) -> None:
        self._source = rows.table.name
        with self._explaining_errors():
            self._waiting.append(_as_arrow(rows))
            self._waiting_bytes += self._waiting[-1].nbytes
            if self._waiting_bytes >= ROW_GROUP_BYTES:
                self._write_group()

    @override
    def finish(self) -> None:
        with self._explaining_errors():
            if self._waiting or not self._writer:
                self._write_group()
            self._writer.close()

    def abandon(self) -> None:
        """Let go of the file after a failure. Otherwise Arrow would write to it when it has been closed."""
        if self._writer:
            with suppress(OSError, ValueError):
                self._writer.close()

    def _write_group(self) -> None:
        settled = [self._writer.schema.empty_table()] if self._writer else []
        group = pyarrow.concat_tables(settled + self._waiting or [pyarrow.table({})], promote_options="permissive")
        self._writer = self._writer or parquet.ParquetWriter(self._file, group.schema)
        for field in group.schema:
            if field not in self._writer.schema:
                raise self._refusal(f'its field "{field.name}" is new, or of another type than in earlier records')
        self._writer.write_table(group)
        self._waiting = []
        self._waiting_bytes = 0

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except (pyarrow.ArrowException, UnicodeError, OverflowError) as error:
            raise self._refusal(str(error).partition("\n")[0].rstrip(".")) from None

    def _refusal(self, cause: str) -> DataError:
        return DataError(f"cannot write {self._source} as Parquet: {cause:.200}. Write JSON Lines instead.")


def _as_arrow(rows: Rows) -> Any:
    positions = pyarrow.array(rows.positions, pyarrow.int64())
    batch = rows.table.arrow
    if batch is not None and not rows.answers:
        return pyarrow.table([_take(column, positions) for column in batch.columns], schema=batch.schema)
    typed = {} if batch is None else dict(zip(batch.schema.names, batch.columns, strict=True))
    if typed and rows.keep == ALL_COLUMNS:
        kept = typed
    else:
        kept = {name: typed[name] if name in typed else _array(cells) for name, cells in rows.kept_columns().items()}
    columns = [_take(column, positions) for column in kept.values()]
    columns += [pyarrow.array(cells, _arrow_type(rows.types[name])) for name, cells in rows.answers.items()]
    return pyarrow.table(columns, names=[*rows.output_names(list(kept)), *rows.answers])


def _take(column: Any, positions: Any) -> Any:
    try:
        return column.take(positions)
    except pyarrow.ArrowNotImplementedError:  # Arrow cannot yet take from views, which Polars keeps its strings in.
        return pyarrow.concat_arrays([column[:0], *(column.slice(position, 1) for position in positions.to_pylist())])


def _array(cells: Sequence[Any]) -> Any:
    return pyarrow.array([None if cell is ABSENT else cell for cell in cells])


def _arrow_type(python_type: Any) -> Any:
    items = get_args(python_type)
    return pyarrow.list_(_ARROW_TYPES[items[0]]) if items else _ARROW_TYPES[python_type]
