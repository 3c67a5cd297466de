"""The records of a text or JSON Lines file, beside the lines that they came from."""

import io
import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from keras_nlp_basics.errors import DataError
from keras_nlp_basics.text.files import PathLike, display_name, read_blocks, uncompressed_name

_JSON_SUFFIXES = {".jsonl", ".ndjson", ".json"}
_TABLE_SUFFIXES = {".csv", ".tsv", ".parquet", ".xlsx"}


class Records(NamedTuple):
    lines: list[str]  # exactly as they were, line ends and all
    texts: list[str]


def is_json_lines(path: PathLike, column: str | None) -> bool:
    """It is if its name says so, or if a column is named. Other tables would be misread as text, and are refused."""
    suffix = Path(uncompressed_name(path)).suffix.lower()
    if suffix in _TABLE_SUFFIXES:
        raise DataError(f"{path} is a table. Save its text column as text or JSON Lines, or pipe in its lines.")
    return column is not None or suffix in _JSON_SUFFIXES


def read_records(path: PathLike, encoding: str = "utf-8", column: str | None = None) -> Iterator[Records]:
    """Yield records as they arrive."""
    is_json, number = is_json_lines(path, column), 1
    for block in read_blocks(path, encoding, translate=False):
        lines = io.StringIO(block, newline="").readlines()
        if is_json:
            numbered = {n: line for n, line in enumerate(lines, number) if line.strip()}  # A blank line is no record.
            texts = [_field(line, column or "text", f"{display_name(path)}, line {n},") for n, line in numbered.items()]
            if texts:
                yield Records(list(numbered.values()), texts)
        else:
            yield Records(lines, [line.rstrip("\r\n") for line in lines])
        number += len(lines)


def _field(line: str, column: str, place: str) -> str:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise DataError(f"{place} is not a JSON object.")
    if column not in record:
        raise DataError(
            f'{place} has no field "{column}"; its fields are {", ".join(record)}. Choose one with --text-column.'
        )
    if not isinstance(record[column], str | None):
        raise DataError(f'{place} has a "{column}" that is not a string.')
    return record[column] or ""
