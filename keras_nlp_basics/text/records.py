"""The records of a text or JSON Lines file, beside the lines that they came from."""

import io
import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from keras_nlp_basics.errors import DataError
from keras_nlp_basics.text.files import PathLike, display_name, read_blocks

_JSON_SUFFIXES = {".jsonl", ".ndjson", ".json"}


class Records(NamedTuple):
    lines: list[str]  # exactly as they were, line ends and all
    texts: list[str]


def read_records(path: PathLike, encoding: str = "utf-8", column: str | None = None) -> Iterator[Records]:
    """Yield records as they arrive. The file is JSON Lines if its name says so, or if a column is named."""
    is_json, number = column is not None or bool(_JSON_SUFFIXES & {*Path(path).suffixes}), 1
    for block in read_blocks(path, encoding, translate=False):
        lines = io.StringIO(block, newline="").readlines()
        texts = [line.rstrip("\r\n") for line in lines]
        if is_json:
            texts = [
                _field(text, column or "text", f"{display_name(path)}, line {n},")
                for n, text in enumerate(texts, number)
            ]
        number += len(lines)
        yield Records(lines, texts)


def _field(line: str, column: str, place: str) -> str:
    if not line.strip():
        return ""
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
