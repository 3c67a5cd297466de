"""Parquet files and Arrow tables, with the class names that Hugging Face keeps in their schema."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from keras_nlp_basics.errors import DataError
from keras_nlp_basics.reading.files import PathLike, display_name, open_binary
from keras_nlp_basics.reading.table import ROWS_A_BATCH, ColumnTable

_BUFFER_BYTES = 1 << 20  # Without a buffer, Arrow reads a whole row group at once.


def read_parquet(path: PathLike) -> Iterator[ColumnTable]:
    """Read a Parquet file in a stream.

    Args:
        path: The file.

    Yields:
        Its rows, in at least one batch.

    Raises:
        DataError: If it is not Parquet, or is damaged.
    """
    import pyarrow
    from pyarrow import parquet

    name = display_name(path)
    with open_binary(path) as stream:
        try:
            file = parquet.ParquetFile(stream, buffer_size=_BUFFER_BYTES, pre_buffer=False)
            yield from _tables(file.iter_batches(ROWS_A_BATCH), file.schema_arrow, name)
        except (pyarrow.ArrowException, OSError, UnicodeError) as error:
            cause = str(error).partition("\n")[0].rstrip(".")
            raise DataError(f"cannot read {name} as Parquet: {cause}.") from None


def read_arrow(data: Any) -> Iterator[ColumnTable]:
    """Read a table through Arrow's stream protocol.

    Args:
        data: An Arrow table, batch or reader, or a frame of a library such as Polars.

    Returns:
        Its rows, in at least one batch.
    """
    import pyarrow

    stream = pyarrow.RecordBatchReader.from_stream(data)
    pieces = (batch.slice(start, ROWS_A_BATCH) for batch in stream for start in range(0, len(batch), ROWS_A_BATCH))
    return _tables(pieces, stream.schema, "the table")


def _tables(batches: Iterable[Any], schema: Any, name: str) -> Iterator[ColumnTable]:
    import pyarrow

    try:
        class_names = find_class_names(json.loads(schema.metadata[b"huggingface"])["info"]["features"])
    except TypeError, KeyError, ValueError:
        class_names = {}

    def table(batch: Any, first: int) -> ColumnTable:
        return ColumnTable(
            name=name,
            numbers=range(first, first + len(batch)),
            names=schema.names,
            columns=batch.columns,
            arrow=batch.replace_schema_metadata(schema.metadata),
            class_names=class_names,
        )

    first = 1
    for batch in batches:
        yield table(batch, first)
        first += len(batch)
    if first == 1:  # A table with no rows still has a schema to pass on.
        yield table(pyarrow.RecordBatch.from_pylist([], schema=schema), first)


def find_class_names(features: Any, path: str = "") -> dict[str, list[str]]:
    """Find each `ClassLabel` in Hugging Face's description of a data set.

    Args:
        features: The description, as JSON values.
        path: The name of the column that it describes; none for the whole data set.

    Returns:
        The names of the classes, by the name of the column, which has dots if it is nested.
    """
    if isinstance(features, list) and features:
        return find_class_names(features[0], path)
    if not isinstance(features, dict):
        return {}
    if features.get("_type") == "ClassLabel":
        return {path: features["names"]} if features.get("names") else {}
    if isinstance(features.get("_type"), str):  # A list describes its items under this key.
        return find_class_names(features.get("feature"), path)
    found: dict[str, list[str]] = {}
    for name, feature in features.items():
        found |= find_class_names(feature, f"{path}.{name}" if path else name)
    return found
