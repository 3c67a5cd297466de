"""The kinds of source that Python can hand over. The list is closed: anything else is refused by name."""

import glob
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from keras_nlp_basics.errors import DataError
from keras_nlp_basics.reading.arrays import as_list, is_column, is_instance, is_missing, row_count, take_rows
from keras_nlp_basics.reading.arrow import find_class_names, read_arrow
from keras_nlp_basics.reading.table import ROWS_A_BATCH, ColumnTable, RowTable, Table, TextTable, numbered_batches
from keras_nlp_basics.reading.tensorflow_data import dataset_records
from keras_nlp_basics.reading.texts import as_token_list, is_word

NAME = "the data"
_KINDS = (
    "Give a path, strings, token lists, dicts, (text, label) pairs, a frame, a series, an Arrow table, "
    "a dict of columns or a tf.data.Dataset."
)
_SIGNS_OF_A_TABLE = "columns", "schema", "shape", "keys", "groups"
_NAMES_TRIED = 100
_FILE_PATTERN = re.compile(r"[\w/\\:.-]*\*[\w.-]*\.\w+")  # as in data/*.txt


def read_memory(data: Any, labelled: bool) -> Iterator[Table] | list[os.PathLike[str]]:
    """Read a source that is not the name of a file.

    Args:
        data: The source.
        labelled: Whether it should hold labels. Then two values are a text and its label, and never two tokens.

    Returns:
        Its records, in batches; or a list of paths, if those are what it holds.

    Raises:
        DataError: If it is not of a known kind.
    """
    if is_instance(data, "pandas", "DataFrame"):
        columns = [data.iloc[:, position] for position in range(data.shape[1])]
        return _column_tables("the frame", list(data.columns), columns)
    if isinstance(data, Mapping):
        return _column_tables("the dict", list(data), _columns_of(data))
    if is_instance(getattr(data, "features", None), "datasets", "Features"):
        return _row_tables(data.with_format(None), find_class_names(data.features.to_dict()))
    if hasattr(data, "as_numpy_iterator") and hasattr(data, "element_spec"):
        return _read_records(dataset_records(data), labelled, tuples_are_pairs=True)
    if isinstance(data, np.ndarray) and data.dtype.names:
        return _column_tables("the array", data.dtype.names, [data[name] for name in data.dtype.names])
    if is_column(data) and not isinstance(data, Sequence):
        return _read_records(_cells_of(data), labelled, missing_is_empty=True)
    if hasattr(data, "__arrow_c_stream__"):
        return read_arrow(data)
    if isinstance(data, Iterable) and not isinstance(data, bytes | bytearray | np.ndarray) and not is_table(data):
        return _read_records(data, labelled)
    raise DataError(f"cannot read data of the type {_type_name(data)}. {_KINDS}")


def is_table(data: Any) -> bool:
    """Tell what must not simply be looped over, because that may well give the names of its columns.

    Args:
        data: Anything.

    Returns:
        Whether it looks like some library's table or matrix, known or not. A plain array does not count.
    """
    return not isinstance(data, np.ndarray) and any(hasattr(type(data), sign) for sign in _SIGNS_OF_A_TABLE)


def without_file_names(tables: Iterator[Table]) -> Iterator[Table]:
    """Refuse strings that name files, as those of `glob.glob` do.

    Opening whatever a text happens to name would not be safe, and learning the names is useless.

    Args:
        tables: What `read_memory` returned.

    Yields:
        The same batches.

    Raises:
        DataError: If most of the first strings name files.
    """
    for index, table in enumerate(tables):
        if index == 0 and isinstance(table, TextTable) and table.labels is None:
            sample = table.texts[:_NAMES_TRIED]
            names = list(filter(_names_files, sample))
            if 2 * len(names) > len(sample):
                raise DataError(
                    f"the strings given are names of files, such as {names[0]!r:.100}. To read those files, give the "
                    'glob itself, or a list of `Path`s. To use the names as texts, give {"text": names}.'
                )
        yield table


def _names_files(text: str) -> bool:
    if os.path.isfile(text) or (os.sep in text.strip(os.sep) and os.path.isdir(text)):
        return True
    return bool(_FILE_PATTERN.fullmatch(text) and any(glob.iglob(text)))


def _type_name(value: Any) -> str:
    library = type(value).__module__.partition(".")[0]
    return type(value).__name__ if library == "builtins" else f"{library}.{type(value).__name__}"


def _columns_of(data: Mapping[Any, Any]) -> list[Any]:
    columns = []
    for name, column in data.items():
        if hasattr(column, "features"):
            raise DataError(f"the data holds the splits {', '.join(map(str, data))}. Choose one, as in data[{name!r}].")
        if isinstance(column, Mapping):  # A frame's `to_dict` keys each column by the index.
            column = list(column.values())
        if not is_column(column):
            raise DataError(
                f"a dict is read as columns, and {name!r:.40} holds {column!r:.40}. "
                "Put a single record in a list, or give the values of a dict of strings."
            )
        columns.append(column)
    if len(set(map(row_count, columns))) > 1:
        lengths = ", ".join(f"{name} has {row_count(column):,}" for name, column in zip(data, columns, strict=True))
        raise DataError(f"the columns of the dict differ in length: {lengths:.200}.")
    return columns


def _column_tables(name: str, names: Sequence[Any], columns: list[Any]) -> Iterator[Table]:
    size = row_count(columns[0]) if columns else 0
    for start in range(0, size, ROWS_A_BATCH):
        stop = min(start + ROWS_A_BATCH, size)
        parts = [take_rows(column, start, stop) for column in columns]
        yield ColumnTable(name=name, numbers=range(start + 1, stop + 1), names=list(map(str, names)), columns=parts)


def _cells_of(column: Any) -> Iterator[Any]:
    # Keras and scikit-learn keep texts as a matrix of one column.
    is_text_matrix = tuple(getattr(column, "shape", ()))[1:] == (1,)
    for start in range(0, row_count(column), ROWS_A_BATCH):
        for cell in as_list(take_rows(column, start, start + ROWS_A_BATCH)):
            yield cell[0] if is_text_matrix and not isinstance(cell[0], int) else cell


def _read_records(
    records: Iterable[Any], labelled: bool, *, tuples_are_pairs: bool = False, missing_is_empty: bool = False
) -> Iterator[Table] | list[os.PathLike[str]]:
    """The first batch shows what kind of record this is, and all must be of that kind."""
    batches = numbered_batches(records)
    numbers, first = next(batches, (range(0), []))
    example = next((record for record in first if not is_missing(record)), "")
    batches = chain([(numbers, first)], batches)
    all_records = chain.from_iterable(batch for _, batch in batches)
    if isinstance(example, os.PathLike):
        return list(map(_as_path, all_records))
    if isinstance(example, Mapping) or hasattr(example, "_asdict"):
        return _row_tables(all_records, {})
    if isinstance(example, tuple) and tuples_are_pairs:
        return (_pair_table(numbers, batch, len(example)) for numbers, batch in batches)
    if isinstance(example, tuple | list) and (labelled or _are_pairs(first)):
        return (_pair_table(numbers, batch, 2) for numbers, batch in batches)
    are_strings = isinstance(example, str)
    if not are_strings:
        _check_are_not_rows(first)
    return (
        TextTable(
            name=NAME, unit="record", numbers=numbers, texts=_texts(numbers, batch, are_strings, missing_is_empty)
        )
        for numbers, batch in batches
    )


def _as_path(record: Any) -> Path:
    if not isinstance(record, str | os.PathLike):
        raise DataError(f"the data holds {record!r:.60} among paths. Give paths alone, or records alone.")
    return Path(record)


def _check_are_not_rows(records: list[Any]) -> None:
    """`frame.values` and `csv.reader` give lists too, but in those one position holds the texts and others do not."""
    if len(records) < 2 or not all(isinstance(record, list | tuple) for record in records):
        return
    if len(set(map(len, records))) > 1:
        return
    # Among several strings, one with a single space may well be a token, such as New York.
    are_all_strings = all(isinstance(cell, str) for cell in records[-1])
    least_spaces = 2 if are_all_strings and len(records[-1]) > 2 else 1
    spaced = [
        sum(isinstance(cell, str) and cell.strip().count(" ") >= least_spaces for cell in cells)
        for cells in zip(*records, strict=True)
    ]
    if spaced and 2 * max(spaced) > len(records) > 2 * min(spaced):
        raise DataError(
            f"the records are rows of a table, such as {records[-1]!r:.60}, and not lists of tokens. "
            "Give the column of the texts, or the table with its names: a frame, or dicts."
        )


def _are_pairs(records: list[Any]) -> bool:
    """Labelled data may be given where only its texts are wanted. Two tokens in a tuple are both single words."""
    if not all(isinstance(record, tuple) and len(record) == 2 for record in records):
        return False
    return any(
        not (is_word(text) and is_word(label)) or isinstance(text, str) != isinstance(label, str) or " " in str(text)
        for text, label in records
    )


def _texts(numbers: range, records: Sequence[Any], are_strings: bool, missing_is_empty: bool) -> list[str]:
    if are_strings and set(map(type, records)) == {str}:
        return list(records)
    texts = []
    for number, record in zip(numbers, records, strict=True):
        if are_strings and isinstance(record, str):
            text: str | None = record
        elif missing_is_empty and is_missing(record):
            text = ""
        else:
            text = None if are_strings else as_token_list(record)
        if text is None:
            raise DataError(
                f"record {number} is {record!r:.60}. Records must be all strings, or all lists of strings or integers."
            )
        texts.append(text)
    return texts


def _pair_table(numbers: range, records: list[Any], size: int) -> TextTable:
    """A `tf.data.Dataset` may hold a weight as well, as it does for Keras."""
    for number, record in zip(numbers, records, strict=True):
        if not isinstance(record, tuple | list) or len(record) != size or size not in (2, 3):
            raise DataError(
                f"record {number}, {record!r:.60}, is no labelled record. "
                "Give (text, label) pairs, dicts, a frame, a path, or texts with `labels`."
            )
    cells, labels, *weights = map(list, zip(*records, strict=True))
    are_strings = not any(map(is_column, cells))
    texts = _texts(numbers, cells, are_strings, missing_is_empty=True)
    return TextTable(
        name=NAME, unit="record", numbers=numbers, texts=texts, labels=labels, weights=weights[0] if weights else None
    )


def _row_tables(records: Iterable[Any], class_names: dict[str, list[str]]) -> Iterator[Table]:
    for numbers, batch in numbered_batches(records):
        rows = list(map(_as_row, numbers, batch, strict=True))
        yield RowTable(name=NAME, unit="record", numbers=numbers, records=rows, class_names=class_names)


def _as_row(number: int, record: Any) -> dict[str, Any]:
    fields = record._asdict() if hasattr(record, "_asdict") else record
    if not isinstance(fields, Mapping):
        raise DataError(f"record {number} is {record!r:.60}, where earlier ones were dicts.")
    return {str(name): value for name, value in fields.items()}
